"""Train a subspace over shards of whole speakers: the session subspace U, or an i-vector extractor."""

import logging
import math
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.sessions import Sessions, SpeakerShard, each_alone, read_statistics
from pyfa.models.speaker.model import SpeakerModel
from pyfa.runner import Runner
from pyfa.speaker import factor_analysis, subspace
from pyfa.speaker.subspace import Subspace, SubspaceStats
from pyfa.speaker.system import SCORINGS, Backend

logger = logging.getLogger(__name__)

_UPDATE_GAUSSIANS = 32


@dataclass(frozen=True)
class _State:
    """D y is held as the x and the U that it follows from, which stay small with many speakers."""

    subspace: Subspace
    previous: Subspace | None  # None at the start, where y = 0
    factors: np.ndarray  # (H, R)
    objectives: tuple[float, ...]


class Extension(SpeakerModel):
    """A model that is built on another, whose settings it takes over."""

    def __init__(self, base: SpeakerModel, **settings: Any) -> None:
        super().__init__(**base._shared() | settings)
        self.base = base

    def _background(self, audio: Any, speakers: Any) -> Sessions:
        self._options = self.base.options | self._options
        return self.base.statistics(audio, speakers, role="background")


class FactorAnalysis(Extension):
    """The model m + D y + U x. Unless it is `labelled`, U is trained without the speakers, and y stays 0."""

    SECTIONS = ("subspace", *SpeakerModel.SECTIONS)

    def __init__(
        self, ubm: SpeakerModel, scoring: str = "hybrid", labelled: bool = True, **settings: Any
    ) -> None:
        if scoring not in SCORINGS[:4]:
            raise UserError(f"the scoring must be one of {', '.join(SCORINGS[:4])}, not {scoring!r}")
        self.SECTIONS = ("cosine",) * (scoring == "cosine") + self.SECTIONS
        super().__init__(ubm, **settings)
        self.scoring, self.labelled = scoring, labelled

    def fit(self, audio: Any, speakers: Any = None) -> Self:
        background = self._background(audio, speakers)
        groups = background.by_speaker() if self.labelled else each_alone(background.speaker)
        rank = self._rank(background, len(groups) * self.labelled)
        relevance = self.settings["enroll.relevance"] if self.labelled else None
        self._train(background, groups, rank, relevance, self.settings["subspace.iterations"])
        return self

    def _rank(self, background: Sessions, voices: int) -> int:
        wanted = self.settings[f"{self.SECTIONS[0]}.rank"]
        greatest = subspace.greatest_rank(
            len(background.speaker), voices, math.prod(self.base.gmm_.means.shape)
        )
        if greatest == 0:
            raise UserError(
                f"{background.speech.path}: {len(background.speaker)} sessions of {voices or 'any'} speakers cannot "
                "show how sessions differ. Give speakers who have several, or train without the speakers' labels."
            )
        if greatest < wanted:
            logger.warning("The rank is %d, not %d: the data supports no more.", greatest, wanted)
        return min(wanted, greatest)

    def _train(
        self,
        background: Sessions,
        groups: dict[str, list[str]],
        rank: int,
        relevance: float | None,
        iterations: int,
    ) -> None:
        shards = background.shards(groups)
        boundaries = np.cumsum([len(shard.entries) for shard in shards])[:-1]

        def advance(state: _State, iteration: int) -> _State:
            jobs = list(zip(shards, np.split(state.factors, boundaries), strict=True))
            results = self.runner.map(
                partial(_accumulate, state.subspace, state.previous, relevance), jobs, "sessions"
            )
            total, factors, frames = next(results)
            all_factors = [factors]
            for sums, factors, count in results:
                total += sums
                frames += count
                del sums  # or it would stay while the next shard is worked on
                all_factors.append(factors)
            objectives = (*state.objectives, total.objective / frames)
            logger.info("Iteration %d: objective %.6f a frame", iteration + 1, objectives[-1])
            new = _updated(self.runner, total)
            new = subspace.with_standard_prior(new, total, frames) if self.scoring == "plda" else new
            return _State(new, state.subspace, np.vstack(all_factors), objectives)

        shape, scale = (*self.base.gmm_.means.shape, rank), self.settings["subspace.initial_scale"]
        start = subspace.random_subspace(shape, scale, np.random.default_rng(0))
        first = _State(start, None, np.zeros((len(background.speaker), rank), np.float32), ())
        state = self.runner.iterate("U", first, iterations, advance)
        self.backend_ = Backend(self.base.ubm_, self.scoring, state.subspace, state.objectives)
        self.factors_ = state.factors[np.argsort([key for shard in shards for key in shard.sessions])]


class IVectors(FactorAnalysis):
    """A subspace of voices and sessions together, trained without labels. PLDA scores its vectors."""

    SECTIONS = ("ivector", "subspace")

    def __init__(self, ubm: SpeakerModel, **settings: Any) -> None:
        super().__init__(ubm, labelled=False, **settings)
        self.scoring = "plda"

    def fit(self, audio: Any, speakers: Any = None) -> Self:
        background = self._background(audio, speakers)
        voices = len(background.by_speaker()) % len(background.speaker)  # none, if nobody has two sessions
        groups, iterations = each_alone(background.speaker), self.settings["ivector.iterations"]
        self._train(background, groups, self._rank(background, voices), None, iterations)
        self.factors_ = np.array(list(self.each_session(self.method.vectors, background, "i-vectors")))
        return self

    transform = SpeakerModel.session_factors


def _updated(runner: Runner, stats: SubspaceStats) -> Subspace:
    parts = [slice(g, g + _UPDATE_GAUSSIANS) for g in range(0, len(stats.moments), _UPDATE_GAUSSIANS)]
    return Subspace(
        np.concatenate(
            list(runner.threads.map(partial(subspace.update, stats), parts, "update")), dtype=np.float32
        )
    )


def _accumulate(
    current: Subspace,
    previous: Subspace | None,
    relevance: float | None,
    job: tuple[SpeakerShard, np.ndarray],
) -> tuple[SubspaceStats, np.ndarray, float]:
    """Return the shard's sums, its sessions' new x, and its number of frames."""
    shard, factors = job
    stats = read_statistics(shard.entries)
    frames = float(stats.counts.sum(dtype=np.float64))
    if relevance is None:
        return *subspace.accumulate(current, stats, current.project(stats.first)), frames
    speakers = factor_analysis.Speakers(stats, shard.sizes, relevance)
    if previous is None:
        offsets = np.zeros((len(shard.sizes), *stats.first.shape[1:]), np.float32)
    else:
        offsets = speakers.offsets(previous, speakers.weighted_factors(factors))
    return *factor_analysis.accumulate(current, speakers, offsets), frames
