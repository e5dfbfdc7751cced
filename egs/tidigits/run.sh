#!/usr/bin/env bash
# Digit recognition for adults and children, with speaker classes and stranded GMMs
# (Gorin and Jouvet, 2014). --corpus takes TIDIGITS, and --data your own train/ and test/.
# With neither, it runs on a built-in synthetic corpus.
#
# Stage 2 plans the run. After it, `wanted NAME COMMAND` runs the command only if the setting
# `systems` needs NAME, and `planned NAME` prints one of the plan's lists.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=asr
. start_run.sh

# Models that you add to $dir in stages 3 to 7. They are tuned, decoded and scored with the others.
own_systems=""

if stage 0 "Prepare the data"; then
  if $built_in; then
    "$recipe_dir/local/synthesise_tidigits.py" data/local/corpus
    corpus=(data/local/corpus)
  fi
  if [ -z "$data" ]; then
    "$recipe_dir/local/prepare_tidigits.py" "${corpus[@]}" data/prepared
  fi
  import_data.py asr "${data:-data/prepared}" data
fi

test_sets=$(<data/test_sets)
dev=$(<data/dev_set) # empty if the data has none
lang_options=""
if [ -f data/lexicon.txt ]; then lang_options+=" --lexicon data/lexicon.txt"; fi
if [ -f data/lm.arpa ]; then lang_options+=" --lm data/lm.arpa"; fi

train=exp/feats/train lang=exp/lang dir=exp/final
if [ -n "$fold" ]; then # stage 8 is repeating stages 3 to 7, without the speakers that it tunes on
  train=$fold/feats/train lang=$fold/lang dir=$fold
fi

if stage 1 "Make features"; then
  for set in train $dev $test_sets; do
    make_features.py data/$set exp/feats/$set
  done
fi

if stage 2 "Make the lexicon and the language model, and see what the data supports"; then
  prepare_lang.py $lang_options $train $lang
  plan_recognition.py --own "$own_systems" --rate data/sample_rate ${dev:+--dev data/dev} $train $lang $(under data $test_sets) exp
fi

if stage 3 "Train the baselines"; then
  gaussians=$(planned gaussians)
  train_hmm.py --gaussians $gaussians $train $lang $dir/si
  wanted si_adult train_hmm.py --gaussians $gaussians --group adult $train $lang $dir/si_adult
  align.py $train $lang $dir/si $dir/alignment
fi

if stage 4 "Find speaker classes"; then
  wanted classes train_classes.py --counts "$(planned class_counts)" $train $dir/classes
fi

if stage 5 "Adapt the baseline to known groups, and to each class"; then
  for label in age sex_age; do
    wanted oracle_$label train_classes.py --known $label $train $dir/groups/$label
    wanted oracle_$label adapt_to_classes.py $train $lang $dir/si $dir/groups/$label $dir/oracle_$label
  done
  for z in $(planned class_counts); do
    wanted ca$z adapt_to_classes.py $train $lang $dir/si $dir/classes/$z $dir/ca$z
  done
fi

if stage 6 "Give each class its own weights"; then
  for z in $(planned class_counts); do
    wanted sw$z train_class_weights.py $train $lang $dir/si $dir/alignment $dir/classes/$z $dir/sw$z
  done
fi

if stage 7 "Train stranded GMMs, and then the later methods"; then
  wanted sgmm train_stranded.py $train $lang $dir/si $dir/sgmm
  for z in $(planned class_counts); do
    wanted ssgmm$z train_stranded.py $train $lang $dir/sw$z $dir/ssgmm$z
  done
  . "$recipe_dir/local/later_methods.sh"
fi

if stage 8 "Tune the decoding weights, and choose the best system"; then
  choice=(--among "$(planned best || true)")
  if wanted recommended; then choice+=(--prefer-first); fi
  if wanted held_out; then
    hold_out_speakers.py $train exp/tuning/feats
    prepare_lang.py $lang_options exp/tuning/feats/train exp/tuning/lang
    repeat_stages 3 7 exp/tuning
    tune_decoding.py "${choice[@]}" exp/tuning/feats/held_out exp/tuning/lang \
      $(under exp/tuning $(planned systems)) exp/tuned
  elif wanted tuning; then
    tune_decoding.py "${choice[@]}" exp/feats/dev $lang $(under $dir $(planned systems)) exp/tuned
  fi
fi

if stage 9 "Decode the test sets, and export the best system"; then
  if wanted tuning; then
    weights="--weights exp/tuned/weights.txt" best=$(<exp/tuned/best)
  else
    weights="" best=$(planned best || true)
  fi
  for set in $test_sets; do
    for system in $(planned systems:$set); do
      decode.py $weights exp/feats/$set $lang $dir/$system exp/decode/$system
    done
    wanted best copy_results.py $set exp/decode/$best exp/decode/best
  done
  wanted export export_transcriber.py $weights --about data $lang $dir/$best exp
fi

if stage 10 "Score, and write the report"; then
  wanted figures plot_models.py --about data --data $train --out exp/figures \
    --classes $(under $dir/classes $(planned class_counts)) --models $(under $dir $(planned drawn))
  options=(--about data --plan exp/plan)
  if [ -z "$data" ] && [ ! -s data/description ]; then # TIDIGITS itself; synthetic speech has a description
    options+=(--published "$recipe_dir/conf/published.tsv")
  fi
  score_recognition.py "${options[@]}" $(under data $test_sets) exp/decode exp
  write_report.py asr exp
  show_results.py exp "$recipe_dir/path.sh" data/${test_sets%%[[:space:]]*}
fi
