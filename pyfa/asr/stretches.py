"""Align stretches of speech with their words, also where the two partly disagree, and adapt on them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pyfa.asr.emissions import Workspace
from pyfa.asr.grammar import Language
from pyfa.asr.graph import NO_WORD
from pyfa.asr.normalisation import transformed
from pyfa.asr.placing import FRAME, OTHER, Hearing, Placer, counted, mean_fit, quiet_frames, worst_loss
from pyfa.asr.routes import OTHER_COST, Route, route_of
from pyfa.asr.voices import Listener, Voice

MOST_FRAMES, MOST_WORDS = 6000, 400  # that are searched without a beam
_BEAM, _WIDE_BEAM = 150.0, 1500.0
_ADAPTATION_FRAMES = 6000  # more would hardly change a transform
_ROUNDS = (3, 1)  # of fMLLR, after each alignment
_UNADAPTED_MARGIN = 1.5  # a right transcript may fit this much worse at first


class Stretch:
    """Frames as the front end made them, and the ids of their words."""

    def __init__(
        self, frames: np.ndarray, words: np.ndarray, language: Language, is_general: np.ndarray
    ) -> None:
        self.frames, self.words, self._language, self._is_general = frames, words, language, is_general

    @cached_property
    def is_quiet(self) -> np.ndarray:
        return quiet_frames(self.frames[:, 0])

    @cached_property
    def strict_route(self) -> Route:
        return self.route(self.words)

    def route(self, words: np.ndarray) -> Route:
        graph, _ = self._language.transcript_graphs([words.tolist()])
        return route_of(graph, self._is_general[words], len(self._language.states.roots))


class Follower:
    """It serves one thread."""

    def __init__(self, listener: Listener, least_fit: float) -> None:
        self._listener, self._least_fit, self._workspace = listener, least_fit, Workspace()

    def path(self, voice: Voice, stretch: Stretch, *, insists: bool = False) -> np.ndarray:
        """FRAME (T,). If it `insists`, a stretch of which most words fit nowhere gets them all, if it can."""
        placer, heard = self._listener.placer(voice), self._listener.heard(voice, stretch.frames)
        if len(heard) > 2 * MOST_FRAMES or len(stretch.words) > 2 * MOST_WORDS:
            return self._by_its_ends(placer, heard, stretch)
        hearing = self._hear(placer, heard, stretch.is_quiet)
        path = hearing.follow(stretch.strict_route, _BEAM)
        if path is not None and worst_loss(path, self._least_fit) < OTHER_COST:
            return path
        if len(heard) > MOST_FRAMES or len(stretch.words) > MOST_WORDS:
            return self._by_its_ends(placer, heard, stretch)
        path = _lenient(hearing, stretch.strict_route)
        if insists and 2 * placed_words(path) < len(stretch.words):
            forced = hearing.follow(stretch.strict_route, _WIDE_BEAM)
            return path if forced is None else forced
        return path

    def _hear(self, placer: Placer, heard: np.ndarray, is_quiet: np.ndarray) -> Hearing:
        return placer.hear(heard, is_quiet, self._least_fit, self._workspace)

    def _by_its_ends(self, placer: Placer, heard: np.ndarray, stretch: Stretch) -> np.ndarray:
        """The middle of a long stretch in which no words were recognised is taken for other sound."""
        times, positions = _ends(len(heard), MOST_FRAMES), _ends(len(stretch.words), MOST_WORDS)
        hearing = self._hear(placer, heard[times], stretch.is_quiet[times])
        found = _lenient(hearing, stretch.route(stretch.words[positions]))
        found["word"] = np.append(positions, NO_WORD)[found["word"]]
        other = (OTHER, NO_WORD, NO_WORD, 0.0, True)
        if len(times) < len(heard) and (word := found["word"][len(times) // 2]) != NO_WORD:
            found[found["word"] == word] = other  # it would span the middle
        path = np.full(len(heard), np.array(other, FRAME))
        path["is_speech"] = ~stretch.is_quiet
        path[times] = found
        return path

    def adapt(self, stretches: Sequence[Stretch]) -> tuple[Voice, dict[int, tuple[float, float]]]:
        """One speaker's voice. Also, by index, stretches' shares in the transform, and fits without it."""
        listener = self._listener
        plain = voice = listener.first_impression([own.frames for own in stretches])
        if not listener.prior_frames:
            return voice, {}
        fits, paths, total = {}, {}, 0
        for index, stretch in enumerate(stretches):
            if total >= _ADAPTATION_FRAMES or index * MOST_FRAMES > 50 * _ADAPTATION_FRAMES:
                break
            path = self.path(plain, stretch)
            if (fit := mean_fit(path)) >= self._least_fit - _UNADAPTED_MARGIN:
                fits[index], paths[index], total = fit, path, total + int(counted(path).sum())
        if not total:
            return voice, {}
        shares = {index: (counted(path).sum() / total, fits[index]) for index, path in paths.items()}
        frames = np.concatenate([listener.heard(plain, stretches[index].frames) for index in paths])
        for rounds in _ROUNDS:
            if voice.transform is not None:
                paths = {index: self.path(voice, stretches[index]) for index in paths}
            states = np.concatenate([path["state"] for path in paths.values()])
            aligned = [(frames, transformed(voice.transform, frames), states)]
            voice = voice._replace(transform=listener.prior.refined(aligned, rounds))
        return voice, shares


def placed_words(path: np.ndarray) -> int:
    return int(np.count_nonzero(np.unique(path["word"]) != NO_WORD))


def _lenient(hearing: Hearing, route: Route) -> np.ndarray:
    path = hearing.follow(route.with_exits(), np.inf)
    assert path is not None  # OTHER takes any frames, and all words can be skipped
    return path


def _ends(count: int, most: int) -> np.ndarray:
    return np.arange(count) if count <= most else np.r_[: most // 2, count - most // 2 : count]
