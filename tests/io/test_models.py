import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.errors import UserError
from pyfa.io.models import load_model, save_model


@dataclass(frozen=True)
class Part:
    values: np.ndarray
    name: str


@dataclass(frozen=True)
class Whole:
    parts: tuple[Part, ...]
    spare: Part | None
    words: tuple[str, ...]
    score: float


MODEL = Whole((Part(np.eye(2, dtype=np.float32), "é"), Part(np.arange(3), "")), None, ("NA", "0001"), -np.inf)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.npz"
    save_model(path, MODEL)
    return path


def test_a_model_comes_back_whole_and_numpy_can_open_it(saved):
    assert repr(load_model(saved, Whole)) == repr(MODEL)
    assert np.load(saved)["parts.1.values"].tolist() == [0, 1, 2]
    with pytest.raises(UserError, match="holds a Whole, but a Part is needed"):
        load_model(saved, Part)


def test_a_newer_format_is_refused_by_name(tmp_path):
    np.savez(tmp_path / "new.npz", pyfa=np.frombuffer(json.dumps({"version": 99}).encode(), np.uint8))
    with pytest.raises(UserError, match=r"new\.npz: format version 99 is newer"):
        load_model(tmp_path / "new.npz", Whole)


def test_other_arrays_are_not_called_damaged(tmp_path):
    np.savez(tmp_path / "mine.npz", means=np.zeros(3))
    with pytest.raises(UserError, match=r"mine\.npz: not a pyfa model, since"):
        load_model(tmp_path / "mine.npz", Whole)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "bad.npz", pyfa=np.array([Trap(tmp_path / "sprung")], object))
    with pytest.raises(UserError, match="is a pickle"):
        load_model(tmp_path / "bad.npz", Whole)
    assert not (tmp_path / "sprung").exists()


def test_a_header_that_claims_terabytes_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.npz", "w") as archive, archive.open("pyfa.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)}
        )
    with pytest.raises(UserError, match="larger than the file"):
        load_model(tmp_path / "big.npz", Whole)


@given(st.data())
def test_a_damaged_file_gives_the_model_or_a_user_error(saved, damaged, data):
    path = saved.with_name("damaged.npz")
    path.write_bytes(data.draw(damaged(saved.read_bytes(), 200)))
    try:
        outcome = repr(load_model(path, Whole))
    except UserError as error:
        outcome = str(error)
    assert outcome == repr(MODEL) or "damaged.npz" in outcome
