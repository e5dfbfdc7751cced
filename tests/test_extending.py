"""Follow docs/python.md and docs/extending.md as they stand."""

import os
import re
import subprocess
import sys

import pytest

from pyfa.paths import ROOT

pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def run(tmp_path):
    """Run a program in an empty folder, for a user whose checkout is ~/pyfa."""
    (tmp_path / "pyfa").symlink_to(ROOT)
    (folder := tmp_path / "my work").mkdir()

    def run(*command):
        env = os.environ | {"HOME": str(tmp_path)}
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run.folder = folder
    return run


def test_both_methods_train_from_python(run):
    run("bash", "-ec", *blocks("python.md", "bash"))
    printed = run(sys.executable, "-c", "\n".join(blocks("python.md", "python")))
    errors = {name: float(value) for name, value in re.findall(r"(?m)^(.*): ([\d.]+)% \w+ errors", printed)}
    assert max(errors["baseline"], errors["stranded"]) < 10
    assert max(errors["factor analysis"], errors["UBM alone"]) < 25  # too few speakers to rank them


@pytest.mark.parametrize(
    ("copy", "steps", "edits", "next_stage", "system"),
    [("my-digits", [0, 1, 2], [0, 1], 8, "smooth"), ("my-voices", [3, 4], [2, 3], 7, "average")],
)
def test_a_stage_with_a_new_idea_gets_a_row(run, copy, steps, edits, next_stage, system):
    *prepare, start = (blocks("extending.md", "bash")[index] for index in steps)
    naming, stage = (blocks("extending.md", "sh")[index] for index in edits)
    run("bash", "-ec", "".join([". ~/pyfa/egs/tidigits/path.sh\n", *prepare]))
    run_sh, following = run.folder / copy / "run.sh", f"if stage {next_stage} "
    run_sh.write_text(
        run_sh.read_text().replace('own_systems=""', naming).replace(following, stage + following)
    )
    assert re.search(rf"(?m)^{system} ", run("bash", "-ec", start))

    rows = [line.split("\t") for line in (run.folder / copy / "exp/results.tsv").read_text().splitlines()]
    figures = {name: [row[1:] for row in rows if row[0] == name] for name in {row[0] for row in rows[1:]}}
    own = figures.pop(system)
    assert all(len(own) == len(other) and own != other for other in figures.values())

    with next((run.folder / copy).glob(f"local/{system}*.py")).open("a") as step:
        step.write("# edited\n")
    again = [line for line in run("bash", "-ec", start).splitlines() if re.match(r"  \w+\.py ", line)]
    assert {line.split("_")[0].strip() for line in again if "up to date" not in line} == {system}
