"""The tasks of the front end and of speaker verification."""

import sys
from functools import partial
from itertools import starmap
from pathlib import Path

import benchmark_layout as layout
import numpy as np
from comparison import HERE, Bench, Comparison, read_output, relative_difference, require_agreement
from kaldi_programs import installed_kaldi
from run_pyfa_task import STATS_FILE
from stopwatch import Command, Timing, measure

from pyfa.gmm import DiagGmm, GmmStats
from pyfa.io.archive import parse_location, read_entries
from pyfa.io.feature_set import FeatureSet
from pyfa.io.models import load_model, read_model
from pyfa.io.tables import read_text, write_lines
from pyfa.io.tracking import note_read
from pyfa.pipeline.speaker.sessions import SessionSet, read_statistics
from pyfa.pipeline.speaker.subspace import SUBSPACE_FILE, SessionSubspace
from pyfa.pipeline.speaker.ubm import Ubm
from pyfa.paths import ROOT
from pyfa.settings import load_settings
from pyfa.speaker.subspace import random_subspace

TIMED_ITERATIONS = 4
PRODUCT_BLOCKS = (128, 256, 512, 1024, 2048)
PRODUCT_FRAMES = 65_536


def mfcc(bench: Bench) -> list[Comparison]:
    """pyfa's default front end also takes deltas and removes the mean, which Kaldi is spared."""
    peer, kaldi, folders = "compute-mfcc-feats", installed_kaldi(), (layout.NARROW_FIRST, layout.NARROW)
    note_read(layout.NARROW / "wav.scp", by_content=True)
    step = [sys.executable, ROOT / "steps/make_features.py", "--nj=1", "--type=mfcc"]
    ours = bench.watch.time([[*step, folders[0], bench.ours]], [[*step, folders[1], bench.ours]], bench.ours)
    work = f"{sum(map(int, read_output(bench.ours / 'utt2num_frames').values())):,} frames"
    if kaldi is None:
        return [Comparison("mfcc", peer, ours, None, work)]

    program = kaldi.command(peer, "--dither=0", "--sample-frequency=8000")
    output = f"ark,scp:{bench.theirs}/feats.ark,{bench.theirs}/feats.scp"
    least, whole = ([[*program, f"scp:{folder}/wav.scp", output]] for folder in folders)
    theirs = bench.watch.time(least, whole, bench.theirs)
    lists = (read_output(folder / "feats.scp").items() for folder in (bench.ours, bench.theirs))
    pairs = zip(*(read_entries(starmap(parse_location, own)) for own in lists), strict=True)
    difference = max(
        relative_difference((a - a.mean(axis=0))[:, : b.shape[1]], b - b.mean(axis=0)) for a, b in pairs
    )
    agreement = require_agreement("mfcc", "an utterance's cepstra differ by at most", difference, 1e-4)
    return [Comparison("mfcc", peer, ours, theirs, f"{work}; {agreement}")]


def ubm_stats(bench: Bench) -> list[Comparison]:
    peer, kaldi, gmm = "gmm-global-acc-stats", installed_kaldi(), load_model(layout.UBM, Ubm).gmm
    frames = sum(FeatureSet(layout.SPEAKER_FEATURES).frames.values())
    ours, theirs = bench.time_pyfa("ubm_stats"), None
    products = Timing(frames * product_seconds(bench, gmm), 0.0)
    remark = work = f"{frames:,} frames, {gmm.gaussians} × {gmm.dimension}"
    if kaldi:
        scp, output = layout.SPEAKER_FEATURES / "feats.scp", bench.theirs / "stats"
        lists = bench.first_line(scp), scp
        least, whole = ([kaldi.command(peer, layout.KALDI_UBM, f"scp:{own}", output)] for own in lists)
        theirs = bench.watch.time(least, whole, bench.theirs)
        stats = read_model(bench.ours / STATS_FILE, GmmStats)
        expected = kaldi.statistics("gmm-global-sum-accs", output).values()
        difference = max(map(relative_difference, (stats.counts, stats.sums, stats.squares), expected))
        remark += "; " + require_agreement("ubm_stats", "the statistics differ by", difference, 1e-4)
    return [
        Comparison("ubm_stats", peer, ours, theirs, remark),
        Comparison("ubm_products", "two matrix products", ours, products, work),
    ]


def product_seconds(bench: Bench, gmm: DiagGmm) -> float:
    """The time a frame of the two products alone, on a block that stays in the cache, at its best size."""
    packed = gmm.pack()

    def multiply(block: int) -> None:
        frames = np.ones((block, packed.shape[1]), np.float32)
        scores, moments = np.empty((block, len(packed)), np.float32), np.empty_like(packed)
        for _ in range(PRODUCT_FRAMES // block):
            np.matmul(frames, packed.T, out=scores)
            np.matmul(scores.T, frames, out=moments)

    return min(bench.watch.time_call(partial(multiply, block)) for block in PRODUCT_BLOCKS) / PRODUCT_FRAMES


def u_iteration(bench: Bench) -> list[Comparison]:
    """bob starts each iteration from y = 0 and pyfa does not, so only their first iterations are equal."""
    peer, environment = "bob.learn.em", read_text(layout.PEERS / "bob")
    sessions, settings = SessionSet(layout.SESSION_STATS), load_settings("speaker")
    rank, more = settings["subspace.rank"], 1 + TIMED_ITERATIONS
    work = f"{len(sessions.entries)} sessions of {len(sessions.by_speaker())} speakers, rank {rank}"

    def train(iterations: int) -> Command:
        config = bench.scratch / f"{iterations}.yaml"
        write_lines(config, [f"subspace: {{iterations: {iterations}}}"])
        step = [sys.executable, ROOT / "steps/train_subspace.py", "--nj=1", "--config", config]
        return [*step, layout.SESSION_STATS, bench.ours]

    ours = time_an_iteration(bench, train(1), train(more), bench.ours)
    if not environment:
        return [Comparison("u_iteration", peer, ours, None, work)]

    stats = read_statistics(list(sessions.entries.values()))
    scale, rng = settings["subspace.initial_scale"], np.random.default_rng(0)
    given, output = bench.scratch / "stats.npz", bench.theirs / "u.npy"
    np.savez(
        given,
        counts=stats.counts,
        first=stats.first,
        speakers=np.unique([sessions.speaker[key] for key in sessions.entries], return_inverse=True)[1],
        basis=random_subspace((*sessions.shape, rank), scale, rng).basis,
        relevance=settings["enroll.relevance"],
    )
    bob = [Path(environment, "bin/python"), "-I", HERE / "run_bob_isv.py", given]
    theirs = time_an_iteration(bench, [*bob, 1, output], [*bob, more, output], bench.theirs)

    measure(train(1), cores=1)
    measure([*bob, 1, output], cores=1)
    basis = read_model(bench.ours / SUBSPACE_FILE, SessionSubspace).subspace.basis
    difference = relative_difference(basis, np.load(output))
    agreement = require_agreement("u_iteration", "U after one iteration differs by", difference, 1e-4)
    return [Comparison("u_iteration", peer, ours, theirs, f"{work}; {agreement}")]


def time_an_iteration(bench: Bench, once: Command, more: Command, out_dir: Path) -> Timing:
    """An M step costs the same on any input, so start-up is found from the number of iterations."""
    timing = bench.watch.time([once], [more], out_dir)
    seconds = timing.seconds / TIMED_ITERATIONS
    return Timing(seconds, timing.start_up - seconds)
