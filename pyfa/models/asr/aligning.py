"""Follow transcripts through a model: along the best path, or over all paths."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from pyfa.asr import baum_welch
from pyfa.asr.alignment import aligned_nodes, path_through
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.lexicon import SILENCE_PHONE
from pyfa.asr.system import AcousticSystem
from pyfa.asr.viterbi import Path
from pyfa.io.ctm import Alignment, TimedWord
from pyfa.models.asr.speaker_classes import assign, members_of
from pyfa.models.asr.training_set import TrainingSet, TranscribedShard, map_by_class
from pyfa.models.skipping import warn_of_skipped

Result = TypeVar("Result")


def alignments(
    training: TrainingSet, system: AcousticSystem, smoothing: float
) -> Iterator[tuple[str, Alignment]]:
    lexicon = training.language.lexicon
    names = [*lexicon.phone_names, SILENCE_PHONE, ""]  # the label of silence is -2
    for key, (path, phones) in _each_utterance(training, system, smoothing, _best_paths):
        recording, start = training.speech.place(key)
        timed = partial(TimedWord.each, recording, training.speech.clock(system.front_end, start))
        yield key, Alignment(path.alignment, timed(lexicon.words, path.words), timed(names, phones))


def posteriors(
    training: TrainingSet, system: AcousticSystem, smoothing: float, *, by_gaussian: bool
) -> Iterator[tuple[str, np.ndarray]]:
    return _each_utterance(training, system, smoothing, partial(_posteriors, by_gaussian))


def _each_utterance(
    training: TrainingSet,
    system: AcousticSystem,
    smoothing: float,
    function: Callable[[Language, float, Hmm, TranscribedShard], list[Result]],
) -> Iterator[tuple[str, Result]]:
    """Apply the model of each utterance's class. They come class by class."""
    classes, unusable = assign(system.classes, training.speech, training.ids, training.owner)
    training.skipped |= unusable
    warn_of_skipped(training.speech, training.skipped)
    members = members_of(classes)
    hmms = [system.hmm(index, smoothing) for index in members]
    shards = [training.shards(ids) for ids in members.values()]
    of_shard = partial(function, training.language, training.settings["training.beam"])
    results = map_by_class(training.runner, of_shard, hmms, shards, "Aligning")
    return zip(chain.from_iterable(members.values()), chain.from_iterable(results), strict=True)


def _best_paths(
    language: Language, beam: float, hmm: Hmm, shard: TranscribedShard
) -> list[tuple[Path, np.ndarray]]:
    block = shard.block(language)
    utterances = np.split(aligned_nodes(hmm, block, beam), block.frame_bounds[1:-1])
    return [path_through(block.graphs, nodes) for nodes in utterances]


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
