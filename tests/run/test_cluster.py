import contextlib
import math
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest

pytest.importorskip("dask_jobqueue", reason="the extra `cluster` is not installed")

from distributed import LocalCluster

from pyfa.io.archive import read_entries
from pyfa.io.archive_jobs import archive_jobs, archives_in
from pyfa.run import dask_executor
from pyfa.run.cluster import job_class, job_options
from pyfa.run.dask_executor import DaskExecutor
from pyfa.run.script import SCHEDULER
from pyfa.runner import Executor, Repeated, Runner, Sums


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


def test_workers_add_up_in_the_order_that_threads_do(tmp_path, monkeypatch):
    """Strings show the order, and floats the brackets."""
    rng = np.random.default_rng(0)
    groups = [
        Repeated(enumerate(rng.normal(size=count) * 10 ** rng.uniform(-8, 8, count)))
        for count in (1, 33, 1100)
    ]
    groups.append(list(groups[1]))

    def function(index, shard):
        return Sums([f"{index}.{shard[0]} ", shard[1]])

    wanted = list(Executor(2).sums(function, groups, "sum"))
    assert [own[0].split() for own in wanted] == [
        [f"{index}.{n}" for n in range(len(own))] for index, own in enumerate(groups)
    ]
    assert [own[1] for own in wanted] == pytest.approx(
        [math.fsum(value for _, value in own) for own in groups]
    )
    with LocalCluster(n_workers=2, processes=False, dashboard_address=None) as cluster:
        monkeypatch.setenv(SCHEDULER, cluster.scheduler_address)
        with contextlib.closing(DaskExecutor(2, tmp_path)) as executor:
            assert list(executor.sums(function, groups, "sum")) == wanted
            files = sorted(tmp_path.glob("*/*"))
            assert list(executor.sums(function, groups[:2], "sum")) == wanted[:2]
            assert len(set(tmp_path.glob("*/*")) & set(files)) == len(list(tmp_path.glob("*/*"))) == 34


def test_workers_write_the_archives_that_threads_do(tmp_path, monkeypatch):
    def write(executor, folder):
        runner = Runner(executor=executor, scratch=tmp_path / "scratch")
        folder.mkdir()
        jobs = archive_jobs(range(50), runner, archives_in(lambda path: path, folder), most=7)
        parts = runner.map(lambda job: job.keep((f"u{n}", np.full(3, n)) for n in job.shards), jobs, "write")
        entries = [entry for part in parts for entry in part.values()]
        assert [own.tolist() for own in read_entries(entries)] == [[n] * 3 for n in range(50)]
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    wanted = write(Executor(2), tmp_path / "threads")
    assert sorted(wanted) == [f"feats.{number}.ark" for number in range(1, 8)]
    with LocalCluster(n_workers=2, processes=False, dashboard_address=None) as cluster:
        monkeypatch.setenv(SCHEDULER, cluster.scheduler_address)
        monkeypatch.setattr(dask_executor, "_FEW_WORKERS", 1)
        with contextlib.closing(DaskExecutor(2, tmp_path / "scratch")) as executor:
            assert write(executor, tmp_path / "workers") == wanted
            assert list(executor.map(str, range(100), "runs of shards")) == list(map(str, range(100)))
            assert list(executor.map(str, [], "nothing")) == []
    assert [path for path in (tmp_path / "scratch").rglob("*") if path.is_file()] == []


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
