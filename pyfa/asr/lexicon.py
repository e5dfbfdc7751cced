"""Words, their phones, and the numbering of HMM states."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyfa.asr.tying import FIRST, LAST
from pyfa.words import word_key

# These have no context. The second stands for any word that the lexicon lacks.
PLAIN_PHONES = SILENCE_PHONE, SPEECH_PHONE, NOISE_PHONE = "<sil>", "<speech>", "<noise>"
UNKNOWN = "<unk>"

_STRESSED = re.compile(r"(?i)(A[AEHOWXY]|AXR|E[HRY]|I[HXY]|O[WY]|U[HWX])([012])|([ˈˌ])(.+)")
_NO_STRESS = 3

_DIGITS = {
    "zero": "Z IH R OW",
    "oh": "OW",
    "one": "W AH N",
    "two": "T UW",
    "three": "TH R IY",
    "four": "F AO R",
    "five": "F AY V",
    "six": "S IH K S",
    "seven": "S EH V AH N",
    "eight": "EY T",
    "nine": "N AY N",
}
_NUMERALS = dict(zip("0123456789", [word for word in _DIGITS if word != "oh"], strict=True))


class Spelling(NamedTuple):
    """A lexicon of V words and E pronunciations, as kernels read it."""

    entries: np.ndarray  # (V + 1,): word w has the pronunciations from entries[w] to entries[w + 1]
    ends: np.ndarray  # (E + 1,): and pronunciation e the places from ends[e] to ends[e + 1] in the next three
    phones: np.ndarray
    places: np.ndarray  # in the word
    stresses: np.ndarray


@cache
def without_stress(phone: str) -> tuple[str, int]:
    """AH1 is AH with stress 1, as CMUdict writes it. So is IPA's ˈa. Other digits, such as tones, stay."""
    if not (found := _STRESSED.fullmatch(phone)):
        return phone, _NO_STRESS
    return (found[1], int(found[2])) if found[1] else (found[4], 1 + "ˈˌ".index(found[3]))


@dataclass(frozen=True)
class Lexicon:
    """One entry a pronunciation. A word's own phones are just symbols that no other word uses."""

    entry_words: tuple[str, ...]
    entry_phones: tuple[str, ...]  # separated by spaces
    states_per_phone: int
    phones: tuple[str, ...]  # silence first. Without context, p has the states from p × states_per_phone on

    @cached_property
    def words(self) -> tuple[str, ...]:
        return tuple(sorted(set(self.entry_words)))

    @cached_property
    def word_ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    @property
    def state_count(self) -> int:
        return len(self.phones) * self.states_per_phone

    @property
    def silence_states(self) -> list[int]:
        return list(range(self.states_per_phone))

    @cached_property
    def phone_names(self) -> list[str]:
        """Those of all pronunciations in turn, as the lexicon writes them."""
        return " ".join(self.entry_phones).split()

    @cached_property
    def spelling(self) -> Spelling:
        ids, names = {phone: index for index, phone in enumerate(self.phones)}, self.phone_names
        numbers = {name: number for number, name in enumerate(set(names))}
        marks = [
            (ids[name if name in ids else without_stress(name)[0]], without_stress(name)[1])
            for name in numbers
        ]
        phones, stresses = (
            np.array(marks).T[:, np.fromiter(map(numbers.__getitem__, names), int, len(names))].copy()
        )
        ends = np.cumsum([0, *(own.count(" ") + 1 for own in self.entry_phones)])
        places = np.zeros(len(names), np.int64)
        places[ends[:-1]] += FIRST
        places[ends[1:] - 1] += LAST
        words = np.fromiter(map(self.word_ids.__getitem__, self.entry_words), int)
        return Spelling(
            np.searchsorted(words, np.arange(len(self.words) + 1)), ends, phones, places, stresses
        )

    @cached_property
    def pronunciations(self) -> list[list[list[int]]]:
        """For each word id, the states of each of its pronunciations, without context."""
        entries, ends, phones, *_ = self.spelling
        states = phones[:, None] * self.states_per_phone + np.arange(self.states_per_phone)
        each = [states[first:end].ravel().tolist() for first, end in pairwise(ends)]
        return [each[first:end] for first, end in pairwise(entries)]


def phones_of(pronunciations: Iterable[str]) -> tuple[str, ...]:
    spoken = {without_stress(phone)[0] for phones in pronunciations for phone in phones.split()}
    return (SILENCE_PHONE, *sorted(spoken - {SILENCE_PHONE}))


def make_lexicon(
    entries: Iterable[tuple[str, str]], states_per_phone: int, phones: tuple[str, ...] | None = None
) -> Lexicon:
    """From (word, phones) pairs, whose order and repeats do not matter. `phones` are a trained model's."""
    words, pronunciations = zip(*sorted(set(entries)), strict=True)
    return Lexicon(words, pronunciations, states_per_phone, phones or phones_of(pronunciations))


def is_digit(word: str) -> bool:
    return word_key(word, False) in _DIGITS or word in _NUMERALS


def own_phones(word: str) -> str:
    """Phones that belong to this word alone: a digit's real ones, or else about three for four letters."""
    key = word_key(word, False)
    digit = _DIGITS.get(_NUMERALS.get(key, key))
    names = digit.split() if digit else [""] * min(max(3 * len(word) // 4, 2), 8)
    return " ".join(f"{key}_{position}{name}" for position, name in enumerate(names, 1))
