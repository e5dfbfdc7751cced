"""Cut a long utterance into stretches, by recognising it with a language model of its own transcript."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from pyfa.asr.anchors import cuts_along, cuts_between
from pyfa.asr.emissions import Workspace
from pyfa.asr.grammar import Language
from pyfa.asr.graph import NO_WORD
from pyfa.asr.kneser_ney import estimate_ngrams
from pyfa.asr.lexicon import SPEECH_PHONE, make_lexicon
from pyfa.asr.pieces import as_if_alone, sections_of
from pyfa.asr.placing import quiet_frames
from pyfa.asr.stretches import MOST_FRAMES, Stretch, ends_of
from pyfa.asr.tree_decoder import TreeDecoder, TreeSearch
from pyfa.asr.voices import Listener
from pyfa.models.asr.scripts import Scripts
from pyfa.runner import Runner

_ORDER = 4
_SEARCH = TreeSearch(lm_weight=20.0, penalty=0.0, beam=160.0, lattice_beam=1.0, max_active=200)
_PHRASE_WORDS = 23  # a piece may begin anywhere, so the model must have seen many beginnings
# Where no words were recognised, they are forced: at most so many frames and words, with such a search.
_FORCED_FRAMES, _FORCED_WORDS, _FORCED_BEAM, _SKIPPED_WORD_COST = 90_000, 3000, 1500.0, 10.0
_FORCED_MARGIN = 3.0  # below the least fit, since the voice is not adapted to yet

Cut = tuple[int, int]  # a frame, and a position in the transcript


class Part(NamedTuple):
    section: int
    frames: slice
    words: slice


def parts_of(
    frames: np.ndarray, scripts: Scripts, key: str, listener: Listener, least_fit: float, runner: Runner
) -> Iterator[Part]:
    """Each has MOST_FRAMES at most."""
    ids, sections = scripts.by_id[key].ids, sections_of(frames)
    heard = [np.zeros((0, 3), int)]
    if language := _expecting(ids, scripts, listener):
        _ = language.prefix_tree, language.lexicon_words  # once, and not in each job
        jobs = [(frames[bounds[0] : bounds[-1]], bounds) for bounds in sections]
        heard += runner.map(partial(_recognise, listener, language), jobs, "Listening")
    cuts = cuts_between(ids.tolist(), np.concatenate(heard), len(frames))
    unheard = [
        (
            first,
            position,
            Stretch(frames[first:end], ids[position:last], scripts.language, scripts.is_general),
        )
        for (first, position), (end, last) in pairwise(cuts)
        if end - first > MOST_FRAMES
    ]
    cuts += chain.from_iterable(runner.map(partial(_forced_cuts, listener, least_fit), unheard, "Searching"))
    ends = [bounds[-1] for bounds in sections]
    for (first, position), (end, last) in pairwise(sorted(cuts)):
        yield Part(int(np.searchsorted(ends, (first + end) / 2)), slice(first, end), slice(position, last))


def _forced_cuts(listener: Listener, least_fit: float, job: tuple[int, int, Stretch]) -> list[Cut]:
    """Speech that is too hard to recognise may still be followed. If not, the words are spread evenly."""
    first, position, stretch = job
    length, count = len(stretch.frames), len(stretch.words)
    times, positions = ends_of(length, _FORCED_FRAMES), ends_of(count, _FORCED_WORDS)
    frames, path = stretch.frames[times], None
    if count:
        sections = [frames[bounds[0] : bounds[-1]] for bounds in sections_of(frames)]
        heard = np.concatenate([_heard(listener, own) for own in sections])
        is_quiet = np.concatenate([quiet_frames(own[:, 0]) for own in sections])
        hearing = listener.unadapted.hear(heard, is_quiet, least_fit - _FORCED_MARGIN, Workspace())
        path = hearing.follow(
            stretch.route(stretch.words[positions]).with_exits(_SKIPPED_WORD_COST), _FORCED_BEAM
        )
    words = np.arange(length) * count // length if count and path is None else np.full(length, NO_WORD)
    if path is not None:
        words[times] = np.append(positions, NO_WORD)[path["word"]]
    return [(first + frame, position + own) for frame, own in cuts_along(words)]


def _heard(listener: Listener, section: np.ndarray) -> np.ndarray:
    frames = as_if_alone(section, listener.system.front_end.options)
    return listener.heard(listener.first_impression([frames]), frames)


def _expecting(ids: np.ndarray, scripts: Scripts, listener: Listener) -> Language | None:
    """Its words are the numbers of the scripts' words. General speech is among them if the model has it."""
    lexicon, used = scripts.language.lexicon, set(ids.tolist())
    numbers = map(lexicon.word_ids.__getitem__, lexicon.entry_words)
    entries = [
        (str(number), SPEECH_PHONE if scripts.is_general[number] else phones)
        for number, phones in zip(numbers, lexicon.entry_phones, strict=True)
        if number in used and (SPEECH_PHONE in listener.system.phones or not scripts.is_general[number])
    ]
    if not entries:
        return None
    text = list(map(str, ids.tolist()))
    starts = range(0, len(text), _PHRASE_WORDS)
    grammar = estimate_ngrams([text, *(text[first : first + _PHRASE_WORDS] for first in starts)], _ORDER)
    lexicon = make_lexicon(entries, lexicon.states_per_phone, lexicon.phones)
    return replace(scripts.language, lexicon=lexicon, grammar=grammar)


def _recognise(listener: Listener, language: Language, job: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """A section's words, as rows of a number, the first frame, and the frame after the last."""
    heard, bounds = _heard(listener, job[0]), job[1]
    decoder, found = TreeDecoder(language, _SEARCH), []
    for first, end in pairwise(bounds):
        lattice = decoder.decode(listener.rough, heard[first - bounds[0] : end - bounds[0]])
        found.append(lattice.words(_SEARCH.lm_weight, _SEARCH.penalty) + np.array([0, first, first]))
    words = np.concatenate(found)
    words[:, 0] = [int(language.lexicon.words[index]) for index in words[:, 0].tolist()]
    return words
