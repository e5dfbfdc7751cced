import numpy as np
import pytest
from matplotlib.image import imread

from pyfa.paths import ROOT


def values(rows, *keys):
    return {tuple(row[key] for key in keys): row for row in rows if row.get("group", "all") == "all"}


def test_compute_eer_agrees_with_the_table(full_run, capsys):
    full_run.step("compute_eer", "data/test/trials", "exp/scores/map/test.txt")
    results = values(full_run.rows("exp/results.tsv"), "system", "metric")
    eer, cost = (float(results["map", metric]["value"]) for metric in ("eer", "min_dcf"))
    assert capsys.readouterr().out == f"EER {eer:.2f}\nminDCF {cost:.2f}\n"
    assert float(results["map", "eer"]["ci_low"]) < eer < float(results["map", "eer"]["ci_high"])


@pytest.mark.parametrize(
    ("trials", "message"),
    [
        ("a x target\nb x target", "no nontarget trial"),
        ("a x nontarget", "no target trial"),
        ("a x target\nc x nontarget", "trials:2: trial 'c x' has no score"),
    ],
)
def test_compute_eer_refuses_one_class_and_subsets(small_run, trials, message):
    run = small_run()
    (run.path / "trials").write_text(trials)
    (run.path / "scores").write_text("a x 1\nb x 0\n")
    with pytest.raises(SystemExit, match=message):
        run.step("compute_eer", "trials", "scores")


def test_gains_are_paired(full_run):
    results = values(full_run.rows("exp/results.tsv"), "system", "metric")
    gains = values(full_run.rows("exp/gains.tsv"), "system", "baseline", "metric")
    expected = float(results["map", "eer"]["value"]) - float(results["fa", "eer"]["value"])
    assert float(gains["fa", "map", "eer"]["value"]) == pytest.approx(expected, abs=1e-3)
    assert float(gains["fa", "map", "eer"]["ci_low"]) > 0
    same = gains[
        "fa_r0", "map", "eer"
    ]  # equal scores differ in no replicate, however wide their own intervals
    assert float(same["ci_low"]) == float(same["ci_high"]) == 0


def test_the_figures_are_drawn(full_run):
    for name in ("det", "rank", "objective"):
        assert np.ptp(imread(full_run.path / f"exp/figures/{name}.png")[..., :3], axis=2).max() > 0.5


def test_conditions_stand_side_by_side_with_their_labels_and_the_published_figures(small_run):
    settings = {"systems": "map", "normalisations": ["t"]}
    pooled = small_run("both", **settings)
    small_run("both/sre05", **settings).score()
    second = small_run("both/noisy", speakers=8, **settings).score()
    (second.path / "data/description").write_text("simulated channels\n")
    pooled.report("--published", ROOT / "egs/sre05/local/published.tsv", "--conditions", "sre05", "noisy")
    assert pooled.text("exp/scores/map+t/noisy.txt") == second.text("exp/scores/map+t/test.txt")
    assert {row["test_set"] for row in pooled.rows("exp/results.tsv")} == {"sre05", "noisy"}
    title, header, _, baseline, *_ = pooled.text("exp/results.txt").strip().splitlines()
    assert title == "Table 1. The MAP baseline (noisy: simulated channels)"
    assert " ".join(header.split()) == "system sre05 minDCF sre05 EER paper noisy minDCF noisy EER"
    assert "3.83 / 7.15" in baseline


def test_a_submissions_decisions_follow_the_normalised_scores(small_run):
    run = small_run(systems="fa", submission={"threshold": 1.5})
    tests = run.tables["test/test"]
    tests["reco2file_and_channel"] = {key: f"n{key} {'AB'[key.endswith('2')]}" for key in tests["utt2spk"]}
    run.score().step("write_nist_submission", "data", "exp", "exp/submission")
    lines = [line.split() for line in run.text("exp/submission/test.txt").splitlines()]
    assert lines[0][:8] == ["1conv4w", "n", "1conv4w", "m", "S00", "ns00-2", "b", "t"]
    assert {(line[4].lower(), line[5][1:]): float(line[8]) for line in lines} == run.scores("fa+zt")
    assert {(line[7], float(line[8]) > 1.5) for line in lines} == {("t", True), ("f", False)}
