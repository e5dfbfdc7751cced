"""Both papers' recipes on tiny built-in corpora, with every system."""

import os
import shutil
import subprocess

import pytest
import yaml

from pyfa.paths import ROOT
from pyfa.settings.schema import flattened

TINY = {
    "sre05": {
        "synth": {
            "ubm_calls": 4, "background_speakers": 16, "background_sessions": 4, "test_speakers": 5,
            "test_sessions": 2, "impostor_models": 3, "seconds": 5,
        },
        "fusion": {"systems": ["fa", "fa_linear_aug+as", "ivector+as", "fa_cosine_wide+as", "map_mel"]},
        "robust": {"gaussians": 4, "rank": 3, "cohort": 30, "sessions": 24},
        "calibration": {"folds": 2},
        "ubm": {"gaussians": 16, "iterations": 3},
        "subspace": {"rank": 4, "iterations": 3},
        "evaluation": {"replicates": 50},
    },
    "tidigits": {
        "synth": {"men": 6, "women": 6, "boys": 4, "girls": 4, "utterances": 8},
        "hmm": {"gaussians": 2, "flat_iterations": 5, "final_iterations": 3, "min_frames_per_gaussian": 10},
        "classes": {"counts": [2], "gaussians": 8},
        "systems": "si_adult si oracle_age oracle_sex_age ca sw sgmm ssgmm ssgmm2+sp best",
        "best": {"among": ["sw2+fine+sp+wp+vtln+lda+sat", "si+wide+cmn+tri+sub"]},
        "tri": {"min_frames": 30, "min_gain": 100},
        "sub": {"iterations": 8, "gaussians": 16},
        "front_ends": {"fine": {"normalise": "mean"}},
        "variants": {"iterations": 2},
        "sat": {"iterations": 2},
        "perturbation": {"speeds": [0.9], "warps": [1.1]},
        "vtln": {"gaussians": 4},
        "adaptation": {"min_frames": 300},
        "language": {"model": "bigram"},
        "scoring": {"replicates": 100},
    },
}  # fmt: skip


class Run:
    def __init__(self, recipe, folder):
        self.recipe, self.folder = recipe, folder
        folder.mkdir(exist_ok=True)
        (folder / "tiny.yaml").write_text(yaml.safe_dump(TINY[recipe]))

    def start(self, *options, env=()):
        run_sh = ROOT / "egs" / self.recipe / "run.sh"
        command = [run_sh, "--work-dir", ".", "--config", "tiny.yaml", *options]
        return subprocess.Popen(
            command, cwd=self.folder, env=os.environ | dict(env), text=True, start_new_session=True,
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        )  # fmt: skip

    def finish(self, process):
        output = process.communicate(timeout=1800)[0]
        assert process.returncode == 0, output
        return output

    def another(self, folder):
        return Run(self.recipe, folder)

    def copy(self, folder, changes=()):
        """The same finished run in another place, with these settings changed for its next start."""
        run = self.another(shutil.copytree(self.folder, folder))
        (folder / "tiny.yaml").write_text(yaml.safe_dump(flattened(TINY[self.recipe]) | dict(changes)))
        return run

    def results(self):
        exp = self.folder / "exp"
        files = [exp / "results.tsv", *exp.glob("scores/*/*.txt"), *exp.glob("decode/*/*.txt")]
        files += exp.glob("submission/*")
        assert len(files) > 5
        return {str(path.relative_to(exp)): path.read_text() for path in files}


@pytest.fixture(
    scope="session", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in TINY]
)
def unbroken(request, tmp_path_factory):
    """A finished run on one thread."""
    run = Run(request.param, tmp_path_factory.mktemp(f"{request.param} run"))
    run.finish(run.start("--nj", "1"))
    return run
