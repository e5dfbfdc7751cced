"""Corpora that are small, partly labelled or faulty, and settings that are wrong."""

import numpy as np
import pytest

import pyfa
from pyfa.errors import UserError
from pyfa.io.audio import write_audio
from pyfa.run.systems import check_names
from pyfa.settings import load_settings

EVERY_KIND = "map fa svm nap fa_unlabelled fa_r1"


def score_map(run, *options):
    run.accumulate().step("choose_cohort.py stats/background cohort")
    run.step("enroll_speakers.py stats/test/enroll ubm models")
    return run.step("score_trials.py ubm models stats/test/test corpus/test/trials exp/scores/map", *options)


def test_the_parts_of_one_session_count_as_one_but_each_test_stands_alone(experiment, full_run):
    run = experiment()
    for tables in run.tables.values():
        whole = tables["utt2spk"]
        for key in whole:
            run.frames[f"{key}a"], run.frames[f"{key}b"] = np.split(run.frames[key], 2)
        tables["utt2session"] = {f"{key}{half}": key for key in whole for half in "ab"}
        tables["utt2spk"] = {name: whole[key] for name, key in tables["utt2session"].items()}
    run.accumulate()
    for part in ("background", "test/enroll"):
        ours, expected = run.arrays(f"stats/{part}/stats.scp"), full_run.arrays(f"exp/stats/{part}/stats.scp")
        np.testing.assert_allclose(list(ours.values()), list(expected.values()), atol=1e-3)
    assert len(run.arrays("stats/test/test/stats.scp")) == 48


def test_the_segments_of_one_recording_are_one_session(audio_run, tmp_path):
    (tmp_path / "wav.scp").write_text(f"call {audio_run.file('s00-0')}\n")
    (tmp_path / "segments").write_text("a call 0 1.5\nb call 0.3 1.8\n")
    (tmp_path / "utt2spk").write_text("a s00\nb s00\n")
    ubm = pyfa.load(audio_run.path / "exp/ubm")
    assert ubm.statistics(tmp_path).utterances == {"a": ["a", "b"]}
    assert ubm.statistics(tmp_path, role="test").utterances == {"a": ["a"], "b": ["b"]}


def test_a_segment_of_other_sound_is_skipped_in_a_session_with_speech(audio_run, voice, tmp_path):
    beeps = 5000 * np.sin(np.arange(16000)) * (np.arange(16000) // 2000 % 2)
    write_audio(tmp_path / "call.wav", np.append(voice(), beeps), 8000)
    (tmp_path / "wav.scp").write_text("call call.wav\n")
    (tmp_path / "segments").write_text("a call 0 2\nb call 2 4\n")
    (tmp_path / "utt2spk").write_text("a s00\nb s00\n")
    ubm = pyfa.load(audio_run.path / "exp/ubm")
    sessions = ubm.statistics(tmp_path)
    assert (sessions.utterances, list(sessions.skipped)) == ({"a": ["a"]}, ["b"])
    with pytest.raises(UserError, match="'b': no speech frames"):
        ubm.statistics(tmp_path, role="test")


def test_two_speakers_in_one_recording_are_two_sessions(experiment):
    run = experiment()
    background = run.tables["background"]
    background["utt2session"] = {key: f"call{key[-1]}" for key in background["utt2spk"]}
    assert run.accumulate().table("stats/background/session2spk") == background["utt2spk"]


def test_an_unusable_background_utterance_is_skipped_and_listed(experiment):
    run = experiment()
    run.frames["b03-1"][0] = np.nan
    _, notes = run.plan()
    assert run.text("ubm/skipped") == run.text("stats/background/skipped")
    assert run.text("ubm/skipped").startswith("b03-1 non-finite features")
    assert len(run.table("stats/background/stats.scp")) == 47
    assert "Training skipped 1 background" in notes


@pytest.mark.parametrize(
    ("unusable", "message"),
    [
        (["s01-0"], "corpus/test/enroll/feats.scp:3: utterance 's01-0': non-finite"),
        (["s01-2"], "corpus/test/test/feats.scp:4: utterance 's01-2': non-finite"),
        ([f"b0{index}-0" for index in range(5)], "5 of 48 training utterances"),
    ],
)
def test_other_unusable_utterances_are_errors(experiment, unusable, message):
    run = experiment()
    for key in unusable:
        run.frames[key][0] = np.nan
    with pytest.raises(SystemExit, match=message):
        run.accumulate()


def test_a_silent_recording_is_not_enrolled(audio_run):
    with pytest.raises(UserError, match="item 0: digital silence"):
        pyfa.load(audio_run.path / "exp/ubm").enroll((np.zeros(8000, np.int16), 8000))


def test_one_background_speaker_gives_the_rows_that_need_no_others(experiment):
    run = experiment(speakers=1, sessions=3, systems=EVERY_KIND, ubm={"gaussians": 64}).run("--stop-stage", 6)
    assert {path.name for path in (run.path / "exp/scores").iterdir()} == {*EVERY_KIND.split()}
    for note in ("6 Gaussians, not 64", "No Z-, T-, ZT- or S-norm", "The rank of fa is 1, not 2"):
        assert note in run.text("exp/plan/notes")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("speakers", "sessions", "has_sexes"),
    [(1, 1, False), (2, 1, True), (3, 2, False), (6, 1, False), (8, 3, True)],
)
def test_the_default_sizes_shrink_to_any_small_background(experiment, speakers, sessions, has_sexes):
    run = experiment(speakers=speakers, sessions=sessions, systems=EVERY_KIND, ubm={}, subspace={})
    for tables in () if has_sexes else run.tables.values():
        del tables["spk2gender"]
    run.run("--stop-stage", 6)
    rows = [path.name for path in (run.path / "exp/scores").iterdir()]
    assert "map" in rows
    assert ("nap+zt" in rows) == (sessions > 1)
    for row in rows:
        assert len(set(run.scores(row).values())) > 90


def test_without_speaker_labels_only_map_and_fa_unlabelled_run(experiment):
    run = experiment(systems=EVERY_KIND)
    run.tables["background"] = {"utt2spk": {key: key for key in run.tables["background"]["utt2spk"]}}
    run.run("--stop-stage", 6)
    assert [row for row in run.table("exp/plan/rows") if "+" not in row] == ["map", "fa_unlabelled"]
    assert "No fa, svm, nap, fa_r1: no background speaker has two sessions." in run.text("exp/plan/notes")
    assert "their cohort is not matched by sex" in run.text("exp/plan/notes")
    assert len(run.scores("map+zt")) == len(run.scores("fa_unlabelled")) == 96


def test_a_model_of_unknown_sex_gets_a_mixed_cohort(experiment, full_run):
    run = experiment()
    del run.tables["test/enroll"]["spk2gender"]["s00"]
    ours, matched = score_map(run, "--cohort", "cohort").scores("map+z"), full_run.scores("map+z")
    assert {pair[0] for pair, score in ours.items() if abs(score - matched[pair]) > 1e-3} == {"s00"}


def test_people_are_masked_by_model2person_and_by_the_tests_speakers(experiment):
    run = experiment()
    run.tables["test/enroll"]["model2person"] = {"s00": "b00"}
    run.tables["test/test"]["utt2spk"]["s01-2"] = "b01"
    del run.tables["test/test"]["spk2gender"], run.tables["test/enroll"]["spk2gender"]
    ours = score_map(run, "--cohort", "cohort").scores("map+t")
    ubm = pyfa.load(run.path / "ubm")
    others = [run.frames[key] for key in run.table("cohort/stats.scp") if key[:3] not in ("b00", "b01")]
    assert len(others) == 20
    impostors = ubm.score_trials(ubm.enroll(others), run.frames["s04-2"])
    expected = (run.scores("map")["s02", "s04-2"] - impostors.mean()) / impostors.std()
    assert ours["s02", "s04-2"] == pytest.approx(expected, abs=1e-3)


def test_a_cohort_of_copies_is_refused(experiment):
    run = experiment()
    run.frames |= dict.fromkeys(run.tables["background"]["utt2spk"], run.frames["b00-0"])
    with pytest.raises(SystemExit, match="the scores of the cohort have no variance"):
        score_map(run, "--cohort", "cohort")
    assert not list(run.path.rglob("test.txt"))


def test_a_trial_with_an_unknown_id_is_refused(experiment):
    run = experiment()
    run.trials["test"].append(("s00", "nobody", False))
    with pytest.raises(SystemExit, match="corpus/test/trials:1: test 'nobody'"):
        score_map(run)


def test_a_limit_on_frames_still_draws_on_every_speaker():
    frames = [np.random.default_rng(index).normal(size=(200, 2)) for index in range(48)]
    for index, own in enumerate(frames):
        own[:, 0] = 2 ** (index // 4)
    ubm = pyfa.UBM(gaussians=1, max_frames=2400).fit(frames, np.arange(48) // 4)
    assert ubm.gmm_.means[0, 0] == pytest.approx((2**12 - 1) / 12, rel=1e-5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"systems": ["map", "fa_liner"]}, "nearest is 'fa_linear'"),
        ({"systems": ["fa_r20+z"]}, "does not give"),
        ({"systems": []}, "empty"),
        ({"best.among": ["svm+as"]}, "cannot be part"),
        ({"best.among": ["svm_wide"]}, "not a system"),
        ({"best.among": ["fa_wide+as"]}, "cannot be part"),
        ({"best.among": ["fa+zt"]}, "cannot be part"),
        ({"best.among": ["ivectr"]}, "'ivector'"),
        ({"best.among": []}, "must name"),
        ({"fusion.systems": ["best"]}, "must name"),
    ],
)
def test_wrong_systems_are_refused(changes, message):
    with pytest.raises(UserError, match=message):
        check_names("speaker", load_settings("speaker").changed(changes))


def test_the_recipe_refuses_a_wrong_system_before_any_work(experiment):
    run = experiment(systems="fa_liner").run(status=1)
    assert "nearest is 'fa_linear'" in run.printed
    assert "Stage" not in run.printed
