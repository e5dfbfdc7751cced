"""Build the graphs of transcripts and of language models, with optional silence around every word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.asr.graph import SILENCE, Graph, GraphBuilder, Pieces
from pyfa.asr.language_model import Bigram
from pyfa.asr.lexicon import Lexicon


@dataclass(frozen=True)
class Language:
    """All that a recogniser knows apart from sound."""

    lexicon: Lexicon
    bigram: Bigram
    silence_probability: float

    def transcript_graphs(self, transcripts: Sequence[Sequence[int]]) -> tuple[Graph, np.ndarray]:
        """Every way to say each transcript's word ids in order, as `Pieces.join` gives them."""
        silence = len(self.lexicon.words)
        return self._pieces.join([(silence, *words) for words in transcripts])

    @cached_property
    def decoding_graph(self) -> Graph:
        """Any words, by the bigram. Histories that list no pairs share one silence."""
        builder, bigram, boundary = GraphBuilder(), self.bigram, len(self.lexicon.words)
        start = builder.node()
        chains = [self._add_pronunciations(builder, word) for word in range(boundary)]
        listed = sorted(set(bigram.pairs[:, 0].tolist()))
        before = {history: builder.node() for history in listed}
        after = {history: self._add_silence(builder, before[history]) for history in listed}
        unlisted = builder.node()
        backed_off = self._add_silence(builder, unlisted)
        final = builder.node()

        def add_word_arcs(source: int, word: int, log_prob: float) -> None:
            targets = [final] if word == boundary else [first for first, _ in chains[word]]
            for target in targets:
                builder.arc(source, target, log_prob - math.log(len(targets)))

        for word in range(boundary + 1):
            for last in [start] if word == boundary else [last for _, last in chains[word]]:
                if word in before:
                    builder.arc(last, before[word])
                else:
                    builder.arc(last, unlisted, bigram.backoffs[word])
            if word in after:
                builder.arc(after[word], backed_off, bigram.backoffs[word])
            add_word_arcs(backed_off, word, bigram.unigrams[word])
        for (history, word), log_prob in zip(bigram.pairs.tolist(), bigram.log_probs, strict=True):
            add_word_arcs(after[history], word, log_prob)
        return builder.build()

    @cached_property
    def _pieces(self) -> Pieces:
        """Each word with the silence that may follow it, then a silence alone."""
        silence = GraphBuilder()
        self._add_silence(silence, silence.node())
        return Pieces([*map(self._word_graph, range(len(self.lexicon.words))), silence.build()])

    def _word_graph(self, word: int) -> Graph:
        builder = GraphBuilder()
        start = builder.node()
        chains = self._add_pronunciations(builder, word)
        end = builder.node()
        for first, last in chains:
            builder.arc(start, first, -math.log(len(chains)))
            builder.arc(last, end)
        self._add_silence(builder, end)
        return builder.build()

    def _add_pronunciations(self, builder: GraphBuilder, word: int) -> list[tuple[int, int]]:
        return [builder.chain(states, word) for states in self.lexicon.pronunciations[word]]

    def _add_silence(self, builder: GraphBuilder, source: int) -> int:
        """Add a way through silence and a way round it. Return the node where they meet."""
        first, last = builder.chain(self.lexicon.silence_states, SILENCE)
        end = builder.node()
        builder.arc(source, first, math.log(self.silence_probability))
        builder.arc(last, end)
        builder.arc(source, end, math.log1p(-self.silence_probability))
        return end
