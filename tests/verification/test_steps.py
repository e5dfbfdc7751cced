"""The steps, called by hand."""

import shutil

import numpy as np
import pytest

import pyfa
from pyfa.gmm import frame_log_likelihoods
from pyfa.io.archive import write_archive
from pyfa.io.tables import write_table

BY_HAND = """
make_features.py --task speaker corpus/background feats/background
make_features.py --task speaker corpus/test/enroll feats/enroll
make_features.py --task speaker corpus/test/test feats/test
train_ubm.py feats/background ubm
accumulate_stats.py feats/background ubm stats/background
accumulate_stats.py feats/enroll ubm stats/enroll
accumulate_stats.py feats/test ubm stats/test
train_subspace.py stats/background fa
enroll_speakers.py stats/enroll fa speakers
score_trials.py fa speakers stats/test corpus/test/trials scores
compute_eer.py corpus/test/trials scores/test.txt
"""


def test_a_system_is_built_in_an_empty_folder_with_no_settings(experiment, audio_run, capsys):
    run = experiment()
    shutil.copytree(audio_run.path / "corpus", run.path / "corpus")
    for line in BY_HAND.strip().splitlines():
        run.step(line, config=None)
    name, eer = capsys.readouterr().out.splitlines()[-2].split()
    assert name == "EER"
    assert float(eer) < 20  # of three seconds of speech; chance is 50


def test_each_step_obeys_its_config(experiment):
    run = experiment(ubm={"gaussians": 2}, subspace={"rank": 3, "iterations": 2}).accumulate()
    run.step("train_subspace.py stats/background fa")
    fa = pyfa.load(run.path / "fa")
    assert (fa.subspace_.shape, len(fa.objectives_)) == ((2, 6, 3), 2)

    def enrolled(name, settings):
        (run.path / "own.yaml").write_text(settings)
        run.step(f"enroll_speakers.py stats/test/enroll fa {name}", config="own.yaml")
        return run.arrays(f"{name}/models.scp")["s00"]

    usual = enrolled("usual", "enroll: {iterations: 3}")
    assert abs(enrolled("once", "enroll: {iterations: 1}") - usual).max() > 1e-3
    assert abs(enrolled("stiff", "enroll: {relevance: 100000}")).max() < 0.01 * abs(usual).max()


def test_a_model_keeps_the_settings_that_trained_it(experiment):
    run = experiment(enroll={"relevance": 3}).accumulate().step("train_subspace.py stats/background fa")
    run.step("train_svm.py stats/background fa svm", config=None)
    for name in ("fa", "svm"):
        assert pyfa.load(run.path / name).settings["enroll.relevance"] == 3
    run.step("enroll_speakers.py stats/test/enroll fa with")
    run.step("enroll_speakers.py stats/test/enroll fa without", config=None)
    assert (run.path / "with/models.ark").read_bytes() == (run.path / "without/models.ark").read_bytes()


@pytest.mark.parametrize(("system", "model"), [("map", "ubm"), ("fa", "subspace/fa"), ("svm", "svm")])
def test_a_copied_model_scores_data_in_the_place_of_statistics(experiment, full_run, system, model):
    run = experiment().write()
    shutil.copy(full_run.path / "exp" / model / "model.npz", run.path / "copy.npz")
    run.step("enroll_speakers.py corpus/test/enroll copy.npz models", config=None)
    run.step(
        "score_trials.py copy.npz models corpus/test/test corpus/test/trials exp/scores/own", config=None
    )
    assert run.scores("own") == pytest.approx(full_run.scores(system), abs=1e-6)


def test_plda_scores_the_vectors_of_another_toolkit(experiment):
    run, rng = experiment(speakers=40).write(), np.random.default_rng(1)
    voices, vectors = {}, {}
    for part, tables in run.tables.items():
        speaker = tables["utt2spk"]
        for key, name in speaker.items():
            voice = voices.setdefault(name, rng.normal(size=10))
            vectors[key] = np.append(voice + 0.3 * rng.normal(size=10), 9 * rng.normal(size=2))
        (folder := run.path / "other" / part).mkdir(parents=True)
        write_archive(lambda path: path, folder / "xvector", ((key, vectors[key]) for key in speaker))
        write_table(folder / "utt2spk", speaker)
    run.step("train_plda.py other/background/xvector.scp plda")
    run.step("enroll_speakers.py other/test/enroll plda models")
    run.step("score_trials.py plda models other/test/test/xvector.scp corpus/test/trials exp/scores/plda")
    scores = run.scores("plda")
    assert pyfa.detection_errors(list(scores.values()), [m == t[:3] for m, t in scores])[0] < 10

    run.frames = vectors
    plda = pyfa.PLDA().fit(*run.lists("background"))
    in_python = plda.score_trials(plda.enroll(*run.lists("test/enroll")), run.lists("test/test")[0])
    assert np.nanmax(abs(in_python - run.matrix("plda"))) < 1e-3
    with pytest.raises(SystemExit, match="takes vectors and not speech"):
        run.step("enroll_speakers.py corpus/test/enroll plda other_models")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("score_trials.py exp/ubm exp/models/fa/test {tests}", "enrolled with another model"),
        ("score_trials.py exp/svm exp/models/nap/test {tests}", "enrolled with another model"),
        ("score_trials.py exp/ubm exp/stats/test/enroll {tests}", "has no models.scp"),
        ("score_trials.py --normalise z exp/ubm exp/models/map/test {tests}", "need a cohort"),
        ("score_trials.py --scoring linear exp/svm exp/models/svm/test {tests}", "only by svm"),
        ("train_subspace.py exp/feats/background", "accumulate_stats.py makes statistics"),
        ("train_subspace.py exp/subspace/fa", "holds vectors"),
        ("train_plda.py exp/subspace/fa", "needs an i-vector extractor"),
        ("train_plda.py exp/stats/background", "needs an i-vector extractor"),
        ("enroll_speakers.py nowhere exp/ubm", "nowhere: no such folder"),
        ("make_folds.py exp/stats/background exp/stats/background", "must differ"),
    ],
)
def test_inputs_that_do_not_belong_together_are_refused(full_run, tmp_path, line, message):
    with pytest.raises(SystemExit, match=message):
        full_run.step(line.format(tests="exp/stats/test/test corpus/test/trials"), tmp_path / "out")


def test_a_calibration_from_python_is_not_applied_to_systems_that_it_cannot_name(full_run, tmp_path):
    pyfa.Calibrator().fit([[0, 1, 2, 3], [1, 0, 3, 1]], [0, 1, 0, 1]).save(tmp_path / "own")
    paths = tmp_path / "own", "corpus/test/trials", "exp/scores/fa", tmp_path / "out"
    with pytest.raises(SystemExit, match="does not name its systems"):
        full_run.step("calibrate_scores.py", *paths)


def test_a_ubm_made_with_other_features_is_refused(experiment, full_run):
    run = experiment(features={"normalise": "mean"}).write()
    run.step("make_features.py --task speaker corpus/background feats")
    with pytest.raises(SystemExit, match=r"other features.*features.normalise is none there and mean here"):
        run.step("accumulate_stats.py feats", full_run.path / "exp/ubm", "stats")


def test_statistics_of_another_ubm_are_made_again_or_else_refused(experiment, full_run):
    run = experiment().write()
    run.step("make_features.py --task speaker corpus/test/enroll feats").step("train_ubm.py feats ubm")
    run.step("accumulate_stats.py feats ubm stats")
    fa = full_run.path / "exp/subspace/fa"
    run.step("enroll_speakers.py stats", fa, "models")
    expected = full_run.arrays("exp/models/fa/test/models.scp")
    np.testing.assert_array_equal(run.arrays("models/models.scp")["s00"], expected["s00"])
    (run.path / "stats/front_end.json").unlink()
    with pytest.raises(SystemExit, match="statistics are of another UBM"):
        run.step("enroll_speakers.py stats", fa, "models")


def test_kaldi_scores_an_exported_ubm_alike_and_its_copy_imports(experiment, run_kaldi):
    run = experiment().accumulate().step("export_ubm.py ubm kaldi")
    exported, features = run.path / "kaldi/final.dubm", run.path / "corpus/test/test/feats.ark"
    printed = run_kaldi("gmm-global-get-frame-likes", "--average", exported, f"ark:{features}", "ark,t:-")
    expected = {key: float(value) for key, value in map(str.split, printed.decode().splitlines())}
    run_kaldi("gmm-global-copy", "--binary=false", exported, run.path / "copy.dubm")
    run.step("import_ubm.py copy.dubm corpus/background imported")
    for folder in ("ubm", "imported"):
        gmm, tests = pyfa.load(run.path / folder).gmm_, run.tables["test/test"]["utt2spk"]
        ours = {key: frame_log_likelihoods(gmm, run.frames[key]).mean() for key in tests}
        assert ours == pytest.approx(expected, abs=1e-3)


def test_kaldi_reads_statistics_factors_and_supervectors(full_run, run_kaldi, tmp_path):
    for program, name in (
        ("copy-matrix", "stats/background/stats"),
        ("copy-vector", "subspace/fa/factors"),
        ("copy-vector", "models/fa/test/models"),
    ):
        run_kaldi(program, f"scp:{full_run.path}/exp/{name}.scp", f"ark:{tmp_path}/copy.ark")
        archives = sorted(full_run.path.glob(f"exp/{name}*.ark"), key=lambda path: (len(path.name), path))
        assert (tmp_path / "copy.ark").read_bytes() == b"".join(path.read_bytes() for path in archives)
