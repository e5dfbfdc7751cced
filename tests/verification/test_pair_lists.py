import subprocess
import sys
from itertools import product

import pytest

import pyfa
from pyfa.errors import UserError
from pyfa.io.pair_lists import read_pairs


def test_a_list_gets_the_ratios_of_its_pairs_one_by_one(audio_run, tmp_path):
    pairs = [*product(["s01-2", "s00-0"], ["s00-2", "s01-3", "s01-2"]), ("s00-0", "s00-2")]
    (tmp_path / "list").write_text("".join(f"{int(a[:3] == b[:3])} {a}.wav {b}.wav\n" for a, b in pairs))
    model, audio = audio_run.path / "exp/model.npz", audio_run.path / "audio"
    command = [
        sys.executable,
        "-c",
        "from pyfa.cli import main; main()",
        "score",
        model,
        "list",
        "--root",
        audio,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert [(a[:-4], b[:-4]) for a, b, _ in lines] == pairs
    expected = [pyfa.load(model).score(audio / a, audio / b) for a, b, _ in lines]
    assert [float(line[2]) for line in lines] == pytest.approx(expected, abs=1e-3)
    eer, _ = pyfa.detection_errors(expected, [a[:3] == b[:3] for a, b in pairs])
    assert f"EER {eer:.2f}" in done.stderr.splitlines()


@pytest.fixture
def read(tmp_path):
    for name in ("a", "b", "c d"):
        (tmp_path / name).touch()

    def read(text):
        (tmp_path / "list").write_bytes(text.encode())
        return [(*pair.names, pair.is_target) for pair in read_pairs(tmp_path / "list", tmp_path)]

    return read


@pytest.mark.parametrize(
    "text", ["1 a b\n0 b a", "\ufeffa\tb Target\r\n\r\n b  a\tNONTARGET \r\n", "a b 1\n0\tb a"]
)
def test_keys_may_stand_first_or_last(read, text):
    assert read(text) == [("a", "b", True), ("b", "a", False)]


def test_tabs_part_names_that_hold_spaces(read):
    assert read("a\tc d") == [("a", "c d", None)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b\n1 a b", ":2: give every"),
        ("a c d", ":1: expected"),
        ("\na x\nx a", r"^\S+:2: no such"),
        ("", "no pair"),
    ],
)
def test_a_wrong_list_is_refused_with_its_line(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)
