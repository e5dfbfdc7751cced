"""What release 0.1.0 exported still opens, and gives the words and scores that it gave then."""

import pytest

import pyfa
from pyfa.io.tables import read_rows, read_table


def scores_in(path):
    return {(row.key, row.fields[0]): float(row.fields[1]) for row in read_rows(path)}


def test_an_exported_transcriber_gives_its_words(old):
    model = pyfa.load(old / "asr/exp/model.npz")
    for key, row in read_table(old / "asr/exp/decode/best/test.txt").items():
        assert model.transcribe(old / f"asr/audio/{key}.flac") == row.fields


def test_an_exported_verifier_gives_its_scores(old):
    model, audio = pyfa.load(old / "speaker/exp/model.npz"), old / "speaker/audio"
    for (name, test), score in scores_in(old / "speaker/exp/scores/best/test.txt").items():
        (enrolment,) = audio.glob(f"{name}-*")
        assert model.score(enrolment, audio / f"{test}.flac") == pytest.approx(score, abs=1e-3)
