import numpy as np
import pytest
from sklearn.svm import SVC

from pyfa.io.models import load_model
from pyfa.pipeline.speaker import accumulation, enrolment, pairs, sessions, subspace, ubm
from pyfa.pipeline.speaker.experiment import Experiment
from pyfa.settings import load_settings
from pyfa.speaker import factor_analysis, svm
from pyfa.speaker.scoring import FrameScorer, session_statistics
from pyfa.speaker.subspace import Subspace, random_subspace, update

NORMALISED = ["map", "fa", "fa_model", "fa_linear", "svm", "nap"]


def experiment_of(run):
    return Experiment(run.path / "data", run.path / "exp")


def figure(run, system, metric="eer"):
    rows = run.rows("exp/results.tsv")
    (row,) = [r for r in rows if (r["system"], r["group"], r["metric"]) == (system, "all", metric)]
    return float(row["value"])


def test_every_row_scores_every_trial(full_run):
    expected = [f"{system}{kind}" for system in NORMALISED for kind in ("", "+z", "+t", "+zt", "+as")]
    expected += ["fa_unlabelled", "fa_r0", "fa_r1", "fa_r2"]
    results = full_run.rows("exp/results.tsv")
    assert list(dict.fromkeys(row["system"] for row in results)) == expected
    assert {(row["group"], row["n"]) for row in results} == {("all", "96"), ("man", "48"), ("woman", "48")}
    for row in expected:
        assert list(full_run.scores(row)) == sorted((model, test) for model, test, _ in full_run.trials)
    assert "No fa_r99: the data supports no rank above 12." in full_run.text("exp/results.txt")


@pytest.mark.parametrize("system", ["fa", "fa_model", "fa_linear", "svm", "nap", "fa_unlabelled", "fa+zt"])
def test_compensation_halves_the_errors_that_a_planted_channel_causes(full_run, system):
    assert figure(full_run, system) < 0.5 * figure(full_run, "map")


@pytest.mark.parametrize("systems", ["fa_r0 fa_r2", "fa_r2 fa_r0 fa map"])
def test_the_sweep_meets_map_and_fa_whether_or_not_they_run(small_run, full_run, systems):
    run = small_run(systems=systems, normalisations=[]).score()
    assert run.scores("fa_r0") == pytest.approx(full_run.scores("map"), abs=1e-6)
    assert run.scores("fa_r2") == pytest.approx(full_run.scores("fa"), abs=1e-6)


def test_zt_norm_equals_a_loop_over_the_cohort_of_the_models_sex(full_run):
    experiment = experiment_of(full_run)
    gmm, u = experiment.ubm.gmm, experiment.subspace("fa")
    models = full_run.arrays("exp/models/fa/test/models.scp") | full_run.arrays("exp/models/fa/cohort.scp")

    def score(model, test):
        frames, offsets = full_run.frames[test], models[model].reshape(1, *gmm.means.shape)
        return FrameScorer(gmm, 10).hybrid(frames, offsets, np.arange(1), u, session_statistics(gmm, frames))[
            0
        ]

    def standard(value, others):
        return (value - np.mean(others)) / np.std(others)

    for model, test, sex in (("s00", "s02-3", "m"), ("s03", "s03-4", "f")):
        cohort = experiment.cohorts[sex]
        assert {full_run.tables["background"]["spk2gender"][session[:3]] for session in cohort} == {sex}
        z = {
            m: standard(score(m, test), [score(m, c) for c in cohort if c[:3] != m[:3]])
            for m in [model, *cohort]
        }
        assert full_run.scores("fa+z")[model, test] == pytest.approx(z[model], abs=1e-3)
        assert full_run.scores("fa+zt")[model, test] == pytest.approx(
            standard(z[model], [z[c] for c in cohort]), abs=1e-3
        )


@pytest.mark.parametrize("system", ["svm", "nap"])
def test_svms_equal_libsvm_on_the_sessions_that_each_may_see(full_run, system):
    experiment = experiment_of(full_run)
    gmm, u = experiment.ubm.gmm, experiment.subspace("fa" if system == "svm" else None)
    vectors = {
        key: svm.supervectors(u, session_statistics(gmm, frames), gmm.weights, 14)[0]
        for key, frames in full_run.frames.items()
    }
    if system == "nap":
        background = np.array([vectors[key] for key in full_run.tables["background"]["utt2spk"]]).reshape(
            12, 4, -1
        )
        top = np.linalg.svd((background - background.mean(axis=1, keepdims=True)).reshape(48, -1))[2][:2]
        vectors = {key: vector - top.T @ (top @ vector) for key, vector in vectors.items()}
    impostors, cohort = experiment.planned("impostors"), experiment.cohort_sessions
    assert sorted(impostors + cohort) == sorted(full_run.tables["background"]["utt2spk"])

    def decision(own, test):
        negatives = [key for key in impostors if key[:3] != own[0][:3]]
        labels = [1] * len(own) + [-1] * len(negatives)
        machine = SVC(kernel="linear", tol=1e-7).fit([vectors[key] for key in own + negatives], labels)
        return machine.decision_function([vectors[test]])[0]

    plain = decision(["s00-0", "s00-1"], "s02-3")
    others = [decision([session], "s02-3") for session in experiment.cohorts["m"]]
    assert full_run.scores(system)["s00", "s02-3"] == pytest.approx(plain, abs=1e-4)
    expected = (plain - np.mean(others)) / np.std(others)
    assert full_run.scores(f"{system}+t")["s00", "s02-3"] == pytest.approx(expected, abs=5e-3)


def test_training_in_shards_equals_algorithm_1_with_d_y_kept(full_run):
    background = experiment_of(full_run).sessions("background")
    stats = sessions.read_statistics(list(background.entries.values()))
    speakers = factor_analysis.Speakers(stats, np.full(12, 4), 14)
    trained = load_model(full_run.path / "exp/subspace/fa/subspace.npz", subspace.SessionSubspace)
    scale = load_settings("speaker")["subspace.initial_scale"]
    u, offsets = random_subspace((4, 6, 2), scale, np.random.default_rng(0)), np.zeros((12, 4, 6), np.float32)
    for _ in trained.objectives:
        sums, factors = factor_analysis.accumulate(u, speakers, offsets)
        offsets = speakers.offsets(u, speakers.weighted_factors(factors))
        u = Subspace(update(sums))
    np.testing.assert_allclose(trained.subspace.basis, u.basis, atol=1e-4)
    np.testing.assert_allclose(
        list(full_run.arrays("exp/subspace/fa/factors.scp").values()), factors, atol=1e-3
    )
    assert (np.diff(trained.objectives) > 0).all()


def test_scores_depend_on_neither_the_jobs_nor_much_on_the_shards(small_run, full_run, monkeypatch):
    for module in (accumulation, pairs):
        monkeypatch.setattr(module, "_SHARD_FRAMES", 1000)
    monkeypatch.setattr(pairs, "_MODELS_AT_ONCE", 5)
    monkeypatch.setattr(enrolment, "_VECTOR_SHARD_SESSIONS", 5)
    monkeypatch.setattr(subspace, "SHARD_SESSIONS", 10)
    one, many = (small_run(systems="fa svm").score(jobs) for jobs in (1, 16))
    for row in ("fa", "fa+zt", "svm", "svm+zt"):
        assert one.scores(row) == many.scores(row)
        assert one.scores(row) == pytest.approx(full_run.scores(row), abs=0.02)


def test_the_ubm_does_not_depend_on_the_jobs(small_run, monkeypatch):
    monkeypatch.setattr(ubm, "_SHARD_FRAMES", 1000)
    one, many = (small_run().train(jobs).text("exp/stats/background/ubm_digest") for jobs in (1, 16))
    assert one == many


def test_one_normalisation_alone_gives_the_same_scores(small_run, full_run):
    run = small_run(systems="fa+t", normalisations=["t"]).score()
    assert sorted(path.name for path in (run.path / "exp/scores").glob("fa*")) == ["fa", "fa+t"]
    assert run.scores("fa+t") == pytest.approx(full_run.scores("fa+t"), abs=1e-4)
