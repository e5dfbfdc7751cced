import re
import shutil

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import ndtr

import pyfa
from pyfa.io.tables import write_table
from pyfa.paths import ROOT
from pyfa.report import verification_measures


def values(rows, *keys):
    return {tuple(row[key] for key in keys): row for row in rows if row.get("group", "all") == "all"}


def test_compute_eer_agrees_with_the_table(full_run, capsys):
    full_run.step("compute_eer.py corpus/test/trials exp/scores/map/test.txt", config=None)
    eer, cost = full_run.figure("map"), full_run.figure("map", "min_dcf")
    assert capsys.readouterr().out == f"EER {eer:.2f}\nminDCF {cost:.2f}\n"
    row = values(full_run.rows(), "system", "metric")["map", "eer"]
    assert float(row["ci_low"]) < eer < float(row["ci_high"])


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        ("a x target\nb x target", "no nontarget trial"),
        ("a x nontarget", "no target trial"),
        ("a x target\nc x nontarget", "trials:2: trial 'c x' has no score"),
    ],
)
def test_compute_eer_refuses_one_class_and_subsets(experiment, trials, message):
    run = experiment()
    (run.path / "trials").write_text(trials)
    (run.path / "scores").write_text("a x 1\nb x 0\n")
    with pytest.raises(SystemExit, match=message):
        run.step("compute_eer.py trials scores", config=None)


def test_the_table_is_the_same_when_one_system_is_read_at_a_time(full_run, monkeypatch):
    monkeypatch.setattr(verification_measures, "_SCORES_AT_ONCE", 1)
    full_run.step("report_verification.py --plan exp/plan corpus/test exp/scores one_by_one")
    assert full_run.rows("one_by_one/results.tsv") == full_run.rows()


def test_gains_are_paired(full_run):
    gains = values(full_run.rows("exp/gains.tsv"), "system", "baseline", "metric")
    expected = full_run.figure("map") - full_run.figure("fa")
    assert float(gains["fa", "map", "eer"]["value"]) == pytest.approx(expected, abs=1e-3)
    assert float(gains["fa", "map", "eer"]["ci_low"]) > 0
    # Equal scores differ in no replicate, however wide their own intervals.
    same = gains["fa_r0", "map", "eer"]
    assert same["ci_low"] == same["ci_high"] == "0.0000"


def test_results_break_down_by_sex_and_by_the_users_own_labels(full_run):
    belongs = {
        "all": lambda model, test: True,
        "man": lambda model, test: full_run.sex(model) == "m",
        "woman": lambda model, test: full_run.sex(model) == "f",
        "dialect=north": lambda model, test: model < "s02",
        "dialect=south": lambda model, test: model >= "s02",
        "microphone=desk": lambda model, test: test.endswith("2"),
        "microphone=phone": lambda model, test: not test.endswith("2"),
    }
    rows = {row["group"]: row for row in full_run.rows() if (row["system"], row["metric"]) == ("map", "eer")}
    assert rows.keys() == belongs.keys()
    for group, row in rows.items():
        own = {pair: score for pair, score in full_run.scores("map").items() if belongs[group](*pair)}
        eer, _ = pyfa.detection_errors(list(own.values()), [model == test[:3] for model, test in own])
        assert (float(row["value"]), int(row["n"])) == (pytest.approx(eer, abs=1e-4), len(own))
        assert group == "all" or f"map, {group}" in full_run.text("exp/results.txt")


@pytest.mark.parametrize("name", ["full_run", "audio_run"])
def test_a_run_ends_with_one_table_that_fits_the_screen(request, name):
    run = request.getfixturevalue(name)
    summary = run.text("exp/summary.txt")
    assert summary in run.printed
    assert max(map(len, summary.splitlines())) <= 100
    assert re.search(r"^svm +SVM on compensated", summary, re.MULTILINE)
    assert ("pyfa verify exp/model.npz" in run.printed) == (name == "audio_run")
    for file in ("summary.txt", "results.txt", "results.tsv", "gains.tsv"):
        assert not re.search(r"-0\.0+\b", run.text(f"exp/{file}"))


def test_the_figures_show_the_results(full_run, tmp_path, monkeypatch):
    drawn = {}
    save = Figure.savefig

    def keep(figure, *arguments, **options):
        drawn[figure.get_suptitle().split()[0]] = figure
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", keep)
    full_run.step("report_verification.py corpus/test exp/scores", tmp_path)
    assert sorted(path.name for path in (tmp_path / "figures").iterdir()) == [
        "det.png",
        "objective.png",
        "rank.png",
    ]

    shown = ["map", "map+zt", "fa", "fa+zt", "svm", "svm+zt"]
    assert [text.get_text() for text in drawn["Detection"].legends[0].texts] == [*shown, "EER", "minDCF"]
    lines = drawn["Detection"].axes[0].lines
    marks = [100 * ndtr(line.get_xydata()[0]) for line in lines if line.get_marker() == "o"]
    np.testing.assert_allclose(marks, [[max(full_run.figure(row), 0.05)] * 2 for row in shown], atol=1e-3)
    scores = full_run.scores("map")
    targets, others = ([s for (m, t), s in scores.items() if (m == t[:3]) == same] for same in (True, False))
    points = [(np.mean(np.greater(others, s)), np.mean(np.less_equal(targets, s))) for s in scores.values()]
    curve = ndtr(lines[0].get_xydata())[1:]
    assert len(curve) > 10
    assert abs(curve[:, None] - points).max(axis=2).min(axis=1).max() < 1e-3

    for axes, metric in zip(drawn["Factor"].axes, ("eer", "min_dcf"), strict=True):
        expected = [(rank, full_run.figure(f"fa_r{rank}", metric)) for rank in range(3)]
        np.testing.assert_allclose(axes.lines[0].get_xydata(), expected, atol=1e-3)

    curves = {line.get_label(): tuple(line.get_ydata()) for line in drawn["Training"].axes[0].lines}
    names = "fa", "fa_r1", "fa_unlabelled"
    assert curves == {name: pyfa.load(full_run.path / "exp/subspace" / name).objectives_ for name in names}


def test_conditions_stand_side_by_side_with_their_labels_and_the_published_figures(experiment, full_run):
    run = experiment().write()
    for name in ("sre05", "noisy"):
        shutil.copytree(run.path / "corpus/test", run.path / "sets" / name)
        shutil.copytree(full_run.path / "exp/plan", run.path / name / "exp/plan")
        shutil.copytree(full_run.path / "exp/scores", run.path / name / "exp/scores")
    (run.path / "sets/noisy/description").write_text("simulated channels\n")
    (run.path / "noisy/exp/scores/map+t/test.txt").write_text(full_run.text("exp/scores/map+z/test.txt"))
    run.step("pool_runs.py speaker sre05 noisy exp")
    published = ROOT / "egs/sre05/local/published.tsv"
    run.step(
        "report_verification.py --plan exp/plan sets/sre05 sets/noisy exp/scores exp --published", published
    )
    assert run.scores("map+t", "sre05") == full_run.scores("map+t")
    assert run.scores("map+t", "noisy") == full_run.scores("map+z")
    assert {row["test_set"] for row in run.rows()} == {"sre05", "noisy"}
    title, header, _, baseline, *_ = run.text("exp/results.txt").strip().splitlines()
    assert title == "Table 1. The MAP baseline (noisy: simulated channels)"
    assert " ".join(header.split()) == "system sre05 minDCF sre05 EER paper noisy minDCF noisy EER"
    assert "3.83 / 7.15" in baseline


def test_a_submissions_decisions_follow_the_normalised_scores(experiment, full_run):
    run = experiment(submission={"threshold": 1.5}).write()
    sides = {key: f"n{key} {'AB'[key.endswith('2')]}" for key in run.tables["test/test"]["utt2spk"]}
    write_table(run.path / "corpus/test/test/reco2file_and_channel", sides)
    run.step(
        "write_nist_submission.py corpus/test", full_run.path / "exp/scores/fa+zt/test.txt", "submission"
    )
    lines = [line.split() for line in run.text("submission/test.txt").splitlines()]
    assert lines[0][:8] == ["1conv4w", "n", "1conv4w", "m", "S00", "ns00-2", "b", "t"]
    assert {(line[4].lower(), line[5][1:]): float(line[8]) for line in lines} == full_run.scores("fa+zt")
    assert {(line[7], float(line[8]) > 1.5) for line in lines} == {("t", True), ("f", False)}
