"""The commands that use a verifier."""

import argparse
import dataclasses
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from pyfa.cli.batches import each_result
from pyfa.cli.models import exported
from pyfa.errors import UserError
from pyfa.runner import Runner

DECISION_OPTIONS = {
    "prior": "the probability of a target before listening",
    "miss_cost": "of rejecting a target",
    "false_alarm_cost": "of accepting an impostor",
}


def _decision(model: Any, args: argparse.Namespace) -> Any:
    given = {name: value for name in DECISION_OPTIONS if (value := getattr(args, name)) is not None}
    try:
        return dataclasses.replace(model.decision, **given)
    except ValueError as error:
        raise UserError(str(error)) from None


def verify(args: argparse.Namespace) -> None:
    model = exported(args.model, "verifier")
    threshold = _decision(model, args).threshold
    ratio, reasons = model.verdict(args.enrolment, args.test, args.channel)
    print(f"{ratio:z.4f} {_word(ratio > threshold)}")
    for reason in reasons:
        print(f"Weak evidence: {reason}.", file=sys.stderr)


def score(args: argparse.Namespace) -> None:
    """The figures go to standard error, so that standard output is a score file."""
    from pyfa.io.pair_lists import read_pairs

    pairs = read_pairs(args.list, args.root)
    with tempfile.TemporaryDirectory(prefix="pyfa-") as scratch:
        model = exported(args.model, "verifier", runner=Runner(scratch=Path(scratch)))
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


def enroll(args: argparse.Namespace) -> None:
    from pyfa.models.speaker.store import SpeakerStore

    if os.path.isfile(args.name):
        raise UserError(f"the name '{args.name}' is that of a file. The order is MODEL STORE NAME FILE...")
    store = SpeakerStore(args.store, exported(args.model, "verifier"))
    store.enroll(args.name, args.files, args.channel, args.replace)
    print(f"Enrolled {args.name} in {args.store}, which now holds {len(store.names):,}.", file=sys.stderr)


def identify(args: argparse.Namespace) -> None:
    from pyfa.models.speaker.store import SpeakerStore

    model = exported(args.model, "verifier")
    speakers = SpeakerStore(args.store, model).speakers
    work = partial(model.identify, speakers, channel=args.channel, decision=_decision(model, args))
    for file, match in each_result(args.files, work, partial(model.enroll, channel=args.channel)):
        print(file, match.name, f"{match.ratio:z.4f}", _word(match.is_accepted), sep="\t")
        for reason in match.reasons:
            print(f"{file}: weak evidence: {reason}.", file=sys.stderr)


def forget(args: argparse.Namespace) -> None:
    from pyfa.io import speaker_store

    speaker_store.forget(args.store, args.name)


def adapt(args: argparse.Namespace) -> None:
    from pyfa.io.model_dir import MODEL_FILE, model_file

    model = exported(args.model, "verifier")
    target = args.out if args.out.suffix == ".npz" else args.out / MODEL_FILE
    if target.exists() and os.path.samefile(target, model_file(args.model)):
        raise UserError(f"{args.out}: that is the model itself. Give the adapted one another name.")
    if not args.folder.is_dir():
        raise UserError(f"{args.folder}: no such folder")
    adapted = model.adapt(args.folder, channel=args.channel)
    adapted.save(target)
    print(f"Wrote {target}, adapted on {adapted.adapted_on}.")


def _word(is_accepted: bool) -> str:
    return "accept" if is_accepted else "reject"
