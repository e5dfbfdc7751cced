#!/usr/bin/env python3
"""Count what a verifier accepts when both sides of a trial share a condition, or a foreign corpus."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from recorded_conditions import RATE, conditions, samples_of

import pyfa
from pyfa.io.data_dir import DataDir, evenly_spaced
from pyfa.metrics.bootstrap import percentile_interval
from pyfa.metrics.ratios import bootstrap_ratios
from pyfa.run.script import run_script

LOCAL_SPEAKERS, REPLICATES = 40, 300


class Session(NamedTuple):
    person: str
    sex: str
    occasion: str
    is_model: bool
    samples: np.ndarray


def measured(model: Any, sessions: Sequence[Session]) -> list[str]:
    """The impostors and the true speakers that are accepted, in percent, each with its 95% interval."""
    sides = [[own for own in sessions if own.is_model == is_model] for is_model in (True, False)]
    enrolled, tested = ([(own.samples, RATE) for own in side] for side in sides)
    ratios = model.score_trials(model.enroll(enrolled), tested)
    (person, sex, occasion), others = (np.array([own[:3] for own in side]).T for side in sides)
    rows, columns = np.nonzero((sex[:, None] == others[1]) & (occasion[:, None] != others[2]))
    people = np.unique([person[rows], others[0, columns]], return_inverse=True)[1].reshape(2, -1)
    is_target = people[0] == people[1]
    rates = bootstrap_ratios(
        ratios[rows, columns], is_target, people[0], people[1], REPLICATES, model.threshold
    )
    accepted = rates["false_alarm"], (100 - rates["miss"][0], 100 - rates["miss"][1])
    return [f"{own:.1f}" for value, draws in accepted for own in (value, *percentile_interval(draws))]


def librispeech_sessions(folder: Path) -> list[Session]:
    """Each chapter's first session is a model, and its second a test."""
    data = DataDir(folder)
    return [
        Session(person, data.sex[person], key[:-2], key.endswith("-1"), samples_of(data.audio[key]))
        for key, person in data.speaker.items()
        if key.endswith(("-1", "-2"))
    ]


def foreign_sessions(folder: Path, most: int = 10_000) -> Iterator[Session]:
    """Each speaker's utterances, joined into two."""
    data = DataDir(folder)
    for person in evenly_spaced(list(data.speaker_utterances), most):
        for half, keys in enumerate(np.array_split(data.speaker_utterances[person], 2)):
            samples = np.concatenate([samples_of(data.audio[key]) for key in keys])
            yield Session(person, data.sex[person], f"{person} {half}", not half, samples)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="trained on data/recorded/background")
    parser.add_argument("test", type=Path, help="data/recorded/test")
    parser.add_argument("rooms", type=Path, help="a folder of impulse responses")
    parser.add_argument("noises", type=Path, help="a folder with a subfolder for each kind")
    parser.add_argument("music", type=Path, help="a folder of tunes")
    parser.add_argument("foreign", type=Path, help="speechocean762, with train/ and test/")
    args = parser.parse_args()
    model, sessions = pyfa.load(args.model), librispeech_sessions(args.test)
    print("family", "condition", "impostors", "low", "high", "true_speakers", "low", "high", sep="\t")
    for family, name, change in conditions(args.rooms, args.noises, args.music):
        rng = np.random.default_rng(0)
        changed = [own._replace(samples=change(own.samples, rng)) for own in sessions]
        print(family, name, *measured(model, changed), sep="\t")

    sessions = list(foreign_sessions(args.foreign / "test"))
    local = list(foreign_sessions(args.foreign / "train", LOCAL_SPEAKERS))
    audio, people = [(own.samples, RATE) for own in local], [own.person for own in local]
    models = {
        "as exported": model,
        "adapted": model.adapt(audio[::2]),
        "with labels": model.adapt(audio, people),
    }
    for name, own in models.items():
        print("foreign", name, *measured(own, sessions), sep="\t")


if __name__ == "__main__":
    run_script(main)
