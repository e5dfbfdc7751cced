#!/usr/bin/env bash
# Runs the tests, installing what they need on first use. Arguments go to pytest: `-m slow` runs the slow set.
set -euo pipefail
cd "$(dirname "$0")/.."
export PYFA_ROOT=$PWD PYFA_EXTRAS=dev
. utils/activate.sh
export OPENBLAS_NUM_THREADS=1
exec python3 -m pytest --numprocesses auto --maxprocesses 8 --dist loadgroup "$@"
