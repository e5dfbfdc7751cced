"""Work through many files, so that one which cannot be read does not stop the others."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from pyfa.errors import UserError, raise_faults
from pyfa.io.audio_sources import Piped

FILES_AT_ONCE = 64


def recording(name: str) -> str | Piped:
    """An argparse type. A pipe such as <(sox …) can be read only once, so it is copied."""
    return Piped(name) if Path(name).is_fifo() else name


def each_result(
    files: list[str],
    work: Callable[[list[str]], Iterable[Any]],
    check: Callable[[list[str]], object],
    size: int = FILES_AT_ONCE,
) -> Iterator[tuple[str, Any]]:
    """Each good file with its result. The faults that `check` finds in the others are raised at the end."""
    faults: list[str] = []

    def is_good(file: str) -> bool:
        try:
            check([file])
        except UserError as error:
            faults.append(str(error))
            return False
        return True

    for batch in (files[start : start + size] for start in range(0, len(files), size)):
        try:
            results = work(batch)
        except UserError:
            batch = list(filter(is_good, batch))
            results = work(batch) if batch else []
        yield from zip(batch, results, strict=True)
    raise_faults(faults)
