"""What every script does around its main function: errors without tracebacks, and no orphans."""

import argparse
import atexit
import contextlib
import gc
import io
import logging
import os
import sys
import threading
from collections.abc import Callable
from functools import cache

from pyfa.errors import UserError
from pyfa.run.progress import showing_progress

# `descriptor:inode` of a pipe that only the launcher writes to, so that it closes when the launcher dies.
LIFELINE = "PYFA_LIFELINE"
# The launcher tells the steps of a cluster through these.
SCHEDULER, CLUSTER_FOLDER = "PYFA_RUN_SCHEDULER", "PYFA_RUN_CLUSTER"
# Imports and tables make many objects that stay. At the default, collecting takes much of their time.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def run_script(main: Callable[[], None], name: str | None = None, *, is_quiet: bool = False) -> None:
    """Run main, and show its progress. Bad input or a full disk ends it with a message and exit status 1."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    screen = logging.StreamHandler()
    screen.setLevel(logging.WARNING)
    logging.basicConfig(format="    %(message)s", handlers=[screen])
    logging.raiseExceptions = False  # a log on a full disk must not bury the step's own error
    die_with_launcher()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # a last collection would only delay the end
    name = name or os.path.basename(sys.argv[0])
    try:
        with contextlib.nullcontext() if is_quiet else showing_progress():
            main()
    except UserError as error:
        sys.exit(f"{name}: error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"{name}: error: {place}{error.strerror or error}")
    except MemoryError:
        sys.exit(f"{name}: error: memory ran out. Give it more, or fewer jobs at once with --nj")
    except KeyboardInterrupt:
        print(f"{name}: interrupted", file=sys.stderr)
        sys.exit(130)


def count_from(minimum: int) -> Callable[[str], int]:
    """An argparse type for a whole number."""

    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit()) or int(text) < minimum:
            raise argparse.ArgumentTypeError(f"needs a whole number from {minimum}, not '{text}'")
        return int(text)

    return parse


@cache
def die_with_launcher() -> None:
    if LIFELINE not in os.environ:
        return
    descriptor, inode = map(int, os.environ[LIFELINE].split(":"))

    def watch() -> None:
        os.read(descriptor, 1)
        os._exit(1)

    with contextlib.suppress(OSError):  # a parent closed the descriptor
        if os.fstat(descriptor).st_ino == inode:
            threading.Thread(target=watch, daemon=True).start()
