"""Align stretches of speech with their words, also where the two partly disagree, and adapt on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.asr.emissions import Workspace
from pyfa.asr.grammar import Language
from pyfa.asr.graph import NO_WORD
from pyfa.asr.normalisation import transformed
from pyfa.asr.placing import (
    OTHER,
    Hearing,
    counted,
    is_beyond_chance,
    may_be_chance,
    mean_fit,
    quiet_frames,
    runs_of,
    worst_loss,
)
from pyfa.asr.routes import OTHER_COST, Route, route_of
from pyfa.asr.voices import Listener, Voice

MOST_FRAMES, MOST_WORDS = 6000, 400  # that are searched without a beam
_BEAM, _WIDE_BEAM = 100.0, 1500.0
_ADAPTATION_FRAMES, _MOST_TRIED = 3000, 50  # more would hardly move a boundary
_ROUNDS, _GOOD_MARGIN = 2, 6.0  # fMLLR is done over, on new paths, unless the fit is this far above the least
_MUCH_OTHER_FRAMES = 1000  # in one run
_ALONE_MARGIN = 2.0  # a second try must be clearly good, or wrong transcripts would get two chances
_UNADAPTED_MARGIN = 1.5  # a right transcript may fit this much worse at first


class Share(NamedTuple):
    """A stretch's part in its speaker's transform."""

    share: float
    unadapted_fit: float


@dataclass(frozen=True)
class Stretch:
    frames: np.ndarray  # as the front end made them
    words: np.ndarray  # their ids
    language: Language
    is_general: np.ndarray  # for each of the lexicon's words
    is_whole: bool = False  # an utterance, and not part of a long one
    is_typical: bool = True  # of its speaker's voice

    @cached_property
    def is_quiet(self) -> np.ndarray:
        return quiet_frames(self.frames[:, 0])

    @cached_property
    def strict_route(self) -> Route:
        return self.route(self.words)

    def route(self, words: np.ndarray) -> Route:
        graph, _ = self.language.transcript_graphs([words.tolist()])
        return route_of(graph, self.is_general[words], len(self.language.states.roots))


class Follower:
    """It serves one thread."""

    def __init__(self, listener: Listener, least_fit: float) -> None:
        self._listener, self._least_fit, self._workspace = listener, least_fit, Workspace()

    def path(self, voice: Voice, stretch: Stretch) -> np.ndarray:
        """FRAME (T,). In a whole utterance, words that fit only by leaving much out must cover it all."""
        heard = self._listener.heard(voice, stretch.frames)
        hearing = self._listener.placer(voice).hear(heard, stretch.is_quiet, self._least_fit, self._workspace)
        if (count := len(stretch.words)) > MOST_WORDS:  # too many to have been said, so the middle ones go
            positions = ends_of(count, MOST_WORDS)
            path = self._lenient(hearing, heard, stretch.route(stretch.words[positions]))
            path["word"] = np.append(positions, NO_WORD)[path["word"]]
            return path
        strict = hearing.follow(stretch.strict_route, _BEAM)
        if strict is not None and worst_loss(strict, self._least_fit) < OTHER_COST:
            return strict
        path = self._lenient(hearing, heard, stretch.strict_route)
        is_mostly_placed = 2 * placed_words(path) >= len(stretch.words)
        if not stretch.is_whole or (is_mostly_placed and is_beyond_chance(path, self._least_fit)):
            return path
        forced = hearing.follow(stretch.strict_route, _WIDE_BEAM)
        is_credible = is_mostly_placed and not may_be_chance(path, path["state"] == OTHER, self._least_fit)
        return path if forced is None or (is_credible and mean_fit(forced) >= self._least_fit) else forced

    def final_path(self, voice: Voice, stretch: Stretch, share: Share | None) -> np.ndarray:
        """A stretch that goes badly may be of another voice than the rest, so it is also tried by itself."""
        path = _discounted(self.path(voice, stretch), share)
        is_whole = placed_words(path) == len(stretch.words)
        if (is_whole and not mean_fit(path) < self._least_fit + _ALONE_MARGIN) or (
            share and share.share == 1
        ):
            return path
        own, shares = self.adapt([stretch])
        if not shares or shares[0].unadapted_fit < self._least_fit + _ALONE_MARGIN:
            return path
        alone = _discounted(self.path(own, stretch), shares[0])
        return max(path, alone, key=lambda each: (placed_words(each), each["fit"].sum()))

    def _lenient(self, hearing: Hearing, heard: np.ndarray, route: Route) -> np.ndarray:
        """Music can pass for a vowel. So where there is much other sound, it gets a model of its own."""
        route = route.with_exits()
        path = hearing.follow(route, np.inf)
        assert path is not None  # OTHER takes any frames, and all words can be skipped
        is_other = path["state"] == OTHER
        if placed_words(path) and np.diff(runs_of(is_other)).max(initial=0) >= _MUCH_OTHER_FRAMES:
            hearing.learn_other(heard, is_other, self._least_fit)
            path = hearing.follow(route, np.inf)
            assert path is not None
        return path

    def adapt(self, stretches: Sequence[Stretch]) -> tuple[Voice, dict[int, Share]]:
        """One speaker's voice, and by index the shares of the stretches that it was found from."""
        listener, typical = self._listener, [own for own in stretches if own.is_typical]
        plain = voice = listener.first_impression([own.frames for own in typical or stretches])
        if not listener.prior_frames:
            return voice, {}
        fits, paths, total = {}, {}, 0
        for index in np.random.default_rng(0).permutation(len(stretches))[:_MOST_TRIED].tolist():
            if total >= _ADAPTATION_FRAMES:
                break
            path = self.path(plain, stretches[index])
            if (fit := mean_fit(path)) >= self._least_fit - _UNADAPTED_MARGIN:
                fits[index], paths[index], total = fit, path, total + int(counted(path).sum())
        if not total:
            return voice, {}
        shares = {index: Share(counted(path).sum() / total, fits[index]) for index, path in paths.items()}
        frames = np.concatenate([listener.heard(plain, stretches[index].frames) for index in paths])
        is_good = sum(share * fit for share, fit in shares.values()) > self._least_fit + _GOOD_MARGIN
        for _ in range(1 if is_good else 2):
            if voice.transform is not None:
                paths = {index: self.path(voice, stretches[index]) for index in paths}
            states = np.concatenate([path["state"] for path in paths.values()])
            aligned = [(frames, transformed(voice.transform, frames), states)]
            voice = voice._replace(transform=listener.prior.refined(aligned, _ROUNDS))
        return voice, shares


def _discounted(path: np.ndarray, share: Share | None) -> np.ndarray:
    """A transform suits even a wrong transcript that it was made from, so that gain is taken back."""
    if share:
        path["fit"] -= share.share * max(0.0, mean_fit(path) - share.unadapted_fit)
    return path


def placed_words(path: np.ndarray) -> int:
    return int(np.count_nonzero(np.unique(path["word"]) != NO_WORD))


def ends_of(count: int, most: int) -> np.ndarray:
    """The indices of up to `most` items: the first and the last ones."""
    return np.arange(count) if count <= most else np.r_[: most // 2, count - most // 2 : count]
