"""Open a stored model for a command, or describe it."""

import argparse
from typing import Any

from pyfa.errors import UserError

_COMMANDS = {"verifier": "pyfa verify", "transcriber": "pyfa transcribe"}


def exported(path: str, kind: str, **settings: Any) -> Any:
    from pyfa.io.layout import NAMES
    from pyfa.io.model_dir import read_whole
    from pyfa.models.loading import as_estimator

    stored, options = read_whole(path)
    if (held := NAMES.get(type(stored), "").removeprefix("robust ")) != kind:
        if held in _COMMANDS:
            raise UserError(f"{path}: holds a {held}, which is for `{_COMMANDS[held]}`")
        raise UserError(f"{path}: is only part of a system. Use a run's exp/model.npz, or export_{kind}.py")
    return as_estimator(stored, options, **settings)


def info(args: argparse.Namespace) -> None:
    from pyfa.io.kaldi_gmm import read_kaldi_gmm
    from pyfa.io.model_dir import model_file
    from pyfa.io.models import describe_model
    from pyfa.io.speaker_store import is_store, stored_names

    if args.file.is_file() and is_store(args.file):
        names = stored_names(args.file)
        print(f"holds: {len(names):,} enrolled speakers", *names, sep="\n  ")
    elif args.file.suffix == ".dubm":
        gmm = read_kaldi_gmm(args.file)
        print(f"holds: a Kaldi DiagGmm\n  gaussians: {gmm.gaussians}\n  dimension: {gmm.dimension}")
    else:
        print(*describe_model(model_file(args.file)), sep="\n")
