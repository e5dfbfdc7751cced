"""The recognition recipes, whole, against the figures in expected/, and against Kaldi's monophones."""

import csv
import re
import subprocess
from pathlib import Path

import pytest

from pyfa.paths import ROOT

pytestmark = pytest.mark.slow


def run(recipe, folder, tolerance, *options):
    """Another CPU rounds differently, and so trains slightly different models. `tolerance` is in points."""
    subprocess.run([ROOT / "egs" / recipe / "run.sh", "--work-dir", folder, *options], check=True)
    results = results_in(folder / "exp/results.tsv")
    released = results_in(Path(__file__).with_name("expected") / f"{recipe}.tsv")
    for (system, group), (value, words) in results.items():
        expected, expected_words = released[system, group]
        assert words == expected_words
        # Chance moves the rate of a smaller group more.
        allowed = tolerance * (results[system, "all"][1] / words) ** 0.5
        assert value == pytest.approx(expected, abs=allowed), (system, group)
    return results


def results_in(path):
    return {(row["system"], row["group"]): (float(row["value"]), int(row["n"])) for row in rows(path)}


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))


def test_the_built_in_corpus_fills_every_row(tmp_path):
    results = run("tidigits", tmp_path, 0.6)
    assert len(results) == 19 * 7
    assert results["si", "all"][0] < 6
    assert results["best", "all"][0] < results["si+sp+sat", "all"][0] + 0.3
    assert results["si_adult", "child"][0] > 1.5 * results["si", "child"][0]
    assert "  paper" not in (tmp_path / "exp/results.txt").read_text()


def test_published_figures_need_a_corpus_that_is_not_marked_as_synthetic(tmp_path):
    def table(folder, *options):
        command = [ROOT / "egs/tidigits/run.sh", "--config=tiny.yaml", f"--work-dir={folder}", *options]
        subprocess.run(command, cwd=tmp_path, check=True)
        return (tmp_path / folder / "exp/results.txt").read_text()

    sizes = "synth: {men: 2, women: 2, boys: 0, girls: 0, utterances: 8}"
    (tmp_path / "tiny.yaml").write_text(f"systems: [si, sgmm]\n{sizes}\ntuning: {{held_out_fraction: 0}}")
    assert "  paper" not in table("built_in")
    assert "  paper" not in table("marked", "--corpus", "built_in/data/local/corpus")
    (tmp_path / "built_in/data/local/corpus/synthetic-tidigits.txt").unlink()
    assert "  paper" in table("unmarked", "--corpus", "built_in/data/local/corpus")


def test_open_digits(tmp_path, corpora):
    results = run("open_digits", tmp_path, 0.8, "--corpus", corpora)
    assert len(results) == 25 * 7
    assert results["best", "all"][0] <= 4.1
    assert [results["si", group][1] for group in ("adult", "child")] == [1187, 631]
    assert results["si", "adult"][0] <= 3.2
    assert results["si", "all"][0] <= 7.6
    assert results["best", "child"][0] <= 9  # Kaldi's monophones, tuned on the test set, have 13.15


def test_speechocean(tmp_path, corpora):
    (tmp_path / "few.yaml").write_text("systems: [si, ca2, best]")
    results = run("speechocean762", tmp_path, 0.5, "--corpus", corpora, "--config", tmp_path / "few.yaml")
    assert [results["si", group][1] for group in ("adult", "child")] == [25752, 21617]
    assert results["si", "all"][0] <= 56.85  # Kaldi's monophones, and what two trainings differ by
    assert results["best", "all"][0] <= 47.2
    assert results["si", "adult"][0] <= 58.85
    assert results["si", "child"][0] <= 54.5
    men, rest = sorted(rows(tmp_path / "exp/figures/class_make_up.tsv"), key=lambda row: -int(row["man"]))
    assert int(men["man"]) > 5 * int(rest["man"])
    assert all(int(rest[group]) > 1.5 * int(men[group]) for group in ("woman", "boy", "girl"))


def test_librispeech_asr(tmp_path, corpora):
    results = run("librispeech_asr", tmp_path, 0.7, "--corpus", corpora)
    assert results["best", "all"][1] == 6950
    assert results["best", "all"][0] < results["si+tri+lda+sat", "all"][0] - 1.5
    script, vowels = ROOT / "egs/librispeech_asr/local/measure_alignment.py", corpora / "hillenbrand"
    command = [script, tmp_path / "exp/model.npz", tmp_path / "data/test", "--vowels", vowels]
    printed = subprocess.check_output(command, text=True)
    figures = [list(map(float, re.findall(r"\d+\.\d+", line))) for line in printed.splitlines()]
    *boundaries, (inside,), (swapped, right) = figures
    assert all(error < 7.5 and near > 97 for error, near in boundaries)
    assert (inside > 99.5, swapped > 95, right < 2) == (True, True, True)
