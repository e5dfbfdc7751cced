"""The tasks of the front end and of speaker verification."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from benchmark_layout import CONF, FEATURES, MODELS, PEERS, SCRIPTS, SESSION_STATS
from comparison import Bench, Comparison, read_output, relative_difference, require_agreement, step_command
from stopwatch import Command, Timing, measure

from pyfa.errors import UserError
from pyfa.gmm import DiagGmm
from pyfa.io.archive import parse_location, read_entries
from pyfa.io.feature_set import FeatureSet
from pyfa.io.models import read_model
from pyfa.io.sessions import read_sessions, read_statistics
from pyfa.io.tables import read_table, read_text, write_lines
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.opening import load_model
from pyfa.paths import ROOT
from pyfa.settings import load_settings
from pyfa.speaker.subspace import random_subspace
from pyfa.speaker.system import Backend

TIMED_ITERATIONS = 4
PRODUCT_BLOCKS = (128, 256, 512, 1024, 2048)
PRODUCT_FRAMES = 65_536


def mfcc(bench: Bench) -> list[Comparison]:
    """pyfa also takes deltas, which Kaldi is spared."""
    peer, data = "compute-mfcc-feats", Path("data/repeated")
    ours = bench.time_pyfa(ROOT / "steps/make_features.py", data, "--config", CONF / "cepstra.yaml")
    ids = list(read_table(data / "wav.scp"))
    work = f"{sum(map(int, read_output(bench.ours / 'utt2num_frames').values())):,} frames"
    if bench.kaldi is None:
        return [Comparison("mfcc", peer, ours, None, work)]

    program = bench.kaldi.command(peer, "--dither=0", "--sample-frequency=8000")
    output = f"ark,scp:{bench.theirs}/feats.ark,{bench.theirs}/feats.scp"
    theirs = bench.time_peer(lambda own: [[*program, f"scp:{own}/wav.scp", output]], data)
    differences = map(cepstral_difference, read_features(bench.ours, ids), read_features(bench.theirs, ids))
    what = f"the cepstra of each of {len(ids):,} utterances differ by at most"
    agreement = require_agreement("mfcc", what, np.max(list(differences)), 1e-4)
    return [Comparison("mfcc", peer, ours, theirs, f"{work}; {agreement}")]


def read_features(folder: Path, ids: list[str]) -> Iterator[np.ndarray]:
    places = read_output(folder / "feats.scp")
    if missing := [key for key in ids if key not in places]:
        raise UserError(f"mfcc: {folder}/feats.scp lacks '{missing[0]}', so the outputs cannot be compared")
    return read_entries(parse_location(key, places[key]) for key in ids)


def cepstral_difference(features: np.ndarray, cepstra: np.ndarray) -> float:
    """As they are and without their means, since a large mean would hide a difference."""
    statics = features[:, : cepstra.shape[1]]
    centred = relative_difference(statics - statics.mean(axis=0), cepstra - cepstra.mean(axis=0))
    return max(relative_difference(statics, cepstra), centred)


def ubm_stats(bench: Bench) -> list[Comparison]:
    peer, data, model = "gmm-global-acc-stats", FEATURES / "narrow", MODELS / "ubm"
    gmm, frames = load_model(model).gmm_, sum(FeatureSet(data).frames.values())
    ours, theirs = bench.time_pyfa(SCRIPTS / "run_e_step.py", data, model), None
    products = Timing(frames * product_seconds(bench, gmm), 0.0)
    remark = work = f"{frames:,} frames, {gmm.gaussians} × {gmm.dimension}"
    if bench.kaldi:
        program, output = bench.kaldi.command(peer, model / "final.dubm"), bench.theirs / "stats"
        theirs = bench.time_peer(lambda own: [[*program, f"scp:{own}/feats.scp", output]], data)
        stats = np.load(bench.ours / "stats.npz")
        expected = bench.kaldi.statistics("gmm-global-sum-accs", output)
        difference = max(relative_difference(stats[name], own) for name, own in expected.items())
        remark += "; " + require_agreement("ubm_stats", "the statistics differ by", difference, 1e-4)
    return [
        Comparison("ubm_stats", peer, ours, theirs, remark),
        Comparison("ubm_products", "two matrix products", ours, products, work),
    ]


def product_seconds(bench: Bench, gmm: DiagGmm) -> float:
    """The CPU time a frame of the two products alone, on the best size of block that stays in the cache."""
    packed = gmm.pack()

    def multiply(block: int) -> float:
        frames = np.ones((block, packed.shape[1]), np.float32)
        scores, moments = np.empty((block, len(packed)), np.float32), np.empty_like(packed)
        started = time.process_time()
        for _ in range(PRODUCT_FRAMES // block):
            np.matmul(frames, packed.T, out=scores)
            np.matmul(scores.T, frames, out=moments)
        return (time.process_time() - started) / PRODUCT_FRAMES

    return min(bench.watch.best(partial(multiply, block)) for block in PRODUCT_BLOCKS)


def u_iteration(bench: Bench) -> list[Comparison]:
    """bob starts each iteration from y = 0 and pyfa does not, so only their first iterations are equal."""
    peer, environment = "bob.learn.em", read_text(PEERS / "bob")
    sessions, settings = read_sessions(SESSION_STATS), load_settings("speaker")

    def train(iterations: int) -> Command:
        config = bench.ours.with_name(f"{iterations}.yaml")
        write_lines(config, [f"subspace: {{iterations: {iterations}}}"])
        return step_command(ROOT / "steps/train_subspace.py", "--config", config, SESSION_STATS, bench.ours)

    ours = time_an_iteration(bench, train, bench.ours)
    measure(train(1), cores=1)
    basis = SpeakerModel.of(read_model(bench.ours / "model.npz", Backend)).subspace_
    rank = basis.shape[-1]  # few sessions support less than subspace.rank
    work = f"{len(sessions.entries)} sessions of {len(sessions.by_speaker())} speakers, rank {rank}"
    if not environment:
        return [Comparison("u_iteration", peer, ours, None, work)]

    stats = read_statistics(list(sessions.entries.values()))
    start = random_subspace(basis.shape, settings["subspace.initial_scale"], np.random.default_rng(0))
    given, output = bench.theirs.with_name("given.npz"), bench.theirs / "u.npy"
    np.savez(
        given,
        counts=stats.counts,
        first=stats.first,
        speakers=np.unique([sessions.speaker[key] for key in sessions.entries], return_inverse=True)[1],
        basis=start.basis,
        relevance=settings["enroll.relevance"],
    )

    def bob(iterations: int) -> Command:
        return [Path(environment, "bin/python"), "-I", SCRIPTS / "run_bob_isv.py", given, iterations, output]

    theirs = time_an_iteration(bench, bob, bench.theirs)
    measure(bob(1), cores=1)
    difference = relative_difference(basis, np.load(output))
    agreement = require_agreement("u_iteration", "U after one iteration differs by", difference, 1e-4)
    return [Comparison("u_iteration", peer, ours, theirs, f"{work}; {agreement}")]


def time_an_iteration(bench: Bench, train: Callable[[int], Command], out_dir: Path) -> Timing:
    """A run of one iteration. An M step costs the same on any input, so a longer run shows the start-up."""
    timing = bench.watch.time([train(1)], [train(1 + TIMED_ITERATIONS)], out_dir)
    return Timing(timing.start_up, timing.start_up - timing.work / TIMED_ITERATIONS)
