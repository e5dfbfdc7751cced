"""What is reported of log-likelihood ratios, and trials that have no keys."""

import numpy as np
import pytest
from matplotlib.figure import Figure


def test_compute_eer_reports_ratios_at_any_operating_point(experiment, capsys, monkeypatch):
    run, saved = experiment(), []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: saved.append(figure))
    ratios = {"target": [-1, 1, 3, 5], "nontarget": [-5, -4, -3, -2, 2]}
    for name, place in ("trials", 0), ("scores", 1):
        lines = (f"a {ratio} {(kind, ratio)[place]}\n" for kind, own in ratios.items() for ratio in own)
        (run.path / name).write_text("".join(lines))
    run.step("compute_eer.py --prior 0.5 --miss-cost 1 --tippett t.png trials scores", config=None)
    printed = dict(map(str.split, capsys.readouterr().out.splitlines()))
    expected = {"minDCF": 10, "actDCF": 22.5, "threshold": 0, "misses": 25, "false_alarms": 20}
    assert {name: float(printed[name]) for name in expected} == expected
    # Only the trials from -1 to 2 are out of order: half of the targets and a fifth of the rest.
    assert float(printed["minCllr"]) == pytest.approx((0.5 * np.log2(1.4) + 0.2 * np.log2(3.5)) / 2, abs=1e-3)

    same, different, _ = saved[0].axes[0].lines
    assert np.unique(same.get_xdata() * np.log(10)) == pytest.approx(ratios["target"])
    assert different.get_ydata() == pytest.approx([1, 0.8, 0.6, 0.4, 0.2, 0])
    with pytest.raises(SystemExit, match="between 0 and 1"):
        run.step("compute_eer.py --prior 5 trials scores", config=None)


def test_the_recipe_reports_errors_at_its_own_threshold(experiment):
    run = experiment(systems=["best"], best={"among": ["fa"]}, decision={"prior": 0.5, "miss_cost": 1}).run()
    wrong = {True: [], False: []}
    for (model, test), ratio in run.scores("best").items():
        wrong[model == test[:3]].append((ratio > 0) != (model == test[:3]))
    found = [run.figure("best", name) for name in ("miss", "false_alarm")]
    assert found == pytest.approx([100 * np.mean(wrong[True]), 100 * np.mean(wrong[False])], abs=1e-3)
    assert run.figure("best", "min_cllr") < run.figure("best", "cllr")
    assert "figures/tippett.png" in run.text("exp/report.html")


@pytest.mark.parametrize(("least", "kept"), [(100, "worse"), (20, "better")])
def test_too_few_target_trials_keep_the_default(experiment, least, kept):
    run, rng = experiment(calibration={"min_targets": least}).write(), np.random.default_rng(0)
    for name, gap in ("better", 5), ("worse", 1):
        (run.path / name).mkdir()
        lines = (f"{model} {test} {rng.normal(gap * same)}\n" for model, test, same in run.trials["test"])
        (run.path / name / "dev.txt").write_text("".join(lines))
    run.step("train_calibration.py --dev corpus/test/trials . --default worse better worse calibration")
    run.step("calibrate_scores.py --name dev calibration corpus/test/trials . best")
    assert f"is {kept}, calibrated on 24 target trials" in run.text("best/dev.json")


@pytest.mark.parametrize("has_keyed_set", [False, True])
def test_blind_trials_are_scored_as_keyed_ones(experiment, full_run, has_keyed_set):
    run = experiment()
    if has_keyed_set:
        run.add_test_set("keyed", ["t00", "t02"])
    pairs = [f"{model}\t{test}\r\n" for model, test, _ in run.write().trials.pop("test")]
    (run.path / "corpus/test/trials").write_text("".join(reversed(pairs)))
    run.run()
    assert run.scores("fa+zt") == pytest.approx(full_run.scores("fa+zt"))
    assert "test: 96 trials with no keys" in run.printed
    assert {row["test_set"] for row in run.rows()} == ({"keyed"} if has_keyed_set else set())
    with pytest.raises(SystemExit, match="not marked target or nontarget"):
        run.step("compute_eer.py corpus/test/trials exp/scores/fa/test.txt", config=None)
