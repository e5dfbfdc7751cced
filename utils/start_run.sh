# shellcheck shell=bash
# Sourced at the top of a run.sh, after path.sh and `task=speaker` or `task=asr` (an open recipe also
# sets `parent`). The first time it hands over to the launcher, which runs the script again in the
# work directory. Then it defines these:
#   stage N "Title"   true if stage N is to run
#   setting KEY       prints a setting; a list as words
#   run_parent PART DATA_DIR [OPTION...]
#                     runs the parent recipe in exp/PART, with the same stages, settings and jobs
#   $recipe_dir, $data, the array $corpus, $built_in (true with neither)

if [ -z "${PYFA_RECIPE_SHELL:-}" ]; then
  if [ -z "${PYFA_LIFELINE:-}" ]; then
    # shellcheck source=/dev/null
    . "$(dirname "$0")/cmd.sh"
  fi
  PYFA_BASH=$BASH exec python3 -P -m pyfa.run.launcher "$0" "${task:?}" "${parent:-}" "$@"
fi
# shellcheck disable=SC2034  # run.sh uses them
recipe_dir="" data="" built_in=false corpus=()
eval "$PYFA_RECIPE_SHELL"
unset PYFA_RECIPE_SHELL PYFA_STAGE

finish_stage() {
  if [ -n "${PYFA_STAGE:-}" ]; then
    : >"exp/.pyfa/stage$PYFA_STAGE.done"
    unset PYFA_STAGE
  fi
}

stage() {
  finish_stage
  if [ "$1" -lt "$PYFA_FIRST_STAGE" ] && [ ! -e "exp/.pyfa/stage$1.done" ]; then
    echo "run.sh: error: stage $1 ($2) has not finished in $PWD. Run with --stage $1." >&2
    exit 1
  fi
  [ "$1" -ge "$PYFA_FIRST_STAGE" ] && [ "$1" -le "$PYFA_LAST_STAGE" ] || return 1
  export PYFA_STAGE=$1
  echo "$(date '+%H:%M:%S') ${PYFA_PART:+$PYFA_PART: }Stage $1: $2"
}

run_parent() {
  finish_stage
  [ "$PYFA_LAST_STAGE" -gt 0 ] || return 0
  PYFA_PART=$1 "$BASH" "$PYFA_ROOT/egs/${parent:?}/run.sh" --work-dir "exp/$1" --data "${@:2}"
}
