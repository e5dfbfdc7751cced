"""One run of a step: skip it while its record holds; otherwise log it and publish its outputs whole."""

import argparse
import contextlib
import logging
import os
import shlex
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from pyfa.errors import UserError
from pyfa.io import tracking
from pyfa.run.checkpoints import Checkpoints
from pyfa.run.dependencies import Dependencies
from pyfa.run.executor import SCHEDULER, Executor, usable_cores
from pyfa.run.outputs import Outputs
from pyfa.run.records import Record, load_record
from pyfa.run.settings import Settings

logger = logging.getLogger(__name__)

State = TypeVar("State")


class Step:
    """What a running step uses: its arguments, settings, executor, outputs and checkpoints."""

    def __init__(
        self, args: argparse.Namespace, settings: Settings, outputs: Outputs, checkpoints: Checkpoints
    ) -> None:
        self.args = args
        self.settings = settings
        self.executor = _executor(args.nj)
        # This machine's cores, even with a cluster: for updates, whose data is already here.
        self.threads = Executor(min(args.nj, usable_cores()))
        self._outputs = outputs
        self._checkpoints = checkpoints
        self._loops: set[str] = set()

    def output(self, path: Path) -> Path:
        """The temporary name to write this file under. It gets its own when the step has succeeded."""
        return self._outputs.add(path)

    def iterate(
        self,
        name: str,
        state: State,
        count: int,
        advance: Callable[[State, int], State],
        until: Callable[[State], bool] | None = None,
    ) -> State:
        """Apply advance(state, i) for i in range(count), or until a new state meets `until`.

        The state, a dataclass that `save_model` takes, is kept after each iteration, and a killed
        step goes on from it. So all that an iteration hands to the next must be in the state.
        Each of a step's loops needs a name of its own.
        """
        from tqdm import tqdm

        if name in self._loops:
            raise ValueError(f"this step already has a loop named '{name}'")
        self._loops.add(name)
        done = self._checkpoints.finished(name)
        if done:
            state = self._checkpoints.load(name, type(state))
            logger.info("%s: resuming after iteration %d", name, done)
        for index in tqdm(
            range(done, count), name, count, leave=False, initial=done, delay=0.5, disable=None
        ):
            if index and until and until(state):
                break
            state = advance(state, index)
            self._checkpoints.save(name, index + 1, state)
        return state


@contextlib.contextmanager
def run_step(
    args: argparse.Namespace, settings: Settings, record: Record, title: str, log: Path
) -> Iterator[Step]:
    dependencies = Dependencies(record, settings)
    ledger = dependencies.ledger
    previous = load_record(Path(record.path))
    reason: str | None = "--force" if args.force else "it has not finished before"
    if previous and previous.complete and not args.force:
        reason = dependencies.reason_to_redo(previous) or ledger.changed(previous.outputs)
        if reason is None:
            ledger.require_fresh(previous.inputs)
            print(f"  {title}: up to date")
            sys.exit(0)

    print(f"  {title}")
    Path(record.path).parent.mkdir(parents=True, exist_ok=True)
    outputs, checkpoints = Outputs(ledger), Checkpoints(dependencies)
    if args.force:
        checkpoints.clear()
    checkpoints.take_up()
    step = Step(args, settings, outputs, checkpoints)
    with _logging_to(log, append=bool(record.iterations)):
        logger.info("%s", shlex.join(record.command))
        logger.info("Running because: %s", reason)
        try:
            with tracking.listening(dependencies), contextlib.closing(step.executor):
                yield step
            dependencies.note_settings_and_code()
            record.seconds = round(time.time() - dependencies.started, 2)
            outputs.publish(record, previous)
        except UserError as error:
            logger.info("Failed: %s", error)
            raise UserError(f"{error}{_hint_at_skipped_stage(record)}") from None
        except Exception:
            logger.info("Failed", exc_info=True)
            raise
        finally:
            outputs.discard()
        checkpoints.clear()
        logger.info("Done in %.1f s, with %.1f s of CPU time", record.seconds, time.process_time())


def _executor(jobs: int) -> Executor:
    if SCHEDULER not in os.environ:
        return Executor(jobs)
    from pyfa.run.dask_executor import DaskExecutor

    return DaskExecutor(jobs)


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
