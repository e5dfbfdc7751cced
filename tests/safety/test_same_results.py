import contextlib
import os
import random
import signal
import subprocess
import time

import pytest

pytestmark = pytest.mark.slow


def test_two_threads_killed_again_and_again_give_the_unbroken_runs_results(unbroken, tmp_path):
    run, draw, kills = unbroken.another(tmp_path), random.Random(0), 0
    while True:
        process = run.start("--nj", "2")
        # Let a few steps through, so that each round gets further, then strike at some moment of the next.
        steps_to_pass = draw.randint(2, 6)
        for line in process.stdout:
            steps_to_pass -= ".py" in line and "up to date" not in line
            if steps_to_pass == 0:
                break
        with contextlib.suppress(subprocess.TimeoutExpired):
            assert process.wait(draw.uniform(0, 1.5)) == 0
            break
        draw.choice([os.kill, os.killpg])(process.pid, signal.SIGKILL)
        process.communicate()
        kills += 1
    assert kills >= 3
    assert run.results() == unbroken.results()
    steps = [
        line for line in run.finish(run.start()).splitlines() if line.startswith("  ") and ".py " in line
    ]
    assert steps
    assert all(line.endswith("up to date") for line in steps)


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
