#!/usr/bin/env bash
# A recipe small enough to test the launcher and the records with.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=asr
. start_run.sh

if stage 0 "Copy the numbers"; then
  "$recipe_dir/local/toy_copy.py" "${data:-$recipe_dir}" data/numbers
fi

if stage 1 "Train"; then
  "$recipe_dir/local/toy_train.py" data/numbers exp/model
fi

if stage 2 "Report"; then
  "$recipe_dir/local/toy_copy.py" exp/model exp/report
  echo "seed $(setting synth.seed): $(cat exp/report/numbers)"
fi
