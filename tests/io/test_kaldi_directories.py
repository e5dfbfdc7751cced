"""Directories that Kaldi's own tools leave."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import pyfa
from pyfa.errors import UserError
from pyfa.io.archive import keep_arrays, parse_location, read_entries, read_shape
from pyfa.io.audio import write_audio
from pyfa.io.recordings import _files_of, read_utterances
from pyfa.io.speech import Speech
from pyfa.io.tables import write_table

MATRIX = np.arange(60, dtype=np.float32).reshape(12, 5)


@pytest.fixture
def places(tmp_path):
    entries = keep_arrays([("a", MATRIX), ("b", -MATRIX)], tmp_path / "x.ark")
    return {key: entry.location for key, entry in entries.items()}


@pytest.mark.parametrize(
    ("part", "expected"),
    [("", MATRIX), ("[0:9]", MATRIX[:10]), ("[2:13,1:2]", MATRIX[2:, 1:3]), ("[:,4:4]", MATRIX[:, 4:])],
)
def test_ranges_and_renamed_keys_are_read(places, part, expected):
    entry = parse_location("sp0.9-a", places["a"] + part)
    assert_array_equal(next(read_entries([entry])), expected)
    assert read_shape(entry) == expected.shape


def test_kaldi_takes_the_same_ranges(places, run_kaldi, tmp_path):
    write_table(tmp_path / "x.scp", {"new": f"{places['b']}[2:13,1:2]"})
    printed = run_kaldi("copy-feats", f"scp:{tmp_path}/x.scp", "ark,t:-").decode()
    (ours,) = read_entries([parse_location("new", f"{places['b']}[2:13,1:2]")])
    assert [float(word) for word in printed.split()[2:-1]] == ours.ravel().tolist()


def test_a_stale_offset_or_a_wrong_range_is_refused(places):
    for key, value in (
        ("a", places["b"]),
        ("new", places["a"] + "0"),
        ("a", places["a"] + "[0:15]"),
        ("a", places["a"] + "[3]"),
    ):
        with pytest.raises(UserError, match=r"stale|range"):
            read_shape(parse_location(key, value))


def test_audio_in_an_archive_late_ends_and_a_channel_column_are_read(tmp_path, bursts):
    write_audio(tmp_path / "a.wav", np.stack([bursts(), -bursts()], axis=1), 8000)
    (tmp_path / "wav.ark").write_bytes(b"rec " + (tmp_path / "a.wav").read_bytes())
    write_table(tmp_path / "wav.scp", {"rec": "wav.ark:4"})
    write_table(tmp_path / "segments", {"left": "rec 0 1 0", "right": "rec 1 2.2 1"})
    (sources,) = Speech(tmp_path).audio_shards("none")
    left, right = (samples for _, samples in read_utterances(sources, 8000, []))
    assert_array_equal(np.concatenate([left, -right]), bursts())


def test_times_follow_the_frame_shift_file(script, tmp_path):
    rng = np.random.default_rng(0)
    frames = [(f"u{n}", rng.normal(np.repeat([0, 9, 5, 0], 25)[:, None], 1, (100, 3))) for n in range(4)]
    write_table(
        tmp_path / "feats.scp",
        {key: own.location for key, own in keep_arrays(frames, tmp_path / "x.ark").items()},
    )
    write_table(tmp_path / "text", {key: "oh" for key, _ in frames})
    model = pyfa.GMMHMM(pyfa.Lang.from_text(tmp_path), gaussians=1).fit(tmp_path)
    (tmp_path / "frame_shift").write_text("0.01\n")
    (usual,) = model.align(tmp_path)[0].words
    (tmp_path / "frame_shift").write_text("0.02\n")
    script("steps/make_features.py", tmp_path, tmp_path / "copy")
    (slow,) = model.align(tmp_path / "copy")[0].words
    assert (slow.start, slow.duration) == pytest.approx((2 * usual.start, 2 * usual.duration))


def test_features_in_files_of_their_own_are_read(tmp_path):
    keep_arrays([("a", MATRIX)], tmp_path / "a.mat")
    (tmp_path / "a.mat").write_bytes((tmp_path / "a.mat").read_bytes().removeprefix(b"a "))
    write_table(tmp_path / "feats.scp", {"all": "a.mat", "some": "a.mat[0:9]"})
    found = Speech(tmp_path).archive_locations("feats.scp")
    whole, part = read_entries([parse_location(*own) for own in found.items()])
    assert (whole.tolist(), part.tolist()) == (MATRIX.tolist(), MATRIX[:10].tolist())


@pytest.mark.parametrize(
    ("command", "is_known"),
    [
        ("sox a.wav -t wav - 2>&1 | cat", True),
        ('sox "|cat b.wav" a.wav -t wav -', False),
        ("cat a.wav || bash other", False),
        ("ffmpeg -i list -f wav -", False),
    ],
)
def test_a_command_is_taken_as_unchanged_only_if_all_its_inputs_are_known(tmp_path, command, is_known):
    for name in "a.wav", "b.wav", "list":
        (tmp_path / name).touch()
    write_table(tmp_path / "wav.scp", {"a": f"{command} |"})
    assert _files_of(Speech(tmp_path, tmp_path).audio["a"]) == [str(tmp_path / "a.wav")] * is_known
