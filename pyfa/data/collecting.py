"""A data directory from a folder of recordings or from a spreadsheet."""

import logging
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from pyfa.errors import UserError, raise_faults
from pyfa.io import labels
from pyfa.io.audio_sources import AUDIO_NAME
from pyfa.io.data_dir import Tables, as_scp_value
from pyfa.io.search import find_files
from pyfa.io.sheet import SheetRow, plain_title, read_sheet
from pyfa.io.tables import shown
from pyfa.io.transcripts import plain_words, read_transcript

logger = logging.getLogger(__name__)

SPEAKER_COLUMNS = {
    "speaker": ("spk", "spkid", "speakerid", "speakername", "clientid"),
    "sex": ("gender",),
    "age": (),
    "group": (),
}
COLUMNS = {
    "path": (
        "file",
        "filename",
        "filepath",
        "audio",
        "audiofile",
        "audiopath",
        "audiofilepath",
        "wav",
        "wavfilename",
    ),
    **SPEAKER_COLUMNS,
    "text": ("transcript", "transcription", "sentence"),
    "session": ("sessionid",),
    "start": ("begin", "starttime"),
    "end": ("stop", "endtime"),
    "channel": ("side",),
    "utterance": ("utt", "utteranceid"),
}
_TRANSCRIPTS = r"\.(txt|lab)$"
_UNKNOWN = ("na", "n/a", "-", "?", "unknown")
# Common Voice's answers that place a speaker in none of the groups.
_NO_SEX = ("other", "non-binary", "transgender", "intersex", "do_not_wish_to_say")
_ADULT_AGES = re.compile(
    r"(?i)(twen|thir|fou?r|fif|six|seven|eigh|nine)ties|[2-9]0s|(1[6-9]|[2-9]\d) ?(\+|[-–] ?\d\d)"
)
_TEENS = re.compile(r"(?i)teens|< ?\d\d")


def label_name(title: str) -> str:
    if not (name := plain_title(title)) or any(name in (own, *others) for own, others in COLUMNS.items()):
        raise UserError(f"--label {title}: that is no column of your own")
    return name


def rows_from_folder(root: Path, *, session_folders: bool, with_text: bool) -> list[SheetRow]:
    """A row for each `speaker/…/name.wav`, with the text of `name.txt` or `name.lab` beside it."""
    top = Path(os.path.abspath(root))
    faults: list[str] = []
    transcripts = {path.with_suffix(""): path for path in find_files([root], _TRANSCRIPTS) if with_text}
    rows, first_file = [], dict[Path, Path]()
    for path in find_files([root], AUDIO_NAME):
        if (other := first_file.setdefault(path.with_suffix(""), path)) != path:
            faults.append(f"{shown(path)}: is it the same recording as {other.name}? Keep one, or rename one")
        *folders, _ = path.relative_to(top).parts
        if not folders:
            faults.append(
                f"{shown(path)}: not in a speaker's folder. Move it, or list the files in a CSV table"
            )
            continue
        cells = {"path": str(path), "speaker": folders[0]}
        if session_folders and folders[1:]:
            cells["session"] = "-".join(folders[1:])
        if transcript := transcripts.get(path.with_suffix("")) or transcripts.get(path):
            cells["text"] = read_transcript(transcript)
        rows.append(SheetRow(shown(path), cells, False))
    raise_faults(faults or ([] if rows else [f"{shown(root)}: holds no audio file"]))
    used = {*first_file.values(), *(transcripts.get(own) for pair in first_file.items() for own in pair)}
    if left := [
        shown(path)
        for path in find_files([root], "" if with_text else f"^(?!.*{_TRANSCRIPTS})")
        if path not in used
    ]:
        logger.warning(
            "Files left out, as no audio or transcript of one: %d\n      %s", len(left), "\n      ".join(left)
        )
    return rows


def rows_from_sheet(path: Path, *, with_text: bool, own_labels: Sequence[str] = ()) -> list[SheetRow]:
    """The table's rows. Relative paths start at its folder, at the current one, or at a folder beside it."""
    rows = read_sheet(path, COLUMNS | dict.fromkeys(own_labels, ()), required=("path", "speaker"))
    beside = [folder for folder in sorted(path.parent.glob("[!.]*")) if folder.is_dir()]
    faults = []
    for row in rows:
        typed = row.cells["path"]
        spellings = [os.path.expanduser(own) for own in (typed, typed.replace("\\", "/"))]
        places = [os.path.join(base, own) for own in spellings for base in (path.parent, "")]
        found = list(filter(os.path.isfile, places))[:1]
        found = found or [place for folder in beside if os.path.isfile(place := f"{folder}/{spellings[1]}")]
        if len(found) == 1:
            row.cells["path"] = os.path.abspath(found[0])
        elif found:
            faults.append(f"{row.where}: is it {' or '.join(map(shown, found))}? Add the folder to the path")
        else:
            faults.append(f"{row.where}: no such audio file: {shown(places[0])}")
        if not with_text:
            row.cells.pop("text", None)
    raise_faults(faults)
    return rows


def build_tables(
    rows: list[SheetRow], speaker_sheet: Path | None = None, own_labels: Sequence[str] = ()
) -> Tables:
    """Each of `own_labels` is a column of either sheet."""
    builder, columns = _Builder(rows, own_labels), SPEAKER_COLUMNS | dict.fromkeys(own_labels, ())
    labelled = read_sheet(speaker_sheet, columns, required=("speaker",)) if speaker_sheet else []
    faults = []
    for add, some_rows in ((builder.add_utterance, rows), (builder.add_labels, [*rows, *labelled])):
        for row in some_rows:
            try:
                add(row)
            except ValueError as error:
                faults.append(f"{row.where}: {error}")
    filled = {column for row in (*rows, *labelled) for column in row.cells}
    raise_faults(
        faults
        + [f"--label {name}: no table fills such a column" for name in own_labels if name not in filled]
    )
    if speaker_sheet:
        absent = set(builder.tables["utt2spk"].values()) - {_as_id(row.cells["speaker"]) for row in labelled}
        raise_faults([f"{shown(speaker_sheet)}: speaker '{name}' has no row" for name in sorted(absent)])
    return builder.tables


def _as_id(text: str) -> str:
    """macOS stores the accents of folder names apart from their letters, and spreadsheets do not."""
    return "_".join(unicodedata.normalize("NFC", text).split())


def _decimal(row: SheetRow, column: str, default: str = "") -> str:
    text = row.cells.get(column, default)
    return text.replace(",", ".") if row.decimal_comma or ":" in text else text


class _Builder:
    """Ids are `speaker-folder-file`, plus the side and the times where a table gives those."""

    def __init__(self, rows: list[SheetRow], own_labels: Sequence[str]) -> None:
        self.tables: Tables = {}
        self._own_labels = own_labels
        self._present = {column for row in rows for column in row.cells}
        self._first_row: dict[str, str] = {}
        self._spelling: dict[str, str] = {}
        paths = {row.cells["path"] for row in rows}
        if broken := next((path for path in paths if not _is_storable(path)), None):
            raise UserError(f"{broken!r}: a table cannot hold this file name. Rename the file")
        top = os.path.commonpath([os.path.dirname(path) for path in paths])
        names = {path: _as_id(os.path.relpath(path, top)).replace("/", "-") for path in paths}
        uses = Counter(os.path.splitext(name)[0] for name in names.values())
        self._file_name = {
            p: stem if uses[stem := os.path.splitext(n)[0]] == 1 else n for p, n in names.items()
        }

    def add_utterance(self, row: SheetRow) -> None:
        cells = row.cells
        speaker = _as_id(cells["speaker"])
        typed = unicodedata.normalize("NFC", cells["speaker"])
        if (other := self._spelling.setdefault(speaker.lower(), typed)) != typed:
            raise ValueError(f"is speaker '{typed}' the same as '{other}'? Give each one spelling")
        file_name = self._file_name[cells["path"]]
        side = "AB"[labels.parse_channel(cells["channel"])] if "channel" in cells else ""
        recording = f"{file_name}-{side}" if side else file_name
        utterance = recording if recording.startswith(f"{speaker}-") else f"{speaker}-{recording}"
        segment = None
        if self._present & {"start", "end"}:
            start, end = labels.parse_span(_decimal(row, "start", "0"), _decimal(row, "end", "-1"))
            segment = f"{recording} {start} {end or -1}"
            utterance += f"-{round(start * 1000):08d}-{'end' if end is None else f'{round(end * 1000):08d}'}"
        utterance = _as_id(cells.get("utterance", utterance))
        if (first := self._first_row.setdefault(utterance, row.where)) != row.where:
            raise ValueError(f"duplicate utterance '{utterance}', first at {first}")

        key = recording if segment else utterance
        self._set("wav.scp", key, as_scp_value(cells["path"]), f"the audio of '{key}'")
        self._set("utt2spk", utterance, speaker)
        if segment:
            self._set("segments", utterance, segment)
        elif (first := self._first_row.setdefault(f"{cells['path']} {side}", row.where)) != row.where:
            raise ValueError(
                f"duplicate audio '{file_name}', first at {first}. Give each row a start and an end"
            )
        if side:
            self._set("reco2file_and_channel", key, f"{file_name} {side}")
        if "session" in self._present:
            session = f"{speaker}-{_as_id(cells['session'])}" if "session" in cells else recording
            self._set("utt2session", utterance, session)
        for name in filter(cells.__contains__, self._own_labels):
            self._set_label(f"utt2{name}", utterance, cells[name])
        if "text" in self._present:
            if "text" not in cells:
                raise ValueError(f"'{utterance}' has no transcript, and others do. Add it, or use --no-text")
            self._set("text", utterance, " ".join(plain_words(cells["text"])))

    def add_labels(self, row: SheetRow) -> None:
        speaker = _as_id(row.cells["speaker"])
        given = {column for column, cell in row.cells.items() if cell.lower() not in _UNKNOWN}
        if speaker.lower() not in self._spelling:
            return
        if "sex" in given and row.cells["sex"].lower() not in _NO_SEX:
            self._set("spk2gender", speaker, labels.parse_sex(row.cells["sex"]), f"the sex of '{speaker}'")
        if "group" in given:
            self._set(
                "spk2group", speaker, labels.parse_group(row.cells["group"]), f"the group of '{speaker}'"
            )
        if "age" in given and _ADULT_AGES.fullmatch(row.cells["age"]):
            self.tables.setdefault("spk2group", {}).setdefault(speaker, "adult")
        elif "age" in given and not _TEENS.fullmatch(row.cells["age"]):
            self._set(
                "spk2age", speaker, f"{labels.parse_age(_decimal(row, 'age')):g}", f"the age of '{speaker}'"
            )
        for name in given.intersection(self._own_labels) - self._present:
            self._set_label(f"spk2{name}", speaker, row.cells[name])

    def _set_label(self, table: str, key: str, cell: str) -> None:
        if cell.lower() not in _UNKNOWN:
            self._set(table, key, _as_id(cell), f"the {table[4:]} of '{key}'")

    def _set(self, table: str, key: str, value: str, what: str = "") -> None:
        if (earlier := self.tables.setdefault(table, {}).setdefault(key, value)) != value:
            raise ValueError(f"{what} is {value} here, but {earlier} on an earlier row")


def _is_storable(path: str) -> bool:
    """A line of UTF-8 holds no line break, and none of the bytes that a name in another encoding has."""
    return not any(character in "\r\n" or "\ud800" <= character <= "\udfff" for character in path)
