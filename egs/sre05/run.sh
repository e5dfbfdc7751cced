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

parts=(background)
for trials in data/*/trials; do
  test_set=$(basename "$(dirname "$trials")")
  parts+=("$test_set/enroll" "$test_set/test")
done
ubm_data=background all_parts=("${parts[@]}")
if [ -f data/ubm/utt2spk ]; then
  ubm_data=ubm all_parts+=(ubm)
fi

if stage 1 "Compute the features of the speech frames"; then
  for part in "${all_parts[@]}"; do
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

# Stages 4 to 6 also run in each fold of held-out background speakers, whose scores train the calibration.
folds() { sed 's|^|exp/held_out/|; s|$|/|' exp/held_out/folds; }

if stage 4 "Plan the systems, add their front ends, and train the subspaces"; then
  plan_systems.py data exp exp/plan
  # A system such as fa_cosine_wide repeats stages 1 to 3 with a front end of its own.
  while read -r name; do
    for part in "${all_parts[@]}"; do
      make_features.py --front-end "$name" "data/$part" "exp/feats_$name/$part"
    done
    train_ubm.py --no-import "data/$ubm_data" "exp/feats_$name/$ubm_data" "exp/ubm_$name"
    for part in "${parts[@]}"; do
      accumulate_stats.py "${part##*/}" "exp/ubm_$name/ubm.npz" "data/$part" exp/{feats,stats}_"$name/$part"
    done
  done <exp/plan/front_ends
  if grep -q _aug exp/plan/models; then
    perturb_features.py channel data/background exp/feats/augmented
    accumulate_stats.py background exp/ubm/ubm.npz exp/feats/augmented{,} exp/stats/augmented
  fi
  hold_out_speakers.py data exp exp/held_out
  for run in "" $(folds); do
    [ -z "$run" ] || plan_systems.py --fold "${run}data" "${run}exp" "${run}exp/plan"
    while read -r name rank; do
      case $name in
        *_aug) arguments=(--rank "$rank" "${run}exp/stats/"{background,augmented}) ;;
        *_wide | *_mel) arguments=(--rank "$rank" "${run}exp/stats_${name##*_}/background") ;;
        *) arguments=(--rank "$rank" "${run}exp/stats/background") ;;
      esac
      case $name in
        ivector*) train_ivectors.py "${arguments[@]}" "${run}exp/subspace/$name" ;;
        fa_unlabelled) train_subspace.py --unlabelled "${arguments[@]}" "${run}exp/subspace/$name" ;;
        *) train_subspace.py "${arguments[@]}" "${run}exp/subspace/$name" ;;
      esac
    done <"${run}exp/plan/subspaces"
  done
fi

if stage 5 "Enrol the speakers"; then
  for run in "" $(folds); do
    while read -r models; do
      enroll_speakers.py "$models" "${run}data" "${run}exp" "${run}exp/models/$models"
    done <"${run}exp/plan/models"
  done
fi

if stage 6 "Score the trials, normalise and calibrate the scores, and export the best system"; then
  for run in "" $(folds); do
    while read -r system; do
      score_trials.py "$system" "${run}data" "${run}exp" "${run}exp/scores"
    done <"${run}exp/plan/systems"
  done
  calibrate_scores.py data exp exp/held_out exp/calibration
  export_verifier.py . exp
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
