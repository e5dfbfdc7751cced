"""The process that runs a recipe's steps one after another, so that imports and kernels are loaded once.

utils/start_run.sh writes these to a file, parted by zero bytes: the folder, the arguments, and what
`export -p` prints. It then rings with a byte on a pipe, and is answered with the exit status. bash writes a
line at a time, so a request in the pipe itself would wake this process for every variable.
"""

import gc
import os
import shutil
import signal
import subprocess
import sys
import traceback
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from types import CodeType, ModuleType
from typing import BinaryIO

from pyfa.io.tables import original_rows
from pyfa.run.script import die_with_launcher

_BASH = os.environ.get("PYFA_BASH", "bash")
_LISTING = (
    r'eval "$(</dev/stdin)"; for pyfa_ in $(compgen -e); do printf "%s=%s\0" "$pyfa_" "${!pyfa_}"; done'
)
_THIS_MODULE = sys.modules[__name__]
_ON_INTERRUPT = signal.getsignal(signal.SIGINT)


def _take_fields(request: BinaryIO) -> list[str]:
    request.seek(0)
    fields = os.fsdecode(request.read()).split("\0")
    request.truncate(request.seek(0))  # run.sh shares the position
    return fields


@lru_cache(maxsize=1)
def _environment(exports: str) -> dict[str, str]:
    """bash reads what it printed. That takes a process, so it is done here, where a repeat can be seen."""
    done = subprocess.run([_BASH, "-c", _LISTING], input=os.fsencode(exports), env={}, capture_output=True)
    return dict(os.fsdecode(own).split("=", 1) for own in done.stdout.split(b"\0")[:-1])


@cache
def _compiled(source: bytes, script: str) -> CodeType:
    return compile(source, script, "exec", dont_inherit=True)


def _run(folder: str, arguments: list[str], environment: dict[str, str]) -> int:
    os.chdir(folder)
    if os.environ != environment:
        os.environ.clear()
        os.environ.update(environment)
    script = shutil.which(arguments[0]) or arguments[0]
    sys.argv = [script, *arguments[1:]]
    sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
    signal.signal(signal.SIGINT, _ON_INTERRUPT)
    try:
        sys.modules["__main__"] = module = ModuleType("__main__")
        module.__file__ = script
        exec(_compiled(Path(script).read_bytes(), script), vars(module))
    except SystemExit as ending:
        if isinstance(ending.code, str):
            print(ending.code, file=sys.stderr)
        return ending.code if isinstance(ending.code, int) else int(ending.code is not None)
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        del sys.path[0]
        sys.modules["__main__"] = _THIS_MODULE
        original_rows.cache_clear()
    return 0


def main() -> None:
    die_with_launcher()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    import_module("pyfa.run.step")  # every step needs it, and run.sh is still starting
    descriptor, bell, answers = map(int, sys.argv[1:])
    with open(descriptor, "r+b", 0) as request:
        while os.read(bell, 1):
            folder, *arguments, exports = _take_fields(request)
            status = _run(folder, arguments, _environment(exports))
            sys.stdout.flush()
            os.write(answers, b"%d\n" % status)
            gc.collect()
            gc.freeze()  # what is left is modules and kernels, which need not be looked at again


if __name__ == "__main__":
    main()
