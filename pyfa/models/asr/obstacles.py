"""Tell, before anything is trained, whether a training set allows the later methods."""

from collections.abc import Collection
from dataclasses import replace

from pyfa.features.spec import AUDIO
from pyfa.features.warping import warp_matrix
from pyfa.io.extraction import front_end_of
from pyfa.models.asr.training_set import TrainingSet
from pyfa.models.asr.triphones import MAX_PHONES
from pyfa.models.skipping import most_skipped


def obstacle(training: TrainingSet, methods: Collection[str]) -> str:
    """Why these cannot be used together, if they cannot."""
    settings, front_end = training.settings, training.raw.front_end
    section = "features"
    if "tri" in methods and len(training.language.lexicon.phones) > MAX_PHONES:
        return f"+tri takes at most {MAX_PHONES} phones, so give a lexicon.txt"
    if front_end.source != AUDIO:
        needs_audio = {"fine", "cmn", "sp", "wp", "vtln"} & {*methods}
        return "that needs audio, and the data has only features" if needs_audio else ""
    if "fine" in methods:  # an utterance has about as many of its frames as of the paper's
        front_end, section = front_end_of(settings, "fine"), "front_ends.fine"
        crowded = sum(
            training.raw.frames[key] < training.least_phones[key] * settings["fine.states_per_phone"]
            for key in training.ids
        )
        if crowded + len(training.skipped) > most_skipped(settings, len(training.speech.utterances)):
            return f"{crowded:,} training utterances are too short for fine.states_per_phone"
    if "vtln" in methods and "cmn" not in methods and front_end.options.normalise == "mean_variance":
        return f"+vtln needs cepstra that keep their variances, so set {section}.normalise to mean"
    try:
        if {"wp", "vtln"} & {*methods}:
            warp_matrix(replace(front_end.options, normalise="mean"), 0.9)
    except ValueError as error:
        return str(error).replace(" of 0.9", "")
    return ""
