"""Trials may name utterances or audio files, where pyfa's own name speakers and utterances."""

import os
from collections.abc import Collection, Sequence
from dataclasses import replace

from pyfa.io.data_dir import SPEAKER_TABLES, DataDir, Tables, select
from pyfa.io.trials import Trials


def with_ids(trials: Trials, enroll: DataDir, test: DataDir) -> tuple[Trials, bool]:
    """The trials by their ids, and whether each model is one utterance. A name that fits nothing stays."""
    trials = replace(trials, tests=_ids(trials.tests, test))
    models = _ids(trials.models, enroll)
    if sum(name in enroll.speaker for name in models) <= sum(name in enroll.person for name in trials.models):
        return trials, False
    return replace(trials, models=models), True


def _ids(names: Sequence[str], data: DataDir) -> tuple[str, ...]:
    """A file goes by any ending of its path that is no other's, with or without its suffix."""
    if not data.has("wav.scp") or all(name in data.speaker for name in names):
        return tuple(names)
    endings: dict[str, set[str]] = {}
    for key, segment in data.segments.items():
        parts = data.audio.get(segment.recording, "").split("/")
        for ending in ("/".join(parts[start:]) for start in range(len(parts))):
            for form in ending, os.path.splitext(ending)[0]:
                endings.setdefault(form, set()).add(key)
    found = (() if name in data.speaker else endings.get(os.path.normpath(name), ()) for name in names)
    return tuple(min(own) if len(own) == 1 else name for name, own in zip(names, found, strict=True))


def each_its_own_model(enroll: DataDir, utterances: Collection[str]) -> Tables:
    tables = select(enroll.portable_tables(), utterances)
    speakers = tables["utt2spk"]
    for name, table in tables.items():
        if name in SPEAKER_TABLES or name.startswith("spk2"):
            tables[name] = {key: table[speaker] for key, speaker in speakers.items() if speaker in table}
    people = {key: enroll.person[speaker] for key, speaker in speakers.items()}
    return tables | {"utt2spk": {key: key for key in speakers}, "model2person": people}
