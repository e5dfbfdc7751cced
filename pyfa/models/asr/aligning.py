"""Follow transcripts through a model: along the best path, or over all paths."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from pyfa.asr import baum_welch
from pyfa.asr.alignment import aligned_nodes, path_through
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.lexicon import SILENCE_PHONE
from pyfa.asr.system import AcousticSystem
from pyfa.io.archive_jobs import Archives, archive_jobs
from pyfa.io.ctm import AlignedPart, Alignment, Clock, TimedWord
from pyfa.models.asr.speaker_classes import assign, members_of
from pyfa.models.asr.training_set import TrainingSet, TranscribedShard, map_by_class
from pyfa.models.skipping import warn_of_skipped


class _Placed(NamedTuple):
    """A shard with its class's model, and each utterance's recording and clock."""

    model: int
    shard: TranscribedShard
    places: list[tuple[str, Clock]]


def alignments(
    training: TrainingSet, system: AcousticSystem, smoothing: float
) -> Iterator[tuple[str, Alignment]]:
    align, shards = _aligner(training, system, smoothing)
    return chain.from_iterable(training.runner.map(align, shards, "Aligning"))


def aligned_parts(
    training: TrainingSet, system: AcousticSystem, smoothing: float, archives: Archives
) -> Iterator[AlignedPart]:
    """As `alignments`, but each job writes its own states."""
    align, shards = _aligner(training, system, smoothing)
    return training.runner.map(
        lambda job: AlignedPart.written(job, chain.from_iterable(map(align, job.shards))),
        archive_jobs(shards, training.runner, archives),
        "Aligning",
    )


def posteriors(
    training: TrainingSet, system: AcousticSystem, smoothing: float, *, by_gaussian: bool
) -> Iterator[tuple[str, np.ndarray]]:
    hmms, shards = _by_class(training, system, smoothing)
    function = partial(_posteriors, by_gaussian, training.language, training.settings["training.beam"])
    results = map_by_class(training.runner, function, hmms, shards, "Aligning")
    ids = (key for shard in chain.from_iterable(shards) for key in shard.features.ids)
    return zip(ids, chain.from_iterable(results), strict=True)


def _by_class(
    training: TrainingSet, system: AcousticSystem, smoothing: float
) -> tuple[list[Hmm], list[Sequence[TranscribedShard]]]:
    """The model of each class, and the shards of its utterances."""
    classes, unusable = assign(system.classes, training.speech, training.ids, training.owner)
    training.skipped |= unusable
    warn_of_skipped(training.speech, training.skipped)
    members = members_of(classes)
    return [system.hmm(index, smoothing) for index in members], list(map(training.shards, members.values()))


def _aligner(
    training: TrainingSet, system: AcousticSystem, smoothing: float
) -> tuple[Callable[[_Placed], list[tuple[str, Alignment]]], list[_Placed]]:
    def place(key: str) -> tuple[str, Clock]:
        recording, start = training.speech.place(key)
        return recording, training.speech.clock(system.front_end, start)

    hmms, shards = _by_class(training, system, smoothing)
    placed = [
        _Placed(index, shard, list(map(place, shard.features.ids)))
        for index, own in enumerate(shards)
        for shard in own
    ]
    return partial(_align, training.language, training.settings["training.beam"], hmms), placed


def _align(language: Language, beam: float, hmms: list[Hmm], placed: _Placed) -> list[tuple[str, Alignment]]:
    block, lexicon = placed.shard.block(language), language.lexicon
    names = [*lexicon.phone_names, SILENCE_PHONE, ""]  # the label of silence is -2
    utterances = np.split(aligned_nodes(hmms[placed.model], block, beam), block.frame_bounds[1:-1])
    results = []
    for key, place, nodes in zip(placed.shard.features.ids, placed.places, utterances, strict=True):
        (path, phones), timed = path_through(block.graphs, nodes), partial(TimedWord.each, *place)
        results.append(
            (key, Alignment(path.alignment, timed(lexicon.words, path.words), timed(names, phones)))
        )
    return results


def _posteriors(
    by_gaussian: bool, language: Language, beam: float, hmm: Hmm, shard: TranscribedShard
) -> list[np.ndarray]:
    results = []
    for (key, frames), words in zip(shard.features.read(), shard.words, strict=True):
        bounds = np.array([0, len(frames)])
        block = baum_welch.Block([key], frames, bounds, *language.transcript_graphs([words]))
        gammas = baum_welch.posteriors(hmm, block, beam)
        results.append(gammas if by_gaussian else gammas.sum(axis=2))
    return results
