"""A whole recogniser in one file: from a recording to its words."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pyfa.asr.grammar import Language
from pyfa.asr.models import AcousticModel
from pyfa.asr.viterbi import Decoder, Search, weighted_search
from pyfa.errors import UserError, raise_faults
from pyfa.features import Unusable
from pyfa.io.ctm import TimedWord
from pyfa.pipeline.asr.clustering import Classifier
from pyfa.pipeline.asr.normalisation import Normaliser
from pyfa.pipeline.asr.training_set import MAX_FRAMES
from pyfa.pipeline.listener import AudioFile, Listener, listed

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FirstPass:
    """Finds a recording's speaker class. The classes always use the paper's front end."""

    listener: Listener
    classifier: Classifier


class Recording(NamedTuple):
    name: str
    frames: np.ndarray | None  # None for silence
    voice: int  # the speaker's class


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

    def timed_words(
        self, files: AudioFile | Sequence[AudioFile], channel: str | None = None
    ) -> list[list[TimedWord]]:
        """Each recording's words, with times in seconds. A model with +sat takes them as one speaker's."""
        faults: list[str] = []
        recordings = self.hear(listed(files), channel, faults)
        raise_faults(faults)
        return self.recognise(recordings)

    def hear(self, files: Sequence[AudioFile], channel: str | None, faults: list[str]) -> list[Recording]:
        """The files that can be read. Each of the others adds to `faults`."""
        recordings = []
        for file in files:
            try:
                recordings.append(Recording(str(file), *self._frames_and_voice(file, channel)))
            except Unusable as unusable:
                logger.warning("%s: no words: %s", file, unusable.reason)
                recordings.append(Recording(str(file), None, 0))
            except UserError as error:
                faults.append(str(error))
        return recordings

    def recognise(self, recordings: Sequence[Recording]) -> list[list[TimedWord]]:
        heard = {index: own.frames for index, own in enumerate(recordings) if own.frames is not None}
        shift, words = self.listener.front_end.options.frame_shift_ms / 1000, self.language.lexicon.words
        decoders = {
            voice: Decoder(self.model.hmm(voice, self.smoothing, self.acoustic_scale))
            for voice in {recordings[index].voice for index in heard}
        }
        results: list[list[TimedWord]] = [[] for _ in recordings]
        for (index, frames), fit in zip(heard.items(), self.normaliser.fit(heard.values), strict=True):
            name, _, voice = recordings[index]
            (path,) = decoders[voice].decode(self.normaliser.frame_map.apply(frames, fit), [self._search])
            results[index] = [
                TimedWord(name, first * shift, (end - first) * shift, words[word])
                for word, first, end in path.words.tolist()
            ]
        return results

    @cached_property
    def _search(self) -> Search:
        costs = (self.acoustic_scale * own for own in (self.lm_weight, self.penalty, self.beam))
        return weighted_search(self.language.decoding_graph, *costs)

    def _frames_and_voice(self, file: AudioFile, channel: str | None) -> tuple[np.ndarray, int]:
        frames, first = self.listener.features(file, channel), self.first_pass
        if len(frames) > MAX_FRAMES:
            raise UserError(
                f"{file} has {len(frames):,} frames, and recognition takes at most {MAX_FRAMES:,}. Cut it."
            )
        if first is None:
            return frames, 0
        heard = frames if first.listener == self.listener else first.listener.features(file, channel)
        return frames, first.classifier.classify(heard)
