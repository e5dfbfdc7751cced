"""One process runs the scripts of steps/. To a recipe it must seem that each runs alone."""

import os
import shlex
import shutil
import signal

import pytest

SHOW = """#!/usr/bin/env python3
import os, sys
print("shown", os.getpid(), os.path.basename(os.getcwd()), os.environ.get("COLOUR"), sys.argv[1:])
sys.exit(3 if "fail" in sys.argv else 0)
"""


@pytest.fixture
def toy(toy):
    """The toy recipe, with its scripts as the project's steps."""
    steps = shutil.move(toy.folder / "local", toy.caller / "steps")
    (steps / "show.py").write_text(SHOW)
    (steps / "show.py").chmod(0o755)
    with (toy.folder / "path.sh").open("a") as path_sh:
        path_sh.write(
            f"export PYFA_ROOT={shlex.quote(str(toy.caller))}\nexport PATH=$PYFA_ROOT/steps:$PATH\n"
        )
    run_sh = toy.folder / "run.sh"
    run_sh.write_text(run_sh.read_text().replace('"$recipe_dir/local/', '"'))
    return toy


def test_a_step_gets_its_own_folder_environment_arguments_and_streams(toy):
    with (toy.folder / "run.sh").open("a") as run_sh:
        run_sh.write("""
            COLOUR="red
            =" show.py "two words" "" '$HOME' || echo wrong
            cd exp
            show.py fail || echo "status $?"
            show.py filed >file
            echo "from a file: $(cat file)"
            show.py piped | tr a-z A-Z
        """)
    output = toy.run()
    worker = toy.calls()[0][1]
    assert f"shown {worker} it's a toy red\n            = ['two words', '', '$HOME']\n" in output
    assert f"shown {worker} exp None ['fail']\nstatus 3\nfrom a file: shown " in output
    assert output.endswith("['PIPED']\n")


def test_skipped_steps_notice_what_a_step_between_them_has_changed(toy):
    with (toy.folder / "run.sh").open("a") as run_sh:
        run_sh.write("""
            export PYFA_STAGE=2
            [ ! -d other ] || toy_copy.py other data/numbers
            toy_copy.py exp/model exp/report
        """)
    toy.run()
    assert toy.run().count("up to date") == 4
    (toy.folder / "other").mkdir()
    (toy.folder / "other/numbers").write_text("a 5\n")
    assert "stage 1 (toy_train.py) is out of date: data/numbers/numbers has changed" in toy.run(status=1)


def test_the_plan_is_read_by_whole_names(toy):
    with (toy.folder / "run.sh").open("a") as run_sh:
        run_sh.write("""
            mkdir -p exp/plan
            printf 'si+a.b 1\\nsi\\nranks 10 20\\n' >exp/plan/jobs
            for name in si si+a.b si+a ranks rank 10 sia.b; do echo "$name=$(planned $name || echo no)"; done
        """)
    assert toy.run().endswith("si=\nsi+a.b=1\nsi+a=no\nranks=10 20\nrank=no\n10=no\nsia.b=no\n")


def test_a_killed_worker_stops_the_run_and_the_next_goes_on(toy):
    process = toy.start_and_hold(2)
    os.kill(toy.calls()[0][1], signal.SIGKILL)
    assert "toy_train.py: error: it was killed" in toy.finish(process, status=137)
    toy.release()
    (toy.folder / "calls").unlink()
    assert toy.run().endswith(toy.expected())
    assert {iteration for iteration, _ in toy.calls()} == {2, 3}


def test_ctrl_c_stops_the_step_and_the_run(toy):
    process = toy.start_and_hold(1)
    os.killpg(process.pid, signal.SIGINT)
    toy.release()
    output = toy.finish(process, status=130)
    assert "interrupted" in output
    assert "Stage 2" not in output


def test_the_worker_ends_with_a_killed_launcher(toy):
    process = toy.start_and_hold(1)
    process.kill()
    process.communicate(timeout=60)  # returns only when the worker has closed its output too
    assert not (toy.folder / "exp/model/numbers").exists()
