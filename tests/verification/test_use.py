"""The default `best` on synthetic voices: verifying, adapting, enrolling and identifying."""

import signal
import sqlite3
import subprocess
import sys

import numpy as np
import pytest

import pyfa
from pyfa import cli
from pyfa.errors import UserError
from pyfa.io.audio import write_audio
from pyfa.synth.conditions import draw_response, filtered

pytestmark = pytest.mark.xdist_group("robust")
RATE = 8000
ROOM = draw_response(RATE, True, False, np.random.default_rng(1))


def as_it_is(samples):
    return samples, RATE


def in_room(samples):
    heard = filtered(samples, ROOM)
    return heard * samples.std() / heard.std(), RATE


@pytest.fixture(scope="module")
def model(robust_run):
    return pyfa.load(robust_run.path / "exp/model.npz")


@pytest.fixture
def command(robust_run, tmp_path, monkeypatch, capsys):
    """Run `pyfa` in an empty folder, where MODEL is the run's, and @s00-0 one of its recordings."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*words):
        named = {"MODEL": robust_run.path / "exp/model.npz"}
        named |= {word: robust_run.file(word[1:]) for word in words if word.startswith("@")}
        monkeypatch.setattr(sys, "argv", ["pyfa", *(str(named.get(word, word)) for word in words)])
        cli._dispatch()
        return capsys.readouterr()

    run.printed = lambda: capsys.readouterr().out
    return run


def rates(model, voice, people, change):
    """The shares of impostors and of true speakers that are accepted."""
    enrolled, tests = ([change(voice(own, take, seconds=8)) for own in people] for take in (0, 1))
    accepted, same = (
        model.score_trials(model.enroll(enrolled), tests) > model.threshold,
        np.eye(len(people)) > 0,
    )
    return accepted[~same].mean(), accepted[same].mean()


def test_best_is_the_robust_verifier_and_python_gives_its_scores(robust_run, model):
    run = robust_run
    assert "best is the robust verifier, calibrated on" in run.text("exp/results.txt")
    assert run.rows("exp/calibration/candidates.tsv")[0]["trials"] == "clean"
    assert run.figure("best") < 10
    files, expected = [run.file("s00-0"), run.file("s00-1")], run.scores("best")["s00", "s01-2"]
    assert model.score(files, run.file("s01-2")) == pytest.approx(expected, abs=1e-3)
    listed = model.score_list([(files[0], files[1]), (files[1], files[0])])
    assert listed == pytest.approx([model.score(*files)] * 2, abs=1e-3)
    with pytest.raises(UserError, match="needs recordings"):
        model.enroll([np.ones((200, 59))])


def test_a_shared_room_lets_no_strangers_in_and_is_named(model, voice):
    people = range(100, 114)
    assert rates(model, voice, people, as_it_is)[1] > 0.7
    assert rates(model, voice, people, in_room)[0] < 0.03
    reasons = model.verdict(in_room(voice(100, seconds=8)), in_room(voice(101, seconds=8))).reasons
    assert "both sides seem to share a room, a microphone or a noise" in reasons


def test_length_alone_does_not_raise_the_ratio(model, voice):
    short = [in_room(voice(person, seconds=8)) for person in (100, 102)]
    long = [(np.tile(samples, 8), RATE) for samples, _ in short]
    assert model.score(*long) < max(model.score(*short), 0) + 1


def test_verify_says_why_a_short_clip_is_weak_and_refuses_a_tune(command, voice):
    write_audio("short.wav", voice(seconds=1), RATE)
    printed = command("verify", "MODEL", "@s00-0", "short.wav")
    assert abs(float(printed.out.split()[0])) < 4
    assert "Weak evidence: one side has only 0." in printed.err
    notes = np.repeat(np.random.default_rng(0).uniform(200, 900, 12), RATE // 4)
    write_audio("tune.wav", 3000 * np.sin(2 * np.pi * np.cumsum(notes) / RATE) * (notes > 300), RATE)
    with pytest.raises(UserError, match=r"tune\.wav: no speech"):
        command("verify", "MODEL", "tune.wav", "tune.wav")


@pytest.mark.parametrize("takes", [1, 2])
def test_an_adapted_model_is_fitted_to_its_place_alone_and_keeps_the_store(
    command, model, voice, tmp_path, takes
):
    for person in range(200, 224):
        (folder := tmp_path / "place" / str(person)).mkdir(parents=True)
        for take in range(takes):
            write_audio(folder / f"{take}.wav", *in_room(voice(person, take, seconds=8)))
    printed = command("adapt", "MODEL", "place", "here.npz").out
    assert f"{24 * takes} sessions of 24 people" in printed
    assert ("true pairs" in printed) == (takes == 2)
    adapted = pyfa.load("here.npz")
    impostors, true_speakers = rates(adapted, voice, range(100, 114), in_room)
    assert impostors < 0.03 < 0.1 < true_speakers  # this small a model tells few voices apart in a room
    for change, least, most in (in_room, 0.7, 1), (as_it_is, 0, 0.3):
        audio = [change(voice(key, seconds=8)) for key in range(100, 114)]
        after, before = (own.score_trials(own.enroll(audio), audio).diagonal() for own in (adapted, model))
        assert least <= np.mean(after > before + 0.01) <= most
    command("enroll", "MODEL", "store.db", "Ann", "@s00-0")
    assert command("identify", "here.npz", "store.db", "@s00-2").out.split("\t")[1] == "Ann"
    with pytest.raises(UserError, match="that is the model itself"):
        command("adapt", "here.npz", "place", "here.npz")
    with pytest.raises(UserError, match=f"at least 12 people.*have {takes}"):
        command("adapt", "MODEL", "place/200", "other.npz")


def test_a_fusion_adapts_too(audio_run, voice):
    model = pyfa.load(audio_run.path / "exp/model.npz")
    adapted = model.adapt([in_room(voice(person, seconds=8)) for person in range(200, 224)])
    assert adapted.digest == model.digest
    with pytest.raises(UserError, match="adapted already"):
        adapted.adapt([as_it_is(voice())])
    assert "takes a shared room" in model.verdict(*[audio_run.file("s00-0")] * 2).reasons[0]
    assert adapted.adapted_on == "24 sessions of 24 people"
    assert rates(adapted, voice, range(100, 114), in_room)[0] < 0.03


def test_identify_names_each_file_and_goes_on_after_a_bad_one(command, model, robust_run):
    names = {"s00": "Zoë O'Neil", "s01": "b; DROP TABLE speakers", "s02": "é"}
    for key, name in names.items():
        command("enroll", "MODEL", "new/store.db", name, f"@{key}-0", f"@{key}-1")
    with pytest.raises(UserError, match=r"absent\.wav"):
        command("identify", "MODEL", "new/store.db", "@s00-2", "absent.wav", "@s01-3", "@s07-2")
    known, other, stranger = (line.split("\t") for line in command.printed().splitlines())
    assert known[:2] == [str(robust_run.file("s00-2")), names["s00"]]
    assert float(known[2]) == pytest.approx(robust_run.scores("best")["s00", "s00-2"], abs=1e-3)
    assert (known[3], other[1], stranger[3]) == ("accept", names["s01"], "reject")
    command("forget", "new/store.db", "E\u0301")
    with pytest.raises(UserError, match="is that of a file"):
        command("enroll", "MODEL", "new/store.db", "@s03-0", "@s03-1")
    assert command("info", "new/store.db").out.split("\n  ")[1:] == [names["s01"], f"{names['s00']}\n"]


def test_the_threshold_rises_with_the_log_of_the_stores_size(model, robust_run):
    (vector,), test = model.enroll(robust_run.file("s00-0")).values(), robust_run.file("s00-2")
    margin = model.identify({"a": vector}, test).ratio - model.threshold
    strict = type(model.decision)(0.5, 1, np.exp(model.threshold + margin - np.log(3.5)))
    decisions = [model.identify(dict.fromkeys(range(size), vector), test, None, strict) for size in (3, 4)]
    assert [own.is_accepted for own in decisions] == [True, False]


def test_a_store_refuses_what_would_spoil_it(model, robust_run, audio_run, tmp_path):
    store, (first, second) = (
        pyfa.SpeakerStore(tmp_path / "store.db", model),
        map(robust_run.file, ("s00-0", "s01-0")),
    )
    with pytest.raises(UserError, match="no such store"):
        store.identify(first)
    store.enroll("Ann", first)
    store.enroll("Ann", first)
    with pytest.raises(UserError, match="'Ann' is enrolled already"):
        store.enroll("ann", second)
    with pytest.raises(UserError, match="cannot be a name"):
        store.enroll("A\tB", second)
    with pytest.raises(UserError, match="enrolled with another model"):
        pyfa.SpeakerStore(store.path, pyfa.load(audio_run.path / "exp/model.npz")).enroll("Bo", second)
    store.enroll("Ann", second, replace=True)
    assert store.names == ["Ann"]
    assert store.identify(robust_run.file("s01-2")).is_accepted

    (recording := tmp_path / "a.wav").write_bytes(first.read_bytes())
    sqlite3.connect(tmp_path / "other.db", isolation_level=None).execute("CREATE TABLE mine (a)")
    for path in recording, tmp_path / "other.db":
        before = path.read_bytes()
        with pytest.raises(UserError, match="not a store of speakers"):
            pyfa.SpeakerStore(path, model).enroll("Ann", first)
        assert path.read_bytes() == before


def test_a_kill_in_the_middle_of_a_write_leaves_the_store_as_it_was(model, robust_run, tmp_path):
    store = pyfa.SpeakerStore(tmp_path / "store.db", model)
    store.enroll("Ann", robust_run.file("s00-0"))
    before, size = store.speakers, store.path.stat().st_size
    code = """
import os, pathlib, sys
from pyfa.io.speaker_store import opened_store
with opened_store(pathlib.Path(sys.argv[1]), None, may_write=True) as store:
    store.execute("UPDATE speakers SET vector = zeroblob(20000000)")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", code, store.path]).returncode == -9
    assert store.path.stat().st_size > size
    np.testing.assert_equal(store.speakers, before)


def test_one_session_each_trains_only_with_a_dev_set(robust_run):
    files, small = (
        [robust_run.file(f"b{index:02}-0") for index in range(8)],
        {"gaussians": 4, "front_ends": ["mel"]},
    )
    with pytest.raises(UserError, match="needs 4 speakers with two sessions"):
        pyfa.RobustVerifier(**small).fit(files, range(8))
    model = pyfa.RobustVerifier(**small).fit(files, range(8), dev=robust_run.path / "corpus/test")
    assert model.system_.calibrated_on.endswith("and on 24 of test/")
    assert model.figures_["dev"].false_alarm < 5
