"""Judge an utterance's alignment, and say what a person should check."""

import logging
from collections.abc import Iterator, Mapping

import numpy as np

from pyfa.asr.placing import GENERAL, OTHER, counted, may_be_chance, mean_fit, runs_of
from pyfa.io.ctm import FAILED, MISMATCH, OK, PARTIAL, Alignment, TimedWord
from pyfa.io.heard import Heard
from pyfa.models.asr.scripts import Scripts
from pyfa.models.asr.timing import Timing, timing_of
from pyfa.words import is_tag

logger = logging.getLogger(__name__)

# A run of speech that the transcript lacks counts from half its words' time, within these limits in seconds.
# Less is a breath or a hesitation.
_EXTRA_SECONDS = (0.3, 1.5)
_SECONDS_A_LETTER, _SECONDS_A_DIGIT = (
    0.2,
    0.8,
)  # the slowest that a missing word is said, after a first second
_QUOTED_WORDS, _WARNINGS = 4, 5

Doubt = tuple[float, float, str]  # a start, an end, and what is amiss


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
    written, missing, step = scripts.by_id[key].written, scripts.missing(key), heard.clock.frame_seconds
    timing = timing_of(path, heard, name, written, scripts.language.lexicon.phone_names)
    times, fit, is_placed = timing.times, mean_fit(path), np.isin(np.arange(len(written)), path["word"])
    left_out = [written[position] for position in np.flatnonzero(~is_placed)]
    is_other = (path["state"] == OTHER) | _in_overlong_words(path, written, step)
    is_extra, in_words = is_other & path["is_speech"], path["word"] >= 0
    enough = np.clip(in_words.sum() * step / 2, *_EXTRA_SECONDS)

    doubts: list[Doubt] = [
        (times[first], times[end], "not in the transcript")
        for first, end in runs_of(is_other)
        if is_extra[first:end].sum() * step >= enough
    ]
    causes = [f"{len(left_out):,} words fit nowhere"] * bool(left_out)
    causes += [
        f"{sum(end - start for start, end, _ in doubts):.1f} s of sound are not in the transcript"
    ] * bool(doubts)
    doubts += _gaps(is_placed, written, timing)
    if 3 * (path["state"] == GENERAL).sum() > 2 * in_words.sum():
        causes.append("most of it is missing words and tags, which cannot be checked")
        doubts.append((times[0], times[-1], causes[-1]))

    if 2 * len(left_out) > len(written):
        mismatch = f"{len(left_out):,} of its {len(written):,} words fit nowhere"
    elif not written:
        has_speech = (counted(path) | is_extra).sum() * step >= enough
        mismatch = "the transcript is empty, but there is speech" * bool(has_speech)
    elif fit < least_fit:
        mismatch = f"its words do not fit the audio: the fit is {fit:.2f}, under {least_fit:g}"
    else:
        mismatch = "most of the speech is not in the transcript" * may_be_chance(path, is_other, least_fit)
    doubts = [(times[0], times[-1], mismatch)] if mismatch else sorted(doubts)
    return Alignment(
        path["state"].copy(),
        timing.words,
        timing.phones,
        fit,
        MISMATCH if mismatch else PARTIAL if causes else OK,
        mismatch or ", and ".join(causes),
        [TimedWord(name, float(start), float(end - start), what) for start, end, what in doubts],
        left_out,
        missing,
    )


def _in_overlong_words(path: np.ndarray, written: list[str], frame_seconds: float) -> np.ndarray:
    """General speech takes in whatever is beside it, and would hide what a transcript lacks."""
    positions, counts = np.unique(path["word"][path["state"] == GENERAL], return_counts=True)
    overlong = [
        position
        for position, seconds in zip(positions, counts * frame_seconds, strict=True)
        if not is_tag(word := written[position])
        and seconds > 1 + sum(_SECONDS_A_LETTER if own.isalpha() else _SECONDS_A_DIGIT for own in word)
    ]
    return np.isin(path["word"], overlong)


def _gaps(is_placed: np.ndarray, written: list[str], timing: Timing) -> Iterator[Doubt]:
    """Words that were left out are marked from the word before them to the word after."""
    placed_before, words = np.cumsum(is_placed), timing.words
    for first, end in runs_of(~is_placed):
        index, own = placed_before[first], written[first:end]
        start = words[index - 1].start if index else timing.times[0]
        stop = words[index].start + words[index].duration if index < len(words) else timing.times[-1]
        quoted = own if len(own) <= 2 * _QUOTED_WORDS else [*own[:_QUOTED_WORDS], "…", *own[-_QUOTED_WORDS:]]
        yield start, stop, f"not heard: {' '.join(quoted)}"
