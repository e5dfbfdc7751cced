import os
import shutil
import signal
import subprocess

import pytest

pytest.importorskip("dask_jobqueue", reason="the extra `cluster` is not installed")

from distributed import LocalCluster

from pyfa.run.cluster import job_class, job_options


def queued_jobs(toy):
    """The ids of this run's jobs, told by the folder that they were submitted from."""
    listing = subprocess.check_output(["squeue", "--me", "--noheader", "--format", "%i %Z"], text=True)
    return [line.split()[0] for line in listing.splitlines() if str(toy.folder) in line]


@pytest.fixture
def on_slurm(toy, slurm):
    toy.env |= slurm
    yield toy
    toy.wait_until(lambda: not queued_jobs(toy))


@pytest.mark.slow
def test_a_killed_worker_is_made_up_for(on_slurm):
    toy = on_slurm
    process = toy.start_and_hold(1, "--cmd", "slurm", "--nj", 2)
    assert (toy.folder / "exp/.pyfa/cluster").stat().st_mode & 0o077 == 0
    victim = next(pid for iteration, pid in toy.calls() if iteration == 1)
    os.kill(victim, signal.SIGKILL)
    toy.release()
    assert toy.finish(process).endswith(toy.expected())
    assert victim not in {pid for iteration, pid in toy.calls() if iteration > 1}
    logs = "".join(path.read_text() for path in toy.folder.glob("exp/log/cluster/slurm-*"))
    assert "tls://" in logs
    assert "tcp://" not in logs
    assert not (toy.folder / "exp/.pyfa/cluster").exists()


@pytest.mark.slow
def test_a_cancelled_job_is_replaced(on_slurm):
    toy = on_slurm
    process = toy.start_and_hold(1, "--cmd", "slurm", "--nj", 1)
    subprocess.run(["scancel", *queued_jobs(toy)], check=True)
    toy.wait_until(lambda: len({pid for _, pid in toy.calls()}) == 2)
    toy.release()
    assert toy.finish(process).endswith(toy.expected())


@pytest.mark.slow
def test_a_failing_shard_stops_the_step_with_its_cause(on_slurm):
    (on_slurm.folder / "numbers").write_text("a 1\nb -2\n")
    assert "toy_train.py: error: -2.0 is negative" in on_slurm.run("--cmd", "slurm", "--nj", 1, status=1)


@pytest.mark.slow
def test_ctrl_c_leaves_no_job_running_or_queued(on_slurm):
    process = on_slurm.start_and_hold(0, "--cmd", "slurm", "--nj", 2)
    assert len(queued_jobs(on_slurm)) == 2
    os.killpg(process.pid, signal.SIGINT)
    assert "interrupted" in on_slurm.finish(process, status=130)
    on_slurm.wait_until(lambda: not queued_jobs(on_slurm))


@pytest.mark.slow
def test_workers_leave_when_the_launcher_is_killed(on_slurm):
    process = on_slurm.start_and_hold(0, "--cmd", "slurm", "--nj", 1)
    os.kill(process.pid, signal.SIGKILL)
    on_slurm.release()
    on_slurm.wait_until(lambda: not queued_jobs(on_slurm))


@pytest.mark.slow
def test_a_refused_job_gives_the_queues_reason(on_slurm):
    on_slurm.env["PYFA_QUEUE"] = "no_such_queue"
    assert "invalid partition" in on_slurm.run("--cmd", "slurm", "--nj", 1, status=1).lower()


@pytest.mark.slow
def test_jobs_that_cannot_start_a_worker_stop_the_run(on_slurm):
    on_slurm.env["PYFA_JOB_OPTIONS"] = "--export=ALL,PYTHONHOME=/nowhere"
    assert "the jobs end before their workers join" in on_slurm.run("--cmd", "slurm", "--nj", 1, status=1)


def test_a_scheduler_that_is_already_running_can_be_used(toy):
    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as cluster:
        toy.env["PYFA_SCHEDULER"] = cluster.scheduler_address
        assert toy.run("--cmd", "dask").endswith(toy.expected())
        assert {pid for _, pid in toy.calls()} == {worker.pid for worker in cluster.workers.values()}


@pytest.mark.parametrize(
    ("kind", "directives"),
    [
        ("slurm", ["#SBATCH -p long", "#SBATCH --mem=2G", "#SBATCH -t 01:02:03"]),
        ("sge", ["#$ -S /bin/bash", "#$ -q long", "#$ -l h_vmem=2048M", "#$ -l h_rt=01:02:03"]),
        ("pbs", ["#PBS -q long", "mem=2048MB", "#PBS -l walltime=01:02:03"]),
    ],
)
def test_job_scripts_carry_the_limits_of_cmd_sh(kind, directives, tmp_path, monkeypatch):
    for name, value in {"PYFA_QUEUE": "long", "PYFA_MEMORY": "2GiB", "PYFA_WALLTIME": "01:02:03"}.items():
        monkeypatch.setenv(name, value)
    folder = tmp_path / "it's here"
    script = job_class(kind, folder)("tls://127.0.0.1:1", "worker", **job_options(kind, folder)).job_script()
    assert [text for text in [*directives, "--dashboard-address 127.0.0.1:0"] if text not in script] == []
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)


@pytest.mark.skipif(shutil.which("qsub") is not None, reason="needs a machine without qsub")
def test_a_missing_submit_command_is_named(toy):
    assert "--cmd sge needs qsub" in toy.run("--cmd", "sge", status=1)
