"""The large-vocabulary decoder: frames in, a lattice out."""

import math
from dataclasses import dataclass

import numpy as np

from pyfa.asr.emissions import Workspace, make_emissions
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.lattice import Lattice, make_lattice
from pyfa.asr.ngrams import END, START
from pyfa.asr.sgmm import Sgmm, no_scorer
from pyfa.asr.tree_search import WORD_ENDS, Costs, Space, make_space, search_words
from pyfa.asr.twigs import IS_FULL, make_forest
from pyfa.jit.simd import LANES

_WORD_BEAM = 0.55  # of the beam
_TWIGS, _WORD_ENDS = 1 << 21, 1 << 19  # at first. Only the part that is used takes memory


@dataclass(frozen=True)
class TreeSearch:
    lm_weight: float
    penalty: float
    beam: float
    lattice_beam: float
    max_active: int


class TreeDecoder:
    """Searches one utterance after another, and keeps the twigs that it grows. It serves one thread."""

    def __init__(self, language: Language, search: TreeSearch) -> None:
        self._language, self._search = language, search
        self._tree, self._trie = language.prefix_tree, language.ngrams.trie
        self._forest = make_forest(self._tree, self._trie, _TWIGS)
        self._workspace = Workspace()
        self._space: Space | None = None
        weight, pause = max(search.lm_weight, 1e-6), language.silence_probability
        # Every word pays for no pause before it, and a silence gives that back.
        word, silence = weight * math.log1p(-pause) - search.penalty, weight * math.log(pause / (1 - pause))
        beam = search.beam + abs(search.penalty)
        weight, word, silence, beam, word_beam = np.array(
            [weight, word, silence, beam, _WORD_BEAM * beam], np.float32
        )
        self._costs = Costs(weight, word, silence, beam, search.max_active, word_beam)
        self.offset = 0.0  # what the last lattice's acoustic scores lack of the true ones, in all

    def decode(self, hmm: Hmm, frames: np.ndarray, subspace: Sgmm | None = None) -> Lattice:
        """Its words are the lexicon's."""
        tree, trie, language, ids = self._tree, self._trie, self._language, self._language.ngrams.ids
        emissions = make_emissions(
            hmm.packed, (LANES, *frames.shape[1:]), self._workspace, shares=hmm.stranded
        )
        frames, start = np.require(frames, np.float32, ["C", "W"]), ids.get(START, -1) + 1
        shape = self._costs.max_active, tree.states.shape[1], tree.followers.shape[1], hmm.strand_width
        space = self._space or make_space(*shape, _WORD_ENDS + 8 * shape[0])
        scorer, was_cleared = subspace.scorer(frames) if subspace else no_scorer(), False
        while True:
            had_room, self.offset = search_words(
                tree, trie, start, hmm.moves, emissions, scorer, frames, self._costs, self._forest, space
            )
            if had_room:
                break
            if self._forest.used[IS_FULL]:
                self._forest = make_forest(tree, trie, len(self._forest.twigs) << was_cleared)
                was_cleared = True
            lacked_ends = space.used[WORD_ENDS] + len(space.instances) > len(space.word_ends)
            space = make_space(*shape, len(space.word_ends) << lacked_ends)
        self._space = space
        ends = space.word_ends[: space.used[WORD_ENDS]]
        lattice = make_lattice(
            tree,
            trie,
            ids.get(END, -1),
            ends,
            self._costs,
            language.silence_probability,
            self._search.lattice_beam,
        )
        words = lattice.edges["word"]
        words[words >= 0] = language.lexicon_words[words[words >= 0]]
        lattice.add_pause_log_probs(language.habit_log_probs[1])
        return lattice
