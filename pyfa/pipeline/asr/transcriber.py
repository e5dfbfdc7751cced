"""A whole recogniser in one file: from a recording to its words."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyfa.asr.grammar import Language
from pyfa.asr.models import AcousticModel
from pyfa.asr.viterbi import Decoder, Search, weighted_search
from pyfa.errors import UserError
from pyfa.features import Unusable
from pyfa.io.ctm import TimedWord
from pyfa.pipeline.asr.clustering import Classifier
from pyfa.pipeline.asr.normalisation import Normaliser
from pyfa.pipeline.asr.training_set import MAX_FRAMES
from pyfa.pipeline.listener import AudioFile, Listener

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FirstPass:
    """Finds a recording's speaker class. The classes always use the paper's front end."""

    listener: Listener
    classifier: Classifier


@dataclass(frozen=True)
class Transcriber:
    system: str
    trained_on: str
    listener: Listener
    normaliser: Normaliser
    first_pass: FirstPass | None
    model: AcousticModel
    language: Language
    lm_weight: float
    penalty: float
    beam: float
    smoothing: float
    acoustic_scale: float

    def transcribe(self, file: AudioFile, channel: str | None = None) -> list[str]:
        """The words of one recording."""
        return [timed.word for timed in self.timed_words([file], channel)[0]]

    def timed_words(self, files: Sequence[AudioFile], channel: str | None = None) -> list[list[TimedWord]]:
        """Each recording's words, with times in seconds. A model with +sat takes them as one speaker's."""
        heard, voices = {}, {}
        for index, file in enumerate(files):
            try:
                heard[index], voices[index] = self._hear(file, channel)
            except Unusable as unusable:
                logger.warning("%s: no words: %s", file, unusable.reason)
        shift, words = self.listener.front_end.options.frame_shift_ms / 1000, self.language.lexicon.words
        decoders = {
            voice: Decoder(self.model.hmm(voice, self.smoothing, self.acoustic_scale))
            for voice in set(voices.values())
        }
        results: list[list[TimedWord]] = [[] for _ in files]
        for (index, frames), fit in zip(heard.items(), self.normaliser.fit(heard.values), strict=True):
            decoder = decoders[voices[index]]
            (path,) = decoder.decode(self.normaliser.frame_map.apply(frames, fit), [self._search])
            results[index] = [
                TimedWord(str(files[index]), first * shift, (end - first) * shift, words[word])
                for word, first, end in path.words.tolist()
            ]
        return results

    @cached_property
    def _search(self) -> Search:
        costs = (self.acoustic_scale * own for own in (self.lm_weight, self.penalty, self.beam))
        return weighted_search(self.language.decoding_graph, *costs)

    def _hear(self, file: AudioFile, channel: str | None) -> tuple[np.ndarray, int]:
        """The frames, and the speaker's class."""
        frames, first = self.listener.features(file, channel), self.first_pass
        if len(frames) > MAX_FRAMES:
            raise UserError(
                f"{file} has {len(frames):,} frames, and recognition takes at most {MAX_FRAMES:,}. Cut it."
            )
        if first is None:
            return frames, 0
        heard = frames if first.listener == self.listener else first.listener.features(file, channel)
        return frames, first.classifier.classify(heard)
