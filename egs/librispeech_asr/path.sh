# shellcheck shell=bash
# Source this file to put the project's Python, steps/ and utils/ on PATH.
PYFA_ROOT=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]:-$0}")/../.." && pwd)
. "$PYFA_ROOT/utils/activate.sh"
