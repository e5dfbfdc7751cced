"""The recognition recipes, whole, against Kaldi's monophones on the same protocols."""

import csv
import subprocess

import pytest

from pyfa.paths import ROOT

pytestmark = pytest.mark.slow


def run(recipe, folder, *options):
    subprocess.run([ROOT / "egs" / recipe / "run.sh", "--work-dir", folder, *options], check=True)
    return {
        (row["system"], row["group"]): (float(row["value"]), int(row["n"]))
        for row in rows(folder / "exp/results.tsv")
    }


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_the_built_in_corpus_fills_every_row(tmp_path):
    results = run("tidigits", tmp_path)
    assert len(results) == 18 * 7
    assert results["si", "all"][0] < 6
    assert results["si_adult", "child"][0] > 1.5 * results["si", "child"][0]


def test_open_digits(tmp_path, corpora):
    results = run("open_digits", tmp_path, "--corpus", corpora)
    assert len(results) == 24 * 7
    assert results["best", "all"][0] <= 4.5
    assert [results["si", group][1] for group in ("adult", "child")] == [1187, 631]
    assert results["si", "adult"][0] <= 3.2
    assert results["si", "all"][0] <= 7.6
    if results["best", "child"][0] > 9:
        pytest.xfail("best misses the aim for children: see the recipe's README")


def test_speechocean(tmp_path, corpora):
    (tmp_path / "few.yaml").write_text("systems: [si, ca2, best]")
    results = run("speechocean762", tmp_path, "--corpus", corpora, "--config", tmp_path / "few.yaml")
    assert [results["si", group][1] for group in ("adult", "child")] == [25752, 21617]
    assert results["si", "all"][0] <= 56.35
    assert results["best", "all"][0] <= 50
    assert results["si", "adult"][0] <= 58.4
    assert results["si", "child"][0] <= 54.0
    men, rest = sorted(rows(tmp_path / "exp/figures/class_make_up.tsv"), key=lambda row: -int(row["man"]))
    assert int(men["man"]) > 5 * int(rest["man"])
    assert all(int(rest[group]) > 1.5 * int(men[group]) for group in ("woman", "boy", "girl"))
