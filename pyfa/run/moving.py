"""Follow a work directory that was moved or copied. Its scp files hold absolute paths, as Kaldi's do."""

import json
import os
import re
from pathlib import Path

from pyfa.io.tables import ORIGIN_FILE, write_whole
from pyfa.io.tracking import digest_of, fingerprint
from pyfa.run.records import STORE, Record, records_in, write_atomically

# (file, its digest before the move) -> its fingerprint now
Rewritten = dict[tuple[str, str], str]


def follow_move(old: str, new: Path) -> None:
    """Rewrite the paths in files that steps wrote, and those files' fingerprints in every record."""
    stores = [*(new / "data").rglob(STORE), *(new / "exp").rglob(STORE)]
    records = [record for store in stores for record in records_in(store)]
    rewritten: Rewritten = {}
    for record in records:
        rewritten |= _rewrite_outputs(record, old, new)
    for record in records:
        for files in (record.inputs, record.outputs):
            for name, known in files.items():
                files[name] = rewritten.get((name, digest_of(known)), known)
        record.save()
    for sources in filter(Path.exists, (store / "sources" for store in stores)):
        text, (before, after) = sources.read_text(), (json.dumps(str(path))[:-1] for path in (old, new))
        write_atomically(sources, text.replace(f"{before}/", f"{after}/").replace(f'{before}"', f'{after}"'))


def _rewrite_outputs(record: Record, old: str, new: Path) -> Rewritten:
    pattern = re.compile(rb"(?<![^\s'])" + re.escape(os.fsencode(old)) + rb"(?=/|$|'? &&)", re.MULTILINE)
    rewritten = {}
    for name, known in record.outputs.items():
        if not name.endswith((".scp", ORIGIN_FILE)) or digest_of(fingerprint(name)) != digest_of(known):
            continue
        content = Path(name).read_bytes()
        if any(line.endswith(b"|") and pattern.search(line) for line in content.splitlines()):
            record.complete = False  # a path in a command may need other quotes
        elif pattern.search(content):
            with write_whole() as output:
                output(Path(name)).write_bytes(pattern.sub(lambda _: os.fsencode(new), content))
            rewritten[name, digest_of(known)] = fingerprint(name)
    return rewritten
