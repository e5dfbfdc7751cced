#!/usr/bin/env bash
# The systems of egs/tidigits as phone recognisers, on the 250 adults and children of speechocean762.
# --corpus names a folder that holds it; without it, it is downloaded.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=asr parent=tidigits
. start_run.sh

if stage 0 "Prepare the data" && [ -z "$data" ]; then
  "$recipe_dir/local/prepare_speechocean.py" ${corpus[@]+"${corpus[@]}"} data
fi

run_parent phones "${data:-data}" --stop-stage 9

if stage 10 "Score, and draw the figures"; then
  pool_folds.py exp/phones/exp exp/decode exp/summary
  export_transcriber.py exp/phones/exp/final exp/phones/exp/tuned exp
  plot_models.py exp/phones/exp/final exp/figures
  score_recognition.py exp/phones/data/test exp/decode exp/summary exp
  write_report.py asr exp
  cat exp/results.txt
fi
