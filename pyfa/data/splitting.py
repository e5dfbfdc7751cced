"""Choose speakers for a held-out set, and make trials whose targets cross sessions."""

import bisect
import hashlib
from collections.abc import Collection
from pathlib import Path

from pyfa.data.tool import Trial
from pyfa.errors import UserError
from pyfa.io.data_dir import DataDir, Tables, invert, select
from pyfa.io.tables import shown


def lot(name: str, seed: int) -> bytes:
    """Sorts names at random. It depends on no other name, so a draw hardly changes when the corpus does."""
    return hashlib.sha1(f"{seed} {name}".encode()).digest()


def draw_speakers(data: DataDir, speakers: Collection[str], count: int, seed: int) -> list[str]:
    """`count` of these speakers, with each group and sex in about its share."""
    kinds = invert({name: f"{data.groups[name]} {data.sex.get(name)}" for name in speakers}).values()
    places = {
        name: ((rank + 0.5) / len(own), lot(name, seed))
        for own in kinds
        for rank, name in enumerate(sorted(own, key=lambda name: lot(name, seed)))
    }
    return sorted(sorted(places, key=places.__getitem__)[:count])


def earlier_sides(folder: Path, training: str) -> tuple[set[str], set[str]]:
    """The training and the test speakers of a split that is already in this folder."""
    sides = [DataDir(folder / name) for name in (training, "test", "enroll")]
    trained, tested, enrolled = (set(own.speaker.values()) if own.has("utt2spk") else set() for own in sides)
    return (trained, tested | enrolled) if trained and tested else (set(), set())


def of_speakers(data: DataDir, tables: Tables, speakers: Collection[str]) -> Tables:
    return select(tables, [key for speaker in speakers for key in data.speaker_utterances[speaker]])


def sessions_of(data: DataDir, speaker: str) -> list[str]:
    return sorted({data.session[key] for key in data.speaker_utterances[speaker]})


def make_trials(
    data: DataDir,
    tables: Tables,
    speakers: Collection[str],
    *,
    enroll_sessions: int = 1,
    max_nontargets: int = 100,
    any_sex: bool = False,
    seed: int = 0,
) -> tuple[dict[str, Tables], list[Trial]]:
    """The sets `enroll` and `test`, and their trials.

    A speaker enrols on their first sessions and is tested on the rest. One with too few sessions is
    only an impostor. Each test meets up to `max_nontargets` other models, of its own sex where known.
    """
    enrolled = {
        s: set(own[:enroll_sessions]) for s in speakers if len(own := sessions_of(data, s)) > enroll_sessions
    }
    if not enrolled:
        raise UserError(
            f"{shown(data.path)}: no speaker has {enroll_sessions + 1} sessions, so no target trial can "
            "cross sessions. A session is a recording, unless utt2session says otherwise (see --sessions "
            "of make_data_dir.py)."
        )
    lots = {model: lot(model, seed) for model in enrolled}
    enroll: list[str] = []
    trials: list[Trial] = []
    for speaker in sorted(speakers):
        sex = None if any_sex else data.sex.get(speaker)
        rivals = [
            model
            for model in sorted(enrolled, key=lots.__getitem__)
            if data.person[model] != data.person[speaker] and (sex is None or data.sex.get(model, sex) == sex)
        ]
        for utterance in data.speaker_utterances[speaker]:
            if data.session[utterance] in enrolled.get(speaker, ()):
                enroll.append(utterance)
                continue
            if speaker in enrolled:
                trials.append((speaker, utterance, True))
            first = bisect.bisect(rivals, lot(utterance, seed), key=lots.__getitem__)
            trials += [
                (model, utterance, False) for model in (rivals[first:] + rivals[:first])[:max_nontargets]
            ]
    if all(is_target for *_, is_target in trials):
        raise UserError(
            f"{shown(data.path)}: non-target trials need two test speakers of one sex. "
            "Add speakers, or use --any-sex."
        )
    return {"enroll": select(tables, enroll), "test": select(tables, {test for _, test, _ in trials})}, trials
