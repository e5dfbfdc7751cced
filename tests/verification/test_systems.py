"""The recipe's scores, against oracles."""

import numpy as np
import pytest
from sklearn.svm import SVC

import pyfa
from pyfa.io.sessions import Sessions, read_sessions, read_statistics
from pyfa.models.speaker import cohorts, model, pairs, statistics, subspaces, ubm
from pyfa.runner import Runner
from pyfa.settings import load_settings
from pyfa.speaker import factor_analysis, svm
from pyfa.speaker.scoring import FrameScorer, session_statistics
from pyfa.speaker.subspace import Subspace, random_subspace, update

NORMALISED = ["map", "fa", "fa_model", "fa_linear", "svm", "nap"]


def standard(value, others):
    return (value - np.mean(others)) / np.std(others)


def cohort_of(run, sex):
    return [key for key in run.table("exp/cohort/stats.scp") if run.sex(key[:3]) == sex]


def svm_decision(vectors, own, negatives, test):
    labels = [1] * len(own) + [-1] * len(negatives)
    machine = SVC(kernel="linear", tol=1e-7).fit([vectors[key] for key in own + negatives], labels)
    return machine.decision_function([vectors[test]])[0]


def test_every_row_scores_every_trial(full_run):
    expected = [f"{system}{kind}" for system in NORMALISED for kind in ("", "+z", "+t", "+zt", "+as")]
    expected += ["fa_unlabelled", "fa_r0", "fa_r1", "fa_r2"]
    assert list(dict.fromkeys(row["system"] for row in full_run.rows())) == expected
    for row in expected:
        assert list(full_run.scores(row)) == sorted(trial[:2] for trial in full_run.trials["test"])
    assert "No fa_r99: the data supports no rank above 12." in full_run.text("exp/results.txt")


@pytest.mark.parametrize("system", ["fa", "fa_model", "fa_linear", "svm", "nap", "fa_unlabelled", "fa+zt"])
def test_compensation_halves_the_errors_that_a_planted_channel_causes(full_run, system):
    assert full_run.figure(system) < 0.5 * full_run.figure("map")


def test_the_sweep_meets_map_and_fa(full_run):
    assert full_run.scores("fa_r0") == full_run.scores("map")
    assert full_run.scores("fa_r2") == full_run.scores("fa") != full_run.scores("fa_r1")


def test_the_sweep_and_one_normalisation_give_the_same_scores_alone(experiment, full_run):
    run = experiment(systems="fa_r0 fa_r2 fa_linear+t", normalisations=["t"]).run("--stop-stage", 6)
    assert run.scores("fa_r0") == pytest.approx(full_run.scores("map"), abs=1e-6)
    assert run.scores("fa_r2") == pytest.approx(full_run.scores("fa"), abs=1e-6)
    assert [path.name for path in (run.path / "exp/scores").glob("*+*")] == ["fa_linear+t"]
    assert run.scores("fa_linear+t") == pytest.approx(full_run.scores("fa_linear+t"), abs=1e-4)


def test_each_normalisation_equals_a_loop_over_the_cohort(full_run):
    fa = pyfa.load(full_run.path / "exp/subspace/fa")
    gmm, u = fa.gmm_, Subspace(fa.subspace_)
    everyone = list(full_run.table("exp/cohort/stats.scp"))
    models = full_run.arrays("exp/models/fa/test/models.scp")
    models |= fa.enroll([full_run.frames[key] for key in everyone], everyone)

    def score(name, test):
        frames, offsets = full_run.frames[test], models[name].reshape(1, *gmm.means.shape)
        stats = session_statistics(gmm, frames)
        return FrameScorer(gmm, 10).hybrid(frames, offsets, np.arange(1), u, stats)[0]

    for name, test, sex in (("s00", "s02-3", "m"), ("s03", "s03-4", "f")):
        cohort, plain = cohort_of(full_run, sex), score(name, test)
        z = {
            m: standard(score(m, test), [score(m, c) for c in cohort if c[:3] != m[:3]])
            for m in [name, *cohort]
        }
        pooled_z = standard(plain, [score(name, c) for c in everyone])
        pooled_t = standard(plain, [score(c, test) for c in everyone])
        expected = {
            "fa+z": z[name],
            "fa+t": standard(plain, [score(c, test) for c in cohort]),
            "fa+zt": standard(z[name], [z[c] for c in cohort]),
            "fa+as": (pooled_z + pooled_t) / 2,
        }
        assert {row: full_run.scores(row)[name, test] for row in expected} == pytest.approx(
            expected, abs=1e-3
        )


@pytest.mark.parametrize("system", ["svm", "nap"])
def test_svms_equal_libsvm_on_the_sessions_that_each_may_see(full_run, system):
    fa, background = pyfa.load(full_run.path / "exp/subspace/fa"), full_run.tables["background"]["utt2spk"]
    u = Subspace(fa.subspace_ if system == "svm" else fa.subspace_[..., :0])
    vectors = {
        key: svm.supervectors(u, session_statistics(fa.gmm_, frames), fa.gmm_.weights, 14)[0]
        for key, frames in full_run.frames.items()
    }
    if system == "nap":
        rows = np.array([vectors[key] for key in background]).reshape(12, 4, -1)
        top = np.linalg.svd((rows - rows.mean(axis=1, keepdims=True)).reshape(48, -1))[2][:2]
        vectors = {key: vector - top.T @ (top @ vector) for key, vector in vectors.items()}
    impostors = sorted(background.keys() - full_run.table("exp/cohort/stats.scp").keys())
    assert len(impostors) == 24

    def decision(own):
        return svm_decision(vectors, own, [key for key in impostors if key[:3] != own[0][:3]], "s02-3")

    plain = decision(["s00-0", "s00-1"])
    assert full_run.scores(system)["s00", "s02-3"] == pytest.approx(plain, abs=1e-4)
    expected = standard(plain, [decision([session]) for session in cohort_of(full_run, "m")])
    assert full_run.scores(f"{system}+t")["s00", "s02-3"] == pytest.approx(expected, abs=5e-3)


def test_speakers_shared_with_the_background_are_masked_out_of_its_cohort_and_impostors(audio_run):
    run = audio_run
    fa = pyfa.load(run.path / "exp/subspace/fa")
    vectors = {}
    for part in ("background", "added/enroll", "added/test"):
        entries = read_sessions(run.path / "exp/stats" / part).entries
        rows = svm.supervectors(
            Subspace(fa.subspace_), read_statistics([*entries.values()]), fa.gmm_.weights, 14
        )
        vectors |= zip(entries, rows, strict=True)
    drawn = run.table("exp/cohort/stats.scp")
    assert {"b00", "b01"} <= {key[:3] for key in drawn}
    strangers = [key for key in run.tables["background"]["utt2spk"] if key[:3] not in ("b00", "b01")]

    def decision(own):
        negatives = [key for key in strangers if key not in drawn and key[:3] != own[0][:3]]
        return svm_decision(vectors, own, negatives, "w01-6")

    plain = decision(["w00-4", "w00-5"])
    assert run.scores("svm", "added")["w00", "w01-6"] == pytest.approx(plain, abs=1e-4)
    expected = standard(plain, [decision([key]) for key in strangers if key in drawn])
    assert run.scores("svm+t", "added")["w00", "w01-6"] == pytest.approx(expected, abs=5e-3)
    notes = " ".join(run.text("exp/results.txt").split())
    assert "2 background speakers are also enrolled or tested in added" in notes
    assert "too few women: their cohort is not matched by sex" in notes


def test_training_in_shards_equals_algorithm_1_with_d_y_kept(full_run):
    background = read_sessions(full_run.path / "exp/stats/background")
    speakers = factor_analysis.Speakers(
        read_statistics(list(background.entries.values())), np.full(12, 4), 14
    )
    trained = pyfa.load(full_run.path / "exp/subspace/fa")
    scale = load_settings("speaker")["subspace.initial_scale"]
    u, offsets = random_subspace((4, 6, 2), scale, np.random.default_rng(0)), np.zeros((12, 4, 6), np.float32)
    for _ in range(6):
        sums, factors = factor_analysis.accumulate(u, speakers, offsets)
        offsets = speakers.offsets(u, speakers.weighted_factors(factors))
        u = Subspace(update(sums))
    np.testing.assert_allclose(trained.subspace_, u.basis, atol=1e-4)
    stored = list(full_run.arrays("exp/subspace/fa/factors.scp").values())
    np.testing.assert_allclose(stored, factors, atol=1e-3)
    assert (np.diff(trained.objectives_) > 0).all()


def test_scores_depend_on_neither_the_jobs_nor_much_on_the_shards(full_run, monkeypatch):
    monkeypatch.setattr(statistics, "SHARD_FRAMES", 1000)
    monkeypatch.setattr(pairs, "_SHARD_FRAMES", 1000)
    monkeypatch.setattr(pairs, "_MODELS_AT_ONCE", 5)
    monkeypatch.setattr(cohorts, "_PAIRS_AT_ONCE", 17)
    monkeypatch.setattr(subspaces, "_HELD_BYTES", 3000)
    monkeypatch.setattr(model, "VECTOR_SHARD_SESSIONS", 5)
    monkeypatch.setattr(Sessions.shards, "__defaults__", (10,))
    data, cohort = full_run.path / "corpus", read_sessions(full_run.path / "exp/cohort")

    def scores(jobs):
        base = pyfa.load(
            full_run.path / "exp/ubm", config=full_run.path / "settings.yaml", runner=Runner(jobs)
        )
        fa = pyfa.FactorAnalysis(base).fit(data / "background")
        systems = {"fa": fa, "svm": pyfa.SVM(fa).fit(data / "background", cohort=cohort)}
        return {
            f"{name}{norm}": own.score_trials(own.enroll(data / "test/enroll"), data / "test/test", by)
            for name, own in systems.items()
            for norm, by in {"": None, "+zt": cohort}.items()
        }

    one, many = scores(1), scores(16)
    for row, found in one.items():
        np.testing.assert_array_equal(found, many[row])
        assert np.nanmax(abs(found - full_run.matrix(row))) < 0.02


def test_the_ubm_does_not_depend_on_the_jobs(full_run, monkeypatch):
    monkeypatch.setattr(ubm, "SHARD_FRAMES", 1000)
    frames, _ = full_run.lists("background")
    one, many = (pyfa.UBM(gaussians=4, iterations=4, runner=Runner(jobs)).fit(frames) for jobs in (1, 16))
    assert one.digest == many.digest
