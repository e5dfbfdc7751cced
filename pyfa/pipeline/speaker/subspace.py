"""Train the session subspace U over shards of whole speakers."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from pyfa.io.models import save_model
from pyfa.pipeline.archives import open_archive
from pyfa.pipeline.speaker.sessions import (
    SHARD_SESSIONS,
    SessionSet,
    SpeakerShard,
    each_alone,
    read_statistics,
)
from pyfa.run.step import Step
from pyfa.speaker import factor_analysis, subspace
from pyfa.speaker.subspace import Subspace, SubspaceStats

logger = logging.getLogger(__name__)

SUBSPACE_FILE = "subspace.npz"
_UPDATE_GAUSSIANS = 32


@dataclass(frozen=True)
class SessionSubspace:
    subspace: Subspace
    objectives: np.ndarray  # by iteration, divided by the number of frames
    ubm_digest: str


@dataclass(frozen=True)
class _State:
    """D y is held as the x and the U that it follows from, which stay small with many speakers."""

    subspace: Subspace
    previous: Subspace | None  # None at the start, where y = 0
    factors: np.ndarray  # (H, R)
    objectives: tuple[float, ...]


def train_subspace(step: Step, background: SessionSet, rank: int, kind: str, out_dir: Path) -> Subspace:
    """The kind is labelled, unlabelled or total. In the last two y stays 0, and U explains voices too."""
    labelled = kind == "labelled"
    groups = background.by_speaker() if labelled else each_alone(background.entries)
    shards = background.shards(groups, SHARD_SESSIONS)
    boundaries = np.cumsum([len(shard.entries) for shard in shards])[:-1]
    relevance = step.settings["enroll.relevance"] if labelled else None

    def advance(state: _State, iteration: int) -> _State:
        jobs = list(zip(shards, np.split(state.factors, boundaries), strict=True))
        accumulate = partial(_accumulate, state.subspace, state.previous, relevance)
        results = step.executor.map(accumulate, jobs, "sessions")
        total, factors, frames = next(results)
        all_factors = [factors]
        for sums, factors, count in results:
            total += sums
            frames += count
            del sums  # or it would stay while the next shard is worked on
            all_factors.append(factors)
        objectives = (*state.objectives, total.objective / frames)
        logger.info("Iteration %d: objective %.6f a frame", iteration + 1, objectives[-1])
        new = _updated(step, total)
        new = subspace.with_standard_prior(new, total, frames) if kind == "total" else new
        return _State(new, state.subspace, np.vstack(all_factors), objectives)

    scale = step.settings["subspace.initial_scale"]
    start = subspace.random_subspace((*background.shape, rank), scale, np.random.default_rng(0))
    state = _State(start, None, np.zeros((len(background.entries), rank), np.float32), ())
    state = step.iterate(
        "U", state, step.settings["ivector.iterations" if kind == "total" else "subspace.iterations"], advance
    )

    model = SessionSubspace(state.subspace, np.array(state.objectives), background.ubm_digest)
    save_model(step.output(out_dir / SUBSPACE_FILE), model)
    factors = dict(
        zip((entry.key for shard in shards for entry in shard.entries), state.factors, strict=True)
    )
    with open_archive(step, out_dir / "factors") as archive:
        for session in sorted(factors):
            archive.write(session, factors[session])
    return state.subspace


def _updated(step: Step, stats: SubspaceStats) -> Subspace:
    parts = [slice(g, g + _UPDATE_GAUSSIANS) for g in range(0, len(stats.moments), _UPDATE_GAUSSIANS)]
    bases = step.threads.map(partial(subspace.update, stats), parts, "update")
    return Subspace(np.concatenate(list(bases), dtype=np.float32))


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
