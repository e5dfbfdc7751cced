#!/usr/bin/env python3
"""Accumulate the statistics of one iteration of a UBM, or with --lang of a recogniser."""

from functools import partial

import numpy as np

from pyfa import gmm
from pyfa.io.feature_set import FeatureSet, Shard
from pyfa.io.speech import Speech
from pyfa.models.asr.recogniser import Recogniser
from pyfa.models.speaker.opening import load_model
from pyfa.models.speaker.statistics import SHARD_FRAMES
from pyfa.run.step import Step, StepParser, run_script


def accumulate(ubm: gmm.DiagGmm, shard: Shard) -> gmm.GmmStats:
    return gmm.accumulate(ubm, shard.frames())


def ubm_statistics(step: Step) -> gmm.GmmStats:
    features, ubm = FeatureSet(step.args.data), load_model(step.args.model).gmm_
    return step.sum(partial(accumulate, ubm), features.shards(features.ids, SHARD_FRAMES), "UBM")


def hmm_statistics(step: Step) -> gmm.GmmStats:
    model = Recogniser.load(step.args.model, step.args.lang, **step.context)
    training = model.training_set(Speech(step.args.data))
    hmm = model.system_.hmm(0, model.weights.smoothing)
    return training.accumulate(hmm, training.shards(), "Baum-Welch", 0).gmm


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--lang", help="output of prepare_lang.py")
    parser.add_paths("data", "model", out="stats.npz")
    with parser.start() as step:
        stats = hmm_statistics(step) if step.args.lang else ubm_statistics(step)
        with step.output(step.args.out / "stats.npz").open("wb") as file:
            np.savez(file, **vars(stats))


if __name__ == "__main__":
    run_script(main)
