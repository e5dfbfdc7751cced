"""A label is planted as a small shift of the sounds, beside the far larger shifts of the sessions."""

import re
from collections import Counter

import numpy as np
import pytest

import pyfa
from pyfa.errors import UserError

TOWNS = ("north", "south", "west")


def town(speaker):
    return TOWNS[int(speaker[1:3]) % 3]


@pytest.fixture
def run(experiment):
    run = experiment(speakers=45)
    run.add_test_set("test", [f"s{index:02}" for index in range(30)])
    shifts = dict(zip(TOWNS, 0.25 * np.random.default_rng(5).normal(size=(3, 6)), strict=True))
    run.frames = {key: (frames + shifts[town(key)]).astype(np.float32) for key, frames in run.frames.items()}
    for tables in run.tables.values():
        tables["spk2town"] = {speaker: town(speaker) for speaker in tables["spk2gender"]}
    return run.accumulate()


def accuracy(run, rank):
    run.step(f"train_classifier.py --rank {rank} town stats/background model{rank}")
    found = run.step(f"classify.py stats/test/test model{rank} out{rank}").table(f"out{rank}/predicted")
    return found, 100 * np.mean([name == town(key) for key, name in found.items()])


def test_the_nuisance_is_removed_and_the_report_counts_what_was_found(run):
    (_, plain), (found, compensated) = accuracy(run, 0), accuracy(run, 2)
    assert compensated > max(plain + 10, 80)
    report = run.text("out2/results.txt")
    assert re.search(rf"Of all utterances +{compensated:.2f} \[.*\] +33.33", report)
    counts = Counter((town(key), name) for key, name in found.items())
    for truth in TOWNS:
        assert re.search(
            rf"(?m)^{truth} +10 +" + " +".join(str(counts[truth, name]) for name in TOWNS), report
        )
    assert "also trained on" not in report
    assert "also trained on: 45" in run.step("classify.py stats/background model2 seen").text(
        "seen/results.txt"
    )

    frames, speakers = run.lists("background")
    ours = pyfa.Classifier(pyfa.load(run.path / "ubm"), rank=2).fit(frames, list(map(town, speakers)))
    tests = run.lists("test/test")[0]
    assert ours.predict(tests) == pyfa.load(run.path / "model2").predict(tests) == list(found.values())
    assert ours.predict(tests[0]) == next(iter(found.values()))


def test_missing_labels_are_named(run):
    with pytest.raises(SystemExit, match="utterance 'b00-0': it has no dialect"):
        run.step("train_classifier.py dialect stats/background model")
    frames, _ = run.lists("background")
    with pytest.raises(UserError, match="needs two values"):
        pyfa.Classifier(pyfa.load(run.path / "ubm")).fit(frames, ["a"] * len(frames))
