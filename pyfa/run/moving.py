"""Follow a work directory that was moved or copied. Kaldi's tools need the absolute paths in its scp files."""

import os
import re
from pathlib import Path

from pyfa.io.tables import ORIGIN_FILE, write_whole
from pyfa.io.tracking import fingerprint
from pyfa.run.ledger import digest_of
from pyfa.run.records import STORE, records_in


def follow_move(old: str, new: Path) -> None:
    """Rewrite the paths in files that steps wrote, and those files' fingerprints in every record."""
    pattern = re.compile(rb"(?<![^\s'])" + re.escape(os.fsencode(old)) + rb"(?=/|$|' &&| &&)", re.MULTILINE)
    records = [
        record
        for folder in ("data", "exp")
        for store in (new / folder).rglob(STORE)
        for record in records_in(store)
    ]
    digests: dict[tuple[str, str], str] = {}
    for record in records:
        for name, known in record.outputs.items():
            if not name.endswith((".scp", ORIGIN_FILE)) or digest_of(fingerprint(name)) != digest_of(known):
                continue
            content = Path(name).read_bytes()
            if any(line.endswith(b"|") and pattern.search(line) for line in content.splitlines()):
                record.complete = False  # a path in a command may need other quotes
            elif (moved := pattern.sub(lambda _: os.fsencode(new), content)) != content:
                with write_whole() as output:
                    output(Path(name)).write_bytes(moved)
                digests[name, digest_of(known)] = fingerprint(name)
    for record in records:
        for files in (record.inputs, record.outputs):
            files |= {
                name: now for name, known in files.items() if (now := digests.get((name, digest_of(known))))
            }
        record.save()
