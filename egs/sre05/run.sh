#!/usr/bin/env bash
# Speaker verification with factor-analysis session compensation (Matrouf, 2012).
# --corpus names the folders that hold NIST SRE 2004 to 2006 and Fisher, and --data your own data
# directories. With neither, it runs on a small synthetic corpus.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=speaker
. start_run.sh

if stage 0 "Prepare the data"; then
  check_speaker_systems.py
  if $built_in; then
    "$recipe_dir/local/synthesise_nist.py" data/local/corpus
    corpus=(data/local/corpus)
  fi
  if [ -z "$data" ]; then
    "$recipe_dir/local/prepare_nist.py" "${corpus[@]}" data/local/nist
  fi
  import_data.py speaker "${data:-data/local/nist}" data
fi

ubm_data=background
parts=(background)
if [ -f data/ubm/utt2spk ]; then
  ubm_data=ubm
fi
for trials in data/*/trials; do
  test_set=$(basename "$(dirname "$trials")")
  parts+=("$test_set/enroll" "$test_set/test")
done

if stage 1 "Compute the features of the speech frames"; then
  [ $ubm_data = background ] || make_features.py data/ubm exp/feats/ubm
  for part in "${parts[@]}"; do
    make_features.py "data/$part" "exp/feats/$part"
  done
fi

if stage 2 "Train the universal background model"; then
  train_ubm.py "data/$ubm_data" "exp/feats/$ubm_data" exp/ubm
  export_ubm.py exp/ubm/ubm.npz exp/ubm
fi

if stage 3 "Accumulate each session's statistics"; then
  for part in "${parts[@]}"; do
    accumulate_stats.py "${part##*/}" exp/ubm/ubm.npz "data/$part" "exp/feats/$part" "exp/stats/$part"
  done
fi

if stage 4 "Choose the cohorts, and train the session subspaces"; then
  plan_systems.py data exp exp/plan
  while read -r name rank; do
    options=(--rank "$rank")
    [ "$name" != fa_unlabelled ] || options+=(--unlabelled)
    train_subspace.py "${options[@]}" exp/stats/background "exp/subspace/$name"
  done <exp/plan/subspaces
fi

if stage 5 "Enrol the speakers"; then
  while read -r models; do
    enroll_speakers.py "$models" data exp "exp/models/$models"
  done <exp/plan/models
fi

if stage 6 "Score the trials, and normalise the scores"; then
  while read -r system; do
    score_trials.py "$system" data exp exp/scores
  done <exp/plan/systems
fi

if stage 7 "Write the tables and figures"; then
  [ -n "$data" ] || write_nist_submission.py data exp exp/submission
  if $built_in || [ -n "$data" ]; then
    report_verification.py . exp
  else
    report_verification.py . exp --published "$recipe_dir/local/published.tsv"
  fi
  write_report.py speaker exp
  cat exp/results.txt
fi
