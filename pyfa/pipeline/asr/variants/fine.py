"""+fine: start again, with the front end `front_ends.fine` and more states a phone."""

from dataclasses import replace
from pathlib import Path

from pyfa.asr.hmm import Hmm
from pyfa.io.feature_set import FeatureSet
from pyfa.pipeline.asr.systems import FINE
from pyfa.pipeline.asr.training import train_from_flat_start
from pyfa.pipeline.asr.training_set import TrainingSet, make_setup, refuse_long_utterances
from pyfa.pipeline.skipping import list_skipped, split_usable


def start_finer(training: TrainingSet, out_dir: Path) -> Hmm:
    step, data = training.step, training.data
    lexicon = replace(training.language.lexicon, states_per_phone=step.settings["fine.states_per_phone"])
    training.front_end = FINE
    training.raw_features = features = FeatureSet(training.feat_dir())
    usable, skipped = split_usable(data, features)
    refuse_long_utterances(data, features, usable)
    for key in usable:
        if (frames := features.frames[key]) < (needed := lexicon.fewest_frames(data.text[key])):
            skipped[key] = (
                f"cannot be aligned: with +fine its words need {needed} frames, and it has {frames}"
            )
    list_skipped(step, data, skipped, len(data.utterances), out_dir / "skipped")

    training.ids = [key for key in usable if key not in skipped]
    training.text = {key: training.text[key] for key in training.ids}
    training.speaker = {key: training.speaker[key] for key in training.ids}
    language = replace(training.language, lexicon=lexicon)
    training.setup = make_setup(step, features, training.ids, language, training.setup.gaussians)
    return train_from_flat_start(training, FINE, training.ids).hmm()
