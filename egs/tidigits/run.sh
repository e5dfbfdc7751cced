#!/usr/bin/env bash
# Digit recognition for adults and children, with speaker classes and stranded GMMs
# (Gorin and Jouvet, 2014). --corpus takes TIDIGITS, and --data your own train/ and test/.
# With neither, it runs on a built-in synthetic corpus.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=asr
. start_run.sh

feats=exp/feats

# Stages 3 to 7 train every system in exp/final, on all training speakers. Without a dev/ they first
# do the same in exp/tuning, where some speakers are held out for stage 8.
model_sets() { sed 's|^|exp/|' exp/model_sets; }
# A system such as sw8+sp+vtln is trained in a variant of each set, such as exp/final/+sp+vtln.
class_variants() { sed 's|^|exp/|' exp/class_variants; }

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

parts=(train test)
[ ! -f data/dev/text ] || parts+=(dev)

if stage 1 "Make features"; then
  for part in "${parts[@]}"; do
    make_features.py "data/$part" "$feats/$part"
  done
fi

if stage 2 "Make the lexicon, the language model and the training sets"; then
  prepare_training.py data $feats/train exp
  while read -r name; do
    for part in "${parts[@]}"; do
      make_features.py --front-end "$name" "data/$part" "$feats/$part+$name"
    done
  done <exp/front_ends
  while read -r kind name; do
    perturb_features.py "$kind" ${name:+--front-end "$name"} data/train "$feats/train${name:++$name}+$kind"
  done <exp/copies
fi

if stage 3 "Train the baselines, si and si_adult, and the variants of si"; then
  for dir in $(model_sets); do
    train_hmm.py $feats/train "$dir/train" "$dir/si"
    train_hmm.py --adults $feats/train "$dir/train" "$dir/si_adult"
  done
  while read -r method parent variant; do
    train_variant.py --method "$method" $feats/train "exp/$parent/train" "exp/$parent/si/si.npz" "exp/$variant"
  done <exp/variants
  for dir in $(model_sets) $(class_variants); do
    align.py $feats/train "$dir/train" "$dir/si/si.npz" "$dir/alignment"
  done
fi

if stage 4 "Find speaker classes"; then
  for dir in $(model_sets); do
    train_classes.py $feats/train "$dir/train" "$dir/classes"
  done
fi

if stage 5 "Adapt to known groups and to the classes: oracle_age, oracle_sex_age and ca"; then
  for dir in $(model_sets); do
    adapt_to_groups.py $feats/train "$dir/train" "$dir/si/si.npz" "$dir/oracle"
    adapt_to_classes.py $feats/train "$dir/train" "$dir/si/si.npz" "$dir/classes" "$dir/ca"
  done
fi

if stage 6 "Train class-weight models: sw"; then
  for dir in $(model_sets) $(class_variants); do
    train_class_weights.py $feats/train "$dir/train" "$dir/si/si.npz" "$dir/alignment" "${dir%/+*}/classes" "$dir/sw"
  done
fi

if stage 7 "Train stranded GMMs: sgmm and ssgmm"; then
  for dir in $(model_sets); do
    train_stranded.py $feats/train "$dir/train" "$dir/si/si.npz" "$dir/sgmm"
  done
  for dir in $(model_sets) $(class_variants); do
    train_structured_stranded.py $feats/train "$dir/train" "$dir/sw" "$dir/ssgmm"
  done
fi

if stage 8 "Tune the decoding weights, and choose the best system"; then
  if [ -f data/dev/text ]; then
    tune_decoding.py exp/final data/dev $feats/dev exp/tuned
  else
    tune_decoding.py "$(model_sets | sed -n 1p)" exp/held_out $feats/train exp/tuned
  fi
fi

if stage 9 "Decode the test set, and export the best system"; then
  decode.py --weights exp/tuned/weights.txt exp/final data/test $feats/test exp/decode exp/summary
  export_transcriber.py --about data exp/final exp/tuned exp
fi

if stage 10 "Score, and draw the figures"; then
  options=(--about data)
  [ -n "$data" ] || options+=(--published "$recipe_dir/conf/published.tsv")
  plot_models.py --about data exp/final exp/figures
  score_recognition.py "${options[@]}" data/test exp/decode exp/summary exp
  write_report.py asr exp
  cat exp/results.txt
fi
