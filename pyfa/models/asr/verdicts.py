"""From an utterance's path to its timed words and phones, and to what a person should check."""

import logging
import math
from collections.abc import Iterator, Mapping

import numpy as np

from pyfa.asr.boundaries import refined
from pyfa.asr.graph import NO_WORD
from pyfa.asr.lexicon import NOISE_PHONE, SILENCE_PHONE
from pyfa.asr.placing import GENERAL, OTHER, counted
from pyfa.io.ctm import FAILED, MISMATCH, OK, PARTIAL, AlignedWord, Alignment, TimedWord
from pyfa.io.heard import Heard
from pyfa.models.asr.scripts import Scripts

logger = logging.getLogger(__name__)

GENERAL_PHONE = "spn"  # as Kaldi and the Montreal aligner call it
_EXTRA_SECONDS = 1.5  # of speech in one run that the transcript lacks. Less is a breath or a hesitation
_CHANCE_MARGIN = 4.0  # a few words can fit this well by chance, somewhere in much other speech
_QUOTED_WORDS, _WARNINGS = 4, 5


def failure(reason: str) -> Alignment:
    return Alignment(np.zeros(0, np.int32), [], [], status=FAILED, reason=reason)


def warn_of_doubts(by_place: Mapping[str, Alignment]) -> None:
    doubtful = [f"{place}: {own.status}: {own.reason}" for place, own in by_place.items() if own.status != OK]
    for line in doubtful[:_WARNINGS]:
        logger.warning(line)
    if len(doubtful) > _WARNINGS:
        logger.warning("... and %d more whose status is not ok", len(doubtful) - _WARNINGS)


def alignment_of(
    path: np.ndarray, scripts: Scripts, key: str, name: str, heard: Heard, least_fit: float
) -> Alignment:
    written, is_counted = scripts.by_id[key].written, counted(path)
    labels = np.where(path["state"] == OTHER, OTHER - 1, path["word"])
    phone_labels = np.where(path["state"] >= 0, path["phone"], NO_WORD)
    clock = heard.clock
    times = _times(heard, _firsts(labels, phone_labels))
    names = [GENERAL_PHONE if own == NOISE_PHONE else own for own in scripts.language.lexicon.phone_names]

    def spans(*columns: np.ndarray) -> Iterator[tuple[int, float, float, float]]:
        """Of each run of frames that are alike in these: its first frame, start, duration and fit."""
        firsts = _firsts(*columns)
        sums, counts = (
            np.add.reduceat(own, firsts, dtype=float) for own in (path["fit"] * is_counted, is_counted)
        )
        fits = np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)
        edges = times[np.append(firsts, len(path))]
        return zip(*(own.tolist() for own in (firsts, edges[:-1], np.diff(edges), fits)), strict=True)

    words = [
        AlignedWord(name, start, length, written[labels[t]], fit)
        for t, start, length, fit in spans(labels)
        if labels[t] >= 0
    ]
    phones = [
        AlignedWord(name, start, length, _phone_name(path[t], names), fit)
        for t, start, length, fit in spans(labels, phone_labels)
    ]
    is_placed = np.isin(np.arange(len(written)), labels)
    left_out = [written[position] for position in np.flatnonzero(~is_placed)]
    fit = float(path["fit"][is_counted].mean()) if is_counted.any() else math.nan
    is_extra = (path["state"] == OTHER) & path["is_speech"]
    extra = [
        (first, end)
        for first, end in _runs(path["state"] == OTHER)
        if is_extra[first:end].sum() * clock.frame_seconds >= _EXTRA_SECONDS
    ]
    doubts = [_doubt(name, times[first], times[end], "not in the transcript") for first, end in extra]
    doubts += _gaps(name, is_placed, written, words, (times[0], times[-1]))

    missing, explained = scripts.missing(key), np.count_nonzero(labels >= 0)
    reason = ""
    if 2 * len(left_out) > len(written):
        reason = f"{len(left_out):,} of its {len(written):,} words fit nowhere"
    elif not written and (is_counted | is_extra).sum() * clock.frame_seconds >= _EXTRA_SECONDS:
        reason = "the transcript is empty, but there is speech"
    elif written and fit < least_fit:
        reason = f"its words do not fit the audio: the fit is {fit:.1f}, under {least_fit:g}"
    elif 2 * len(missing) > len(written):
        reason = "the lexicon lacks most of its words, so it cannot be checked"
    elif written and is_extra.sum() > explained and not fit >= least_fit + _CHANCE_MARGIN:
        reason = "most of the speech is not in the transcript"
    if reason:
        status, doubts = MISMATCH, [_doubt(name, times[0], times[-1], reason)]
    else:
        seconds = sum(times[end] - times[first] for first, end in extra)
        causes = [f"{len(left_out):,} words fit nowhere"] * bool(left_out)
        causes += [f"{seconds:.1f} s of sound are not in the transcript"] * bool(extra)
        status, reason = PARTIAL if causes else OK, ", and ".join(causes)
    return Alignment(
        path["state"].copy(), words, phones, fit, status, reason, sorted(doubts), left_out, missing
    )


def _doubt(name: str, start: float, end: float, what: str) -> TimedWord:
    return TimedWord(name, float(start), float(end - start), what)


def _firsts(*columns: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(columns, prepend=-9).any(axis=0))


def _times(heard: Heard, phone_starts: np.ndarray) -> np.ndarray:
    """When each frame takes over, and then the end."""
    times = heard.clock._replace(start=0.0).seconds(np.arange(len(heard.frames) + 1))
    if heard.envelopes:
        edges = np.append(phone_starts, len(heard.frames))
        times[-1] = heard.seconds
        times[edges] = refined(times[edges], heard.envelopes)
    return heard.clock.start + times


def _phone_name(frame: np.void, names: list[str]) -> str:
    if frame["state"] == GENERAL:
        return GENERAL_PHONE
    return SILENCE_PHONE if frame["word"] == NO_WORD else names[frame["phone"]]


def _runs(chosen: np.ndarray) -> list[list[int]]:
    """Each one's first index, and the one after its last."""
    return np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2).tolist()


def _gaps(
    name: str, is_placed: np.ndarray, written: list[str], words: list[AlignedWord], edges: tuple[float, float]
) -> Iterator[TimedWord]:
    """Words that were left out are marked from the word before them to the word after."""
    placed_before = np.cumsum(is_placed)
    for first, end in _runs(~is_placed):
        index, own = placed_before[first], written[first:end]
        start = words[index - 1].start if index else edges[0]
        stop = words[index].start + words[index].duration if index < len(words) else edges[1]
        quoted = own if len(own) <= 2 * _QUOTED_WORDS else [*own[:_QUOTED_WORDS], "…", *own[-_QUOTED_WORDS:]]
        yield _doubt(name, start, stop, f"not heard: {' '.join(quoted)}")
