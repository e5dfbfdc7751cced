"""Corpora that are small, partly labelled or faulty."""

import shutil

import numpy as np
import pytest

from pyfa.gmm import frame_log_likelihoods
from pyfa.io.models import load_model
from pyfa.pipeline.speaker.ubm import Ubm

EVERY_KIND = "map fa svm nap fa_unlabelled fa_r1"


def test_the_segments_of_one_recording_are_one_session_but_each_test_stands_alone(small_run, full_run):
    run = small_run()
    for tables in run.tables.values():
        whole = tables["utt2spk"]
        halves = {f"{key}{half}": key for key in whole for half in "ab"}
        run.frames |= {
            name: np.split(run.frames[key], 2)["ab".index(name[-1])] for name, key in halves.items()
        }
        tables["segments"] = {name: f"{key} 0 1" for name, key in halves.items()}
        tables["utt2spk"] = {name: whole[key] for name, key in halves.items()}
    run.train()
    for part in ("background", "test/enroll"):
        ours, expected = (list(r.arrays(f"exp/stats/{part}/stats.scp").values()) for r in (run, full_run))
        np.testing.assert_allclose(ours, expected, atol=1e-3)
    assert len(run.arrays("exp/stats/test/test/stats.scp")) == 48


def test_enrolment_iterations_act_on_models_of_several_sessions(small_run):
    def scores(iterations):
        run = small_run(f"run{iterations}", systems=["fa"], enroll={"iterations": iterations})
        run.score()
        return run.scores("fa")

    assert scores(1) != scores(3)


def test_two_speakers_in_one_recording_are_two_sessions(small_run):
    run = small_run()
    background = run.tables["background"]
    background["utt2session"] = {key: f"call{key[-1]}" for key in background["utt2spk"]}
    assert run.train().table("exp/stats/background/session2spk") == background["utt2spk"]


def test_a_silent_background_utterance_is_skipped_and_listed(small_run):
    run = small_run()
    run.frames["b03-1"] = None
    run.train()
    assert (
        run.table("exp/ubm/skipped")
        == run.table("exp/stats/background/skipped")
        == {"b03-1": "digital silence"}
    )
    assert len(run.table("exp/stats/background/stats.scp")) == 47


@pytest.mark.parametrize(
    ("silent", "message"),
    [
        (["s01-0"], "data/test/enroll/wav.scp:3: utterance 's01-0': digital silence"),
        (["s01-2"], "data/test/test/wav.scp:4: utterance 's01-2': digital silence"),
        ([f"b0{index}-0" for index in range(5)], "5 of 48 training utterances"),
    ],
)
def test_other_silence_is_an_error(small_run, silent, message):
    run = small_run()
    run.frames |= dict.fromkeys(silent)
    with pytest.raises(SystemExit, match=message):
        run.train()


def test_one_background_speaker_gives_the_rows_that_need_no_others(small_run):
    run = small_run(speakers=1, sessions=3, systems=EVERY_KIND, ubm={"gaussians": 64}).score().report()
    assert {row["system"] for row in run.rows("exp/results.tsv")} == {*EVERY_KIND.split()}
    for note in ("6 Gaussians, not 64", "No Z-, T-, ZT- or S-norm", "The rank of fa is 1, not 2"):
        assert note in run.text("exp/results.txt")


@pytest.mark.parametrize(
    ("speakers", "sessions", "has_sexes"),
    [(1, 1, False), (2, 1, True), (3, 2, False), (6, 1, False), (8, 3, True)],
)
def test_the_default_sizes_shrink_to_any_small_background(small_run, speakers, sessions, has_sexes):
    run = small_run(speakers=speakers, sessions=sessions, systems=EVERY_KIND, ubm={}, subspace={})
    for tables in () if has_sexes else run.tables.values():
        del tables["spk2gender"]
    run.score()
    assert (run.path / "exp/scores/nap+zt").exists() == (sessions > 1)
    for path in (run.path / "exp/scores").glob("*/test.txt"):
        assert len(set(run.scores(path.parent.name).values())) > 90


def test_without_speaker_labels_only_map_and_fa_unlabelled_run(small_run):
    run = small_run(systems=EVERY_KIND)
    run.tables["background"] = {"utt2spk": {key: key for key in run.tables["background"]["utt2spk"]}}
    run.score()
    assert list(run.table("exp/plan/systems")) == ["map", "fa_unlabelled"]
    assert "No fa, svm, nap, fa_r1: no background speaker has two sessions." in run.text("exp/plan/notes")
    assert "their cohort is not matched by sex" in run.text("exp/plan/notes")
    assert len(run.scores("map+zt")) == 96


def test_a_model_of_unknown_sex_gets_a_mixed_cohort(small_run, full_run):
    run = small_run(systems="map")
    del run.tables["test/enroll"]["spk2gender"]["s00"]
    assert list(run.score().table("exp/plan/cohorts")) == ["any", "f", "m"]
    ours, matched = run.scores("map+z"), full_run.scores("map+z")
    assert {model for (model, test), score in ours.items() if abs(score - matched[model, test]) > 1e-3} == {
        "s00"
    }


def test_cohorts_and_impostors_share_no_speaker_with_the_evaluation(small_run):
    run = small_run()
    run.tables["test/enroll"]["model2person"] = {"s00": "b00"}
    run.tables["test/test"]["utt2spk"]["s01-2"] = "b01"
    chosen = run.train().text("exp/plan/cohorts").split() + run.text("exp/plan/impostors").split()
    assert {key[:3] for key in chosen if "-" in key} == {f"b{index:02}" for index in range(2, 12)}
    assert "2 background speakers are also enrolled or tested" in run.text("exp/plan/notes")


def test_a_cohort_of_copies_is_refused(small_run):
    run = small_run(systems="map")
    run.frames |= dict.fromkeys(run.tables["background"]["utt2spk"], run.frames["b00-0"])
    with pytest.raises(SystemExit, match=r"map\+z on test: the scores of cohort 'f' have no variance"):
        run.score()
    assert not list((run.path / "exp/scores").rglob("*.txt"))


def test_a_trial_with_an_unknown_id_is_refused(small_run):
    run = small_run(systems="map")
    run.trials.append(("s00", "nobody", False))
    with pytest.raises(SystemExit, match="data/test/trials:1: test 'nobody'"):
        run.score()


def test_a_ubm_made_with_other_features_is_refused(small_run, full_run):
    run = small_run().write()
    (run.path / "exp/feats/background/front_end.json").write_text('{"dim": 6, "features.type": "mfcc"}')
    folders = "data/background", "exp/feats/background", "exp/stats"
    with pytest.raises(SystemExit, match=r"other features.*features.type is lfcc there and mfcc here"):
        run.step("accumulate_stats", "background", full_run.path / "exp/ubm/ubm.npz", *folders)


def test_a_subspace_of_another_ubm_is_refused(small_run, full_run):
    run = small_run(speakers=11).train()
    shutil.copytree(full_run.path / "exp/subspace", run.path / "exp/subspace")
    with pytest.raises(SystemExit, match=r"subspace\.npz was made with another UBM"):
        run.step("enroll_speakers", "fa", "data", "exp", "exp/models/fa")


@pytest.mark.parametrize(
    ("systems", "message"),
    [("map fa_liner", "nearest is 'fa_linear'"), ("fa_r20+z", "does not give"), ([], "empty")],
)
def test_wrong_systems_are_refused(small_run, systems, message):
    with pytest.raises(SystemExit, match=message):
        small_run(systems=systems).step("check_speaker_systems")


def test_a_limit_on_frames_still_draws_on_every_speaker(small_run):
    run = small_run(ubm={"gaussians": 1, "max_frames": 2400})
    for key in run.tables["background"]["utt2spk"]:
        run.frames[key][:, 0] = 2 ** int(key[1:3])
    mean = load_model(run.train().path / "exp/ubm/ubm.npz", Ubm).gmm.means[0, 0]
    assert mean == pytest.approx((2**12 - 1) / 12, rel=1e-5)


def test_kaldi_scores_an_exported_ubm_alike_and_its_copy_imports(small_run, run_kaldi):
    run = small_run().train()
    run.step("export_ubm", "exp/ubm/ubm.npz", "exp/ubm")
    exported, features = run.path / "exp/ubm/final.dubm", run.path / "exp/feats/test/test/feats.ark"
    printed = run_kaldi("gmm-global-get-frame-likes", "--average", exported, f"ark:{features}", "ark,t:-")
    run_kaldi("gmm-global-copy", "--binary=false", exported, run.path / "copy.dubm")
    run.step("import_ubm", "copy.dubm", "exp/feats/background", "exp/imported")
    for folder in ("ubm", "imported"):
        model = load_model(run.path / "exp" / folder / "ubm.npz", Ubm).gmm
        ours = {
            key: frame_log_likelihoods(model, run.frames[key]).mean()
            for key in run.tables["test/test"]["utt2spk"]
        }
        assert ours == pytest.approx(
            {k: float(v) for k, v in map(str.split, printed.decode().splitlines())}, abs=1e-3
        )


def test_kaldi_reads_statistics_factors_and_supervectors(full_run, run_kaldi, tmp_path):
    for program, name in (
        ("copy-matrix", "stats/background/stats"),
        ("copy-vector", "subspace/fa/factors"),
        ("copy-vector", "models/fa/test/models"),
    ):
        run_kaldi(program, f"scp:{full_run.path}/exp/{name}.scp", f"ark:{tmp_path}/copy.ark")
        assert (tmp_path / "copy.ark").read_bytes() == (full_run.path / f"exp/{name}.ark").read_bytes()
