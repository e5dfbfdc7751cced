import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from pyfa.features import FeatureOptions, VadOptions
from pyfa.synth.articulation import draw_speaker
from pyfa.synth.phones import babble_phones
from pyfa.synth.voice import add_noise, speak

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


@pytest.fixture(scope="session")
def run_kaldi(kaldi):
    """Run one of Kaldi's programs, and return what it prints."""

    def run(program, *arguments):
        done = subprocess.run([kaldi / program, *map(str, arguments)], capture_output=True, check=False)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    return run


@pytest.fixture(scope="session")
def front_end():
    """Make (FeatureOptions, VadOptions) from the defaults of "asr" or "speaker", with changes."""

    def make(task, **changes):
        defaults = yaml.safe_load((ROOT / "conf" / f"{task}.yaml").read_text(encoding="utf-8"))
        del defaults["features"]["channel"]
        return FeatureOptions(**defaults["features"] | changes), VadOptions(**defaults["vad"])

    return make


@pytest.fixture(scope="session")
def bursts():
    """Make two seconds of faint noise with a loud buzz in every second quarter second, as whole numbers."""

    def make(rate=8000):
        rng = np.random.default_rng(0)
        time = np.arange(2 * rate) / rate
        hertz = np.arange(130, 3900, 130)[:, None]
        buzz = (np.sin(2 * np.pi * hertz * (time + rng.random(hertz.shape))) * 60_000 / hertz**0.6).sum(
            axis=0
        )
        loudness = (time // 0.25 % 2) * (1 + 0.4 * np.sin(40 * time))
        return np.rint(loudness * (buzz + rng.normal(0, 400, len(time))) + rng.normal(0, 20, len(time)))

    return make


@pytest.fixture(scope="session")
def voice():
    """Make a synthetic speaker's babble at 8 kHz, as whole numbers. Each take says something else."""

    @functools.cache
    def make(person=0, take=0, seconds=2):
        speaker = draw_speaker("man", np.random.default_rng([1, person]))
        rng = np.random.default_rng([2, person, take])
        samples = add_noise(speak(speaker, babble_phones(seconds, rng), 8000, rng), 45, rng)
        return np.rint(30_000 * samples[: seconds * 8000])

    return make


@pytest.fixture(scope="session")
def damaged():
    """Make a hypothesis strategy: the given bytes with a few changed, mostly early, and perhaps cut."""

    def make(content, header=64):
        places = st.integers(0, min(header, len(content)) - 1) | st.integers(0, len(content) - 1)
        values = st.sampled_from([b"\0", b"\x7f", b"\xff", b"\xff\xff\xff\x7f", b"9", b"-", b" ", b"\n"])
        edits = st.lists(st.tuples(places, values | st.binary(min_size=1, max_size=4)), max_size=4)

        def damage(edits, length):
            result = bytearray(content)
            for place, value in edits:
                result[place : place + len(value)] = value
            return bytes(result[:length])

        return st.builds(damage, edits, st.none() | st.none() | places)

    return make


@pytest.fixture
def slurm():
    """Settings for cmd.sh that keep a run on this machine's own one-node Slurm."""
    if (
        "SLURM_CONF" not in os.environ
        or "SlurmctldHost=localhost" not in Path(os.environ["SLURM_CONF"]).read_text()
    ):
        pytest.skip("set SLURM_CONF to the settings of a Slurm that is running on localhost")
    return {"PYFA_INTERFACE": "lo", "PYFA_MEMORY": "3GB"}


@pytest.fixture(scope="session")
def script():
    """Run a script of steps/ or utils/ as a user would, and give all that it printed."""

    def run(name, *arguments, status=0, **options):
        command = [sys.executable, ROOT / name, *map(str, arguments)]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
        assert done.returncode == status, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    return run
