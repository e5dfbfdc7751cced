"""Mend a data directory: drop repeated lines, and utterances that some table lacks."""

from pathlib import Path

from pyfa.errors import UserError, raise_faults
from pyfa.io.audio_sources import is_missing
from pyfa.io.data_dir import UTTERANCE_TABLES, DataDir, Tables, select, table_names
from pyfa.io.tables import Row, read_rows, shown


def fix(folder: Path) -> tuple[Tables, list[str]]:
    """The mended tables, and a line for each utterance that is dropped. What needs a decision is an error."""
    data = DataDir(folder, faults=[])
    source = data.source_table
    tables = {name: _without_repeats(folder / name) for name in table_names(folder)}
    if "utt2spk" not in tables:
        listed = [(key, row.key) for row in data.table("spk2utt").values() for key in row.fields]
        tables["utt2spk"] = dict(listed) or dict(data.speaker)

    stale = ("feats.scp", "vad.scp") if source != "feats.scp" else ()
    required = [name for name in UTTERANCE_TABLES if name in tables and name not in stale]
    dropped = {}
    for name in (source, *required):
        for key in tables[name]:
            if key not in dropped and (reason := _reason_to_drop(data, tables, key, [source, *required])):
                dropped[key] = f"{data.where(key, name)}: {reason}"
    kept = tables[source].keys() - dropped.keys()
    if not kept:
        first = next(iter(dropped.values()), "It lists none")
        raise UserError(f"{shown(folder)}: no utterance would be left, so nothing was changed. {first}")
    return select(tables, kept), [dropped[key] for key in sorted(dropped)]


def _without_repeats(path: Path) -> dict[str, str]:
    rows: dict[str, Row] = {}
    faults = [
        f"{shown(path)}:{row.line}: '{row.key}' differs from line {first.line}. Remove the wrong line"
        for row in read_rows(path)
        if (first := rows.setdefault(row.key, row)).fields != row.fields
    ]
    raise_faults(faults)
    return {key: row.value if path.suffix == ".scp" else " ".join(row.fields) for key, row in rows.items()}


def _reason_to_drop(data: DataDir, tables: Tables, key: str, required: list[str]) -> str | None:
    if lacking := next((name for name in required if key not in tables[name]), None):
        return f"not in {lacking}"
    if key not in data.segments:
        return "its line in segments cannot be read"
    if "wav.scp" not in tables:
        return None
    audio = data.audio.get(data.segments[key].recording)
    if audio is None:
        return "its recording is not in wav.scp"
    return f"no such audio file: {audio}" if is_missing(audio) else None
