"""All that a step script imports up front. It loads neither numpy nor numba, so a skipped step is quick."""

import argparse
import hashlib
import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from pyfa.errors import UserError
from pyfa.io.tables import shown
from pyfa.paths import code_digest
from pyfa.run.records import PortableNames, Record, find_store
from pyfa.run.running import Step, run_step
from pyfa.run.script import count_from, run_script
from pyfa.runner import hold_blas_to_one_thread, usable_cores
from pyfa.settings import load_settings

__all__ = ["Step", "StepParser", "run_script"]

_KINDS = {
    "data": "a data directory, with or without the features of make_features.py",
    "lang": "a lexicon and a language model, from prepare_lang.py",
    "model": "a folder with model.npz, or such a file",
    "ali": "alignments of DATA with MODEL, from align.py",
    "classes": "a folder with utt2class, from train_classes.py or written by you",
    "stats": "statistics from accumulate_stats.py, or a data directory to compute them from",
    "vectors": "enrolled speakers, from enroll_speakers.py",
    "trials": "lines of `model test`, with or without target or nontarget",
}


class StepParser(argparse.ArgumentParser):
    """A step's command line. In a run, the launcher supplies --config, --nj and --force."""

    def __init__(self, description: str | None, task: str | Callable[[argparse.Namespace], str]) -> None:
        self._titled: list[str] = []  # the arguments that the step is announced with
        super().__init__(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
        self._task = task
        self._inputs: list[str] = []
        self._outputs: list[str] = []
        config, jobs = os.environ.get("PYFA_CONFIG"), os.environ.get("PYFA_NJ", usable_cores())
        self.add_argument("--config", type=Path, default=config, help="YAML laid over the defaults in conf/")
        self.add_argument("--nj", type=count_from(1), default=jobs, help="jobs run at once")
        forced = "PYFA_FORCE" in os.environ
        self.add_argument("--force", action="store_true", default=forced, help="run even if up to date")

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        action = super().add_argument(*names, **options)
        if not action.type and not action.nargs and (not action.option_strings or action.dest == "name"):
            self._titled.append(action.dest)
        return action

    def add_input(self, *names: str, **options: Any) -> None:
        """A file or folder that the step reads. Takes what `add_argument` takes."""
        self._inputs.append(self.add_argument(*names, type=Path, **options).dest)

    def add_output(self, *names: str, **options: Any) -> None:
        """A folder that the step writes to. The first one places the record."""
        self._outputs.append(self.add_argument(*names, type=Path, **options).dest)

    def add_paths(self, *kinds: str, **output: str) -> None:
        """Inputs of the kinds that steps pass, such as "data", and then one output with what it receives."""
        for kind in kinds:
            self.add_input(kind, metavar=kind.upper(), help=_KINDS[kind])
        for name, files in output.items():
            self.add_output(name, metavar=name.upper(), help=f"receives {files}")

    def start(self) -> AbstractContextManager[Step]:
        """Parse the command line. Entering the result exits the script if the step is up to date."""
        args = self.parse_args()
        hold_blas_to_one_thread()
        inputs, outputs = _paths(args, self._inputs), _paths(args, self._outputs)
        for folder in outputs:
            if folder.resolve() in [path.resolve() for path in inputs]:
                raise UserError(
                    f"{shown(folder)} is both an input and the output. Choose another output folder."
                )

        task = self._task if isinstance(self._task, str) else self._task(args)
        settings = load_settings(task, [args.config] if args.config else [])
        own = {key: value for key, value in vars(args).items() if key not in ("config", "nj", "force")}
        store = find_store(Path(os.path.abspath(outputs[0])))
        # Named by portable paths, so that a moved work directory keeps its record names.
        names = PortableNames(store)
        identity = json.dumps(own, default=lambda path: names.of(os.path.abspath(path)), sort_keys=True)
        script, digest = Path(self.prog).stem, hashlib.sha1(identity.encode()).hexdigest()[:8]
        record = Record(
            path=str(store / f"{script}.{digest}.json"),
            script=self.prog,
            stage=int(os.environ["PYFA_STAGE"]) if "PYFA_STAGE" in os.environ else None,
            task=task,
            config=os.path.abspath(args.config) if args.config else None,
            code=code_digest(Path(sys.argv[0]).resolve()),
            place=str(store),
            command=sys.argv,
        )
        subject = " ".join([*(own[name] for name in self._titled if own[name]), shown(outputs[0])])
        if record.stage is None:
            log = outputs[0] / f"{script}.log"
        else:
            slug = re.sub(r"[^\w+-]+", "_", subject, flags=re.ASCII)[:100]
            log = Path("exp/log", f"{record.stage}.{script}.{slug}.{digest}.log")
        return run_step(args, settings, record, f"{self.prog} {subject}", log)


def _paths(args: argparse.Namespace, names: list[str]) -> list[Path]:
    values = [getattr(args, name) for name in names]
    return [path for value in values for path in (value if isinstance(value, list) else [value]) if path]
