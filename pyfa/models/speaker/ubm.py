"""Train the universal background model."""

import logging
from pathlib import Path
from typing import Any, Self

import numpy as np

from pyfa.errors import UserError
from pyfa.io.feature_set import Shard
from pyfa.io.kaldi_gmm import read_kaldi_gmm
from pyfa.io.sessions import as_source, speech_of
from pyfa.io.speech import Speech
from pyfa.io.tracking import note_read
from pyfa.models.gmm_training import GmmOptions, train_gmm
from pyfa.models.skipping import check_skipped, warn_of_skipped, without_interludes
from pyfa.models.speaker.model import SpeakerModel
from pyfa.models.speaker.statistics import SHARD_FRAMES
from pyfa.speaker.sampling import spread_over_speakers
from pyfa.speaker.system import Backend, Ubm

logger = logging.getLogger(__name__)


class UBM(SpeakerModel):
    """One GMM of all speech. Enrolling and scoring with it alone is the MAP baseline."""

    SECTIONS = ("ubm", *SpeakerModel.SECTIONS)

    def fit(self, audio: Any, speakers: Any = None) -> Self:
        """`skipped_` then holds the reason for each utterance that could not be used."""
        speech = speech_of(as_source(audio, speakers))
        self.skipped_: dict[str, str] = {}
        kaldi_model = self.settings["ubm.kaldi_model"]
        ubm = self._imported(Path(kaldi_model), speech) if kaldi_model else self._trained(speech)
        self.backend_ = Backend(ubm)
        return self

    def _trained(self, speech: Speech) -> Ubm:
        features = speech.features(speech.front_end(self.settings), self.runner)
        usable, self.skipped_ = speech.usable(features)
        lost = without_interludes(speech, usable, self.skipped_)
        check_skipped(self.settings, speech, lost, len(speech.utterances))
        warn_of_skipped(speech, self.skipped_)
        order = spread_over_speakers({utterance: speech.speaker[utterance] for utterance in usable})
        totals = np.cumsum([features.frames[utterance] for utterance in order])
        chosen = sorted(order[: np.searchsorted(totals, self.settings["ubm.max_frames"]) + 1])

        options = self.settings.options("ubm", GmmOptions)
        shards = features.shards(chosen, SHARD_FRAMES)
        gmm = train_gmm(self.runner, Shard.frames, shards, features.dim, options, hurried=True)
        if gmm.gaussians == options.gaussians:
            return Ubm(gmm, features.front_end)
        reason = f"{totals[len(chosen) - 1]:,} frames support no more"
        note = f"The UBM has {gmm.gaussians} Gaussians, not {options.gaussians}: {reason}."
        logger.warning(note)
        return Ubm(gmm, features.front_end, (note,))

    def _imported(self, source: Path, speech: Speech) -> Ubm:
        note_read(source)
        gmm, front_end = read_kaldi_gmm(source), speech.front_end(self.settings)
        if gmm.dimension != front_end.dim:
            raise UserError(
                f"{source} was made with other features: it has {gmm.dimension} dimensions, "
                f"and {speech.path} has {front_end.dim}."
            )
        note = f"The UBM is the Kaldi model {source.name}, with {gmm.gaussians} Gaussians."
        return Ubm(gmm, front_end, (note,))
