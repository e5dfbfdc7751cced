"""From an utterance's path to its timed words and phones."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pyfa.asr.boundaries import refined
from pyfa.asr.graph import NO_WORD
from pyfa.asr.lexicon import NOISE_PHONE, SILENCE_PHONE
from pyfa.asr.placing import GENERAL, OTHER, counted
from pyfa.io.ctm import AlignedWord
from pyfa.io.heard import Heard

GENERAL_PHONE = "spn"  # as Kaldi and the Montreal aligner call it


class Timing(NamedTuple):
    times: np.ndarray  # (T + 1,): when each frame takes over, and then the end
    words: list[AlignedWord]
    phones: list[AlignedWord]


def timing_of(
    path: np.ndarray, heard: Heard, name: str, written: Sequence[str], phone_names: Sequence[str]
) -> Timing:
    words, states, is_counted = path["word"], path["state"], counted(path)
    places = np.where(states >= 0, path["phone"], NO_WORD)
    word_starts, phone_starts = _changes(words), _changes(words, places, states == OTHER)
    times = heard.clock._replace(start=0.0).seconds(np.arange(len(path) + 1))
    if heard.envelopes:
        edges, times[-1] = np.append(phone_starts, len(path)), heard.seconds
        times[edges] = refined(times[edges], heard.envelopes)
    times += heard.clock.start

    def timed(starts: np.ndarray, labels: list[str]) -> Iterator[AlignedWord]:
        sums, counts = (
            np.add.reduceat(own, starts, dtype=float) for own in (path["fit"] * is_counted, is_counted)
        )
        fits = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0).tolist()
        edges = times[np.append(starts, len(path))]
        return map(AlignedWord, [name] * len(starts), edges.tolist(), np.diff(edges).tolist(), labels, fits)

    labels = [written[own] if own >= 0 else "" for own in words[word_starts].tolist()]
    columns = (path[column][phone_starts].tolist() for column in ("state", "word", "phone"))
    phones = list(map(partial(_phone_name, phone_names), *columns))
    return Timing(
        times, [own for own in timed(word_starts, labels) if own.word], list(timed(phone_starts, phones))
    )


def _changes(*columns: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(columns, prepend=-9).any(axis=0))


def _phone_name(names: Sequence[str], state: int, word: int, place: int) -> str:
    if word == NO_WORD:
        return SILENCE_PHONE
    return GENERAL_PHONE if state == GENERAL or names[place] == NOISE_PHONE else names[place]
