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
  pool_runs.py asr exp/phones exp
  first=exp/phones/exp test_sets=$(<exp/phones/data/test_sets)
  wanted export copy_file.py $first/model.npz exp
  wanted figures plot_models.py --data $first/feats/train --out exp/figures \
    --classes $(under $first/final/classes $(planned class_counts)) --models $(under $first/final $(planned drawn))
  score_recognition.py --plan exp/plan $(under exp/phones/data $test_sets) exp/decode exp
  write_report.py asr exp
  show_results.py exp "$recipe_dir/path.sh" exp/phones/data/${test_sets%%[[:space:]]*}
fi
