"""Cross-check a data directory's tables, listing every fault. The audio itself is not opened here."""

import logging
import os
import re
from collections.abc import Collection
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.audio_sources import Command, is_missing
from pyfa.io.data_dir import SPEAKER_TABLES, TABLES, UTTERANCE_TABLES, DataDir
from pyfa.io.labels import group_sex
from pyfa.io.tables import shown

logger = logging.getLogger(__name__)


def check_data_dir(path: Path, base: Path | None = None) -> tuple[DataDir | None, list[str]]:
    """The directory, less its faulty rows, and the faults. None if a table cannot be read at all."""
    faults: list[str] = []
    data = DataDir(path, faults, base)
    unreadable = []
    for name in (*TABLES, "spk2utt"):
        try:
            data.table(name)
        except UserError as error:
            unreadable.append(str(error))
    try:
        source, _ = data.source_table, data.frame_shift
    except UserError as error:
        unreadable.append(str(error))
    if unreadable:
        return None, faults + unreadable

    faults += source_faults(data)
    for name in UTTERANCE_TABLES:
        is_unused = name in ("feats.scp", "vad.scp") and source != "feats.scp"
        if name != source and data.has(name) and not is_unused:
            faults += _unmatched(data, source, name) + _unmatched(data, name, source)
    faults += _speaker_faults(data)
    # Parsing them adds their faults.
    _ = data.session, data.occasion, data.segments, data.channel, data.groups, data.person
    return data, list(dict.fromkeys(faults))


def note_commands_left(data: DataDir) -> None:
    if left := sum(isinstance(audio, Command) for audio in data.audio.values()):
        remedy = "validate_data_dir.py --run-commands checks them"
        logger.warning("Commands in wav.scp that were not run: %d. %s.", left, remedy)


def source_faults(data: DataDir) -> list[str]:
    """Faults in the tables that lead to the audio, or to the features if there is no audio."""
    if not data.table(data.source_table):
        return [f"{shown(data.path / data.source_table)}: lists no utterance"]
    return _audio_faults(data) if data.has("wav.scp") else _archive_faults(data)


def _unmatched(data: DataDir, name: str, other: str) -> list[str]:
    known = data.table(other) | data.table("utt2source")  # a perturbed copy has features only
    return [f"{data.where(key, name)} is not in {other}" for key in data.table(name) if key not in known]


def _audio_faults(data: DataDir) -> list[str]:
    recordings = data.table("wav.scp")
    faults = [
        f"{data.where(utterance)}: recording '{segment.recording}' is not in wav.scp"
        for utterance, segment in data.segments.items()
        if segment.recording not in recordings
    ]
    faults += [
        f"{row.where}: recording '{key}' is not in wav.scp"
        for key, row in data.table("reco2file_and_channel").items()
        if key not in recordings
    ]
    return faults + [
        f"{recordings[key].where}: '{key}': no such audio file: {source}"
        for key, source in data.audio.items()
        if is_missing(source)
    ]


def _archive_faults(data: DataDir) -> list[str]:
    return [
        f"{data.where(key, name)}: no such archive: {archive}"
        for name in ("feats.scp", "vad.scp")
        for key, location in data.archive_locations(name).items()
        if not os.path.isfile(archive := re.sub(r":[0-9]+(\[[^[]*)?$", "", location))
    ]


def _speaker_faults(data: DataDir) -> list[str]:
    speakers = data.speaker_utterances
    faults = []
    if data.has("spk2utt") and data.has("utt2spk"):
        faults += _inverse_faults(data)
    elif data.has("spk2utt"):
        faults.append(f"{shown(data.path / 'spk2utt')}: there is no utt2spk beside it")
    for name in SPEAKER_TABLES:
        faults += _mistyped_speakers(data, name, speakers)
    for speaker, group in data.stated_group.items():
        if group_sex(group) not in (None, data.sex.get(speaker)):
            where = data.table("spk2group")[speaker].where
            faults.append(f"{where}: speaker '{speaker}' is a {group}, but {data.sex[speaker]} in spk2gender")
    return faults


def _inverse_faults(data: DataDir) -> list[str]:
    listed = {(row.key, utterance): row for row in data.table("spk2utt").values() for utterance in row.fields}
    return [
        f"{row.where}: speaker '{speaker}' lists '{utterance}', but utt2spk does not agree"
        for (speaker, utterance), row in listed.items()
        if data.speaker.get(utterance) != speaker
    ] + [
        f"{data.where(utterance, 'utt2spk')} is not listed for '{speaker}' in spk2utt"
        for utterance, speaker in data.speaker.items()
        if (speaker, utterance) not in listed
    ]


def _mistyped_speakers(data: DataDir, name: str, speakers: Collection[str]) -> list[str]:
    """A label table may cover more speakers, or fewer. Both at once points to ids that differ."""
    rows = data.table(name)
    unlabelled = [speaker for speaker in speakers if speaker not in rows]
    return [
        f"{row.where}: speaker '{key}' is not in utt2spk, while '{unlabelled[0]}' has no line here"
        for key, row in rows.items()
        if unlabelled and key not in speakers
    ]
