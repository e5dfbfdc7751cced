#!/usr/bin/env bash
# Time pyfa beside Kaldi and bob.learn.em on one core, then its recipes on two.
# --corpus names a folder that holds speechocean762; without it, it is downloaded.
#
# options of this recipe, which the work directory remembers:
#   --kaldi-bin DIR  the folder of Kaldi's programs (default: the one on PATH)
#   --kaldi-scripts DIR
#                    a folder with Kaldi's steps/ and utils/, to time its system for sentences too
#   --bob-env DIR    a virtual environment with bob.learn.em; pip makes it if it is
#                    not there (default: exp/bob)
set -euo pipefail
. "$(dirname "$0")/path.sh"

folder_of() {
  case ${2:-} in
    "" | --*) echo "run.sh: error: $1 needs a folder" >&2 && exit 2 ;;
    /*) echo "$2" ;;
    *) echo "$PWD/$2" ;;
  esac
}
common=()
while [ $# -gt 0 ]; do
  case $1 in
    --kaldi-bin=* | --kaldi-scripts=* | --bob-env=*) set -- "${1%%=*}" "${1#*=}" "${@:2}" && continue ;;
    --kaldi-bin) PYFA_KALDI_BIN=$(folder_of "$@"); export PYFA_KALDI_BIN; shift ;;
    --kaldi-scripts) PYFA_KALDI_SCRIPTS=$(folder_of "$@"); export PYFA_KALDI_SCRIPTS; shift ;;
    --bob-env) PYFA_BOB_ENV=$(folder_of "$@"); export PYFA_BOB_ENV; shift ;;
    *) common+=("$1") ;;
  esac
  shift
done
set -- ${common[@]+"${common[@]}"}

task=benchmark
. start_run.sh

if [ -n "$data" ]; then
  echo "run.sh: error: the benchmark's input is speechocean762. Give --corpus, not --data." >&2
  exit 1
fi
scripts=$recipe_dir/local
has_task() { [[ " $(setting tasks) " == *" $1 "* ]]; }
has_sentences() { [ "$(setting sentences)" = true ] || [ -s exp/peers/kaldi_scripts ]; }
has_phone_task() { has_task train_pass || has_task decode; }

"$scripts/find_peers.py" --kaldi-bin "${PYFA_KALDI_BIN:-}" --kaldi-scripts "${PYFA_KALDI_SCRIPTS:-}" \
  --bob-env "${PYFA_BOB_ENV:-}" exp/peers

if stage 0 "Prepare the data"; then
  "$PYFA_ROOT/egs/speechocean762/local/prepare_speechocean.py" --config /dev/null ${corpus[@]+"${corpus[@]}"} data/speechocean
  "$scripts/prepare_inputs.py" data/speechocean data
  if has_sentences; then
    "$PYFA_ROOT/egs/librispeech_asr/local/prepare_sentences.py" --config /dev/null ${corpus[@]+"${corpus[@]}"} data/sentences
  fi
fi

ubm=(--config "$recipe_dir/conf/ubm.yaml") phones=(--config "$recipe_dir/conf/phones.yaml")
train=exp/feats/train lang=exp/lang dir=exp/models

if stage 1 "Train the models to time"; then
  if has_task ubm_stats || has_task u_iteration; then
    for set in narrow narrow_first; do
      make_features.py "${ubm[@]}" --task speaker data/$set exp/feats/$set
    done
    train_ubm.py "${ubm[@]}" exp/feats/narrow $dir/ubm
    export_ubm.py "${ubm[@]}" $dir/ubm/model.npz $dir/ubm
    accumulate_stats.py "${ubm[@]}" --role background exp/feats/narrow $dir/ubm exp/stats
  fi
  if has_phone_task; then
    for set in {train,test}{,_first}; do
      make_features.py "${phones[@]}" --task asr data/$set exp/feats/$set
    done
    prepare_lang.py "${phones[@]}" --lexicon data/speechocean/lexicon.txt $train $lang
    train_hmm.py "${phones[@]}" $train $lang $dir/si
    align.py "${phones[@]}" $train $lang $dir/si $dir/alignment
    train_classes.py "${phones[@]}" --counts 32 $train $dir/classes
    train_class_weights.py "${phones[@]}" $train $lang $dir/si $dir/alignment $dir/classes/32 $dir/sw32
    train_stranded.py "${phones[@]}" $train $lang $dir/sw32 $dir/ssgmm32
  fi
fi

if stage 2 "Give Kaldi the same recogniser, and choose its beam" && [ -s exp/peers/kaldi ]; then
  if has_phone_task; then
    "$scripts/make_kaldi_system.py" "${phones[@]}" --kaldi-bin "$(<exp/peers/kaldi)" $train $lang $dir/si exp/kaldi
  fi
  if has_task decode; then
    "$scripts/choose_kaldi_beam.py" --kaldi-bin "$(<exp/peers/kaldi)" exp/feats/test exp/kaldi
  fi
fi

if stage 3 "Time each task beside its peer"; then
  for name in $(setting tasks); do
    "$scripts/time_task.py" "$name" exp/times
  done
  "$scripts/report_tasks.py" exp/times exp
  if has_sentences; then
    if [ -s exp/peers/kaldi_scripts ]; then
      "$scripts/time_kaldi_sentences.py" --kaldi-bin "$(<exp/peers/kaldi)" --kaldi-scripts "$(<exp/peers/kaldi_scripts)" \
        data/sentences exp/times
    fi
    "$scripts/time_sentences.py" data/sentences exp/times
    "$scripts/report_sentences.py" exp/times exp
  fi
fi

if stage 4 "Time the recipes with one thread and with two, and all that users call"; then
  for name in $(setting recipes.threads); do
    "$scripts/time_recipe.py" "$name" two_threads exp/times
    "$scripts/time_recipe.py" "$name" one_thread exp/times
    "$scripts/time_calls.py" "$name" exp/calls
  done
fi

if stage 5 "Time the long runs"; then
  for name in $(setting recipes.long); do
    [ "$name" = trials ] || "$scripts/time_recipe.py" "$name" tenth exp/times
    "$scripts/time_recipe.py" "$name" whole exp/times
  done
fi

if stage 6 "Write the table of targets"; then
  "$scripts/report_targets.py" exp/times exp
  cat exp/results.txt exp/targets.txt
  for name in $(setting recipes.threads); do cat "exp/calls/$name.txt"; done
  if has_sentences; then cat exp/sentences.txt; fi
fi
