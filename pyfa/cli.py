"""The `pyfa` command."""

import argparse
import dataclasses
import shlex
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyfa.errors import UserError, raise_faults
from pyfa.paths import ROOT
from pyfa.run.script import run_script
from pyfa.runner import Runner, hold_blas_to_one_thread

_DECISION_OPTIONS = {
    "prior": "the probability of a target before listening",
    "miss_cost": "of rejecting a target",
    "false_alarm_cost": "of accepting an impostor",
}
_FILES_AT_ONCE = 64
_PATH_SH = """\
# shellcheck shell=bash
# Source this file to put the Python that has pyfa, its steps/ and its utils/ on PATH.
export PYFA_ROOT={root} PYTHONUTF8=1
export PATH={python_bin}:"$PYFA_ROOT/steps:$PYFA_ROOT/utils:$PATH"
"""


def new_recipe(args: argparse.Namespace) -> None:
    source, folder = ROOT / "egs" / args.recipe, args.folder
    if folder.exists() and any(folder.iterdir()):
        raise UserError(f"{folder} is not empty. Choose a new folder.")
    files = [*source.glob("*.sh"), *source.glob("conf/*"), *source.glob("local/*.*")]
    for file in files:
        copy = folder / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)  # without the modes, since the package may be read-only
        if copy.read_bytes().startswith(b"#!"):
            copy.chmod(copy.stat().st_mode | 0o111)
    readme = (source / "README.md").read_text("utf-8")
    (folder / "README.md").write_text(readme.replace("](../", f"]({source.parent.as_uri()}/"), "utf-8")
    python_bin = shlex.quote(str(Path(sys.executable).parent))
    (folder / "path.sh").write_text(
        _PATH_SH.format(root=shlex.quote(str(ROOT)), python_bin=python_bin), "utf-8"
    )
    print(f"Made {folder}. Run {shlex.quote(str(folder.absolute() / 'run.sh'))}; --help lists its stages.")


def _exported(path: str, kind: str, **settings: Any) -> Any:
    from pyfa.io.layout import NAMES
    from pyfa.io.model_dir import read_whole
    from pyfa.models.loading import as_estimator

    stored, options = read_whole(path)
    held, commands = NAMES.get(type(stored)), {"verifier": "pyfa verify", "transcriber": "pyfa transcribe"}
    if held != kind:
        if held in commands:
            raise UserError(f"{path}: holds a {held}, which is for `{commands[held]}`")
        raise UserError(f"{path}: is only part of a system. Use a run's exp/model.npz, or export_{kind}.py")
    return as_estimator(stored, options, **settings)


def _decision(model: Any, args: argparse.Namespace) -> Any:
    given = {name: value for name in _DECISION_OPTIONS if (value := getattr(args, name)) is not None}
    try:
        return dataclasses.replace(model.decision, **given)
    except ValueError as error:
        raise UserError(str(error)) from None


def verify(args: argparse.Namespace) -> None:
    model = _exported(args.model, "verifier")
    threshold = _decision(model, args).threshold
    ratio = model.score(args.enrolment, args.test, args.channel)
    print(f"{ratio:z.4f} {'accept' if ratio > threshold else 'reject'}")


def score(args: argparse.Namespace) -> None:
    """The figures go to standard error, so that standard output is a score file."""
    from pyfa.io.pair_lists import read_pairs

    pairs = read_pairs(args.list, args.root)
    with tempfile.TemporaryDirectory(prefix="pyfa-") as scratch:
        model = _exported(args.model, "verifier", runner=Runner(scratch=Path(scratch)))
        decision = _decision(model, args)
        ratios = model.score_list([pair.files for pair in pairs], args.channel)
    gap = "\t" if any(" " in name for pair in pairs for name in pair.names) else " "
    for pair, ratio in zip(pairs, ratios, strict=True):
        print(*pair.names, f"{ratio:z.4f}", sep=gap)
    keys = [pair.is_target for pair in pairs]
    if len(set(keys)) == 2:
        from pyfa.metrics.ratios import ratio_figures

        print(*ratio_figures(ratios, keys, *dataclasses.astuple(decision)).lines(), sep="\n", file=sys.stderr)
    elif keys[0] is not None:
        print("Error rates need both target and non-target pairs.", file=sys.stderr)


def transcribe(args: argparse.Namespace) -> None:
    """A file that cannot be read does not stop the others."""
    from pyfa.io.given import as_speech

    model, faults = _exported(args.model, "transcriber"), list[str]()

    def recognise(files: list[str]) -> list[tuple[str, Any]]:
        speech = as_speech(files, None, [0] * len(files) if args.one_speaker else None, args.channel)
        return list(zip(files, model.recognise(speech).values(), strict=True))

    def is_readable(file: str) -> bool:
        try:
            model.decoding(as_speech([file], channel=args.channel))
        except UserError as error:
            faults.append(str(error))
            return False
        return True

    size = len(args.files) if args.one_speaker else _FILES_AT_ONCE
    for files in (args.files[start : start + size] for start in range(0, len(args.files), size)):
        try:
            results = recognise(files)
        except UserError:
            results = recognise(readable) if (readable := list(filter(is_readable, files))) else []
        for file, words in results:
            if args.times:
                sys.stdout.writelines(
                    f"{file}\t{w.start:.2f}\t{w.start + w.duration:.2f}\t{w.word}\n" for w in words
                )
            else:
                print(f"{file}\t{' '.join(timed.word for timed in words)}")
    raise_faults(faults)


def info(args: argparse.Namespace) -> None:
    from pyfa.io.kaldi_gmm import read_kaldi_gmm
    from pyfa.io.model_dir import model_file
    from pyfa.io.models import describe_model

    if args.file.suffix == ".dubm":
        gmm = read_kaldi_gmm(args.file)
        print(f"holds: a Kaldi DiagGmm\n  gaussians: {gmm.gaussians}\n  dimension: {gmm.dimension}")
    else:
        print(*describe_model(model_file(args.file)), sep="\n")


def _dispatch() -> None:
    parser = argparse.ArgumentParser(
        prog="pyfa", description="Recipes for speaker verification and recognition."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(
        name: str, command: Callable[[argparse.Namespace], None], purpose: str
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        own.set_defaults(command=command)
        if command in (verify, score, transcribe):
            own.add_argument("model", help="a run's exp/model.npz")
            own.add_argument("--channel", type=str.upper, choices=["A", "B"], help="the side of stereo files")
        for name, meaning in _DECISION_OPTIONS.items() if command in (verify, score) else ():
            own.add_argument(
                f"--{name.replace('_', '-')}", type=float, help=f"{meaning} (default: the model's)"
            )
        return own

    own = add("new", new_recipe, "make a working copy of a recipe")
    own.add_argument("recipe", choices=sorted(path.parent.name for path in ROOT.glob("egs/*/run.sh")))
    own.add_argument("folder", type=Path, help="a new or empty folder")

    own = add(
        "verify", verify, "print the log-likelihood ratio that recordings have one speaker, and a decision"
    )
    own.add_argument("enrolment", nargs="+", help="recordings of the known speaker")
    own.add_argument("test", help="the recording in question")

    own = add("score", score, "print the ratio of each pair in a list and, if it has keys, the errors")
    own.add_argument("list", type=Path, help="lines of `enrol test`, `enrol test target` or `1 enrol test`")
    own.add_argument("--root", type=Path, default=Path(), metavar="DIR", help="where the list's names start")

    own = add("transcribe", transcribe, "print each recording's name, a tab, and its words")
    own.add_argument("files", nargs="+", help="recordings of up to five minutes")
    own.add_argument("--times", action="store_true", help="print a line a word: name, start, end and word")
    own.add_argument(
        "--one-speaker", action="store_true", help="let a +sat model adapt to all the files together"
    )

    add("info", info, "describe a stored model").add_argument(
        "file", type=Path, help="a .npz or .dubm file, or a folder with model.npz"
    )
    # Options may stand between files, which argparse allows only in a parser without commands.
    chosen = commands.choices.get(sys.argv[1]) if sys.argv[1:] else None
    args = chosen.parse_intermixed_args(sys.argv[2:]) if chosen else parser.parse_args()
    hold_blas_to_one_thread()
    args.command(args)


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `pyfa info FILE | head` ends quietly
    run_script(_dispatch, "pyfa")
