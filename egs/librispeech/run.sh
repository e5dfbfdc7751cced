#!/usr/bin/env bash
# The systems of egs/sre05 on LibriSpeech: as recorded, and through simulated telephone channels.
# --corpus names the folders that hold train-clean-5, dev-clean and test-clean. Without it they are
# downloaded (1 GB).
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=speaker
parent=sre05
. start_run.sh

if [ -n "$data" ]; then
  echo "run.sh: error: this recipe prepares LibriSpeech. For --data, use egs/sre05/run.sh." >&2
  exit 1
fi

if stage 0 "Prepare the data"; then
  "$recipe_dir/local/prepare_librispeech.py" ${corpus[@]+"${corpus[@]}"} data
fi

for condition in recorded channels; do
  run_parent $condition data/$condition --stop-stage 6
done

if stage 7 "Write the tables and figures"; then
  pool_runs.py speaker exp/{recorded,channels} exp
  wanted export copy_file.py exp/recorded/exp/model.npz exp
  report_verification.py --plan exp/plan data/{recorded,channels} exp/scores exp
  write_report.py speaker exp
  show_results.py exp "$recipe_dir/path.sh" data/recorded/{enroll,test}
fi
