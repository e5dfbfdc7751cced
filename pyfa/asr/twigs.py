"""The part of the prefix tree that follows each history, grown only where the search goes.

A history's tree holds just the words that are listed after it, and the search backs off to shorter
histories for the rest. A twig is a node of such a tree. It knows the total probability of the words
below it, which is the look-ahead that a path pays on entering it.
"""

import math
from typing import NamedTuple

import numpy as np

from pyfa.asr.ngrams import Trie
from pyfa.asr.prefix_tree import LAST_PHONE, PrefixTree
from pyfa.jit import inlined, subroutine

TWIG = np.dtype(
    [
        ("look_ahead", np.float32),
        ("key", np.int32),  # as in PrefixTree.keys
        ("kind", np.int32),  # of the word's first phone
        ("entry", np.int32),  # the first pronunciation below it. Where the key is LAST_PHONE, the only one
        ("history", np.int32),
        ("depth", np.int32),
        ("low", np.int32),  # its range of Forest.successors
        ("high", np.int32),
        ("children", np.int32),  # the first, or 0 until they are grown. They lie together, best first
        ("end", np.int32),
    ]
)
TWIGS, SUCCESSORS, IS_FULL = range(3)
_LOW_BITS = 2**32 - 1


class Forest(NamedTuple):
    used: np.ndarray  # (3,): by TWIGS, SUCCESSORS and IS_FULL
    roots: np.ndarray  # (H,): each history's twig, or 0 until it is planted. Twig 0 has no children
    twigs: np.ndarray
    successors: np.ndarray  # int64: a pronunciation in the high half, and its n-gram in the low
    scratch: np.ndarray  # (E,) int64


def make_forest(tree: PrefixTree, trie: Trie, room: int) -> Forest:
    roots, scratch = np.zeros(len(trie.backoffs), np.int32), np.empty(len(tree.keys), np.int64)
    return Forest(np.array([1, 0, 0]), roots, np.zeros(room, TWIG), np.empty(2 * room, np.int64), scratch)


@subroutine
def _sort(values: np.ndarray) -> None:
    """Shell's sort, which needs no memory."""
    gap = 1
    while 3 * gap < len(values):
        gap = 9 * gap // 4 + 2
    while gap:
        for i in range(gap, len(values)):
            value, j = values[i], i
            while j >= gap and values[j - gap] > value:
                values[j] = values[j - gap]
                j -= gap
            values[j] = value
        gap = 0 if gap == 1 else max(1, 4 * (gap - 1) // 9)


@subroutine
def plant(tree: PrefixTree, trie: Trie, forest: Forest, history: int) -> None:
    low = high = forest.used[SUCCESSORS]
    if low + len(tree.keys) > len(forest.successors) or forest.used[TWIGS] == len(forest.twigs):
        forest.used[IS_FULL] = True
        return
    if history == 0:  # every word, which is in order already
        for entry in range(len(tree.keys)):
            if trie.log_probs[1 + tree.words[entry]] > -np.inf:
                forest.successors[high] = entry << 32 | (1 + tree.words[entry])
                high += 1
    else:
        for node in range(trie.children[history], trie.children[history + 1]):
            for place in range(tree.word_bounds[trie.words[node]], tree.word_bounds[trie.words[node] + 1]):
                forest.successors[high] = np.int64(tree.word_entries[place]) << 32 | node
                high += trie.log_probs[node] > -np.inf
        _sort(forest.successors[low:high])
    root = forest.twigs[forest.used[TWIGS]]
    root.history, root.depth, root.low, root.high, root.children, root.end = history, -1, low, high, 0, 0
    forest.roots[history] = forest.used[TWIGS]
    forest.used[TWIGS] += 1
    forest.used[SUCCESSORS] = high
    grow(tree, trie, forest, np.int64(forest.roots[history]))


@inlined
def _run(
    tree: PrefixTree, trie: Trie, successors: np.ndarray, low: int, high: int, depth: int
) -> tuple[int, float]:
    """Where the successors that share the first one's next model end, and the log of their probability."""
    key, total, end = tree.keys[successors[low] >> 32, depth], 0.0, low
    while end == low or (key != LAST_PHONE and end < high and tree.keys[successors[end] >> 32, depth] == key):
        total, end = total + math.exp(trie.log_probs[successors[end] & _LOW_BITS]), end + 1
    return end, math.log(max(total, 1e-300))


@subroutine
def grow(tree: PrefixTree, trie: Trie, forest: Forest, twig: int) -> None:
    parent, count, first = forest.twigs[twig], 0, forest.used[TWIGS]
    low, high, depth = np.int64(parent.low), np.int64(parent.high), parent.depth + 1
    while low < high:
        end, best = _run(tree, trie, forest.successors, low, high, depth)
        forest.scratch[count] = np.int64(-4096 * best) << 32 | low
        low, count = end, count + 1
    if first + count > len(forest.twigs):
        forest.used[IS_FULL] = True
        return
    _sort(forest.scratch[:count])
    for number in range(count):
        child, low = forest.twigs[first + number], forest.scratch[number] & _LOW_BITS
        child.high, child.look_ahead = _run(tree, trie, forest.successors, low, high, depth)
        child.entry = forest.successors[low] >> 32
        child.key, child.kind = tree.keys[child.entry, depth], tree.first_kinds[child.entry]
        child.history, child.depth, child.low, child.children, child.end = parent.history, depth, low, 0, 0
    parent.children, parent.end = first, first + count
    forest.used[TWIGS] += count
