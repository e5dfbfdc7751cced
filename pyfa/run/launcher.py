"""The process that owns a run. utils/start_run.sh enters it; it then runs run.sh again, as its child.

It resolves the options and the settings, and holds the work directory's lock and the cluster. When an
open recipe calls its parent, the inner launcher inherits all of these through the environment.
"""

import argparse
import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from pyfa.errors import UserError
from pyfa.paths import ROOT
from pyfa.run.records import WORK_DIR, write_atomically
from pyfa.run.script import LIFELINE, SCHEDULER, count_from, run_script
from pyfa.run.systems import check_names
from pyfa.run.work_dir import Sources, WorkDir
from pyfa.runner import hold_blas_to_one_thread, usable_cores
from pyfa.settings import Settings, load_settings

COMMANDS = ("local", "slurm", "sge", "pbs", "dask")
WORKER = (
    "PYFA_WORKER"  # the descriptors that run.sh writes a step to, rings on, and reads its exit status from
)


def main() -> None:
    run_sh, task, parent, *arguments = sys.argv[1:]
    script = Path(os.path.abspath(run_sh))
    stages = (_stages(ROOT / "egs" / parent / "run.sh") if parent else {}) | _stages(script)
    is_inner = LIFELINE in os.environ
    args = _parse(script, stages, arguments)
    work = WorkDir(Path(os.path.realpath(args.work_dir or script.parent)))
    given = Sources(script.parent.name, args.corpus, args.data, args.config, os.getcwd())
    _check_sources(given, work)

    work.lock()
    os.environ.setdefault("PYFA_HERE", os.getcwd())
    if os.environ.setdefault(WORK_DIR, str(work.path)) == str(work.path):
        work.settle()
    sources = given if is_inner else work.recall(given)
    _check_sources(sources, work)
    settings = load_settings(task, _overlays(script.parent, sources, is_inner=is_inner))
    check_names(task, settings)
    work.remember(sources)
    write_atomically(work.config, settings.as_yaml())

    last_stage = min(args.stop_stage, int(os.environ.get("PYFA_LAST_STAGE", args.stop_stage)))
    os.environ.update(
        PYFA_FIRST_STAGE=str(args.stage),
        PYFA_LAST_STAGE=str(last_stage),
        PYFA_TASK=task,
        PYFA_CALLER_DIR=sources.caller,
        PYFA_NJ=str(args.nj),
        PYFA_CONFIG=str(work.config),
        PYFA_RECIPE_SHELL=_shell_definitions(script.parent, sources, settings),
        **({"PYFA_FORCE": "1"} if args.force else {}),
    )
    hold_blas_to_one_thread()
    for ending in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(ending) is not signal.SIG_IGN:  # as under nohup
            signal.signal(ending, signal.default_int_handler)
    with contextlib.ExitStack() as held:
        if not is_inner:
            held.enter_context(_cluster(args.cmd, args.nj, work))
            held.enter_context(_lifeline())
        if WORKER not in os.environ:
            held.enter_context(_worker())
        status = _run(script, work)
    sys.exit(status)


def _stages(script: Path) -> dict[int, str]:
    """Several blocks may share a number."""
    found = re.findall(r'^\s*if stage (\d+) "(.*?)"', script.read_text(encoding="utf-8"), re.MULTILINE)
    return {int(number): ". ".join(title for own, title in found if own == number) for number, _ in found}


def _parse(script: Path, stages: dict[int, str], arguments: list[str]) -> argparse.Namespace:
    header = re.search(r"\A#!.*\n((?:#.*\n)*)", script.read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(
        prog="run.sh",
        description=re.sub(r"(?m)^# shellcheck.*\n|^# ?", "", header[1]) if header else None,
        epilog="stages:\n" + "\n".join(f"  {number:2}  {stages[number]}" for number in sorted(stages)),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    env, final, path = os.environ, max(stages, default=0), os.path.abspath
    add, source = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("--stage", type=count_from(0), metavar="N", help="the first stage")
    add("--stop-stage", type=count_from(0), default=final, metavar="N", help="the last stage")
    add("--nj", type=count_from(1), metavar="N", help="jobs run at once (default: the cores)")
    add("--cmd", choices=COMMANDS, help="where jobs run (default: cmd.sh)")
    add("--config", type=path, metavar="FILE", help="YAML laid over the recipe's settings")
    source("--corpus", type=path, action="append", default=[], metavar="DIR", help="holds the corpus")
    source("--data", type=path, metavar="DIR", help="your own Kaldi data directories")
    add("--work-dir", metavar="DIR", help="receives data/ and exp/ (default: the recipe's folder)")
    add("--force", action="store_true", help="run steps that are up to date too")
    parser.set_defaults(stage=env.get("PYFA_FIRST_STAGE", 0), nj=env.get("PYFA_NJ", usable_cores()))
    parser.set_defaults(cmd=env.get("PYFA_CMD", "local"))
    args = parser.parse_args(arguments)
    if args.stage > min(args.stop_stage, final) and LIFELINE not in env:
        parser.error(f"--stage {args.stage} is after the last stage to run, {min(args.stop_stage, final)}")
    return args


def _check_sources(sources: Sources, work: WorkDir) -> None:
    for option, folder in [*(("--corpus", path) for path in sources.corpus), ("--data", sources.data)]:
        if folder is None:
            continue
        if not os.path.isdir(folder):
            raise UserError(f"{option} {folder}: no such folder")
        real = Path(folder).resolve()
        is_inside = real.is_relative_to(work.path / "data") or real.is_relative_to(work.path / "exp")
        if is_inside or (option == "--data" and real == work.path):
            raise UserError(
                f"{option} {folder} is where the run writes. Choose another --work-dir, or move it."
            )
    if sources.config and not os.path.exists(sources.config):
        raise UserError(f"--config {sources.config}: no such file. (--config /dev/null means none.)")


def _overlays(recipe: Path, sources: Sources, *, is_inner: bool) -> list[Path]:
    if is_inner:
        own = [Path(os.environ["PYFA_CONFIG"])]
    else:
        names = {"recipe.yaml": True, "protocol.yaml": not sources.data, "synthetic.yaml": sources.is_default}
        own = [
            path for name, applies in names.items() if applies and (path := recipe / "conf" / name).exists()
        ]
    return [*own, Path(sources.config)] if sources.config else own


def _shell_definitions(recipe: Path, sources: Sources, settings: Settings) -> str:
    """The variables of run.sh and its `setting` function, as shell code with every value quoted."""

    def words(value: object) -> str:
        items = value if isinstance(value, list) else [value]
        return shlex.quote(
            " ".join(str(item).lower() if isinstance(item, bool) else str(item) for item in items)
        )

    cases = "".join(f"{key}) printf '%s\\n' {words(value)};; " for key, value in settings.values.items())
    return (
        f"recipe_dir={words(recipe)}; data={words(sources.data or '')}; "
        f"corpus=({shlex.join(sources.corpus)}); built_in={words(sources.is_default)}; "
        f'setting() {{ case $1 in {cases} *) echo "no setting $1" >&2; return 1;; esac; }}'
    )


def _cluster(command: str, jobs: int, work: WorkDir) -> contextlib.AbstractContextManager[None]:
    if command not in COMMANDS:
        raise UserError(f"cmd.sh: PYFA_CMD must be one of {', '.join(COMMANDS)}, not '{command}'")
    if command == "local":
        return contextlib.nullcontext()
    if not all(map(find_spec, ("dask_jobqueue", "cryptography"))):
        raise UserError(
            f"--cmd {command} needs pyfa's extra `cluster`: pip install dask-jobqueue cryptography"
        )
    if command == "dask":
        if not os.environ.get("PYFA_SCHEDULER"):
            raise UserError("--cmd dask needs the scheduler's address. Set PYFA_SCHEDULER in cmd.sh.")
        os.environ[SCHEDULER] = os.environ["PYFA_SCHEDULER"]
        return contextlib.nullcontext()
    from pyfa.run.cluster import running_cluster

    return running_cluster(command, jobs, work)


@contextlib.contextmanager
def _lifeline() -> Iterator[None]:
    """The steps end when this block or this process does, since only it holds the writing end."""
    reading_end, writing_end = os.pipe()
    os.set_inheritable(reading_end, True)
    os.environ[LIFELINE] = f"{reading_end}:{os.fstat(reading_end).st_ino}"
    try:
        yield
    finally:
        os.close(writing_end)


@contextlib.contextmanager
def _worker() -> Iterator[None]:
    with tempfile.TemporaryFile() as file:
        request = os.dup(file.fileno())
    (bell, to_worker), (from_worker, answers) = os.pipe(), os.pipe()
    theirs, ours = (request, bell, answers), (request, to_worker, from_worker)
    command = [sys.executable, "-P", "-m", "pyfa.run.worker", *map(str, theirs)]
    process = subprocess.Popen(command, pass_fds=(*theirs, int(os.environ[LIFELINE].split(":")[0])))
    os.close(bell)
    os.close(answers)
    for descriptor in ours:
        os.set_inheritable(descriptor, True)
    os.environ[WORKER] = " ".join(map(str, ours))
    yield
    process.kill()  # it is idle. Waiting for it makes its time count as the run's
    process.wait()


def _run(script: Path, work: WorkDir) -> int:
    shell = os.environ.get("PYFA_BASH", "bash")
    status = subprocess.run([shell, script], cwd=work.path, close_fds=False).returncode
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    run_script(main, "run.sh", is_quiet=True)
