"""Recordings with their transcripts: a folder as the Montreal aligner takes it, or a data directory."""

import logging
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from pyfa.errors import UserError
from pyfa.io.audio_sources import AUDIO_NAME
from pyfa.io.labels import channel_index
from pyfa.io.recordings import Cut, Source, audio_shards
from pyfa.io.search import find_files
from pyfa.io.speech import Speech
from pyfa.io.tables import shown
from pyfa.io.textgrid import Tier, read_textgrid
from pyfa.io.tracking import PathLike, note_audio
from pyfa.io.transcripts import plain_words, read_transcript

logger = logging.getLogger(__name__)

MISSING_WORDS = "missing_words"  # with .txt, one of the results
_TRANSCRIPTS = r"\.(txt|lab|textgrid)$"


class Turn(NamedTuple):
    """An utterance of a recording."""

    cut: Cut
    speaker: str
    tier: str  # the speaker's name in a TextGrid, if the recording has several
    text: str | None  # if a data directory lacks it
    where: str


class Recording(NamedTuple):
    name: str  # its results' path, without a suffix
    audio: PathLike
    turns: list[Turn]
    transcript: Path | None = None
    fault: str = ""

    @property
    def source(self) -> Source:
        return Source(self.audio, tuple(turn.cut for turn in self.turns))

    @property
    def tiers(self) -> list[str]:
        return list(dict.fromkeys(turn.tier for turn in self.turns))


class SpeakerRule(NamedTuple):
    """The part of a file's name that is its speaker: the first characters, or a field counted from 1."""

    characters: int | None = None
    field: int | None = None

    def of(self, name: Path) -> str:
        """With neither, it is the file's folder."""
        if self.characters:
            return name.name[: self.characters]
        if not self.field:
            return name.parent.as_posix() if name.parent.name else ""
        if len(fields := re.split(r"[-_ .]+", name.name)) < self.field:
            raise UserError(f"its name has no field {self.field} to take for its speaker")
        return fields[self.field - 1]


def find_transcribed(
    folder: Path, rule: SpeakerRule, channel: str, is_result: Callable[[Path], bool]
) -> list[Recording]:
    """A recording that cannot be used has a fault. `is_result` tells the files that an alignment wrote."""
    if (folder / "wav.scp").exists() or (folder / "feats.scp").exists():
        if any(rule):
            raise UserError(f"{shown(folder)} is a data directory, whose speakers are those of utt2spk")
        return list(_of_data_directory(Speech(folder), channel))
    top, side = os.path.abspath(folder), channel_index(channel)
    audio, texts = (_by_stem(find_files([folder], kind)) for kind in (AUDIO_NAME, _TRANSCRIPTS))
    if not audio:
        raise UserError(f"{shown(folder)}: holds no audio file")
    stems = {file.with_suffix("") for own in audio.values() for file in own}
    recordings, used = [], set()
    for stem, files in audio.items():
        for file in files:
            beside = [*texts.get(stem, ()), *texts.get(_stem_key(file), ())]  # such as a.wav.txt
            used.update(beside)
            # Where two recordings differ only in letter case, each keeps its own.
            beside = [
                own
                for own in beside
                if own.with_suffix("") == file.with_suffix("") or own.with_suffix("") not in stems
            ]
            name = Path(os.path.relpath(file.with_suffix(""), top))
            recording = Recording(name.as_posix(), file, [])
            try:
                if twins := [own.name for own in files if own != file and own.stem == file.stem]:
                    raise UserError(f"is it the same recording as {twins[0]}? Keep one, or rename one")
                transcript = _chosen([_read(own) for own in beside if not is_result(own)])
                recording = recording._replace(transcript=transcript.path)
                recording.turns.extend(_turns(recording, transcript, rule.of(name), side))
            except UserError as error:
                recording = recording._replace(turns=[], fault=str(error))
            note_audio(file)
            recordings.append(recording)
    left = [own for files in texts.values() for own in files if own not in used and not is_result(own)]
    if left := [own for own in left if not own.name.startswith(MISSING_WORDS)]:
        logger.warning("Text files with no audio beside them: %d, such as %s", len(left), shown(left[0]))
    return recordings


def _stem_key(path: Path) -> str:
    return unicodedata.normalize("NFC", str(path)).lower()


def _by_stem(files: list[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for file in files:
        found.setdefault(_stem_key(file.with_suffix("")), []).append(file)
    return found


class _Transcript(NamedTuple):
    path: Path
    text: str
    tiers: list[Tier] | None = None  # of a TextGrid

    @property
    def is_alignment(self) -> bool:
        return {"words", "phones"} <= {tier.name.rpartition(" - ")[2] for tier in self.tiers or ()}


def _read(path: Path) -> _Transcript:
    if path.suffix.lower() != ".textgrid":
        return _Transcript(path, read_transcript(path))
    tiers = [tier for tier in read_textgrid(path) if tier.name.lower() != "notes"]
    intervals = sorted(own for tier in tiers for own in tier.intervals)
    return _Transcript(path, " ".join(own.text for own in intervals), tiers)


def _is_word_by_word(tiers: list[Tier]) -> bool:
    """As `pyfa transcribe` writes it. Its intervals are no utterances."""
    if [tier.name for tier in tiers] != ["words"]:
        return False
    are_joined = [
        own.end == later.start and own.end - own.start < 1 for own, later in pairwise(tiers[0].intervals)
    ]
    return 2 * sum(are_joined) > len(are_joined)


def _chosen(transcripts: list[_Transcript]) -> _Transcript:
    """Several must agree. A TextGrid is then preferred, for its times."""
    if not transcripts:
        raise UserError("it has no transcript. Put a .txt, .lab or .TextGrid of the same name beside it")
    if not (usable := [own for own in transcripts if not own.is_alignment]):
        name = transcripts[0].path.name
        raise UserError(f"{name} has tiers of words and phones, so it is an alignment and no transcript")
    if len(usable) > 1 and len({" ".join(plain_words(own.text)).lower() for own in usable}) > 1:
        raise UserError(f"{' and '.join(own.path.name for own in usable)} differ. Keep one")
    return max(usable, key=lambda own: own.tiers is not None)


def _turns(recording: Recording, transcript: _Transcript, speaker: str, side: int | None) -> Iterator[Turn]:
    name, (path, text, tiers) = recording.name, transcript
    seed = Path(name).name
    if tiers is None or _is_word_by_word(tiers):
        whole = Cut(name, name, side, 0.0, None, seed)
        yield Turn(whole, speaker or name, "", text, shown(os.fspath(recording.audio)))
        return
    if not any(tier.intervals for tier in tiers):
        raise UserError(f"{path.name} has no interval with text")
    for number, tier in enumerate(tiers):
        title = (tier.name or f"tier {number + 1}") if len(tiers) > 1 else ""
        for index, (start, end, text, line) in enumerate(tier.intervals):
            cut = Cut(f"{name}\0{number} {index}", name, side, max(start, 0.0), max(end, start, 1e-6), seed)
            yield Turn(
                cut,
                "/".join(filter(None, [speaker, tier.name])) or name,
                title,
                text,
                f"{shown(path)}:{line}",
            )


def _of_data_directory(speech: Speech, channel: str) -> Iterator[Recording]:
    if not speech.has_audio:
        raise UserError(f"{shown(speech.path)}: it has no wav.scp, and TextGrids need the audio")
    by_recording: dict[str, tuple[PathLike, list[Cut]]] = {}
    for source in (own for shard in audio_shards(speech, channel) for own in shard):
        assert isinstance(source.audio, str)
        for cut in source.cuts:
            by_recording.setdefault(cut.recording, (source.audio, []))[1].append(cut)
    heard = {cut.utterance for _, cuts in by_recording.values() for cut in cuts}
    for key in sorted(speech.text.keys() - heard - speech.original.keys()):
        yield Recording(_file_name(key), key, [], fault=f"{speech.where(key, 'text')} has no audio")
    for recording, (audio, cuts) in by_recording.items():
        name, turns = _file_name(recording), []
        speakers = {cut.utterance: speech.speaker.get(cut.utterance, cut.utterance) for cut in cuts}
        has_tiers = speech.has("utt2spk") and len(set(speakers.values())) > 1
        for cut in sorted(cuts, key=lambda cut: cut.start):
            speaker, words = speakers[cut.utterance], speech.text.get(cut.utterance)
            text = None if words is None else " ".join(words)
            turns.append(
                Turn(
                    cut._replace(recording=name),
                    speaker,
                    speaker * has_tiers,
                    text,
                    speech.where(cut.utterance),
                )
            )
        yield Recording(name, audio, turns)


def _file_name(recording: str) -> str:
    """An id may hold anything, and must not lead out of the folder."""
    return re.sub(r"^\.|[/%]", lambda found: quote(found[0], safe="").replace(".", "%2E"), recording)
