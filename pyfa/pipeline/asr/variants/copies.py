"""+sp and +wp: train on copies at other speeds, or with warped filters, beside the originals."""

import logging
from dataclasses import replace

from pyfa.asr.hmm import Hmm
from pyfa.io.feature_set import FeatureSet
from pyfa.io.tables import read_table
from pyfa.pipeline.asr.training import re_estimate
from pyfa.pipeline.asr.training_set import MAX_FRAMES, TrainingSet

logger = logging.getLogger(__name__)


def add_copies(training: TrainingSet, si: Hmm, kind: str) -> Hmm:
    folder, settings, lexicon = training.feat_dir(kind), training.step.settings, training.language.lexicon
    training.raw_features.add(FeatureSet(folder))
    speakers = read_table(folder / "utt2spk")
    for copy, source in read_table(folder / "utt2source").items():
        if (words := training.data.text.get(source.value)) is None:
            continue  # held out, or skipped
        if lexicon.fewest_frames(words) <= training.raw_features.frames[copy] <= MAX_FRAMES:
            training.text[copy], training.speaker[copy] = words, speakers[copy].value
        else:
            logger.info("Left out the copy %s: it is too short for its words, or too long", copy)
    training.ids = sorted(training.text)

    gaussians = si.gmm.gaussians * (1 if training.copies else settings["perturbation.gaussian_factor"])
    training.copies, training.setup = [*training.copies, kind], replace(training.setup, gaussians=gaussians)
    return re_estimate(training, kind, training.ids, si, [gaussians] * settings["variants.iterations"])
