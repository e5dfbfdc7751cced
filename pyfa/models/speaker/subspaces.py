"""Train a subspace over shards of whole speakers: the session subspace U, or an i-vector extractor."""

import logging
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.sessions import Sessions, SpeakerShard, each_alone, read_statistics
from pyfa.models.speaker.model import SpeakerModel
from pyfa.runner import Runner
from pyfa.speaker import factor_analysis, subspace
from pyfa.speaker.factor_analysis import Speakers
from pyfa.speaker.subspace import Subspace, SubspaceStats
from pyfa.speaker.system import SUBSPACE_SCORINGS, Backend

logger = logging.getLogger(__name__)

_UPDATE_GAUSSIANS = 32
_HELD_BYTES = 300_000_000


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
        if not isinstance(base, SpeakerModel) or not hasattr(base, "backend_"):
            raise UserError(
                f"{type(self).__name__} is built on a fitted model, such as pyfa.UBM().fit(audio)"
            )
        super().__init__(**base._shared() | settings)
        self.base = base
        self._options = base.options | self._options


class FactorAnalysis(Extension):
    """The model m + D y + U x. Unless it is `labelled`, U is trained without the speakers, and y stays 0."""

    SECTIONS = ("subspace", *SpeakerModel.SECTIONS)

    def __init__(
        self, ubm: SpeakerModel, scoring: str = "hybrid", labelled: bool = True, **settings: Any
    ) -> None:
        if scoring not in SUBSPACE_SCORINGS:
            raise UserError(f"the scoring must be one of {', '.join(SUBSPACE_SCORINGS)}, not {scoring!r}")
        if scoring == "cosine":  # which has a rank of its own
            self.SECTIONS = ("cosine", *self.SECTIONS)
        super().__init__(ubm, **settings)
        self.scoring, self.labelled = scoring, labelled

    def fit(self, audio: Any, speakers: Any = None) -> Self:
        """`factors_` then holds each session's x."""
        background = self.base.statistics(audio, speakers, role="background")
        rank = self._rank(background, len(background.by_speaker()) if self.labelled else 0)
        self._train(background, rank, self.settings["subspace.iterations"])
        return self

    def _rank(self, background: Sessions, speakers: int) -> int:
        wanted, sessions = self.settings[f"{self.SECTIONS[0]}.rank"], len(background.speaker)
        greatest = subspace.greatest_rank(sessions, speakers, self.base.gmm_.means.size)
        if greatest == 0:
            raise UserError(
                f"{background.speech.path}: {sessions} sessions of {speakers or 'any'} speakers cannot show "
                "how sessions differ. Give speakers who have several, or train without the speakers' labels: "
                "--unlabelled, or in Python labelled=False."
            )
        if greatest < wanted:
            logger.warning("The rank is %d, not %d: the data supports no more.", greatest, wanted)
        return min(wanted, greatest)

    def _train(self, background: Sessions, rank: int, iterations: int) -> None:
        groups = background.by_speaker() if self.labelled else each_alone(background.speaker)
        shards = background.shards(groups)
        gaussians, dimension = self.base.gmm_.means.shape
        scale = self.settings["subspace.initial_scale"]
        start = subspace.random_subspace((gaussians, dimension, rank), scale, np.random.default_rng(0))
        state = _State(start, None, np.zeros((len(background.speaker), rank), np.float32), ())
        state = self.runner.iterate("U", state, iterations, partial(self._iteration, self._held(shards)))
        self.backend_ = Backend(self.base.ubm_, self.scoring, state.subspace, state.objectives)
        self.factors_ = state.factors[np.argsort([key for shard in shards for key in shard.sessions])]

    def _held(self, shards: list[SpeakerShard]) -> list[SpeakerShard | Speakers]:
        """On this machine the first shards are read only once."""
        sizes = np.cumsum(
            [4 * self.base.gmm_.means.size * (own.sizes + self.labelled).sum() for own in shards]
        )
        count = int(np.searchsorted(sizes, _HELD_BYTES)) if self.runner.executor.is_local else 0
        read = partial(_speakers, self._relevance)
        return [*self.runner.threads.map(read, shards[:count], "Reading"), *shards[count:]]

    @property
    def _relevance(self) -> float:
        """0 stands for y = 0."""
        return self.settings["enroll.relevance"] if self.labelled else 0

    def _iteration(self, shards: list[SpeakerShard | Speakers], state: _State, iteration: int) -> _State:
        boundaries = np.cumsum([shard.sizes.sum() for shard in shards])[:-1]
        jobs = list(zip(shards, np.split(state.factors, boundaries), strict=True))
        accumulate = partial(_accumulate, state.subspace, state.previous, self._relevance)
        results = self.runner.map(accumulate, jobs, "sessions")
        total, factors, frames = next(results)
        all_factors = [factors]
        for sums, factors, count in results:
            total += sums
            frames += count
            del sums  # or it would stay while the next shard is worked on
            all_factors.append(factors)
        objective = total.objective / frames
        logger.info("Iteration %d: objective %.6f a frame", iteration + 1, objective)
        updated = _updated(self.runner, total)
        if self.scoring == "plda":
            updated = subspace.with_standard_prior(updated, total, frames)
        return _State(updated, state.subspace, np.vstack(all_factors), (*state.objectives, objective))


class IVectors(FactorAnalysis):
    """A subspace of voices and sessions together, trained without labels. PLDA scores its vectors."""

    SECTIONS = ("ivector", "subspace")

    def __init__(self, ubm: SpeakerModel, **settings: Any) -> None:
        super().__init__(ubm, labelled=False, **settings)
        self.scoring = "plda"

    def fit(self, audio: Any, speakers: Any = None) -> Self:
        """`factors_` then holds each session's i-vector. Speakers only limit the rank, for PLDA."""
        background = self.base.statistics(audio, speakers, role="background")
        count = len(background.by_speaker())
        rank = self._rank(background, count if count < len(background.speaker) else 0)
        self._train(background, rank, self.settings["ivector.iterations"])
        self.factors_ = self.session_rows(self.method.vectors, background)
        return self

    transform = SpeakerModel.session_factors


def _updated(runner: Runner, stats: SubspaceStats) -> Subspace:
    parts = [slice(g, g + _UPDATE_GAUSSIANS) for g in range(0, len(stats.moments), _UPDATE_GAUSSIANS)]
    rows = runner.threads.map(partial(subspace.update, stats), parts, "update")
    return Subspace(np.concatenate(list(rows), dtype=np.float32))


def _speakers(relevance: float, shard: SpeakerShard | Speakers) -> Speakers:
    return (
        shard
        if isinstance(shard, Speakers)
        else Speakers(read_statistics(shard.entries), shard.sizes, relevance)
    )


def _accumulate(
    current: Subspace,
    previous: Subspace | None,
    relevance: float,
    job: tuple[SpeakerShard | Speakers, np.ndarray],
) -> tuple[SubspaceStats, np.ndarray, float]:
    """Return the shard's sums, its sessions' new x, and its number of frames."""
    shard, factors = job
    speakers = _speakers(relevance, shard)
    stats = speakers.stats
    frames = float(stats.counts.sum(dtype=np.float64))
    if not relevance:
        return *subspace.accumulate(current, stats, current.project(stats.first)), frames
    if previous is None:
        offsets = np.zeros((len(shard.sizes), *stats.first.shape[1:]), np.float32)
    else:
        offsets = speakers.offsets(previous, speakers.weighted_factors(factors))
    return *factor_analysis.accumulate(current, speakers, offsets), frames
