"""Tie the states of phones in context by a decision tree, and size each mixture by its share of data."""

import logging
import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pyfa.asr.alignment import aligned_nodes
from pyfa.asr.baum_welch import accumulate_aligned
from pyfa.asr.grammar import Language
from pyfa.asr.habits import Habits, count_habits
from pyfa.asr.hmm import Hmm, update_loops
from pyfa.asr.lexicon import PLAIN_PHONES
from pyfa.asr.models import AcousticModel
from pyfa.asr.system import AcousticSystem
from pyfa.asr.tree_growing import STATE, EventStats, Limits, grow_tree
from pyfa.asr.tying import Tying
from pyfa.gmm import DiagGmm, GmmStats, PackedStats, ml_update
from pyfa.gmm.update import resize, share_out
from pyfa.io.feature_set import Shard
from pyfa.jit import simd
from pyfa.models.asr.hmms import Refinement, growth_schedule, has_already, re_estimate
from pyfa.models.asr.training_set import TrainingSet, TranscribedShard, log_fit
from pyfa.runner import Repeated, Sums

logger = logging.getLogger(__name__)

MAX_PHONES = 500
_LEAST_FRAMES_A_GAUSSIAN = 20
_MOST_FRAMES_A_PHONE = 10


class Visits(NamedTuple):
    """An alignment that holds for any tree: each visit to a state, as an event, and its frames."""

    features: Shard
    events: np.ndarray  # (V, 6)
    lengths: np.ndarray  # (V,)

    def states(self, tying: Tying) -> np.ndarray:
        """(V,)"""
        return tying.states(self.events[:, :STATE])[np.arange(len(self.events)), self.events[:, STATE]]


class Triphones(Refinement):
    """Each phone's states depend on its neighbours, across words, its place in the word, and its stress."""

    SECTIONS = ("tri", "training", "decoding")

    def _obstacle(self, start: AcousticSystem) -> str:
        if len(start.phones) > MAX_PHONES:
            return f"has over {MAX_PHONES} phones. Give a lexicon, so that words share them"
        return super()._obstacle(start) or has_already(start.normaliser, "fMLLR")

    def _train(self, training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
        system = tie_states(training, start)
        return re_estimate(training, system, [system.model.gaussians] * self.settings["tri.iterations"])


def effective_frames(training: TrainingSet) -> float:
    """Slow speech and pauses add frames but no variety, and a perturbed copy counts for half."""
    shares = np.array([0.5 if key in training.speech.original else 1 for key in training.ids])
    frames, phones = (
        shares @ [own[key] for key in training.ids] for own in (training.raw.frames, training.least_phones)
    )
    return float(min(frames, _MOST_FRAMES_A_PHONE * phones))


def tie_states(training: TrainingSet, start: AcousticSystem) -> AcousticSystem:
    """A new tree and new mixtures, on `start`'s alignments. The training set then follows the new tree."""
    runner, settings, lexicon = training.runner, training.settings, training.language.lexicon
    function = partial(_visit, training.language, settings["training.beam"], start.hmm())
    totals, habits, visits = runner.sum(function, training.shards(), "Aligning")
    amount = effective_frames(training)
    states = settings["tri.states"] or round(2 * math.sqrt(amount))
    gaussians = settings["tri.gaussians"] or round(0.5 * amount**0.75)
    inflation = len(training.ids) / sum(key not in training.speech.original for key in training.ids)
    floors = training.floors(start.variance)
    limits = Limits(
        states,
        inflation * settings["tri.min_frames"],
        inflation * settings["tri.min_gain"],
        np.asarray(floors.variance),
    )
    plain = [index for index, phone in enumerate(lexicon.phones) if phone in PLAIN_PHONES]
    tying = grow_tree(totals, len(lexicon.phones), lexicon.states_per_phone, plain, limits)
    training.language = replace(training.language, tying=tying)

    count, floors = len(tying.roots), training.floors(start.variance)  # now with the prior of tied states
    visited = [own.states(tying) for own in visits]
    frames = sum(np.bincount(own, each.lengths, count) for own, each in zip(visited, visits, strict=True))
    exits = sum(np.bincount(own, minlength=count) for own in visited)
    most = simd.padded(math.ceil(2 * gaussians / count), 8)
    shares = share_out(np.asarray(frames), gaussians, inflation * _LEAST_FRAMES_A_GAUSSIAN, most)
    logger.info("Tied states: %d, with %d Gaussians", count, shares.sum())
    sizes = growth_schedule(int(shares.max()), 1, 2, 2)
    jobs = Repeated(
        (own.features, states.astype(np.min_scalar_type(count)), own.lengths)
        for own, states in zip(visits, visited, strict=True)
    )

    def advance(gmm: DiagGmm, iteration: int) -> DiagGmm:
        gmm = resize(gmm, np.minimum(shares, sizes[iteration]), np.random.default_rng(iteration))
        stats = runner.sum(
            partial(_accumulate, gmm, settings["training.min_posterior"]), jobs, "Growing"
        ).unpacked()
        log_fit(f"Tied states, up to {sizes[iteration]} Gaussians", iteration, stats)
        return ml_update(gmm, stats, floors)

    mean, variance = GmmStats.from_moments(totals.moments).mean_and_variance()
    flat = DiagGmm(np.ones((count, 1)), *(np.tile(own, (count, 1, 1)) for own in (mean, variance)))
    gmm = runner.iterate("Tied states", flat, len(sizes), advance)
    loops = update_loops(np.full(count, 0.5), np.column_stack([frames - exits, exits]))
    habits = Habits(lexicon.entry_words, lexicon.entry_phones, habits / inflation)
    return replace(start, model=AcousticModel.of(Hmm(gmm, loops)), tying=tying, habits=habits)


def _visit(language: Language, beam: float, hmm: Hmm, shard: TranscribedShard) -> Sums:
    block, spelling, n = shard.block(language), language.lexicon.spelling, language.lexicon.states_per_phone
    nodes = aligned_nodes(hmm, block, beam)
    starts = np.flatnonzero(np.diff(nodes, prepend=-1))
    at = block.graphs.phones[nodes[starts[::n]]]  # a path visits every state of each of its phones
    phones, places, stresses = (
        np.where(at >= 0, own[at], 0) for own in (spelling.phones, spelling.places, spelling.stresses)
    )
    is_first = np.isin(starts[::n], block.frame_bounds)
    lefts, rights = np.roll(phones, 1) * ~is_first, np.roll(phones * ~is_first, -1)
    contexts = np.repeat(np.column_stack([lefts, rights, places, stresses, phones]), n, axis=0)
    events = np.column_stack([contexts, np.arange(len(starts)) % n]).astype(np.int16)
    lengths = np.diff(starts, append=len(nodes))
    sums = (np.add.reduceat(own, starts, dtype=np.float64) for own in (block.frames, block.frames**2))
    stats, habits = (
        EventStats.of(events, np.column_stack([lengths, *sums])),
        count_habits(language.lexicon, at, is_first),
    )
    return Sums([stats, habits, (Visits(shard.features, events, lengths.astype(np.int32)),)])


def _accumulate(gmm: DiagGmm, min_posterior: float, job: tuple[Shard, np.ndarray, np.ndarray]) -> PackedStats:
    features, states, lengths = job
    return accumulate_aligned(gmm, features.frames(), np.repeat(states, lengths), min_posterior)
