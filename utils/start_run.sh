# shellcheck shell=bash
# Sourced at the top of a run.sh, after path.sh and `task=speaker` or `task=asr` (an open recipe also
# sets `parent`). The first time it hands over to the launcher, which runs the script again in the
# work directory. Then it defines these:
#   stage N "Title"      true if stage N is to run
#   setting KEY          prints a setting; a list as words
#   wanted NAME [CMD…]   runs the command if the plan needs NAME; with no command, tells whether it does
#   planned NAME         prints what the plan says of NAME
#   under DIR NAME…      prints DIR/NAME for each name
#   repeat_stages FIRST LAST FOLDER
#                        runs these stages of this script again, with $fold set to the folder
#   run_parent PART DATA_DIR [OPTION…]
#                        runs the parent recipe in exp/PART, with the same stages, settings and jobs
#   $recipe_dir, $data, the array $corpus, $built_in (true with neither), and $fold

if [ -z "${PYFA_RECIPE_SHELL:-}" ]; then
  if [ -z "${PYFA_LIFELINE:-}" ]; then
    # shellcheck source=/dev/null
    . "$(dirname "$0")/cmd.sh"
  fi
  PYFA_BASH=$BASH exec python3 -P -m pyfa.run.launcher "$0" "${task:?}" "${parent:-}" "$@"
fi
# shellcheck disable=SC2034  # run.sh uses them
recipe_dir="" data="" built_in=false corpus=() fold=${PYFA_FOLD:-}
pyfa_definitions=$PYFA_RECIPE_SHELL pyfa_repeated=${PYFA_REPEATED:-}
eval "$pyfa_definitions"
unset PYFA_RECIPE_SHELL PYFA_FOLD PYFA_REPEATED
[ -n "$pyfa_repeated" ] || unset PYFA_STAGE

finish_stage() {
  if [ -n "${PYFA_STAGE:-}" ]; then
    : >"exp/.pyfa/stage$PYFA_STAGE.done"
    unset PYFA_STAGE
  fi
}

stage() {
  if [ -n "$pyfa_repeated" ]; then
    [ "$1" -ge "${pyfa_repeated% *}" ] && [ "$1" -le "${pyfa_repeated#* }" ]
    return
  fi
  finish_stage
  if [ "$1" -lt "$PYFA_FIRST_STAGE" ] && [ ! -e "exp/.pyfa/stage$1.done" ]; then
    echo "run.sh: error: stage $1 ($2) has not finished in $PWD. Run with --stage $1." >&2
    exit 1
  fi
  [ "$1" -ge "$PYFA_FIRST_STAGE" ] && [ "$1" -le "$PYFA_LAST_STAGE" ] || return 1
  export PYFA_STAGE=$1
  echo "$(date '+%H:%M:%S') ${PYFA_PART:+$PYFA_PART: }Stage $1: $2"
}

planned() {
  local plan="" line=$'\n'
  read -r -d '' plan <"exp/plan/jobs${pyfa_repeated:+_in_folds}" || true
  [[ $line$plan$line =~ $line"$1"( +([^$line]*))?$line ]] && echo "${BASH_REMATCH[2]}"
}

wanted() {
  if planned "$1" >/dev/null; then "${@:2}"; else [ $# -gt 1 ]; fi
}

under() {
  local name
  for name in "${@:2}"; do echo "$1/$name"; done
}

repeat_stages() {
  PYFA_RECIPE_SHELL=$pyfa_definitions PYFA_REPEATED="$1 $2" PYFA_FOLD=$3 "$BASH" "$0"
}

run_parent() {
  finish_stage
  [ "$PYFA_LAST_STAGE" -gt 0 ] || return 0
  PYFA_PART=$1 "$BASH" "$PYFA_ROOT/egs/${parent:?}/run.sh" --work-dir "exp/$1" --data "${@:2}"
}

# One process runs the scripts of steps/, unless a step is redirected, piped or put in the background.
[ -n "${PYFA_STREAMS:-}" ] || { exec 98>&1 99>&2 && export PYFA_STREAMS=kept; }
IFS=" " read -r pyfa_request pyfa_bell pyfa_answers <<<"$PYFA_WORKER"
pyfa_step() {
  if [ "$BASH_SUBSHELL" != 0 ] || ! [ /dev/fd/1 -ef /dev/fd/98 ] || ! [ /dev/fd/2 -ef /dev/fd/99 ]; then
    command "$@"
    return
  fi
  local pyfa_status
  { printf '%s\0' "$PWD" "$@" && export -p; } >&"$pyfa_request" && echo >&"$pyfa_bell" || exit 1
  read -r -u "$pyfa_answers" pyfa_status || { echo "$1: error: it was killed. Did memory run out?" >&2 && exit 137; }
  return "$pyfa_status"
}
for pyfa_script in "${PYFA_ROOT:-}"/steps/*.py; do
  [ ! -f "$pyfa_script" ] || eval "${pyfa_script##*/}() { pyfa_step ${pyfa_script##*/} \"\$@\"; }"
done
