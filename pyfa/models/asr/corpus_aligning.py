"""Align any number of recordings, some hours at a time. One that is bad does not stop the others."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pyfa.features.spec import FrontEndSpec
from pyfa.io.ctm import Alignment
from pyfa.io.heard import Heard, hear_sources
from pyfa.io.recordings import pack_sources, weight_of
from pyfa.io.transcribed import Recording
from pyfa.models.asr.aligner import Aligner, Utterance
from pyfa.runner import Runner, progress

_BATCH_BYTES = 100_000_000  # of audio files. A batch may reach twice that, to keep a speaker together


class AlignedRecording(NamedTuple):
    recording: Recording
    seconds: float
    alignments: list[Alignment]  # of its turns


def align_recordings(aligner: Aligner, recordings: Sequence[Recording]) -> Iterator[list[AlignedRecording]]:
    yield [AlignedRecording(own, 0.0, []) for own in recordings if own.fault]
    batches = list(_batches([own for own in recordings if not own.fault]))
    for batch in progress(batches, "Corpus", len(batches)) if len(batches) > 1 else batches:
        heard, seconds = hear_recordings(batch, aligner.front_end, aligner.runner)
        found = aligner.align(
            {
                turn.cut.utterance: Utterance(
                    own.name, turn.speaker, turn.text or "", heard.pop(turn.cut.utterance)
                )
                for own in batch
                for turn in own.turns
            }
        )
        yield [
            AlignedRecording(
                own, seconds.get(own.name, 0.0), [found[turn.cut.utterance] for turn in own.turns]
            )
            for own in batch
        ]


def hear_recordings(
    recordings: Sequence[Recording], front_end: FrontEndSpec, runner: Runner
) -> tuple[dict[str, Heard], dict[str, float]]:
    """Every utterance, perhaps with a fault, and the lengths of the recordings that were read."""
    heard, seconds, faults = hear_sources(pack_sources([own.source for own in recordings]), front_end, runner)
    causes = {(fault.table, fault.key): fault.cause for fault in faults}
    for cut, text in ((turn.cut, turn.text) for own in recordings for turn in own.turns):
        cause = causes.get(("wav.scp", cut.recording)) or causes.get(("segments", cut.utterance))
        if cause := cause or "it has no transcript" * (text is None):
            heard[cut.utterance] = Heard.not_at_all(cause)
    return heard, seconds


def _batches(recordings: Sequence[Recording]) -> Iterator[list[Recording]]:
    batch: list[Recording] = []
    size = 0
    for recording in sorted(recordings, key=lambda own: (own.turns[0].speaker, own.name)):
        is_same_speaker = bool(batch) and recording.turns[0].speaker == batch[-1].turns[0].speaker
        if size >= _BATCH_BYTES * (1 + is_same_speaker):
            yield batch
            batch, size = [], 0
        batch.append(recording)
        size += weight_of(recording.audio)
    yield from [batch] * bool(batch)
