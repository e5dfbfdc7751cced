# shellcheck shell=bash
# Where the jobs run. --cmd overrides it.
export PYFA_CMD=local
