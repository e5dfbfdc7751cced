"""Cut a long utterance into stretches, by recognising it with a language model of its own transcript."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyfa.asr.anchors import cuts_between
from pyfa.asr.grammar import Language
from pyfa.asr.kneser_ney import estimate_ngrams
from pyfa.asr.lexicon import SPEECH_PHONE, make_lexicon
from pyfa.asr.pieces import as_if_alone, sections_of
from pyfa.asr.tree_decoder import TreeDecoder, TreeSearch
from pyfa.asr.voices import Listener
from pyfa.models.asr.scripts import Scripts
from pyfa.runner import Runner

_ORDER = 4
_SEARCH = TreeSearch(lm_weight=10.0, penalty=0.0, beam=120.0, lattice_beam=1.0, max_active=400)
_PHRASE_WORDS = 23  # a piece may begin anywhere, so the model must have seen many beginnings


class Part(NamedTuple):
    section: int
    frames: slice
    words: slice


def parts_of(
    frames: np.ndarray, scripts: Scripts, key: str, listener: Listener, runner: Runner
) -> Iterator[Part]:
    ids, sections = scripts.by_id[key].ids, sections_of(frames)
    heard = [np.zeros((0, 3), int)]
    if language := _expecting(ids, scripts, listener):
        _ = language.prefix_tree, language.lexicon_words  # once, and not in each job
        jobs = [(frames[bounds[0] : bounds[-1]], bounds) for bounds in sections]
        heard += runner.map(partial(_recognise, listener, language), jobs, "Listening")
    cuts = cuts_between(ids.tolist(), np.concatenate(heard), len(frames)).tolist()
    ends = [bounds[-1] for bounds in sections]
    for (first, position), (end, next_position) in pairwise(cuts):
        yield Part(
            int(np.searchsorted(ends, (first + end) / 2)), slice(first, end), slice(position, next_position)
        )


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
    frames, bounds = as_if_alone(job[0], listener.system.front_end.options), job[1]
    heard = listener.heard(listener.first_impression([frames]), frames)
    decoder, found = TreeDecoder(language, _SEARCH), []
    for first, end in pairwise(bounds):
        lattice = decoder.decode(listener.unadapted.hmm, heard[first - bounds[0] : end - bounds[0]])
        found.append(lattice.words(_SEARCH.lm_weight, _SEARCH.penalty) + np.array([0, first, first]))
    words = np.concatenate(found)
    words[:, 0] = [int(language.lexicon.words[index]) for index in words[:, 0].tolist()]
    return words
