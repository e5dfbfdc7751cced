"""egs/tidigits/run.sh on the planted corpus of conftest.py."""

import numpy as np
import pytest

import pyfa
from pyfa.asr.stranded import mean_matrices
from pyfa.io.tables import read_rows, read_table

pytestmark = pytest.mark.xdist_group("planted")


def test_systems_that_keep_to_a_class_beat_si_with_as_many_gaussians(planted):
    results = planted.results()
    assert results["si", "all"][0] > 20
    for system in ("sw2", "ssgmm2", "oracle_age", "oracle_sex_age", "ca2"):
        assert results[system, "all"][0] < results["si", "all"][0] / 4, system
    assert results["si_adult", "child"][0] > 50 > 5 > results["si_adult", "adult"][0]
    rows = [line.split("\t") for line in (planted.exp / "significance.tsv").read_text().splitlines()]
    against_si = {row[0]: [float(field) for field in row[2:6]] for row in rows if row[1] == "all"}
    for system in ("sw2", "ssgmm2"):
        difference, _, high, p = against_si[system]
        assert difference == pytest.approx(results[system, "all"][0] - results["si", "all"][0], abs=1e-3)
        assert high < 0
        assert p < 0.05


def test_the_classes_are_the_planted_ones(planted):
    rows = read_table(planted.exp / "final/classes/2/utt2class")
    assert len({(key.startswith("man"), row.value) for key, row in rows.items()}) == 2


def test_weights_and_matrices_keep_to_a_class(planted):
    weights = pyfa.load(planted.exp / "final/sw2").states_.weights
    assert min(weights[0, :, :2].sum(axis=1).min(), weights[1, :, 2:].sum(axis=1).min()) > 0.9
    matrices = mean_matrices(pyfa.load(planted.exp / "final/ssgmm2").states_.mtms.counts)
    by_class = matrices.reshape(2, 2, 2, 2, 2).sum(axis=4).mean(axis=2)
    assert np.diagonal(by_class, axis1=1, axis2=2).min() > 0.95


def test_unusable_training_utterances_are_skipped_and_listed(planted):
    skipped = read_table(planted.exp / "skipped")
    assert list(skipped) == ["mantrain0-crowded", "mantrain0-nan"]
    assert "cannot be aligned" in skipped["mantrain0-crowded"].value


def test_unusable_test_utterances_are_empty_and_count_as_errors(planted):
    transcripts = read_table(planted.exp / "decode/sw2/test.txt")
    assert transcripts.keys() == planted.sets["test"].keys()
    assert transcripts["mantest0-nan"].fields == transcripts["mantest0-brief"].fields == []
    assert planted.results()["sw2", "all"][1] == 10 * 6 * 4 + 3
    assert (
        "mantest0-nan 2 / 2, 0 ins, 2 del, 0 sub" in (planted.exp / "errors/sw2/utterances.txt").read_text()
    )
    table = (planted.exp / "results.txt").read_text()
    assert "'mantest0-nan'" in table
    assert "'unheard'" in table


@pytest.mark.parametrize("name", ["final/alignment/words.ctm", "decode/ssgmm2/test.ctm"])
def test_word_times_are_the_planted_ones(planted, name):
    times = {}
    for row in read_rows(planted.exp / name):
        times.setdefault(row.key, []).append(
            (float(row.fields[1]), float(row.fields[1]) + float(row.fields[2]))
        )
    assert len(times) >= 60
    for key, spans in times.items():
        truth = planted.spans[key] / 100
        assert np.array(spans) == pytest.approx(np.column_stack([truth[:-1], truth[1:]]), abs=0.011)


def test_published_figures_stand_only_beside_the_papers_corpus(planted):
    assert "paper " not in (planted.exp / "results.txt").read_text().replace("the paper", "")


def test_every_figure_is_drawn_and_a_second_run_does_nothing(planted):
    drawn = {path.stem for path in (planted.exp / "figures").glob("*.png")}
    assert drawn == {"class_make_up", "class_weights", "mean_mtms", "errors_by_classes"}
    steps = [line for line in planted.run().splitlines() if ".py " in line and "local/" not in line]
    assert len(steps) > 15
    assert all(line.endswith("up to date") for line in steps)
