"""Choose speakers for a held-out set, and make trials whose targets cross sessions."""

import random
from collections.abc import Collection

from pyfa.data.tool import Trial
from pyfa.errors import UserError
from pyfa.io.data_dir import DataDir, Tables, select
from pyfa.io.tables import shown


def draw_speakers(data: DataDir, speakers: Collection[str], count: int, seed: int) -> list[str]:
    """`count` of these speakers, with each group and sex in about its share."""
    shuffled = random.Random(seed).sample(sorted(speakers), len(speakers))
    ordered = sorted(shuffled, key=lambda speaker: (data.groups[speaker], data.sex.get(speaker, "")))
    return sorted(ordered[(2 * index + 1) * len(ordered) // (2 * count)] for index in range(count))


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
    generator = random.Random(seed)
    enroll: list[str] = []
    trials: list[Trial] = []
    for speaker in sorted(speakers):
        sex = None if any_sex else data.sex.get(speaker)
        rivals = [
            model
            for model in sorted(enrolled)
            if data.person[model] != data.person[speaker] and (sex is None or data.sex.get(model, sex) == sex)
        ]
        for utterance in data.speaker_utterances[speaker]:
            if data.session[utterance] in enrolled.get(speaker, ()):
                enroll.append(utterance)
                continue
            if speaker in enrolled:
                trials.append((speaker, utterance, True))
            trials += [
                (m, utterance, False) for m in generator.sample(rivals, min(len(rivals), max_nontargets))
            ]
    if all(is_target for *_, is_target in trials):
        raise UserError(
            f"{shown(data.path)}: non-target trials need two test speakers of one sex. "
            "Add speakers, or use --any-sex."
        )
    return {"enroll": select(tables, enroll), "test": select(tables, {test for _, test, _ in trials})}, trials
