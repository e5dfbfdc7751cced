"""Place a transcript's words in up to a few minutes of frames, and measure how well they fit.

A frame's fit is the log of its density in its state, over its density as any sound of speech or silence.
Words that were said fit better than that background does, and other words worse.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.asr.classes import select
from pyfa.asr.emissions import Emissions, Workspace, prepare
from pyfa.asr.hmm import Hmm
from pyfa.asr.models import collapse
from pyfa.asr.routes import Route
from pyfa.asr.tying import Tying
from pyfa.asr.viterbi import make_tokens, search_path
from pyfa.features.vad import widened
from pyfa.gmm import DiagGmm, Floors, frame_log_likelihoods
from pyfa.gmm.update import grown
from pyfa.jit.simd import LANES

# Besides the model's own states: speech whose phones are not known, and sound that the transcript lacks.
GENERAL, OTHER = -2, -1
FRAME = np.dtype(
    [
        ("state", np.int32),
        ("word", np.int32),  # its position in the transcript, or NO_WORD
        ("phone", np.int32),  # its place in Lexicon.spelling
        ("fit", np.float32),
        ("is_speech", bool),  # by the background alone
    ]
)
_OWN_LOOP, _CHANCE_MARGIN = 0.9, 4.0
_OTHER_SIZES = (1, 2, 2, 4, 4, 8, 8, 8)  # Gaussians, in each iteration
_QUIET_SHARE = 0.25  # of the way from the floor to the loud frames
_PAUSE_REACH, _PAUSE_MARGIN, _ROOM_PRIOR_FRAMES = 12, 4, 10


class Background(NamedTuple):
    """Each frame's log density as speech or silence, and whether speech is the likelier. Both are (T,)."""

    either: np.ndarray
    is_speech: np.ndarray


@dataclass(frozen=True)
class Placer:
    hmm: Hmm
    tying: Tying

    @cached_property
    def speech(self) -> DiagGmm:
        """One Gaussian for each state of each phone, whatever its context."""
        roots, gmm = self.tying.roots, self.hmm.gmm
        shares = (roots == np.unique(roots)[self.tying.states_per_phone :, None]) * np.maximum(gmm.sizes, 1)
        shares, states = shares / shares.sum(axis=1, keepdims=True), collapse(gmm)
        means = shares @ states.means[:, 0]
        variances = shares @ (states.variances + states.means**2)[:, 0] - means**2
        return DiagGmm(np.full(len(means), 1 / len(means)), means, variances)

    @cached_property
    def _silences(self) -> list[DiagGmm]:
        return [select(self.hmm.gmm, state) for state in range(self.tying.states_per_phone)]

    @cached_property
    def _silence_variance(self) -> np.ndarray:
        return np.mean([own.weights @ own.variances for own in self._silences], axis=0)

    @cached_property
    def _extended(self) -> Hmm:
        """With room for GENERAL and OTHER, whose densities are the background's."""
        states = np.append(np.arange(len(self.hmm.loops)), [0, 0])
        return Hmm(select(self.hmm.gmm, states), np.append(self.hmm.loops, [_OWN_LOOP] * 2))

    def hear(
        self, frames: np.ndarray, is_quiet: np.ndarray, least_fit: float, workspace: Workspace
    ) -> "Hearing":
        """OTHER fits every frame by `least_fit`, so it wins where the words fit worse.

        Silence also takes after the quiet frames, since the model may never have heard this room.
        """
        speech, *silences = (frame_log_likelihoods(own, frames) for own in (self.speech, *self._silences))
        if len(quiet := frames[is_quiet]):
            scatter = len(quiet) * quiet.var(axis=0) + _ROOM_PRIOR_FRAMES * self._silence_variance
            room = DiagGmm(
                np.ones(1), quiet.mean(axis=0)[None], scatter[None] / (len(quiet) + _ROOM_PRIOR_FRAMES)
            )
            silences = list(np.maximum(silences, frame_log_likelihoods(room, frames)))
        silence = np.max(silences, axis=0)
        either = np.maximum(speech, silence)

        emissions = prepare(self._extended.packed, frames, workspace, shares=False)
        states, blocks = [GENERAL, OTHER, *range(len(silences))], len(emissions.slots)
        emissions.used[0] = used = len(states) * blocks
        emissions.slots[:, states] = np.arange(used).reshape(-1, blocks).T
        given = emissions.log_densities[:used].reshape(len(states), -1)
        given[:, : len(frames)] = speech, either + least_fit, *silences
        return Hearing(self._extended, emissions, Background(either, speech > silence), workspace)


def quiet_frames(energy: np.ndarray) -> np.ndarray:
    """Those (T,) in runs near the floor that are too long to be part of a word."""
    floor, loud = np.sort(energy)[[len(energy) // 20, -1 - len(energy) // 20]]
    is_loud = energy > floor + _QUIET_SHARE * (loud - floor)
    return widened(~widened(is_loud, _PAUSE_REACH), _PAUSE_REACH - _PAUSE_MARGIN)


@dataclass(frozen=True)
class Hearing:
    """Some frames' densities, which several searches share. It lasts until its workspace is used again."""

    hmm: Hmm
    emissions: Emissions
    background: Background
    workspace: Workspace

    def learn_other(self, frames: np.ndarray, is_other: np.ndarray, least_fit: float) -> None:
        """Let OTHER also take after these of the frames."""
        floors = Floors(0.01 * frames.var(axis=0) + 1e-6)
        model = grown(DiagGmm.single(frames.shape[1]), frames[is_other], _OTHER_SIZES, floors)
        first = self.emissions.slots[0, OTHER]
        given = self.emissions.log_densities[first:].reshape(-1)[: len(frames)]
        given[:] = np.maximum(given, frame_log_likelihoods(model, frames) + least_fit)

    def follow(self, route: Route, beam: float) -> np.ndarray | None:
        """The best path as FRAME (T,), if the beam leaves one."""
        length = len(self.background.either)
        tokens = make_tokens(self.hmm, len(route.words), length, self.workspace)
        score, count = search_path(route.network, self.hmm.moves, self.emissions, length, beam, tokens)
        if score == -np.inf:
            return None
        visited, starts = tokens.path[:count][::-1].T
        nodes, times = np.repeat(visited, np.diff(starts, append=length)), np.arange(length)
        path, states = np.zeros(length, FRAME), route.graph.states[nodes]
        path["state"] = np.where(states < route.state_count, states, states - len(self.hmm.loops))
        path["word"], path["phone"] = route.words[nodes], route.phones[nodes]
        slots = self.emissions.slots[times // LANES, states]
        path["fit"] = self.emissions.log_densities[slots, times % LANES] - self.background.either
        path["is_speech"] = self.background.is_speech
        return path


def counted(path: np.ndarray) -> np.ndarray:
    """The frames that test a transcript: those of its known words, and speech that it takes for a pause."""
    return (path["state"] >= 0) & ((path["word"] >= 0) | path["is_speech"])


def mean_fit(path: np.ndarray) -> float:
    fits = path["fit"][counted(path)]
    return float(fits.mean()) if len(fits) else float("nan")


def worst_loss(path: np.ndarray, least_fit: float) -> float:
    """The most that any run of frames would gain as OTHER."""
    gains = np.append(0, np.cumsum(least_fit - path["fit"], dtype=np.float64))
    return float((gains - np.minimum.accumulate(gains)).max())


def is_beyond_chance(path: np.ndarray, least_fit: float) -> bool:
    """Any words fit fairly well, if they may choose their places in longer speech."""
    return mean_fit(path) >= least_fit + _CHANCE_MARGIN


def may_be_chance(path: np.ndarray, is_other: np.ndarray, least_fit: float) -> bool:
    is_few = bool(((path["word"] >= 0) & ~is_other).sum() < (is_other & path["is_speech"]).sum())
    return is_few and not is_beyond_chance(path, least_fit)


def runs_of(chosen: np.ndarray) -> np.ndarray:
    """Rows of each one's first index, and the one after its last."""
    return np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
