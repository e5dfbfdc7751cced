# shellcheck shell=bash disable=SC2154  # the variables are run.sh's
# The verifier for use: it trains and calibrates itself through simulated conditions. Sourced by run.sh.

if wanted robust; then
  train_verifier.py --about data $(sed 's|^|--dev data/|' data/dev_set) data/background exp/robust
  for set in $test_sets; do
    enroll_speakers.py data/$set/enroll exp/robust exp/models/robust/$set
    score_trials.py --name $set exp/robust exp/models/robust/$set data/$set/test data/$set/trials exp/scores/robust
  done
fi

if wanted robust_is_best; then
  copy_scores robust best
  copy_file.py --name candidates.tsv exp/robust/calibration.tsv exp/calibration
  copy_file.py exp/robust/model.npz exp
fi
