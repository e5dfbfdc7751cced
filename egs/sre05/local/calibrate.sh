# shellcheck shell=bash
# Turns scores into log-likelihood ratios, as the system fusion, and as best if robust is not.
# Sourced by run.sh.

# The calibration is learnt on dev/, or else on folds of the background that are each held out in turn.
development="--dev data/dev/trials exp/scores"
if wanted folds; then
  make_folds.py $(under exp $(planned fold_stats)) exp/held_out
  development=""
  for folder in $(under exp/held_out $(planned folds)); do
    repeat_stages 4 6 $folder
    development="$development --dev $folder/dev/trials $folder/scores"
  done
fi

# calibrate SYSTEM FOLDER
calibrate() {
  train_calibration.py $development $(planned $1) $2
  for set in $(planned $1:sets); do
    calibrate_scores.py --name $set $2 data/$set/trials exp/scores exp/scores/$1
  done
}

wanted fusion calibrate fusion exp/calibration/fusion
if wanted best; then
  calibrate best exp/calibration
  wanted export export_verifier.py --about data --name "$(planned export)" exp/calibration exp/scores exp
fi
