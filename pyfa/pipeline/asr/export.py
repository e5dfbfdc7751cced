"""Gather the parts of `best` into one file."""

import logging
from pathlib import Path

from pyfa.io.models import load_model, save_model
from pyfa.pipeline.asr.clustering import load_classifier
from pyfa.pipeline.asr.decoding import acoustic_scale, read_weights
from pyfa.pipeline.asr.systems import BEST, model_path, variant_of
from pyfa.pipeline.asr.training_set import Setup, load_acoustic_model, load_normaliser
from pyfa.pipeline.asr.transcriber import FirstPass, Transcriber
from pyfa.pipeline.front_end import FrontEnd
from pyfa.pipeline.listener import MODEL_FILE, Listener
from pyfa.report.table import read_remarks
from pyfa.run.step import Step

logger = logging.getLogger(__name__)


def export_transcriber(step: Step, model_dir: Path, tuned_dir: Path, about: str, out_dir: Path) -> None:
    for system in read_remarks(tuned_dir / BEST):
        train_dir = model_dir / variant_of(system) / "train"
        setup, base = (load_model(own / "setup.npz", Setup) for own in (train_dir, model_dir / "train"))
        front_end, base_front_end = (FrontEnd.from_signature(own.front_end) for own in (setup, base))
        if front_end is None or base_front_end is None:
            logger.warning("No %s: the data came as features, so there is no front end to store", MODEL_FILE)
            return
        model, channel = (
            load_acoustic_model(model_path(model_dir, system), setup),
            step.settings["features.channel"],
        )
        weights, first_pass = read_weights(tuned_dir / "weights.txt")[system], None
        if model.classes > 1:
            classifier = load_classifier(model_dir / "classes", model.classes)
            first_pass = FirstPass(Listener(base_front_end, channel), classifier)
        transcriber = Transcriber(
            system=system,
            trained_on=about,
            listener=Listener(front_end, channel),
            normaliser=load_normaliser(train_dir),
            first_pass=first_pass,
            model=model,
            language=setup.language,
            lm_weight=weights.lm_weight,
            penalty=weights.penalty,
            beam=step.settings["decoding.beam"],
            smoothing=weights.smoothing,
            acoustic_scale=acoustic_scale(step, model),
        )
        save_model(step.output(out_dir / MODEL_FILE), transcriber)
