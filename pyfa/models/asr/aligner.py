"""Align new speech of any length with its transcripts, adapting to each speaker."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from pyfa.asr.graph import NO_WORD
from pyfa.asr.pieces import as_if_alone
from pyfa.asr.stretches import MOST_FRAMES, MOST_WORDS, Follower, Share, Stretch
from pyfa.asr.system import AcousticSystem
from pyfa.asr.tying import Tying
from pyfa.asr.voices import Listener, Voice
from pyfa.errors import UserError
from pyfa.io.ctm import Alignment
from pyfa.io.feature_set import pack
from pyfa.io.heard import Heard
from pyfa.models.asr.anchoring import parts_of
from pyfa.models.asr.scripts import Pronouncer, Scripts
from pyfa.models.asr.verdicts import alignment_of, failure
from pyfa.models.estimator import Estimator

MAX_WORDS = 200_000  # in one transcript: over six hours of the fastest speech
_JOB_FRAMES = 10_000


class Utterance(NamedTuple):
    name: str  # that its results carry
    speaker: Hashable
    text: str
    heard: Heard


class _Piece(NamedTuple):
    key: str
    first_word: int
    stretch: Stretch


class Aligner:
    def __init__(self, owner: Estimator, system: AcousticSystem, pronouncer: Pronouncer) -> None:
        if system.front_end.options.speech_only:
            raise UserError(
                "this model drops the frames of pauses (features.speech_only), so it gives no times"
            )
        settings, self.runner, self.front_end = owner.settings, owner.runner, system.front_end
        tying = system.tying or Tying.without_context(len(system.phones), system.states_per_phone)
        adaptation = (
            (settings["vtln.warps"], settings["sat.prior_frames"]) if settings["align.adapt"] else ((), 0)
        )
        self._listener = Listener(system, tying, *adaptation)
        self._pronouncer, self.least_fit = pronouncer, settings["align.min_fit"]
        self.key = pronouncer.key

    def align(self, utterances: Mapping[str, Utterance]) -> dict[str, Alignment]:
        """Every utterance gets a result, whose status tells how it went."""
        results = {key: failure(own.heard.fault) for key, own in utterances.items() if own.heard.fault}
        scripts = self._pronouncer.scripts(
            {key: own.text for key, own in utterances.items() if key not in results}
        )
        pieces: list[_Piece] = []
        speakers: dict[Hashable, list[int]] = {}
        for key in scripts.by_id:
            if len(scripts.by_id[key].ids) > MAX_WORDS:
                results[key] = failure(f"its transcript is past the limit of {MAX_WORDS:,} words")
                continue
            for section, piece in self._pieces(key, utterances[key].heard.frames, scripts):
                speakers.setdefault((utterances[key].speaker, section), []).append(len(pieces))
                pieces.append(piece)

        paths: dict[str, list[np.ndarray]] = {}
        for piece, path in zip(pieces, self._paths(pieces, list(speakers.values())), strict=True):
            paths.setdefault(piece.key, []).append(path)
        for key, own in paths.items():
            name, _, _, heard = utterances[key]
            results[key] = alignment_of(np.concatenate(own), scripts, key, name, heard, self.least_fit)
        return {key: results[key] for key in utterances}

    def _pieces(self, key: str, frames: np.ndarray, scripts: Scripts) -> Iterator[tuple[Hashable, _Piece]]:
        """Each section of a long utterance is adapted to by itself, since its voice may change."""
        ids = scripts.by_id[key].ids
        stretch = partial(Stretch, language=scripts.language, is_general=scripts.is_general)
        if len(frames) <= MOST_FRAMES and len(ids) <= MOST_WORDS:
            yield None, _Piece(key, 0, stretch(frames, ids, is_whole=True))
            return
        for part in parts_of(frames, scripts, key, self._listener, self.least_fit, self.runner):
            own = as_if_alone(frames[part.frames], self.front_end.options, frames[part.like])
            piece = _Piece(
                key,
                part.words.start,
                stretch(own, ids[part.words], is_typical=part.like == part.frames),
            )
            yield (key, part.section), piece

    def _paths(self, pieces: Sequence[_Piece], speakers: list[list[int]]) -> Iterator[np.ndarray]:
        lengths = {index: len(piece.stretch.frames) for index, piece in enumerate(pieces)}
        totals = {number: sum(lengths[index] for index in own) for number, own in enumerate(speakers)}
        lots = [
            [[pieces[index].stretch for index in speakers[number]] for number in lot]
            for lot in pack(totals, totals, _JOB_FRAMES)
        ]
        adapted = self.runner.map(partial(_adapt, self._listener, self.least_fit), lots, "Adapting")
        jobs = {
            index: (pieces[index], voice, shares.get(place))
            for own, (voice, shares) in zip(speakers, chain.from_iterable(adapted), strict=True)
            for place, index in enumerate(own)
        }
        shards = [[jobs[index] for index in lot] for lot in pack(lengths, lengths, _JOB_FRAMES)]
        return chain.from_iterable(
            self.runner.map(partial(_follow, self._listener, self.least_fit), shards, "Aligning")
        )


def _adapt(
    listener: Listener, least_fit: float, speakers: list[list[Stretch]]
) -> list[tuple[Voice, dict[int, Share]]]:
    return list(map(Follower(listener, least_fit).adapt, speakers))


def _follow(
    listener: Listener, least_fit: float, jobs: list[tuple[_Piece, Voice, Share | None]]
) -> list[np.ndarray]:
    follower, paths = Follower(listener, least_fit), []
    for piece, voice, share in jobs:
        path = follower.final_path(voice, piece.stretch, share)
        path["word"][path["word"] != NO_WORD] += piece.first_word
        paths.append(path)
    return paths
