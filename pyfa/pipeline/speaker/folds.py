"""Hold out background speakers, as small runs of their own whose scores train the calibration.

A fold shares the UBM, features and statistics of its run. Its subspaces and cohorts never see its speakers.
"""

import shutil
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path

from pyfa.io.data_dir import DataDir, write_data_dir
from pyfa.io.tables import write_lines
from pyfa.io.trials import write_trials
from pyfa.pipeline.speaker.experiment import Experiment
from pyfa.pipeline.speaker.sessions import SessionSet
from pyfa.pipeline.speaker.systems import calibrated_rows, is_augmented
from pyfa.pipeline.speaker.ubm import UBM_FILE
from pyfa.run.step import Step
from pyfa.speaker.sampling import spread_over_speakers

FOLDS_FILE = "folds"
_SPEAKERS_A_FOLD, _SESSIONS_A_SPEAKER = 50, 10  # at most


def write_folds(step: Step, experiment: Experiment, out_dir: Path) -> None:
    """There are none with nothing to calibrate, with a dev/, or with too small a background."""
    names: list[str] = []
    if calibrated_rows(step.settings) and "dev" not in experiment.test_sets:
        sessions, data = experiment.sessions("background"), experiment.data("background")
        occasion = {
            key: f"{data.person[speaker]} {data.occasion[key]}" for key, speaker in sessions.speaker.items()
        }
        front_ends = [experiment, *map(experiment.with_front_end, experiment.planned("front_ends"))]
        for people in _deal(sessions, data, occasion, step.settings["calibration.folds"]):
            chosen = [key for own in people.values() for key in own]
            if trials := _trials(chosen, sessions, data, occasion):
                names.append(str(len(names) + 1))
                _write_fold(step, front_ends, data, set(people), trials, out_dir / names[-1])
    write_lines(step.output(out_dir / FOLDS_FILE), names)


def _deal(
    sessions: SessionSet, data: DataDir, occasion: Mapping[str, str], folds: int
) -> list[dict[str, list[str]]]:
    """Each fold's people, with the sessions to try. Those recorded on several occasions are dealt first."""
    people: dict[str, list[str]] = {}
    for key in spread_over_speakers(occasion):
        people.setdefault(data.person[sessions.speaker[key]], []).append(key)
    repeated = {person for person, own in people.items() if len({occasion[key] for key in own}) > 1}
    folds = min(folds, len(repeated) // 2)
    if folds < 2:
        return []
    order = sorted(people, key=lambda person: person not in repeated)[: folds * _SPEAKERS_A_FOLD]
    order.sort(key=lambda name: (name not in repeated, data.sex.get(sessions.speaker[people[name][0]], "")))
    return [
        {person: people[person][:_SESSIONS_A_SPEAKER] for person in order[fold::folds]}
        for fold in range(folds)
    ]


def _trials(
    chosen: Iterable[str], sessions: SessionSet, data: DataDir, occasion: Mapping[str, str]
) -> list[tuple[str, str, bool]]:
    """Every pair of sessions of two occasions and not two sexes. None unless both kinds of trial occur."""
    trials = []
    for model, test in combinations(sorted(chosen), 2):
        one, other = sessions.speaker[model], sessions.speaker[test]
        if occasion[model] != occasion[test] and {data.sex.get(one), data.sex.get(other)} != {"m", "f"}:
            trials.append((model, test, data.person[one] == data.person[other]))
    return trials if len({same for _, _, same in trials}) == 2 else []


def _write_fold(
    step: Step,
    front_ends: list[Experiment],
    data: DataDir,
    people: set[str],
    trials: list[tuple[str, str, bool]],
    folder: Path,
) -> None:
    experiment = front_ends[0]
    sessions = experiment.sessions("background")

    def rest_of(own: SessionSet) -> dict[str, str]:
        return {key: speaker for key, speaker in own.speaker.items() if data.person[speaker] not in people}

    parts = {
        "background": rest_of(sessions),
        "test/enroll": {model: model for model, _, _ in trials},
        "test/test": {test: sessions.speaker[test] for _, test, _ in trials},
    }
    for part, speakers in parts.items():
        real = {name: sessions.speaker[key] for key, name in speakers.items()}
        utt2spk = {key: name for session, name in speakers.items() for key in sessions.utterances[session]}
        tables: dict[str, Mapping[str, object]] = {
            "utt2spk": utt2spk,
            "spk2gender": {name: data.sex[speaker] for name, speaker in real.items() if speaker in data.sex},
            "model2person": {name: data.person[speaker] for name, speaker in real.items()},
        }
        write_data_dir(folder / "data" / part, tables, step.output)
        for own in front_ends:
            stats_dir, feat_dir = (folder / "exp" / own.folder(kind).name for kind in ("stats", "feats"))
            own.sessions("background").write_part(step, speakers, stats_dir / part)
            own.features("background").write_part(step.output, utt2spk, feat_dir / part)
    for ubm_dir in (own.folder("ubm") for own in front_ends):
        shutil.copyfile(ubm_dir / UBM_FILE, step.output(folder / "exp" / ubm_dir.name / UBM_FILE))
    if any(map(is_augmented, experiment.planned("models"))):
        copies = experiment.sessions("augmented")
        copies.write_part(step, rest_of(copies), folder / "exp/stats/augmented")
    write_trials(step.output(folder / "data/test/trials"), trials)
    write_lines(step.output(folder / "data/test_sets"), ["test"])
