"""Install pyfa as a user would, and run a recipe far from the checkout. These download Python packages."""

import os
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

import pytest

from pyfa.paths import ROOT

SMALL = "systems: [si]\nhmm: {gaussians: 2}\nsynth: {men: 4, women: 4, boys: 2, girls: 2, utterances: 12}\n"


def run(*command, **options):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_makes_a_recipe_that_runs(source, tmp_path):
    env = {
        name: value for name, value in os.environ.items() if not name.startswith(("PYFA", "PYTHON", "NUMBA"))
    }
    options = {"cwd": tmp_path, "env": env}
    environment = tmp_path / "my env"
    run(sys.executable, "-m", "venv", environment, **options)
    pip = [environment / "bin/python", "-m", "pip", "--quiet"]
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", ROOT, **options)
    target = next(tmp_path.glob("pyfa-*.whl")) if source == "wheel" else f"git+{ROOT.as_uri()}"
    run(*pip, "install", target, **options)

    # Root may write anywhere, so a file in the place of each __pycache__ stands in for read-only modes.
    package = next(environment.glob("lib/*/site-packages/pyfa"))
    assert not [*package.glob("share/egs/*/exp"), *package.glob("share/egs/*/data")]
    for cache in list(package.rglob("__pycache__")):
        shutil.rmtree(cache)
    for folder in [package, *filter(os.path.isdir, package.rglob("*"))]:
        (folder / "__pycache__").touch()
    run("chmod", "-R", "a-w", package)
    before = files(package)
    env["XDG_CACHE_HOME"] = str(tmp_path / "cache")

    for recipe in (path.parent.name for path in ROOT.glob("egs/*/run.sh")):
        run(environment / "bin/pyfa", "new", recipe, f"my {recipe}", **options)
        assert "stages:" in run(f"my {recipe}/run.sh", "--help", **options)
        folder = tmp_path / f"my {recipe}"
        for link in re.findall(r"]\((?!http|#)(?:file://)?([^)#]+)", (folder / "README.md").read_text()):
            assert (folder / unquote(link)).exists()
    (tmp_path / "small.yaml").write_text(SMALL)
    run("my tidigits/run.sh", "--config", "small.yaml", **options)
    assert "si\ttest\tall\twer" in (tmp_path / "my tidigits/exp/results.tsv").read_text()
    assert files(package) == before
    run("chmod", "-R", "u+w", package)
    shutil.rmtree(environment)


def test_new_leaves_a_folder_with_files_alone(tmp_path):
    (tmp_path / "run.sh").write_text("mine")
    command = [sys.executable, "-c", "import pyfa.cli; pyfa.cli.main()", "new", "sre05", tmp_path]
    assert "is not empty" in subprocess.run(command, capture_output=True, text=True).stderr
    assert (tmp_path / "run.sh").read_text() == "mine"


def test_the_documented_error_class_needs_only_the_package():
    run(sys.executable, "-c", "import pyfa; pyfa.errors.UserError", cwd=ROOT)
