"""The subspace GMM, against its dense formula."""

from dataclasses import replace

import numpy as np
import pytest

from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.kneser_ney import estimate_ngrams
from pyfa.asr.lexicon import make_lexicon
from pyfa.asr.sgmm import Sgmm, every_lane, selected_gaussians
from pyfa.asr.tree_decoder import TreeDecoder, TreeSearch
from pyfa.gmm import DiagGmm

GAUSSIANS, DIMENSION, SIZE = 16, 3, 4  # with no more Gaussians than a frame is scored on, scores are exact


def random_model(rng):
    ubm = DiagGmm(np.full(GAUSSIANS, 1 / GAUSSIANS), *(rng.uniform(0.5, 2, (2, GAUSSIANS, DIMENSION))))
    roots = rng.normal(0, 0.4, (GAUSSIANS, DIMENSION, DIMENSION))
    bases, directions = rng.normal(size=(GAUSSIANS, DIMENSION, SIZE)), rng.normal(size=(GAUSSIANS, SIZE))
    covariances, vectors = roots @ roots.mT + np.eye(DIMENSION), rng.normal(size=(3, SIZE))
    return Sgmm(ubm, bases, covariances, directions, vectors, np.array([1, 0.3, 0.7]), np.array([0, 1, 3]))


def joint(model, frames):
    """(T, substates, Gaussians)"""
    weights = np.exp(model.vectors @ model.directions.T)
    weights *= model.mixing[:, None] / weights.sum(axis=1, keepdims=True)
    offsets = frames[:, None, None] - np.einsum("idk,nk->nid", model.bases, model.vectors)
    squares = np.einsum("tnid,ide,tnie->tni", offsets, np.linalg.inv(model.covariances), offsets)
    return weights * np.exp(-squares / 2) / np.sqrt(np.linalg.det(2 * np.pi * model.covariances))


def test_the_statistics_are_those_of_the_dense_formula():
    rng = np.random.default_rng(0)
    model, frames, states = random_model(rng), rng.normal(0, 2, (300, DIMENSION)), rng.integers(2, size=300)
    masses = joint(model, frames) * (model.owners == states[:, None])[..., None]
    posteriors = masses / masses.sum(axis=(1, 2), keepdims=True)
    stats = model.accumulate(frames, states, selected_gaussians(model.selector, frames))
    assert stats.log_likelihood == pytest.approx(np.log(masses.sum(axis=(1, 2))).sum(), rel=1e-4)
    projections = np.linalg.solve(model.covariances, model.bases)
    for found, expected in (
        (stats.counts, posteriors.sum(axis=0)),
        (stats.linear, np.einsum("tni,td,idk->nk", posteriors, frames, projections)),
        (stats.crossed, np.einsum("tni,td,nk->idk", posteriors, frames, model.vectors)),
        (stats.scatter, np.einsum("tni,td,te->ide", posteriors, frames, frames)),
    ):
        assert np.linalg.norm(found - expected) < 0.05 * np.linalg.norm(
            expected
        )  # small posteriors are dropped


def test_a_second_pass_tries_only_the_gaussians_that_were_of_use():
    rng = np.random.default_rng(3)
    model, frames, states = random_model(rng), rng.normal(0, 2, (300, DIMENSION)), rng.integers(2, size=300)
    selected, lanes = selected_gaussians(model.selector, frames), every_lane(300)
    first, second = (model.accumulate(frames, states, selected, lanes) for _ in range(2))
    masses = (joint(model, frames) * (model.owners == states[:, None])[..., None]).sum(axis=1)
    useful = np.take_along_axis(masses / masses.sum(axis=1, keepdims=True), selected, axis=1) > 1e-4
    assert ((lanes[:, None] >> np.arange(16) & 1) == useful).mean() > 0.999 > useful.mean()
    assert second.counts == pytest.approx(first.counts, abs=0.03)


def test_training_raises_the_likelihood_and_learns_the_states():
    rng = np.random.default_rng(1)
    states = rng.integers(4, size=4000)
    frames = rng.normal(0, 3, (4, DIMENSION))[states] + rng.normal(size=(4000, DIMENSION)) @ np.tri(DIMENSION)
    ubm = DiagGmm(np.full(GAUSSIANS, 1 / GAUSSIANS), frames[:GAUSSIANS], np.full((GAUSSIANS, DIMENSION), 4.0))
    model, fits = Sgmm.start(ubm, 4, SIZE), []
    for iteration in range(10):
        stats = model.accumulate(frames, states, selected_gaussians(model.selector, frames))
        fits.append(stats.log_likelihood / len(frames))
        model = model.updated(stats, vectors_only=iteration == 0, bases_too=iteration % 2 == 1)
    assert (np.diff(fits) > -1e-3).all()
    assert fits[-1] == pytest.approx(-DIMENSION / 2 * np.log(2 * np.pi * np.e), abs=0.15)
    halved = model.split(stats, np.array([1, 2, 2, 5]), rng)
    assert np.diff(halved.bounds).tolist() == [1, 2, 2, 2]
    assert np.add.reduceat(halved.mixing, halved.bounds[:-1]) == pytest.approx(1)


def test_the_search_weighs_both_densities():
    rng = np.random.default_rng(2)
    model, frames = replace(random_model(rng), weights=(0.9, 0.3)), rng.normal(0, 2, (1, DIMENSION))
    language = Language(make_lexicon([("a", "P")], 1), estimate_ngrams([["a"]], 1), 0.5)
    hmm = Hmm(
        DiagGmm(np.ones((2, 1)), np.zeros((2, 1, DIMENSION)), np.ones((2, 1, DIMENSION))), np.full(2, 0.5)
    )
    decoder, scores = TreeDecoder(language, TreeSearch(1, -100, 1e4, 1, 100)), []
    for subspace in None, model:
        lattice = decoder.decode(hmm, frames, subspace)
        scores.append(lattice.gains(1, -100)[lattice.best_paths([(1, -100)])[0]].sum() + decoder.offset)
    plain = -0.5 * (frames**2 + np.log(2 * np.pi)).sum()
    expected = 0.9 * np.log(joint(model, frames)[0, 1:].sum()) + 0.3 * plain
    assert scores[1] - scores[0] == pytest.approx(expected - plain, abs=2e-3)
