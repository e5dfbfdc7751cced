"""A lexicon with a language model, as the searches read them. Silence is optional around every word."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.asr.graph import SILENCE, Graph, GraphBuilder
from pyfa.asr.habits import Habits
from pyfa.asr.language_model import Bigram
from pyfa.asr.lexicon import Lexicon
from pyfa.asr.ngrams import Ngrams
from pyfa.asr.prefix_tree import PrefixTree, build_prefix_tree
from pyfa.asr.transcript_graphs import transcript_graphs
from pyfa.asr.tying import Tying


@dataclass(frozen=True)
class Language:
    """All that a recogniser knows apart from sound."""

    lexicon: Lexicon
    grammar: Bigram | Ngrams
    silence_probability: float
    tying: Tying | None = None  # that of the model in use, if its phones have context
    habits: Habits | None = None  # and of that model's training speakers

    @property
    def is_small(self) -> bool:
        """Whether it is searched as a graph."""
        return isinstance(self.grammar, Bigram) and not self.tying

    @cached_property
    def states(self) -> Tying:
        return self.tying or Tying.without_context(len(self.lexicon.phones), self.lexicon.states_per_phone)

    def transcript_graphs(self, transcripts: Sequence[Sequence[int]]) -> tuple[Graph, np.ndarray]:
        """Every way to say each transcript's word ids: the graphs one after another, and their bounds."""
        return transcript_graphs(self.lexicon, self.states, self.silence_probability, transcripts)

    @cached_property
    def ngrams(self) -> Ngrams:
        return (
            self.grammar if isinstance(self.grammar, Ngrams) else self.grammar.as_ngrams(self.lexicon.words)
        )

    @cached_property
    def lexicon_words(self) -> np.ndarray:
        """The lexicon's id of each word of `ngrams`, or -1."""
        return np.array([self.lexicon.word_ids.get(word, -1) for word in self.ngrams.vocabulary])

    @cached_property
    def habit_log_probs(self) -> tuple[np.ndarray, np.ndarray]:
        """As Habits.log_probs. Only the large-vocabulary search heeds them."""
        return (self.habits or Habits((), (), np.zeros((0, 5)))).log_probs(self.lexicon)

    @cached_property
    def prefix_tree(self) -> PrefixTree:
        ids = np.array([self.ngrams.ids.get(word, -1) for word in self.lexicon.words])
        return build_prefix_tree(
            self.lexicon, self.habit_log_probs[0], self.states, ids, len(self.ngrams.vocabulary)
        )

    @cached_property
    def decoding_graph(self) -> Graph:
        """Any words, by the bigram. Histories that list no pairs share one silence."""
        assert isinstance(self.grammar, Bigram)
        builder, bigram, boundary = GraphBuilder(), self.grammar, len(self.lexicon.words)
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
