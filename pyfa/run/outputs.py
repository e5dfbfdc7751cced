"""A step's files: written under temporary names, then renamed. Only a step's own are ever replaced."""

import contextlib
import dataclasses
import itertools
import os
from pathlib import Path

from pyfa.errors import raise_faults
from pyfa.io.tables import set_aside, shown
from pyfa.io.tracking import ABSENT, content_digest, digest_of, fingerprint, fingerprint_of_new
from pyfa.run.ledger import Ledger
from pyfa.run.records import Record
from pyfa.runner import Executor

_UNKNOWN = "unknown"  # the fingerprint of a file while it is being replaced
_SHARED_BYTES = 50_000_000  # less is hashed sooner than it is shared out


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

    def digests(self, executor: Executor) -> dict[str, str]:
        """By final name. A step that never wrote a file that it named fails here, before any is replaced."""
        files = list(self._temporary.values())
        is_much = sum(file.stat().st_size for file in files) > _SHARED_BYTES
        found = executor.map(content_digest, files, "Checksums") if is_much else map(content_digest, files)
        return dict(zip(self._temporary, found, strict=True))

    def publish(self, record: Record, previous: Record | None, digests: dict[str, str]) -> None:
        """Give the files their names, remove what the step no longer writes, and save the record."""
        # An equal file stays, with its stamp, so that the steps that read it need not hash it again.
        differing = [name for name, digest in digests.items() if digest_of(fingerprint(name)) != digest]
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
        record.outputs = {name: fingerprint_of_new(name, digest) for name, digest in digests.items()}
        record.complete = True
        record.save()

    def _disown(self, other: Record, *, is_replaced: bool) -> None:
        if is_replaced:
            os.unlink(other.path)
        else:
            kept = {name: known for name, known in other.outputs.items() if name not in self._temporary}
            dataclasses.replace(other, outputs=kept, complete=False).save()


def _keep_if_edited(name: str, known: str) -> None:
    if known != _UNKNOWN and digest_of(fingerprint(name)) not in (digest_of(known), ABSENT):
        set_aside(name, "had been edited, or is from an older pyfa")


def _remove(path: Path, top: Path) -> None:
    """Remove a file, and the folders below `top` that this leaves empty."""
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        for folder in itertools.takewhile(lambda folder: top in folder.parents, path.parents):
            folder.rmdir()
