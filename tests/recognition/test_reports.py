"""The tables and figures of recognition results."""

import csv
import re

import numpy as np
import pytest
from matplotlib.figure import Figure

import pyfa
from pyfa.asr.stranded import mean_matrices
from pyfa.io.tables import read_table, write_table
from pyfa.paths import ROOT

pytestmark = pytest.mark.xdist_group("spoken")

SAID = "a b c d"
# Speaker -> what is heard: right, a substitution, a deletion and two insertions.
HEARD = {"s0": "a b c d", "s1": "a x c d", "s2": "a b c", "s3": "a b c d e f"}
SEXES = {"s0": "m", "s1": "m", "s2": "f", "s3": "f"}
GROUPS = {"s0": "man", "s1": "man", "s2": "girl", "s3": "girl"}


@pytest.fixture
def score(steps, tmp_path):
    """Score systems, each a dict like HEARD, on test sets with these tables. Give the rates."""

    def run(systems, sets=("test",), options="", **tables):
        for name in sets:
            (tmp_path / name).mkdir()
            own = {"utt2spk": {key: key for key in HEARD}, "text": dict.fromkeys(HEARD, SAID), **tables}
            for table, rows in own.items():
                write_table(tmp_path / name / table, rows)
            for system, heard in systems.items():
                (tmp_path / "decode" / system).mkdir(parents=True, exist_ok=True)
                write_table(tmp_path / "decode" / system / f"{name}.txt", heard)
        folders = " ".join(str(tmp_path / name) for name in (*sets, "decode", "out"))
        steps(f"score_recognition.py {options} {folders}")
        rows = csv.DictReader((tmp_path / "out/results.tsv").read_text().splitlines(), delimiter="\t")
        return {(row["system"], row["test_set"], row["group"]): float(row["value"]) for row in rows}

    return run


@pytest.fixture
def figures(monkeypatch):
    """The figures that are saved, by the start of their titles."""
    saved, save = {}, Figure.savefig

    def keep(figure, *arguments, **options):
        saved[figure.get_suptitle().split()[0]] = figure
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", keep)
    return saved


def test_results_break_down_by_sex_alone_and_by_any_label(score, tmp_path):
    rates = score({"si": HEARD}, spk2gender=SEXES, utt2mic={"s0": "near", "s1": "far", "s3": "far"})
    by_group = {group: rate for (_, _, group), rate in rates.items()}
    assert by_group == {"all": 25, "male": 12.5, "female": 37.5, "mic=near": 0, "mic=far": 37.5}
    assert re.search(r"male +female\n.*\nsi .* 12.50 +37.50", (tmp_path / "out/summary.txt").read_text())
    assert "mic=far" in (tmp_path / "out/results.txt").read_text()


def test_the_kinds_of_error_are_counted(score, tmp_path):
    score({"si": HEARD | {"s0": "x x x d"}})
    table = (tmp_path / "out/results.txt").read_text()
    assert re.search(r"insertions +deletions +substitutions +errors\n.*\nsi +2 +1 +4 +7\n", table)


def test_several_sets_with_long_names_fit_the_screen(score, tmp_path):
    systems = {"si": HEARD, "ssgmm32+fine+sp+wp+vtln+lda+sat": dict.fromkeys(HEARD, SAID), "m" * 60: HEARD}
    sets = "test", "recorded_in_the_street_in_winter_2020"
    rates = score(systems, sets, spk2group=GROUPS)
    assert {key[:2] for key in rates} == {(system, name) for system in systems for name in sets}
    screen = (tmp_path / "out/summary.txt").read_text()
    assert max(map(len, screen.splitlines())) <= 100
    assert screen.count("25.00 [") == 4
    assert (tmp_path / "out/errors/si" / sets[1] / "confusions.txt").exists()


def test_no_interval_is_impossible_and_no_zero_is_negative(score, tmp_path):
    score({"si": HEARD, "sgmm": HEARD, "sw2": HEARD | {"s1": "", "s3": SAID}}, spk2group=GROUPS)
    text = "".join(path.read_text() for path in (tmp_path / "out").glob("*.t[sx][vt]"))
    ends = [float(end) for pair in re.findall(r"\[([-+\d.]+), ([-+\d.]+)\]", text) for end in pair]
    assert max(map(abs, ends)) == 100
    assert "+0.00 [+0.00, +0.00]" in text
    assert not re.search(r"-0\.0+\b", text)


def test_published_figures_stand_under_the_corpuss_own_test_set_only(score, tmp_path):
    published = f"--published {ROOT}/egs/tidigits/conf/published.tsv"
    score({"si": HEARD, "sgmm": HEARD}, ("test", "street"), published, spk2group=GROUPS)
    rows = re.findall(r"  paper +(.*)", (tmp_path / "out/results.txt").read_text())
    assert [row.split() for row in rows] == [
        ["1.66", "1.86", "1.88", "2.08"],
        ["1.11", "1.26", "1.27", "1.36"],
    ]


def test_the_figure_of_errors_draws_the_rates(score, figures):
    score({"si": HEARD, "sw2": HEARD | {"s1": ""}, "sw8": HEARD | {"s3": SAID}}, spk2group=GROUPS)
    drawn = {
        (axes.get_title(), line.get_label()): list(line.get_ydata())
        for axes in figures["Errors"].axes
        for line in axes.lines
    }
    assert drawn == {
        ("adult", "si"): [12.5, 12.5],
        ("adult", "sw"): [50, 12.5],
        ("child", "si"): [37.5, 37.5],
        ("child", "sw"): [37.5, 12.5],
    }


def test_the_figures_of_models_draw_their_parameters(built, steps, figures):
    steps("plot_models.py --data data/train --classes classes/2 --models sw ssgmm --out figures")
    classes = read_table(built / "classes/2/utt2class")
    counts = np.zeros((2, 2))
    for key, row in classes.items():
        counts[int(key[5]) % 2, int(row.value) - 1] += 1
    bars = {own.get_label(): list(own.datavalues) for own in figures["What"].axes[0].containers}
    assert bars == {"man": list(counts[0]), "girl": list(counts[1])}
    heights = [axes.containers[-1].datavalues for axes in figures["Weights"].axes]
    assert np.array(heights) == pytest.approx(pyfa.load(built / "sw").states_.weights.mean(axis=1))
    images = [np.asarray(axes.images[0].get_array()) for axes in figures["Mixture"].axes[:2]]
    assert np.array(images) == pytest.approx(mean_matrices(pyfa.load(built / "ssgmm").states_.mtms.counts))
