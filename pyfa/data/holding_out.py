"""Hold out training speakers: some to tune a recogniser on, or folds whose scores train a calibration."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from pyfa.io.data_dir import evenly_spaced
from pyfa.io.sessions import Sessions
from pyfa.io.speech import Speech
from pyfa.io.tables import Output
from pyfa.speaker.sampling import spread_over_speakers
from pyfa.speaker.system import Ubm

_SPEAKERS_A_FOLD, _SESSIONS_A_SPEAKER = 50, 10  # at most


def hold_out(speech: Speech, fraction: float) -> list[str]:
    """The utterances of evenly spaced speakers, by sorted id. With one speaker, evenly spaced utterances."""
    utterances = speech.usable(speech.stored)[0] if speech.stored else speech.utterances
    speakers = sorted({speech.speaker[utterance] for utterance in utterances})
    if fraction == 0 or len(utterances) < 2:
        return []
    if len(speakers) == 1:
        return evenly_spaced(utterances, max(1, int(fraction * len(utterances))))
    chosen = set(evenly_spaced(speakers, max(1, int(fraction * len(speakers)))))
    return [utterance for utterance in utterances if speech.speaker[utterance] in chosen]


class Fold(NamedTuple):
    people: set[str]
    trials: list[tuple[str, str, bool]]  # between their sessions

    def write(self, output: Output, sessions: Sessions, ubm: Ubm, folder: Path) -> None:
        """The others' sessions as background/, and its own as dev/enroll and dev/test."""
        models = {model for model, _, _ in self.trials}
        tests = {test for _, test, _ in self.trials}
        sessions.without(self.people).write(output, folder / "background", ubm)
        sessions.only(models).write(output, folder / "dev/enroll", ubm, {key: key for key in models})
        sessions.only(tests).write(output, folder / "dev/test", ubm)


def make_folds(sessions: Sessions, count: int) -> list[Fold]:
    """There are none if too few speakers were recorded on two occasions. Those who were are dealt first."""
    occasion = {key: f"{sessions.person(key)} {sessions.speech.occasion[key]}" for key in sessions.speaker}
    people: dict[str, list[str]] = {}
    for key in spread_over_speakers(occasion):
        people.setdefault(sessions.person(key), []).append(key)
    repeated = {person for person, own in people.items() if len({occasion[key] for key in own}) > 1}
    count = min(count, len(repeated) // 2)
    if count < 2:
        return []
    order = sorted(people, key=lambda person: person not in repeated)[: count * _SPEAKERS_A_FOLD]
    order.sort(key=lambda person: (person not in repeated, sessions.sex(people[person][0])))
    folds = []
    for number in range(count):
        dealt = order[number::count]
        chosen = [key for person in dealt for key in people[person][:_SESSIONS_A_SPEAKER]]
        trials = _trials(chosen, sessions, occasion)
        if {is_target for _, _, is_target in trials} == {True, False}:
            folds.append(Fold(set(dealt), trials))
    return folds


def _trials(
    chosen: Sequence[str], sessions: Sessions, occasion: Mapping[str, str]
) -> list[tuple[str, str, bool]]:
    """Every pair of sessions of two occasions and not of two sexes."""
    sex = {key: sessions.sex(key) for key in chosen}
    person = {key: sessions.person(key) for key in chosen}
    return [
        (model, test, person[model] == person[test])
        for model, test in combinations(sorted(chosen), 2)
        if occasion[model] != occasion[test] and {sex[model], sex[test]} != {"m", "f"}
    ]
