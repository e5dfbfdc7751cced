"""Words, their phones, and the numbering of HMM states."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.words import word_key

SILENCE_PHONE = "<sil>"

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


@dataclass(frozen=True)
class Lexicon:
    """One entry a pronunciation. A word's own phones are just symbols that no other word uses."""

    entry_words: tuple[str, ...]
    entry_phones: tuple[str, ...]  # separated by spaces
    states_per_phone: int
    phones: tuple[str, ...]  # silence first. Phone p has the states from p × states_per_phone on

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

    @property
    def ends_phone(self) -> np.ndarray:
        """(S,): whether a state is the last of its phone."""
        return np.arange(1, self.state_count + 1) % self.states_per_phone == 0

    @cached_property
    def pronunciations(self) -> list[list[list[int]]]:
        """For each word id, the states of each of its pronunciations."""
        first_states = {phone: index * self.states_per_phone for index, phone in enumerate(self.phones)}
        result: list[list[list[int]]] = [[] for _ in self.words]
        for word, phones in zip(self.entry_words, self.entry_phones, strict=True):
            states = [
                first_states[phone] + i for phone in phones.split() for i in range(self.states_per_phone)
            ]
            result[self.word_ids[word]].append(states)
        return result


def phones_of(pronunciations: Iterable[str]) -> tuple[str, ...]:
    spoken = {phone for phones in pronunciations for phone in phones.split()}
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
