import pickle
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from pyfa.errors import UserError
from pyfa.io.archive import MAX_OPEN_FILES, ArchiveWriter, Entry, parse_location, read_entries, read_shape

MATRIX = np.random.default_rng(0).normal(0, 10, (30, 4)).astype(np.float32)
SIX = np.arange(6).reshape(2, 3)
SPAN = struct.pack("<ffii", 0, 65535, 2, 3)
# Objects spelled out from Kaldi's format, with their values.
OBJECTS = {
    "FM": (b"\0BFM \4\2\0\0\0\4\3\0\0\0" + SIX.astype("<f4").tobytes(), SIX),
    "DM": (b"\0BDM \4\2\0\0\0\4\3\0\0\0" + SIX.astype("<f8").tobytes(), SIX),
    "FV": (b"\0BFV \4\6\0\0\0" + SIX.astype("<f4").tobytes(), SIX.ravel()),
    "DV": (b"\0BDV \4\6\0\0\0" + SIX.astype("<f8").tobytes(), SIX.ravel()),
    "CM": (b"\0BCM " + SPAN + struct.pack("<4H", 0, 64, 192, 255) * 3 + bytes([0, 3, 1, 4, 2, 5]), SIX),
    "CM2": (b"\0BCM2 " + SPAN + SIX.astype("<u2").tobytes(), SIX),
    "CM3": (b"\0BCM3 " + SPAN + bytes(range(6)), SIX * 257),
    "text matrix": (b" [\n  0 1 2 \n  3 4 5 ]", SIX),
    "text row": (b" [\r\n  1 2.5 ]", [[1, 2.5]]),
    "text integers": (b" [ 0 1 ]", [0, 1]),
    "text mixed": (b" [ 1 2.5 1e-3 ]", [1, 2.5, 0.001]),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("my archives")


def entry_of(folder, content):
    (folder / "one.ark").write_bytes(b"u " + content)
    return Entry("u", str(folder / "one.ark"), 2)


def entries_in(scp):
    return [parse_location(*line.split(maxsplit=1)) for line in scp.read_text("utf-8").splitlines()]


def write(folder, items, name="a"):
    """Write under a temporary name and rename, as a step does."""
    with ArchiveWriter(folder / "partial", folder / f"{name}.scp", folder / f"{name}.ark") as writer:
        returned = [writer.write(key, array) for key, array in items.items()]
    (folder / "partial").replace(folder / f"{name}.ark")
    assert entries_in(folder / f"{name}.scp") == returned
    return returned


@given(
    st.dictionaries(
        st.text("01aé_-:[|", min_size=1), arrays(np.float32, array_shapes(max_dims=2)), min_size=1, max_size=4
    )
)
def test_what_is_written_is_read_in_any_order(folder, items):
    entries = write(folder, items)[::-1]
    for entry, array in zip(entries, read_entries(entries), strict=True):
        assert_array_equal(array, items[entry.key], strict=True)
        assert read_shape(entry) == array.shape


def test_other_types_and_empty_arrays_are_written_as_float32(folder):
    items = {"a": MATRIX.astype(float).T, "b": np.array([True, False]), "c": SIX, "d": np.zeros(0)}
    *read, empty = read_entries(write(folder, items | {"e": np.zeros((0, 39))}))
    for actual, expected in zip(read, items.values(), strict=True):
        assert_array_equal(actual, expected.astype(np.float32), strict=True)
    assert empty.shape == (0, 0)


@pytest.mark.parametrize("kind", OBJECTS)
def test_each_kind_of_object_is_read_and_any_cut_is_refused(folder, kind):
    content, expected = OBJECTS[kind]
    entry = entry_of(folder, content + b"\nnext  [ 7 ]\n")
    [array] = read_entries([entry])
    assert_allclose(array, np.array(expected, np.float32), atol=1e-3, strict=True)
    assert array.flags.carray
    assert read_shape(entry) == array.shape
    for length in range(len(content)):
        for read in read_shape, lambda entry: list(read_entries([entry])):
            with pytest.raises(UserError, match=r"one\.ark: entry 'u' at byte 2: .*cut short"):
                read(entry_of(folder, content[:length]))


def test_a_file_of_one_object_needs_no_key(folder):
    (folder / "mean.vec").write_bytes(OBJECTS["FV"][0])
    assert read_shape(parse_location("u", f"{folder}/mean.vec")) == (6,)


def test_entries_may_alternate_between_more_files_than_stay_open(folder):
    entries = [write(folder, {"u": np.array([n])}, f"part{n}")[0] for n in range(MAX_OPEN_FILES + 2)]
    assert [array[0] for array in read_entries(entries * 2)] == list(range(len(entries))) * 2


def test_a_stale_offset_never_gives_another_utterance(folder):
    old = write(folder, {"a": MATRIX, "b": MATRIX})
    write(folder, {"b": MATRIX, "a": MATRIX})
    for entry in *old, old[0]._replace(offset=1):
        with pytest.raises(UserError, match="offset is stale"):
            list(read_entries([entry]))


def test_a_pickle_is_never_loaded(folder):
    class Payload:
        def __reduce__(self):
            return (folder / "loaded").touch, ()

    for prefix in b"PKL", b"\0BPKL", b"NPY":
        with pytest.raises(UserError, match=r"pickle|not a float matrix"):
            list(read_entries([entry_of(folder, prefix + pickle.dumps(Payload()))]))
    assert not (folder / "loaded").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 2**31 - 1), "cut short"),
        (b"\0BCM " + struct.pack("<ffii", 0, 1, 2**30, 2**30), "cut short"),
        (b"\0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 0), "damaged"),
        (b"\0BFV " + struct.pack("<bi", 4, -1) + bytes(8), "damaged"),
        (b"\0B\4\1\0\0\0\4\7\0\0\0", "not a float matrix"),
        (b" [\n 1 2\n 3 ]\n", "differ in length"),
        (b" [ 1 2\nv  [ 3 ]\n", "not a number"),
    ],
)
def test_bad_objects_are_refused(folder, content, cause):
    with pytest.raises(UserError, match=cause):
        list(read_entries([entry_of(folder, content)]))


def test_a_missing_archive_or_a_folder_is_named(folder):
    for path, cause in (folder / "absent.ark", "No such file"), (folder, "not a file"):
        with pytest.raises(UserError, match=f"{path.name}: .*{cause}"):
            read_shape(Entry("u", str(path), 2))


def test_locations():
    assert parse_location("u", "/a b/c:d.ark:17\r") == ("u", "/a b/c:d.ark", 17, "")
    for value in "copy-feats ark:a.ark ark:- |", "-", "":
        with pytest.raises(UserError):
            parse_location("u", value)


@pytest.mark.parametrize("key", ["", "a b", "a\n", "taken"])
def test_a_bad_key_is_not_written(folder, key):
    with ArchiveWriter(folder / "k.ark", folder / "k.scp", "k.ark") as writer:
        writer.write("taken", MATRIX)
        with pytest.raises(ValueError, match="the key"):
            writer.write(key, MATRIX)


@pytest.mark.parametrize(
    ("form", "method"), [("ark", None), ("ark,t", None), ("ark", 2), ("ark", 3), ("ark", 5)]
)  # the methods give CM, CM2 and CM3
def test_kaldi_reads_ours_and_we_read_kaldis(run_kaldi, tmp_path, form, method):
    write(tmp_path, {"a": MATRIX, "b": MATRIX[:1]})
    flags = ["--compress", f"--compression-method={method}"] if method else []
    run_kaldi("copy-feats", *flags, f"scp:{tmp_path}/a.scp", f"{form},scp:{tmp_path}/k.ark,{tmp_path}/k.scp")
    run_kaldi("copy-feats", f"ark:{tmp_path}/k.ark", f"ark,scp:{tmp_path}/plain.ark,{tmp_path}/plain.scp")
    ours, kaldis = (list(read_entries(entries_in(tmp_path / name))) for name in ("k.scp", "plain.scp"))
    for actual, expected, original in zip(ours, kaldis, [MATRIX, MATRIX[:1]], strict=True):
        assert_allclose(actual, expected, atol=1e-4, strict=True)
        assert_allclose(actual, original, atol=0.3 if method else 1e-4)


@pytest.mark.parametrize("kind", OBJECTS)
@given(data=st.data())
def test_a_damaged_entry_gives_a_value_or_a_refusal(folder, damaged, kind, data):
    entry = entry_of(folder, data.draw(damaged(OBJECTS[kind][0], 22)))
    try:
        [array] = read_entries([entry])
    except UserError:
        return
    assert (array.dtype, array.shape) == (np.float32, read_shape(entry))
