"""One run of a step: skip it while its record holds; otherwise log it and publish its outputs whole."""

import argparse
import contextlib
import logging
import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pyfa.errors import UserError
from pyfa.io import tracking
from pyfa.run.checkpoints import Checkpoints
from pyfa.run.ledger import Ledger, ledger_of_skipped_steps
from pyfa.run.outputs import Outputs
from pyfa.run.records import Record, load_record
from pyfa.run.script import SCHEDULER
from pyfa.runner import Executor, Runner
from pyfa.settings import Settings

logger = logging.getLogger(__name__)

State = TypeVar("State")


class Step(Runner):
    """A running step: its arguments, settings and outputs. As a runner, it keeps checkpoints."""

    def __init__(self, args: argparse.Namespace, settings: Settings, record: Record, ledger: Ledger) -> None:
        scratch = Path(record.path).with_suffix(".scratch")
        super().__init__(args.nj, _executor(args.nj, scratch), scratch)
        self.args, self.settings = args, settings
        self._record, self._ledger = record, ledger
        self._outputs, self._checkpoints = Outputs(ledger), Checkpoints(record, settings)

    @property
    def context(self) -> dict[str, Any]:
        """The arguments that make an estimator obey this step's settings, and run on its executor."""
        return {"config": self.settings, "runner": self}

    def output(self, path: Path) -> Path:
        """The temporary name to write this file under. It gets its own when the step has succeeded."""
        return self._outputs.add(path)

    def kept(self, name: str) -> Path:
        return self._checkpoints.folder(name)

    def _start_loop(self, name: str, state: State) -> tuple[int, State, Callable[[int, State], None]]:
        return self._checkpoints.start(name, state)

    def note(self, kind: str, path: str, listed: bool) -> None:
        """Is told of each file that the step reads."""
        if kind == "unknown":
            self._record.has_unknown_inputs = True
        elif path not in (files := getattr(self._record, kind)) or listed:
            self._ledger.require_fresh([path])
            files[path] = self._ledger.fingerprint(path, listed)


@contextlib.contextmanager
def run_step(
    args: argparse.Namespace, settings: Settings, record: Record, title: str, log: Path
) -> Iterator[Step]:
    ledger, started, cpu_before = Ledger(is_strict=record.stage is not None), time.time(), time.process_time()
    previous = load_record(Path(record.path))
    reason: str | None = "--force" if args.force else "it has not finished before"
    if previous and previous.complete and not args.force:
        reason = ledger.reason_to_redo(previous, record.code, settings) or ledger.changed(previous.outputs)
        has_paths = any(name.endswith(".scp") for name in previous.outputs)
        if has_paths and record.stage is None and previous.place != record.place:
            reason = "its folder has moved"  # in a recipe, the launcher has mended the paths
        if reason is None:
            if ledger.has_new_stamps:
                previous.save()
            sources = ledger if record.stage is None else ledger_of_skipped_steps()
            sources.require_fresh([*previous.inputs, *previous.audio])
            print(f"  {title}: up to date")
            sys.exit(0)

    print(f"  {title}")
    Path(record.path).parent.mkdir(parents=True, exist_ok=True)
    step = Step(args, settings, record, ledger)
    if args.force:
        step._checkpoints.clear()
    step._checkpoints.take_up(ledger)
    with _logging_to(log, append=bool(record.iterations)):
        logger.info("%s", shlex.join(record.command))
        logger.info("Running because: %s", reason)
        if record.iterations:
            logger.info("Resuming after %s", record.iterations)
        try:
            with contextlib.closing(step.executor):
                with tracking.listening(step):
                    yield step
                digests = step._outputs.digests(step.executor)
            record.settings |= settings.read
            record.seconds = round(time.time() - started, 2)
            record.cpu_seconds = round(time.process_time() - cpu_before, 2)
            step._outputs.publish(record, previous, digests)
        except UserError as error:
            logger.info("Failed: %s", error)
            raise UserError(f"{error}{_hint_at_skipped_stage(record)}") from None
        except Exception:
            logger.info("Failed", exc_info=True)
            raise
        finally:
            step._outputs.discard()
            shutil.rmtree(Path(record.path).with_suffix(".scratch"), ignore_errors=True)
        step._checkpoints.clear()
        logger.info("Done in %.1f s", record.seconds)


def _executor(jobs: int, scratch: Path) -> Executor:
    if SCHEDULER not in os.environ:
        return Executor(jobs)
    from pyfa.run.dask_executor import DaskExecutor

    return DaskExecutor(jobs, scratch)


def _hint_at_skipped_stage(record: Record) -> str:
    """A file that was never made has no record to name its stage."""
    path, known = next(reversed(record.inputs.items()), ("", ""))
    is_missing = known == tracking.ABSENT and path.startswith((f"{Path.cwd()}/exp/", f"{Path.cwd()}/data/"))
    if is_missing and int(os.environ.get("PYFA_FIRST_STAGE", 0)) > 0:
        return "\nAn earlier stage makes it. Run again with --stage 0: finished steps are skipped."
    return ""


@contextlib.contextmanager
def _logging_to(path: Path, *, append: bool) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    handler = logging.FileHandler(path, "a" if append else "w", "utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    for name in ("pyfa", "__main__"):
        logging.getLogger(name).setLevel(logging.INFO)
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)
        with contextlib.suppress(OSError):
            handler.close()
