"""The process that runs a recipe's steps one after another, so that imports and kernels are loaded once.

utils/start_run.sh sends it these fields, each ended by a zero byte: the folder, the number of arguments, the
arguments, the environment, and a byte 4. It answers with the exit status.
"""

import gc
import os
import runpy
import shutil
import signal
import sys
import traceback
from typing import BinaryIO

from pyfa.io.tables import original_rows
from pyfa.run.script import die_with_launcher

_ON_INTERRUPT = signal.getsignal(signal.SIGINT)


def _fields(requests: BinaryIO) -> list[str]:
    """One request's. There are none once the recipe has ended."""
    data = b""
    while not data.endswith(b"\0\4\0") and (more := os.read(requests.fileno(), 1 << 16)):
        data += more
    return [os.fsdecode(own) for own in data.split(b"\0")[:-2]]


def _run(folder: str, arguments: list[str], environment: list[str]) -> int:
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(dict(variable.split("=", 1) for variable in environment))
    script = shutil.which(arguments[0]) or arguments[0]
    sys.argv = [script, *arguments[1:]]
    sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
    signal.signal(signal.SIGINT, _ON_INTERRUPT)
    try:
        runpy.run_path(script, run_name="__main__")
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
        original_rows.cache_clear()
    return 0


def main() -> None:
    die_with_launcher()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with open(int(sys.argv[1]), "rb", 0) as requests, open(int(sys.argv[2]), "wb", 0) as answers:
        while fields := _fields(requests):
            folder, count, *rest = fields
            status = _run(folder, rest[: int(count)], rest[int(count) :])
            sys.stdout.flush()
            answers.write(b"%d\n" % status)
            gc.collect()
            gc.freeze()  # what is left is modules and kernels, which need not be looked at again


if __name__ == "__main__":
    main()
