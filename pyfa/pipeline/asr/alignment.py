"""Forced alignment of a training set."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from pyfa.asr.alignment import align, path_through
from pyfa.asr.baum_welch import Block
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.errors import raise_faults
from pyfa.io.ctm import TimedWord, write_ctm
from pyfa.pipeline.archives import open_archive
from pyfa.pipeline.asr.training_set import Setup, TrainingSet, TranscribedShard


def timed_words(setup: Setup, spans: Mapping[str, np.ndarray]) -> Iterator[TimedWord]:
    """Turn each utterance's rows of Path.words into words and seconds."""
    shift, words = setup.frame_seconds, setup.language.lexicon.words
    for utterance in sorted(spans):
        for word, first, end in spans[utterance].tolist():
            yield TimedWord(utterance, first * shift, (end - first) * shift, words[word])


def aligned_states(hmm: Hmm, block: Block, beam: float) -> np.ndarray:
    """(T,): each frame's state."""
    return block.graphs.states[_aligned_nodes(hmm, block, beam)]


def _aligned_nodes(hmm: Hmm, block: Block, beam: float) -> np.ndarray:
    nodes = align(hmm, block, beam)
    lost = np.flatnonzero(nodes[block.frame_bounds[:-1]] < 0).tolist()
    raise_faults(
        [f"utterance '{block.ids[index]}' cannot be aligned. Check its transcript." for index in lost]
    )
    return nodes


def _align_shard(
    hmm: Hmm, language: Language, beam: float, shard: TranscribedShard
) -> list[tuple[str, np.ndarray, np.ndarray]]:
    block = shard.block(language)
    each = np.split(_aligned_nodes(hmm, block, beam), block.frame_bounds[1:-1])
    return [
        (name, block.graphs.states[nodes], path_through(block.graphs, nodes).words)
        for name, nodes in zip(block.ids, each, strict=True)
    ]


def write_alignments(training: TrainingSet, hmm: Hmm, out_dir: Path) -> None:
    step, spans = training.step, {}
    function = partial(_align_shard, hmm, training.language, step.settings["training.beam"])
    with open_archive(step, out_dir / "states") as writer:
        for results in step.executor.map(function, training.shards(training.ids), "Aligning"):
            for name, states, words in results:
                writer.write(name, states)
                spans[name] = words
    write_ctm(step.output(out_dir / "words.ctm"), timed_words(training.setup, spans))
