"""Show that long work goes on: by bars on a terminal, and where there is no bar by a line now and then."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator

from pyfa.runner import Progress

_FIRST_LINE_SECONDS, _MOST_SECONDS_BETWEEN_LINES, _TICK_SECONDS = 5.0, 60.0, 1.0


@contextlib.contextmanager
def showing_progress() -> Iterator[None]:
    """Within this block nothing stays silent for long, whether it counts its work or not."""
    ended, started = threading.Event(), time.monotonic()

    def watch() -> None:
        due = _FIRST_LINE_SECONDS
        while not ended.wait(_TICK_SECONDS):
            seconds, pieces = time.monotonic() - started, Progress.under_way.copy()
            if bars := [own.bar for own in pieces if own.bar is not None]:
                for bar in bars:
                    bar.update(0)  # its clock goes on
                due = seconds + _FIRST_LINE_SECONDS
            elif seconds >= due:
                doing = ", ".join(dict.fromkeys(map(str, pieces))) or "working"
                with contextlib.suppress(OSError):
                    sys.stderr.write(f"    {seconds:.0f} s: {doing}\n")
                due = seconds + min(seconds, _MOST_SECONDS_BETWEEN_LINES)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
