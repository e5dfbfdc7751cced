"""Train a model for alignment on the very recordings that are to be aligned."""

import contextlib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pyfa.errors import UserError
from pyfa.io.audio import open_audio
from pyfa.io.ctm import Clock
from pyfa.io.extraction import front_end_of
from pyfa.io.given import as_speech, note_maker
from pyfa.io.heard import Heard
from pyfa.io.transcribed import Recording
from pyfa.models.asr.adaptive_training import SAT
from pyfa.models.asr.aligner import Utterance
from pyfa.models.asr.corpus_aligning import hear_recordings
from pyfa.models.asr.hmms import GMMHMM
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.recogniser import Recogniser
from pyfa.models.asr.transforms import LDA
from pyfa.models.asr.triphones import Triphones
from pyfa.models.asr.vocabulary import Word, read_words
from pyfa.paths import ROOT
from pyfa.runner import Runner
from pyfa.settings import load_settings
from pyfa.words import Speller, is_tag, word_key

_SETTINGS = ROOT / "conf/train_align.yaml"
_LONGEST_SECONDS, _MOST_HOURS, _FIRST_UTTERANCES = 60, 20, 500
_DOUBTFUL_SPREADS = 3  # below the median fit, in units of the lower quartile's distance from it


def train_on(recordings: Sequence[Recording], lexicons: Sequence[Path], config: Path | None) -> Recogniser:
    """Monophones, triphones, LDA and SAT. It is ready to be written as an exported model."""
    settings, runner = load_settings("asr", [_SETTINGS, *filter(None, [config])]), Runner()
    recordings = [own for own in recordings if not own.fault]
    if not settings.is_given("features.sample_rate"):
        settings = settings.changed(
            {"features.sample_rate": _lowest_rate(recordings, settings["best.sample_rate"])}
        )
    front_end = front_end_of(settings)
    words: dict[str, Word] = {}
    for file in lexicons:
        words |= read_words(
            file, lambda word: word_key(word, settings["language.case_sensitive"]), is_form=True
        )

    frames, texts, speakers, seconds = [], [], [], 0.0
    for lot in range(lots := 1 + len(recordings) // 500):  # each is spread over the whole corpus
        heard, _ = hear_recordings(recordings[lot::lots], front_end, runner)
        for turn in (
            turn for own in recordings[lot::lots] for turn in own.turns if turn.text and turn.text.strip()
        ):
            if not (own := heard[turn.cut.utterance]).fault and own.seconds <= _LONGEST_SECONDS:
                note_maker(own.frames, front_end)
                frames.append(own.frames)
                texts.append(turn.text)
                speakers.append(turn.speaker)
                seconds += own.seconds
        if seconds > 3600 * _MOST_HOURS:
            break
    if not frames:
        raise UserError(
            f"there is no usable utterance of up to {_LONGEST_SECONDS} s to train on. Mark some in a "
            "TextGrid beside each long recording, or use `pyfa align` with a trained model"
        )
    every_text = (turn.text or "" for own in recordings for turn in own.turns)
    lexicon = dict(words.values()) if lexicons else _by_letters(Speller().words(every_text))
    speech = as_speech(frames, texts, speakers)
    lang = Lang.from_text(speech, lexicon, config=settings, runner=runner)
    model: Recogniser = GMMHMM(lang, shortest=_FIRST_UTTERANCES, config=settings, runner=runner).fit(speech)
    kept = _credible(model, frames, texts, speakers)
    speech = as_speech(
        [frames[own] for own in kept], [texts[own] for own in kept], [speakers[own] for own in kept]
    )
    for method in Triphones, LDA, SAT:
        model = method(model).fit(speech)
    model.exported_as = "si+cmn+tri+lda+sat", f"{seconds / 60:,.0f} minutes of speech"
    return model


def _credible(
    model: Recogniser, frames: list[np.ndarray], texts: list[Any], speakers: list[str]
) -> list[int]:
    """Triphones would learn a wrong transcript, and then pass it. Monophones are too few to."""
    clock = Clock(model.system_.front_end.frame_seconds, 0.0)
    rows = zip(frames, texts, speakers, strict=True)
    utterances = {
        str(index): Utterance("", speaker, text, Heard(own, clock))
        for index, (own, text, speaker) in enumerate(rows)
    }
    fits = np.nan_to_num([own.fit for own in model.aligner().align(utterances).values()], nan=-1000)
    lower, middle = np.quantile(fits, [0.25, 0.5], method="lower")
    return np.flatnonzero(~(fits < middle - _DOUBTFUL_SPREADS * (middle - lower))).tolist()


def _lowest_rate(recordings: Sequence[Recording], most: int) -> int:
    rates = [most]
    for recording in recordings:
        with (
            contextlib.suppress(UserError),
            open_audio(recording.audio) as stream,
        ):  # aligning reports a fault
            rates.append(stream.rate)
    return min(rates)


def _by_letters(words: Sequence[str]) -> dict[str, str]:
    """A word with a digit has no pronunciation."""
    keys = {word_key(word, False) for word in words if not is_tag(word) and not any(map(str.isdigit, word))}
    letters = {key: [own for own in key if unicodedata.category(own)[0] in "LM"] for key in keys}
    return {key: " ".join(own) for key, own in letters.items() if own}
