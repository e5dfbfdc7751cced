"""One Dask cluster a run, held by the launcher: Slurm, SGE or PBS jobs behind TLS, as cmd.sh sets them."""

import contextlib
import logging
import os
import resource
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import dask
from dask_jobqueue import JobQueueCluster
from dask_jobqueue.pbs import PBSJob
from dask_jobqueue.sge import SGEJob
from dask_jobqueue.slurm import SLURMJob
from distributed import Security

from pyfa.errors import UserError
from pyfa.run.dask_executor import FAILURE_FILE, KEY_FILE, security_of
from pyfa.run.records import write_atomically
from pyfa.run.script import CLUSTER_FOLDER, SCHEDULER
from pyfa.run.work_dir import WorkDir
from pyfa.runner import BLAS_THREAD_VARIABLES

JOB_CLASSES: dict[str, Any] = {"slurm": SLURMJob, "sge": SGEJob, "pbs": PBSJob}
WATCH_SECONDS = 1.0
MAX_ROUNDS_WITHOUT_WORKERS = 3
_SCHEDULER_SETTINGS = {
    "distributed.worker.profile.enabled": False,  # it samples the scheduler too
    "distributed.scheduler.active-memory-manager.start": False,  # results are added up as soon as they come
}


def job_options(kind: str, folder: Path) -> dict[str, Any]:
    """What dask-jobqueue needs to write one job: a single worker with a single thread."""
    env = os.environ
    memory = env.get("PYFA_MEMORY") or "4GB"
    try:
        megabytes = dask.utils.parse_bytes(memory) // 2**20
    except ValueError:
        megabytes = 0
    if not megabytes:
        raise UserError(f"cmd.sh: PYFA_MEMORY must be a size such as 4GB, not '{memory}'")
    # dask-jobqueue does not quote paths, so the key goes through the environment and not the command.
    key = str(folder / KEY_FILE)
    exported = {name: env[name] for name in ("PATH", "PYTHONPATH", *BLAS_THREAD_VARIABLES) if name in env} | {
        "DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION": "True",
        "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": key,
        "DASK_DISTRIBUTED__COMM__TLS__WORKER__CERT": key,
        "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False",  # a paused worker would hang the step
        "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    }
    shell = "-S /bin/bash" if kind == "sge" else ""  # SGE ignores a script's first line, and runs csh
    options = {
        "cores": 1,
        "processes": 1,
        "memory": memory,
        "queue": env.get("PYFA_QUEUE") or None,
        "walltime": env.get("PYFA_WALLTIME") or None,
        "job_extra_directives": list(filter(None, [shell, env.get("PYFA_JOB_OPTIONS")])),
        "python": f"{shlex.quote(sys.executable)} -P",
        "worker_extra_args": ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        "job_script_prologue": [f"export {name}={shlex.quote(value)}" for name, value in exported.items()],
    }
    return options | ({"resource_spec": f"h_vmem={megabytes}M"} if kind == "sge" else {})


def job_class(kind: str, folder: Path) -> Any:
    class Job(JOB_CLASSES[kind]):  # type: ignore[misc, valid-type]
        """A job that finds its key in the environment, and leaves a mark when it ends."""

        def __init__(self, scheduler: str, name: str, job_script_prologue: list[str], **options: Any) -> None:
            mark = f"touch {shlex.quote(str(folder / f'{name}.ended'))} 2>/dev/null"
            prologue = [f"trap {shlex.quote(mark)} EXIT", *job_script_prologue]
            super().__init__(scheduler, name, job_script_prologue=prologue, **options | {"security": None})

    return Job


def prepare_for_scheduler(folder: Path) -> None:
    """Make the run's key, and fit this process to serve many workers."""
    temporary = Security.temporary()
    (folder / KEY_FILE).write_text(temporary.tls_client_key + temporary.tls_client_cert)
    dask.config.set(_SCHEDULER_SETTINGS)
    allow_many_connections()


def allow_many_connections() -> None:
    """Each worker has two, and the usual limit is 1,024 open files."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, 2**16)), most))


@contextlib.contextmanager
def running_cluster(kind: str, jobs: int, work: WorkDir) -> Iterator[None]:
    """Keep `jobs` workers going, and tell the steps of them through the environment."""
    if not shutil.which(submit_command := JOB_CLASSES[kind].submit_command):
        raise UserError(f"--cmd {kind} needs {submit_command}, which is not on PATH")
    folder, logs = work.store / "cluster", work.path / "exp/log/cluster"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    logs.mkdir(parents=True, exist_ok=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # importing dask-jobqueue makes Ctrl-C exit 0
    os.chdir(logs)  # each system writes a job's output where the job was submitted
    prepare_for_scheduler(folder)
    for name in ("distributed", "dask_jobqueue", "tornado", "asyncio"):
        logging.getLogger(name).handlers = [logging.FileHandler("scheduler.log")]
        logging.getLogger(name).propagate = False

    job_name = f"pyfa-{secrets.token_hex(4)}"
    cluster = JobQueueCluster(
        job_cls=job_class(kind, folder),
        job_name=job_name,
        security=security_of(folder),
        interface=os.environ.get("PYFA_INTERFACE") or None,
        scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **job_options(kind, folder),
    )
    stop = threading.Event()
    try:
        _submit(cluster, jobs)
        threading.Thread(target=_keep_going, args=(cluster, jobs, folder, logs, stop), daemon=True).start()
        os.environ.update({SCHEDULER: cluster.scheduler_address, CLUSTER_FOLDER: str(folder)})
        print(f"Submitted {jobs} {kind} jobs named {job_name}. Their logs are in {logs}")
        yield
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not leave jobs behind
        stop.set()
        with contextlib.suppress(RuntimeError, AssertionError):  # from a job that was refused
            cluster.close()
        if kind == "slurm":  # also any job whose submission was interrupted before it gave its id
            subprocess.run(["scancel", "--name", job_name], check=False)
        shutil.rmtree(folder, ignore_errors=True)


def _submit(cluster: JobQueueCluster, jobs: int, ended: Collection[str] = ()) -> None:
    """Replace these jobs, submit any that are missing, and wait for the queue to accept them."""

    async def update() -> None:
        for name in ended:
            cluster.worker_spec.pop(name, None)
        while len(cluster.worker_spec) < jobs:  # not `scale`, which would use an ended job's name again
            cluster.worker_spec[f"worker-{secrets.token_hex(4)}"] = cluster.new_spec
        await cluster

    try:
        cluster.sync(update)
    except (RuntimeError, ValueError) as error:
        cause = str(error).rpartition("stderr:")[2].strip()
        raise UserError(f"the queue refused a job. Check cmd.sh.\n{cause}") from None


def _keep_going(cluster: JobQueueCluster, jobs: int, folder: Path, logs: Path, stop: threading.Event) -> None:
    """Replace jobs that end, as at their time limit. Tell the steps if no worker can be had."""
    failures_in_a_row = 0
    try:
        while not stop.wait(WATCH_SECONDS):
            ended = {path.stem for path in folder.glob("*.ended")} & set(cluster.worker_spec)
            failures_in_a_row = 0 if cluster.scheduler_info["workers"] else failures_in_a_row + len(ended)
            if failures_in_a_row >= MAX_ROUNDS_WITHOUT_WORKERS * jobs:
                raise UserError(f"the jobs end before their workers join. See {logs}, and check cmd.sh.")
            if (
                ended or len(cluster.workers) < jobs
            ):  # a job killed outright leaves no mark, but Dask drops it
                _submit(cluster, jobs, ended)
    except UserError as error:
        with contextlib.suppress(FileNotFoundError):  # the run has ended
            write_atomically(folder / FAILURE_FILE, str(error))
