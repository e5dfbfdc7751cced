"""A step's files: written under temporary names, then renamed. Only a step's own are ever replaced."""

import contextlib
import dataclasses
import filecmp
import itertools
import os
from pathlib import Path

from pyfa.errors import raise_faults
from pyfa.io.tables import set_aside, shown
from pyfa.io.tracking import ABSENT, digest_of, fingerprint
from pyfa.run.ledger import Ledger
from pyfa.run.records import Record

_UNKNOWN = "unknown"  # the fingerprint of a file while it is being replaced


class Outputs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._temporary: dict[str, Path] = {}
        self._new_folders: list[Path] = []

    def add(self, path: Path) -> Path:
        final = Path(os.path.abspath(path))
        if missing := list(itertools.takewhile(lambda folder: not folder.is_dir(), final.parents)):
            final.parent.mkdir(parents=True, exist_ok=True)
            self._new_folders += reversed(missing)
        # The suffix stays last, since libraries choose a format by it.
        return self._temporary.setdefault(str(final), final.with_name(f".{final.stem}.partial{final.suffix}"))

    def discard(self) -> None:
        """Remove what was not published."""
        for temporary in self._temporary.values():
            temporary.unlink(missing_ok=True)
        for folder in reversed(self._new_folders):
            with contextlib.suppress(OSError):  # not empty
                folder.rmdir()

    def publish(self, record: Record, previous: Record | None) -> None:
        """Give the files their names, remove what the step no longer writes, and save the record."""
        # An equal file stays, with its stamp, so that the steps that read it need not hash it again.
        differing = [name for name, temporary in self._temporary.items() if not _equal(name, temporary)]
        raise_faults(
            [
                f"{shown(name)} is in the way, and no step wrote it. Move it, or use another folder."
                for name in differing
                if os.path.lexists(name) and self._ledger.producer(name) is None
            ]
        )
        others = {r.path: r for name in self._temporary if (r := self._ledger.producer(name))}
        others.pop(record.path, None)
        # The same script with other arguments is this step's earlier run.
        replaced = [r for r in (previous, *others.values()) if r and r.script == record.script]
        owned = {name: known for earlier in replaced for name, known in earlier.outputs.items()}
        obsolete = [name for name in owned if name not in self._temporary]
        known = {name: own for other in others.values() for name, own in other.outputs.items()} | owned
        for name in (*differing, *obsolete):
            _keep_if_edited(name, known.get(name, _UNKNOWN))

        # From here on a killed step leaves a record that owns the files but vouches for none.
        dataclasses.replace(record, outputs=dict.fromkeys([*owned, *self._temporary], _UNKNOWN)).save()
        for other in others.values():
            self._disown(other, is_replaced=other.script == record.script)
        for name in differing:
            self._temporary[name].replace(name)
        for name in obsolete:
            _remove(Path(name), top=Path(record.path).parents[1])
        record.outputs = {name: fingerprint(name) for name in self._temporary}
        record.complete = True
        record.save()

    def _disown(self, other: Record, *, is_replaced: bool) -> None:
        if is_replaced:
            os.unlink(other.path)
        else:
            kept = {name: known for name, known in other.outputs.items() if name not in self._temporary}
            dataclasses.replace(other, outputs=kept, complete=False).save()


def _equal(name: str, temporary: Path) -> bool:
    temporary.stat()  # a step that never wrote a file that it named fails before anything is replaced
    return os.path.isfile(name) and filecmp.cmp(name, temporary, shallow=False)


def _keep_if_edited(name: str, known: str) -> None:
    if known != _UNKNOWN and digest_of(fingerprint(name)) not in (digest_of(known), ABSENT):
        set_aside(name, "had been edited, or is from an older pyfa")


def _remove(path: Path, top: Path) -> None:
    """Remove a file, and the folders below `top` that this leaves empty."""
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in itertools.takewhile(lambda folder: top in folder.parents, path.parents):
            folder.rmdir()
