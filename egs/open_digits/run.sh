#!/usr/bin/env bash
# The systems of egs/tidigits on open speech: the digit strings of AN4 and speechocean762, in four
# folds. --corpus names a folder that holds both; without it they are downloaded.
set -euo pipefail
. "$(dirname "$0")/path.sh"
task=asr parent=tidigits
. start_run.sh

if [ -n "$data" ]; then
  echo "run.sh: error: this recipe makes its own folds. For --data, use egs/tidigits/run.sh." >&2
  exit 1
fi

if stage 0 "Prepare the data"; then
  "$recipe_dir/local/prepare_open_digits.py" ${corpus[@]+"${corpus[@]}"} data
fi

for fold in fold0 fold1 fold2 fold3; do
  run_parent $fold data/$fold --stop-stage 9
done

if stage 10 "Pool the folds, score, and draw the figures"; then
  pool_runs.py asr exp/fold{0,1,2,3} exp
  first=exp/fold0/exp
  wanted export copy_file.py $first/model.npz exp
  wanted figures plot_models.py --data $first/feats/train --out exp/figures \
    --classes $(under $first/final/classes $(planned class_counts)) --models $(under $first/final $(planned drawn))
  score_recognition.py --plan exp/plan --name test data/all exp/decode exp
  write_report.py asr exp
  show_results.py exp "$recipe_dir/path.sh" data/fold0/test
fi
