import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).resolve().parents[1]

settings.register_profile(
    "quick", max_examples=50, deadline=None, derandomize=True, database=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
settings.load_profile("quick")


def outside_folder(name):
    """A folder of test files that the project may not hold, from $PYFA_TEST_DATA."""
    root = os.environ.get("PYFA_TEST_DATA")
    if not root or not (Path(root) / name).is_dir():
        pytest.skip(f"set PYFA_TEST_DATA to a folder that holds {name}/")
    return (Path(root) / name).resolve()


@pytest.fixture(scope="session")
def corpora():
    return outside_folder("corpora")


@pytest.fixture(scope="session")
def sphere_samples():
    return outside_folder("samples")


@pytest.fixture(scope="session")
def nist_lists():
    return outside_folder("nist")


@pytest.fixture(scope="session")
def kaldi():
    """The folder of Kaldi's programs: $KALDI_BIN, or wherever PATH finds them."""
    program = shutil.which("compute-mfcc-feats", path=os.environ.get("KALDI_BIN"))
    if not program:
        pytest.skip("Kaldi's programs are not on PATH or in KALDI_BIN")
    return Path(program).parent
