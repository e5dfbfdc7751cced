"""The two searches, behind one face: a graph for small grammars, and the prefix tree for all else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyfa.asr.alignment import align
from pyfa.asr.baum_welch import Block
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.normalisation import Aligned, transformed
from pyfa.asr.sgmm import Sgmm
from pyfa.asr.tree_decoder import TreeDecoder, TreeSearch
from pyfa.asr.viterbi import Decoder, Search
from pyfa.io.feature_set import Shard

Costs = tuple[float, float]  # the language model's weight, and the penalty for a word


@dataclass(frozen=True)
class GraphSearches:
    """Each pair of costs is a search of its own, on the same Gaussian scores."""

    searches: Sequence[Search]

    def words(self, hmm: Hmm, shard: Shard) -> dict[str, list[np.ndarray]]:
        """Utterance -> for each pair of costs, rows of a word, its first frame, and the one past its last."""
        decoder = Decoder(hmm)
        return {key: [path.words for path in decoder.decode(own, self.searches)] for key, own in shard.read()}

    def aligned(self, shard: Shard, hmm: Hmm, transform: np.ndarray | None) -> Aligned:
        decoder = Decoder(hmm)
        for frames in shard.arrays():
            (path,) = decoder.decode(changed := transformed(transform, frames), self.searches)
            if len(path.states):
                yield frames, changed, path.alignment


@dataclass(frozen=True)
class TreeSearches:
    """One search leaves a lattice, which serves every pair of costs."""

    language: Language
    costs: Sequence[Costs]
    search: TreeSearch
    subspace: Sgmm | None

    def words(self, hmm: Hmm, shard: Shard) -> dict[str, list[np.ndarray]]:
        decoder = TreeDecoder(self.language, self.search)
        lattices = ((key, decoder.decode(hmm, frames, self.subspace)) for key, frames in shard.read())
        return {key: lattice.words_under(self.costs) for key, lattice in lattices}

    def confident_words(self, hmm: Hmm, shard: Shard) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        decoder, (costs,) = TreeDecoder(self.language, self.search), self.costs
        lattices = ((key, decoder.decode(hmm, frames, self.subspace)) for key, frames in shard.read())
        return {key: (lattice.words(*costs), lattice.confidences(*costs)) for key, lattice in lattices}

    def aligned(self, shard: Shard, hmm: Hmm, transform: np.ndarray | None) -> Aligned:
        """Adaptation forgives errors, so the search is narrower."""
        search = replace(
            self.search, beam=0.8 * self.search.beam, max_active=self.search.max_active // 2, lattice_beam=1.0
        )
        decoder = TreeDecoder(self.language, search)
        for key, frames in shard.read():
            words = decoder.decode(hmm, changed := transformed(transform, frames)).words(*self.costs[0])
            block = Block(
                [key],
                changed,
                np.array([0, len(frames)]),
                *self.language.transcript_graphs([words[:, 0].tolist()]),
            )
            if (nodes := align(hmm, block, self.search.beam))[0] >= 0:
                yield frames, changed, block.graphs.states[nodes]
