#!/usr/bin/env python3
"""Do pyfa's side of a task that is only a part of some step, with that step's own code."""

from functools import partial

import benchmark_layout as layout

from pyfa.run.step import Step, StepParser, run_script

STATS_FILE = "stats.npz"


def ubm_stats(step: Step, count: int | None) -> None:
    """An E step of train_ubm.py."""
    from pyfa.io.feature_set import FeatureSet
    from pyfa.io.models import load_model, save_model
    from pyfa.pipeline import gmm_training
    from pyfa.pipeline.speaker import ubm

    features, model = FeatureSet(layout.SPEAKER_FEATURES), load_model(layout.UBM, ubm.Ubm).gmm
    shards = features.shards(features.ids[:count], ubm._SHARD_FRAMES)
    stats = step.executor.sum(partial(gmm_training._accumulate, ubm._frames, model, 1), shards, "UBM")
    save_model(step.output(step.args.out_dir / STATS_FILE), stats)


def train_pass(step: Step, count: int | None) -> None:
    """An E step of train_hmm.py or train_stranded.py."""
    from pyfa.io.models import save_model
    from pyfa.pipeline.asr.decoding import acoustic_scale
    from pyfa.pipeline.asr.systems import model_path
    from pyfa.pipeline.asr.training_set import TrainingSet

    training, system = TrainingSet(step), step.args.system
    model = training.load(model_path(layout.PHONE_MODELS, system))
    hmm = model.hmm(0, step.settings["stranded.smoothing"], acoustic_scale(step, model))
    stats = training.accumulate(hmm, training.shards(training.ids[:count]), system)
    save_model(step.output(step.args.out_dir / STATS_FILE), stats.gmm)


def decode(step: Step, count: int | None) -> None:
    """decode.py, for one system."""
    from pyfa.io.data_dir import DataDir
    from pyfa.io.feature_set import FeatureSet
    from pyfa.pipeline.asr.decoding import Recogniser
    from pyfa.pipeline.asr.transcripts import write_transcripts

    data, features = DataDir(layout.TEST_DATA), FeatureSet(layout.TEST_FEATURES)
    recogniser = Recogniser(step, layout.PHONE_MODELS, data, features, data.utterances[:count])
    recogniser.systems = [step.args.system]
    write_transcripts(step, recogniser, None, step.args.out_dir, step.args.out_dir / "summary")


def main() -> None:
    jobs = {job.__name__: job for job in (ubm_stats, train_pass, decode)}
    parser = StepParser(__doc__, "asr")
    parser.add_argument("job", choices=jobs)
    parser.add_argument("--system", default=layout.PLAIN, help="the acoustic model")
    parser.add_argument("--first", action="store_true", help="do the first utterance only")
    parser.add_output("out_dir", help=f"receives {STATS_FILE} or the transcripts")
    parser.set_defaults(nj=1, feat_dir=layout.TRAIN_FEATURES, train_dir=layout.PHONE_MODELS / "train")
    with parser.start() as step:
        jobs[step.args.job](step, 1 if step.args.first else None)


if __name__ == "__main__":
    run_script(main)
