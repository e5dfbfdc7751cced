import contextlib
import os
import random
import signal
import subprocess
import time

import pytest

pytestmark = pytest.mark.slow


def assert_nothing_runs(run):
    lines = run.finish(run.start()).splitlines()
    assert {line.endswith("up to date") for line in lines if line.startswith("  ") and ".py " in line} == {
        True
    }


def test_two_threads_killed_again_and_again_give_the_unbroken_runs_results(unbroken, tmp_path):
    run, draw, kills = unbroken.another(tmp_path), random.Random(0), 0
    while True:
        process = run.start("--nj", "2")
        # Let a few steps through, so that each round gets further, then strike at some moment of the next.
        steps_to_pass = draw.randint(4, 12)
        for line in process.stdout:
            steps_to_pass -= ".py" in line and "up to date" not in line
            if steps_to_pass == 0:
                break
        with contextlib.suppress(subprocess.TimeoutExpired):
            assert process.wait(draw.uniform(0, 0.3)) == 0
            break
        draw.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        process.communicate()
        kills += 1
    assert kills >= 3
    assert run.results() == unbroken.results()
    assert_nothing_runs(run)


def test_a_moved_run_reruns_nothing_and_needs_nothing_from_its_old_place(unbroken, tmp_path):
    run = unbroken.copy(tmp_path / "another place")
    assert_nothing_runs(run)
    for table in run.folder.rglob("*.scp"):
        assert str(unbroken.folder) not in table.read_text()
    run.finish(run.start("--force", "--stage", "5"))
    assert run.results() == unbroken.results()


def test_slurm_with_a_worker_killed_in_mid_step_gives_the_same_results(unbroken, slurm, tmp_path):
    import psutil

    run = unbroken.another(tmp_path)
    process = run.start("--cmd", "slurm", "--nj", "2", env=slurm)
    next(line for line in process.stdout if "train_ubm.py" in line or "train_hmm.py" in line)
    while not any(tmp_path.glob("exp/.pyfa/train_*.checkpoints/record.json")):
        assert process.poll() is None
        time.sleep(0.01)
    logs = str(tmp_path / "exp/log/cluster")  # the current folder of this run's jobs, and of no others
    workers = [
        worker
        for worker in psutil.process_iter(["cwd", "cmdline"])
        if worker.info["cwd"] == logs and "--multiprocessing-fork" in worker.info["cmdline"]
    ]
    workers[0].kill()
    run.finish(process)
    assert run.results() == unbroken.results()
