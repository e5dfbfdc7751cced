"""Cut a long utterance into stretches, by recognising it with a language model of its own transcript."""

from bisect import bisect
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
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
_LEAST_LENT_FRAMES = 300

Cut = tuple[int, int]  # a frame, and a position in the transcript


class Part(NamedTuple):
    section: int
    frames: slice
    words: slice
    like: slice  # the frames that tell what its voice is like: its own, unless it is mostly other sound


def parts_of(
    frames: np.ndarray, scripts: Scripts, key: str, listener: Listener, least_fit: float, runner: Runner
) -> Iterator[Part]:
    """Each has MOST_FRAMES at most."""
    ids, sections = scripts.by_id[key].ids, sections_of(frames)
    heard = [np.zeros((0, 3), int)]
    if language := _expecting(ids, scripts, listener):
        _ = language.prefix_tree, language.lexicon_words  # once, and not in each job
        pieces = [(frames[bounds[0] : bounds[-1]], bounds) for bounds in sections]
        heard += runner.map(partial(_recognise, listener, language), pieces, "Listening")
    cuts = cuts_between(ids.tolist(), np.concatenate(heard), len(frames))
    section_ends = [bounds[-1] for bounds in sections]
    parts = _with_voices(cuts, section_ends)
    unheard = [part for part in parts if part.frames.stop - part.frames.start > MOST_FRAMES]
    stretches = [
        Stretch(frames[own.frames], ids[own.words], scripts.language, scripts.is_general) for own in unheard
    ]
    jobs = [
        (stretch, None if own.like == own.frames else frames[own.like])
        for stretch, own in zip(stretches, unheard, strict=True)
    ]
    forced = runner.map(partial(_forced_cuts, listener, least_fit), jobs, "Searching")
    inner = {part.frames.start: own for part, own in zip(unheard, forced, strict=True)}
    for part in parts:
        first, position = part.frames.start, part.words.start
        more = [(first + frame, position + words) for frame, words in inner.get(first, ())]
        for start, end in pairwise([(first, position), *more, (part.frames.stop, part.words.stop)]):
            own = _part(start, end, section_ends)
            yield own if part.like == part.frames else own._replace(section=part.section, like=part.like)


def _part(start: Cut, end: Cut, section_ends: list[int]) -> Part:
    frames = slice(start[0], end[0])
    return Part(bisect(section_ends, (start[0] + end[0]) // 2), frames, slice(start[1], end[1]), frames)


def _with_voices(cuts: list[Cut], section_ends: list[int]) -> list[Part]:
    """A part with few words for its length takes the voice of the nearest that has many."""
    parts, (lengths, counts) = [_part(*own, section_ends) for own in pairwise(cuts)], np.diff(cuts, axis=0).T
    (dense,) = np.nonzero(counts / lengths >= np.median(counts / lengths) / 2)
    lenders = dense[(lengths[dense] >= _LEAST_LENT_FRAMES) & (lengths[dense] <= MOST_FRAMES)]
    for index in np.setdiff1d(range(len(parts)), dense) if len(lenders) else ():
        lender = parts[lenders[np.argmin(np.abs(lenders - index))]]
        parts[index] = parts[index]._replace(section=lender.section, like=lender.frames)
    return parts


def _forced_cuts(listener: Listener, least_fit: float, job: tuple[Stretch, np.ndarray | None]) -> list[Cut]:
    """Speech that is too hard to recognise may still be followed. If not, the words are spread evenly."""
    stretch, like = job
    length, count = len(stretch.frames), len(stretch.words)
    times, positions = ends_of(length, _FORCED_FRAMES), ends_of(count, _FORCED_WORDS)
    frames, path = stretch.frames[times], None
    if count:
        sections = [frames[bounds[0] : bounds[-1]] for bounds in sections_of(frames)]
        heard = np.concatenate([_heard(listener, own, like) for own in sections])
        is_quiet = np.concatenate([quiet_frames(own[:, 0]) for own in sections])
        hearing = listener.unadapted.hear(heard, is_quiet, least_fit - _FORCED_MARGIN, Workspace())
        path = hearing.follow(
            stretch.route(stretch.words[positions]).with_exits(_SKIPPED_WORD_COST), _FORCED_BEAM
        )
    words = np.arange(length) * count // length if count and path is None else np.full(length, NO_WORD)
    if path is not None:
        words[times] = np.append(positions, NO_WORD)[path["word"]]
    return cuts_along(words)


def _heard(listener: Listener, section: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    options = listener.system.front_end.options
    voice = listener.first_impression([as_if_alone(section if like is None else like, options)])
    return listener.heard(voice, as_if_alone(section, options, like))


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
