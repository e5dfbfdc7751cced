# shellcheck shell=bash
# Sourced with PYFA_ROOT set. Puts steps/, utils/ and a Python that imports this very tree on PATH:
# the active one if it does, or else that of .venv, which is made on first use.

# Within a run, the Python is found already.
[ -z "${PYFA_LIFELINE:-}" ] || [[ $PATH != *":$PYFA_ROOT/steps:$PYFA_ROOT/utils:"* ]] || return 0
if ! pyfa_bin=$(python3 "$PYFA_ROOT/utils/find_python.py" "${PYFA_EXTRAS:-}"); then
  return 1
fi
export PYFA_ROOT PYTHONUTF8=1 # tables and file names are UTF-8 in any locale
case $PATH in
  "$pyfa_bin:$PYFA_ROOT/steps:"*) ;;
  *) export PATH="$pyfa_bin:$PYFA_ROOT/steps:$PYFA_ROOT/utils:$PATH" ;;
esac
unset pyfa_bin
