"""A data directory in memory, as `table name -> key -> value`: load, combine and save."""

import filecmp
import itertools
import logging
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import RECORDING_TABLES, SPEAKER_TABLES, DataDir, Tables, table_names
from pyfa.io.tables import shown
from pyfa.io.validation import check_data_dir, note_commands_left

logger = logging.getLogger(__name__)


def load(folder: Path) -> tuple[DataDir, Tables]:
    """A directory that must be free of faults, and its tables with absolute paths."""
    data, faults = check_data_dir(folder)
    raise_faults(faults)
    assert data is not None
    note_commands_left(data)
    if not data.has("utt2spk"):
        logger.warning("%s has no utt2spk: each utterance is its own speaker", shown(folder))
    return data, data.portable_tables()


def combine(folders: Iterable[Path]) -> Tables:
    """One directory from several. An id may recur only with the same values."""
    parts = [load(folder) for folder in folders]
    if len({data.has("wav.scp") for data, _ in parts}) > 1:
        raise UserError("some of these directories have audio (wav.scp), and some have only features")
    if len({data.frame_shift or 0.01 for data, _ in parts}) > 1:
        raise UserError("the features of these directories differ in their frame_shift")
    for data, tables in parts:
        if any(other.has("segments") for other, _ in parts):
            tables.setdefault("segments", {key: f"{key} 0 -1" for key in data.utterances})
        if any(other.has("utt2session") for other, _ in parts):
            tables["utt2session"] = dict(data.session)
        if any(other.has("utt2occasion") for other, _ in parts):
            tables["utt2occasion"] = dict(data.occasion)

    combined: Tables = {}
    faults = []
    for name in sorted({name for _, tables in parts for name in tables}):
        lacking = [shown(data.path) for data, tables in parts if name not in tables]
        if lacking and name == "text":
            faults.append(
                f"{lacking[0]} has no text, and others do. Add it there, or remove it from the others"
            )
        elif lacking and name not in (*SPEAKER_TABLES, *RECORDING_TABLES):
            logger.warning("%s is left out: %s has none", name, lacking[0])
        else:
            combined[name] = _merge(name, parts, faults)
    raise_faults(faults)
    return combined


def _merge(name: str, parts: list[tuple[DataDir, Tables]], faults: list[str]) -> dict[str, str]:
    merged: dict[str, str] = {}
    for data, tables in parts:
        for key, value in tables.get(name, {}).items():
            if merged.setdefault(key, value) != value:
                row = data.table(name).get(key)
                where = row.where if row else shown(data.path / name)
                faults.append(
                    f"{where}: '{key}' is '{value}' here, but '{merged[key]}' in an earlier directory"
                )
    return merged


@contextmanager
def saving(folder: Path, inputs: Iterable[Path], *, replace: bool) -> Iterator[Callable[[Path], Path]]:
    """Yield a function that gives a temporary name for each file in `folder`; move them all in at the end.

    Tables that are there already, and differ or are no longer written, stop this. With `replace` they
    go to a backup folder instead.
    """
    sources = {path.resolve() for path in inputs}
    staged: dict[Path, Path] = {}

    def output(path: Path) -> Path:
        if path.parent.resolve() in sources or folder.resolve() in sources:
            raise UserError(f"{shown(path.parent)} is both an input and the output. Choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        return staged.setdefault(path, Path(scratch, str(len(staged))))

    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.is_dir())
    with tempfile.TemporaryDirectory(prefix=".partial", dir=nearest) as scratch:
        yield output
        _move_in(staged, folder, replace=replace)


def _move_in(staged: Mapping[Path, Path], folder: Path, *, replace: bool) -> None:
    data_dirs = [path.parent for path in staged if path.name == "utt2spk" and path.parent.is_dir()]
    present = {path for path in staged if path.exists()}
    present |= {data_dir / name for data_dir in data_dirs for name in table_names(data_dir)}
    outdated = sorted(p for p in present if p not in staged or not filecmp.cmp(p, staged[p], shallow=False))
    if outdated and not replace:
        raise UserError(
            f"{shown(outdated[0])} is there already. Choose another folder, "
            "or add --force to replace the tables and keep a backup."
        )
    if outdated:
        backups = (folder / f".backup{number if number > 1 else ''}" for number in itertools.count(1))
        backup = next(path for path in backups if not path.exists())
        for path in present:
            copy = backup / path.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copy)
        print(f"The earlier tables are kept in {shown(backup)}")
    for path, temporary in staged.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.replace(path)
    for path in present - staged.keys():
        path.unlink()


def summary(folder: Path, tables: Tables) -> str:
    speakers = tables["utt2spk"].values()
    return f"{shown(folder)}: {len(speakers)} utterances, {len(set(speakers))} speakers"
