"""Beam search over a large vocabulary, which looks the language model up as it goes and builds no graph.

An instance is one phone's model with a token in each state. Inside a word it belongs to a twig. A word's last
phone, where the word is known, belongs to the history that the word leads to. Each word end is kept, and
those ends become the lattice.
"""

from typing import NamedTuple

import numpy as np

from pyfa.asr.emissions import Emissions, find_slot, start_utterance
from pyfa.asr.hmm import Moves
from pyfa.asr.ngrams import Trie, follow
from pyfa.asr.prefix_tree import LAST_PHONE, SILENT_ENDING, SILENT_KIND, PrefixTree
from pyfa.asr.sgmm_kernels import EVERY_LANE, Scorer, score_state, start_frame
from pyfa.asr.strands import LEAVE, STAY, advance, blend, observe
from pyfa.asr.twigs import IS_FULL, Forest, grow, plant
from pyfa.jit import inlined, kernel, subroutine, unsigned
from pyfa.jit.simd import LANES

NONE = np.float32(-np.inf)
KIND_BITS = 16  # a link holds the previous word's end, above the kind of this word's first phone
INSTANCE = np.dtype(
    [
        ("key", np.int64),  # twig and model, or the complement of history and ending
        ("offer_link", np.int64),
        ("offer", np.float32),  # the best path about to enter it
        ("source", np.int32),  # the instance which that comes from
        ("model", np.int32),
        ("slot", np.int32),  # in the hash table
        ("best", np.float32),
    ],
    align=True,
)
WORD_END = np.dtype(
    [
        ("link", np.int64),
        ("time", np.int32),  # the frame after its last
        ("history", np.int32),
        ("ending", np.int32),
        ("source", np.int32),
        ("score", np.float32),  # of the whole path
        ("onward", np.float32),  # for the lattice: the best score from here to the end
    ]
)
GROUP = np.dtype([("history", np.int32), ("kind", np.int32), ("slot", np.int32), ("best", np.float32)])
INSTANCES, WORD_ENDS, GROUPS = range(3)
_BINS = 128
_MIX = np.int64(-7046029254386353131)  # 2⁶⁴ over the golden ratio


class Costs(NamedTuple):
    """What a path's score gains, besides its acoustic log-likelihood."""

    lm_weight: np.float32
    word: np.float32
    silence: np.float32
    beam: np.float32
    max_active: int
    word_beam: np.float32


class Space(NamedTuple):
    """Room for I instances of n states. A group joins one frame's word ends of one history and last kind."""

    used: np.ndarray  # (3,): by INSTANCES, WORD_ENDS and GROUPS
    instances: np.ndarray  # (I,)
    table: np.ndarray  # (a power of 2,): 1 + an instance, by the hash of its key
    scores: np.ndarray  # (I, n)
    links: np.ndarray  # (I, n)
    strands: np.ndarray  # (I n + 1, M'), as in the search over graphs
    exit_strands: np.ndarray  # (I, M')
    word_ends: np.ndarray  # the first is the utterance's start
    groups: np.ndarray  # (G,)
    group_table: np.ndarray
    group_scores: np.ndarray  # (G, C): the best of its ends that each kind may follow
    group_ends: np.ndarray  # (G, C)
    histogram: np.ndarray


def make_space(max_active: int, states: int, kinds: int, width: int, word_ends: int) -> Space:
    instances, groups = 4 * max_active + 1024, max_active + 256
    return Space(
        np.zeros(3, np.int64),
        np.zeros(instances, INSTANCE),
        np.zeros(2 << instances.bit_length(), np.int32),
        np.empty((instances, states), np.float32),
        np.zeros((instances, states), np.int64),
        np.zeros((instances * states + 1, width), np.float32),
        np.zeros((instances, width), np.float32),
        np.zeros(word_ends, WORD_END),
        np.zeros(groups, GROUP),
        np.zeros(2 << groups.bit_length(), np.int32),
        np.empty((groups, kinds), np.float32),
        np.zeros((groups, kinds), np.int32),
        np.zeros(_BINS, np.int32),
    )


@inlined
def _slot_of(space: Space, key: int) -> np.int64:
    """Where this key is, or would go."""
    mask = len(space.table) - 1
    slot = (key * _MIX >> 40) & mask
    while (
        space.table[unsigned(slot)] and space.instances[unsigned(space.table[unsigned(slot)] - 1)].key != key
    ):
        slot = (slot + 1) & mask
    return slot


@inlined
def _offer(space: Space, key: int, model: int, score: float, link: int, source: int) -> None:
    slot = _slot_of(space, key)
    number = space.table[unsigned(slot)] - 1
    if number < 0:
        number = space.used[INSTANCES]
        if number == len(space.instances):
            return
        space.used[INSTANCES] = space.table[unsigned(slot)] = number + 1
        own = space.instances[unsigned(number)]
        own.key, own.model, own.slot, own.offer = key, model, slot, NONE
        for k in range(space.scores.shape[1]):
            space.scores[unsigned(number), k] = NONE
    own = space.instances[unsigned(number)]
    if score > own.offer:
        own.offer, own.offer_link, own.source = score, link, source


@subroutine
def _offer_endings(
    tree: PrefixTree, trie: Trie, space: Space, costs: Costs, cutoff: float,
    history: int, entry: int, left: int, score: float, link: int, source: int,
) -> None:  # fmt: skip
    """A word has become known, in the tree of `history`. Its true probability replaces the back-off paid."""
    earlier = np.int64(space.word_ends[link >> KIND_BITS].history)
    log_prob, later = follow(trie, earlier, tree.words[entry])
    while earlier != history:
        log_prob, earlier = log_prob - trie.backoffs[earlier], np.int64(trie.suffixes[earlier])
    score += costs.lm_weight * (log_prob + tree.log_probs[entry])
    if score >= cutoff:
        fan = tree.fans[tree.fan_rows[entry], left]
        for ending in tree.fan_endings[tree.fan_bounds[fan] : tree.fan_bounds[fan + 1]]:
            _offer(space, ~(later << 32 | ending), tree.ending_models[ending], score, link, source)


@subroutine
def _end_word(
    tree: PrefixTree, trie: Trie, space: Space, costs: Costs, cutoff: float, number: int
) -> None:  # fmt: skip
    """Offer this word end to silence, and to the groups of its history and of each shorter one."""
    end = space.word_ends[number]
    history, score, kind = np.int64(end.history), end.score, tree.ending_kinds[end.ending]
    if tree.followers[end.ending, SILENT_KIND] and score + costs.silence >= cutoff:
        key, model = ~(history << 32 | SILENT_ENDING), tree.ending_models[SILENT_ENDING]
        _offer(space, key, model, score + costs.silence, number << KIND_BITS, end.source)
    score, mask = score + costs.word, len(space.group_table) - 1
    while score > NONE:
        if score >= cutoff and trie.children[history] < trie.children[history + 1]:
            slot = ((history << KIND_BITS | kind) * _MIX >> 40) & mask
            while space.group_table[slot]:
                own = space.groups[space.group_table[slot] - 1]
                if own.history == history and own.kind == kind:
                    break
                slot = (slot + 1) & mask
            group = space.group_table[slot] - 1
            if group < 0 and space.used[GROUPS] < len(space.groups):
                group = space.used[GROUPS]
                space.used[GROUPS] = space.group_table[slot] = group + 1
                own = space.groups[group]
                own.history, own.kind, own.slot, own.best = history, kind, slot, NONE
                space.group_scores[group] = NONE
            if group >= 0:
                space.groups[group].best = max(space.groups[group].best, score)
                scores, ends, followers = (
                    space.group_scores[group],
                    space.group_ends[group],
                    tree.followers[end.ending],
                )
                for follower in range(len(scores)):
                    is_better = followers[follower] & (score > scores[follower])
                    scores[follower] = score if is_better else scores[follower]
                    ends[follower] = number if is_better else ends[follower]
        if history == 0:
            break
        score, history = score + costs.lm_weight * trie.backoffs[history], np.int64(trie.suffixes[history])


@subroutine
def _start_words(
    tree: PrefixTree, trie: Trie, forest: Forest, space: Space, costs: Costs, cutoff: float
) -> None:
    for group in range(space.used[GROUPS]):
        own = space.groups[group]
        history, left, space.group_table[own.slot] = np.int64(own.history), np.int64(own.kind), 0
        if not forest.roots[history]:
            plant(tree, trie, forest, history)
        root = forest.twigs[forest.roots[history]]
        for number in range(root.children, root.end):
            twig = forest.twigs[unsigned(number)]
            gain = costs.lm_weight * twig.look_ahead
            if own.best + gain < cutoff:
                break
            score = space.group_scores[group, unsigned(twig.kind)]
            if score + gain >= cutoff:
                end = np.int64(space.group_ends[group, twig.kind])
                link, source = end << KIND_BITS | twig.kind, space.word_ends[end].source
                if twig.key == LAST_PHONE:
                    _offer_endings(
                        tree, trie, space, costs, cutoff, history, twig.entry, left, score, link, source
                    )
                else:
                    model = tree.openings[twig.key, left]
                    _offer(space, np.int64(number) << 32 | model, model, score + gain, link, source)
    space.used[GROUPS] = 0


@subroutine
def _observe(
    tree: PrefixTree,
    moves: Moves,
    emissions: Emissions,
    scorer: Scorer,
    t: int,
    shift: float,
    cutoff: float,
    space: Space,
) -> np.float32:
    """δ_t(j) = b_j(o_t) max_i a[i, j] δ_{t-1}(i) within each instance, less `shift`. Return the best."""
    n, top, spare = space.scores.shape[1], NONE, len(space.strands) - 1
    lane, has_subspace = t % LANES, len(scorer.vectors) > 0
    for number in range(space.used[INSTANCES]):
        own, best = space.instances[unsigned(number)], NONE
        scores, links, states = (
            space.scores[unsigned(number)],
            space.links[unsigned(number)],
            tree.states[unsigned(own.model)],
        )
        for k in range(n - 1, -1, -1):
            state, staying, entering, link = unsigned(states[k]), scores[k], own.offer, own.offer_link
            if k:
                entering, link = scores[k - 1], links[k - 1]
            if max(staying, entering) < cutoff:
                scores[k] = NONE
                continue
            staying += np.float32(moves.log_probs[state, STAY])
            if k:
                entering += np.float32(moves.log_probs[unsigned(states[k - 1]), LEAVE])
            slot = find_slot(emissions, lane, state)
            density = emissions.log_densities[slot, lane]
            if has_subspace:
                if np.isnan(scorer.densities[state]):
                    scorer.densities[state] = scorer.weights[0] * score_state(scorer, t, np.int64(state))
                density = scorer.densities[state] + scorer.weights[1] * density
            if len(moves.mtms):
                row, strands = number * n + k, space.strands
                if staying > NONE:
                    advance(strands, row, moves.mtms, state, STAY, strands, spare)
                    staying += np.float32(observe(emissions, slot, lane, strands, spare, strands, row))
                if entering > staying:  # else it cannot win, since `observe` only lowers it
                    if k:
                        advance(strands, row - 1, moves.mtms, unsigned(states[k - 1]), LEAVE, strands, spare)
                    else:
                        blend(strands, spare, 0.0, space.exit_strands, np.int64(own.source), 1.0)
                    entering += np.float32(observe(emissions, slot, lane, strands, spare, strands, spare))
                    if entering > staying:
                        blend(strands, row, 0.0, strands, spare, 1.0)
            links[k] = link if entering > staying else links[k]
            scores[k] = max(staying, entering) + density - shift
            best = max(best, scores[k])
        own.best, own.offer, space.table[unsigned(own.slot)] = best, NONE, 0
        top = max(top, best)
    return top


@subroutine
def _prune(space: Space, costs: Costs, top: float) -> np.float32:
    """Keep the instances within the beam, and no more than about max_active. Return the cutoff."""
    count, beam, n = space.used[INSTANCES], costs.beam, space.scores.shape[1]
    if count > costs.max_active:
        space.histogram[:] = 0
        for own in space.instances[:count]:
            space.histogram[unsigned(min(np.float32(_BINS - 1), (top - own.best) * (_BINS / beam)))] += 1
        bins, total = 1, space.histogram[0]
        while bins < _BINS and total + space.histogram[bins] <= costs.max_active:
            bins, total = bins + 1, total + space.histogram[bins]
        beam = np.float32(beam * bins / _BINS)
    kept = 0
    for number in range(count):
        own = space.instances[unsigned(number)]
        if own.best >= top - beam:
            new = space.instances[unsigned(kept)]
            new.key, new.model, new.offer, new.slot = own.key, own.model, NONE, _slot_of(space, own.key)
            space.table[unsigned(new.slot)] = kept + 1
            for k in range(n):
                space.scores[unsigned(kept), k] = space.scores[unsigned(number), k]
                space.links[unsigned(kept), k] = space.links[unsigned(number), k]
                blend(space.strands, kept * n + k, 0.0, space.strands, number * n + k, 1.0)
            kept += 1
    space.used[INSTANCES] = kept
    return top - beam


@kernel
def search_words(
    tree: PrefixTree, trie: Trie, start: int, moves: Moves, emissions: Emissions, scorer: Scorer,
    frames: np.ndarray, costs: Costs, forest: Forest, space: Space,
) -> tuple[bool, float]:  # fmt: skip
    """Fill space.word_ends. Return whether there was room, and what was taken off the scores in all."""
    space.table[:] = 0
    space.used[INSTANCES], space.used[WORD_ENDS], first = 0, 1, space.word_ends[0]
    first.link, first.time, first.source, first.score = 0, 0, 0, 0
    first.history, first.ending = start, SILENT_ENDING
    if len(moves.mtms):
        blend(space.exit_strands, 0, 0.0, moves.uniform, 0, 1.0)
    top, total, n = np.float32(0), np.float64(0), space.scores.shape[1]
    cutoff = np.float32(np.minimum(0, costs.word) - 2 * costs.beam)
    opening = tree.ending_models[SILENT_ENDING]
    _offer(space, ~(start << 32 | SILENT_ENDING), opening, costs.silence, np.int64(0), np.int32(0))
    _end_word(tree, trie, space, costs, cutoff, np.int64(0))

    for t in range(len(frames)):
        _start_words(tree, trie, forest, space, costs, cutoff)
        if t % LANES == 0:
            start_utterance(emissions, frames[t : t + LANES])
        if len(scorer.vectors):
            start_frame(scorer, frames[t], t, np.int64(EVERY_LANE))
            scorer.densities[:] = np.nan
        total += top
        top = _observe(tree, moves, emissions, scorer, t, top, cutoff, space)
        if top == NONE:
            break
        cutoff = _prune(space, costs, top)
        least_end = NONE if t == len(frames) - 1 else max(cutoff, top - costs.word_beam)
        if forest.used[IS_FULL] or space.used[WORD_ENDS] + space.used[INSTANCES] > len(space.word_ends):
            return False, total
        for number in range(space.used[INSTANCES]):
            own, score = space.instances[unsigned(number)], space.scores[unsigned(number), n - 1]
            if score == NONE or score < (cutoff if own.key >= 0 else least_end):
                continue
            last, link, source = (
                unsigned(tree.states[own.model, n - 1]),
                space.links[number, n - 1],
                np.int32(number),
            )
            score += np.float32(moves.log_probs[last, LEAVE])
            if len(moves.mtms):
                advance(
                    space.strands, number * n + n - 1, moves.mtms, last, LEAVE, space.exit_strands, number
                )
            if own.key < 0:
                end = space.word_ends[space.used[WORD_ENDS]]
                end.link, end.time, end.source, end.score = link, t + 1, source, score
                end.history, end.ending = ~own.key >> 32, ~own.key & 0xFFFFFFFF
                _end_word(tree, trie, space, costs, cutoff, space.used[WORD_ENDS])
                space.used[WORD_ENDS] += 1
                continue
            parent = forest.twigs[own.key >> 32]
            if not parent.children:
                grow(tree, trie, forest, own.key >> 32)
            score -= costs.lm_weight * parent.look_ahead
            for child in range(parent.children, parent.end):
                twig = forest.twigs[unsigned(child)]
                offered = score + costs.lm_weight * twig.look_ahead
                if offered < cutoff:
                    break
                if twig.key == LAST_PHONE:
                    history = np.int64(twig.history)
                    _offer_endings(
                        tree,
                        trie,
                        space,
                        costs,
                        cutoff,
                        history,
                        twig.entry,
                        np.int64(0),
                        score,
                        link,
                        source,
                    )
                else:
                    _offer(space, np.int64(child) << 32 | twig.key, twig.key, offered, link, source)
    for group in space.groups[: space.used[GROUPS]]:
        space.group_table[group.slot] = 0
    space.used[GROUPS] = 0
    return not forest.used[IS_FULL], total
