"""Train the universal background model."""

import logging
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.feature_set import Shard
from pyfa.io.kaldi_gmm import read_kaldi_gmm
from pyfa.io.speech import Speech
from pyfa.io.tracking import note_read
from pyfa.models.gmm_training import GmmOptions, train_gmm
from pyfa.models.skipping import check_skipped, warn_of_skipped
from pyfa.models.speaker.model import SHARD_FRAMES, SpeakerModel
from pyfa.models.speaker.scorer import as_source, speech_of
from pyfa.speaker.sampling import spread_over_speakers
from pyfa.speaker.system import Backend, Ubm

logger = logging.getLogger(__name__)


class UBM(SpeakerModel):
    """One GMM of all speech. Enrolling and scoring with it alone is the MAP baseline."""

    SECTIONS = ("ubm", *SpeakerModel.SECTIONS)

    def fit(self, audio: Any, speakers: Any = None) -> Self:
        speech, settings = speech_of(as_source(audio, speakers)), self.settings
        self.skipped_: dict[str, str] = {}
        if settings["ubm.kaldi_model"]:
            self.backend_ = _imported(Path(settings["ubm.kaldi_model"]), speech, self)
            return self
        features = speech.features(speech.front_end(settings), self.runner)
        usable, self.skipped_ = speech.usable(features)
        check_skipped(settings, speech, self.skipped_, len(speech.utterances))
        warn_of_skipped(speech, self.skipped_)
        order = spread_over_speakers({utterance: speech.speaker[utterance] for utterance in usable})
        totals = np.cumsum([features.frames[utterance] for utterance in order])
        chosen = sorted(order[: np.searchsorted(totals, settings["ubm.max_frames"]) + 1])

        options = settings.options("ubm", GmmOptions)
        gmm = train_gmm(
            self.runner, Shard.frames, features.shards(chosen, SHARD_FRAMES), features.dim, options
        )
        note = f"The UBM has {gmm.gaussians} Gaussians, not {options.gaussians}: {totals[len(chosen) - 1]:,} frames support no more."
        if is_smaller := gmm.gaussians < options.gaussians:
            logger.warning(note)
        self.backend_ = Backend(Ubm(gmm, features.front_end, (note,) * is_smaller))
        return self


def _imported(source: Path, speech: Speech, owner: UBM) -> Backend:
    note_read(source)
    gmm, front_end = read_kaldi_gmm(source), speech.front_end(owner.settings)
    if gmm.dimension != front_end.dim:
        raise UserError(
            f"{source} was made with other features: it has {gmm.dimension} dimensions, and {speech.path} has {front_end.dim}."
        )
    return Backend(
        Ubm(gmm, front_end, (f"The UBM is the Kaldi model {source.name}, with {gmm.gaussians} Gaussians.",))
    )
