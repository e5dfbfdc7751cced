#!/usr/bin/env python3
"""Check a Kaldi data directory, with all its audio or features, and list every fault."""

import argparse
from pathlib import Path

from pyfa.errors import raise_faults
from pyfa.io.tables import shown
from pyfa.io.validation import check_data_dir, note_commands_left
from pyfa.run.script import count_from, run_script
from pyfa.runner import Executor, usable_cores
from pyfa.settings import load_settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    depth = parser.add_mutually_exclusive_group()
    depth.add_argument("--tables-only", action="store_true", help="open no audio or archive")
    depth.add_argument("--run-commands", action="store_true", help="also run the commands in wav.scp")
    parser.add_argument("--config", type=Path, help="YAML that sets features.sample_rate or features.channel")
    parser.add_argument(
        "--task", choices=["asr", "speaker"], default="asr", help="whose settings --config holds"
    )
    parser.add_argument("--nj", type=count_from(1), default=usable_cores(), help="jobs run at once")
    args = parser.parse_args()
    settings = load_settings(args.task, [args.config] if args.config else [])

    data, faults = check_data_dir(args.data_dir)
    if data and not args.run_commands:
        note_commands_left(data)
    if data and not args.tables_only:
        from pyfa.data.inspection import content_faults
        from pyfa.io.extraction import front_end_of

        faults += content_faults(data, front_end_of(settings), Executor(args.nj), args.run_commands)
    raise_faults(faults)
    assert data is not None
    own = "" if data.has("utt2spk") else " (no utt2spk: each utterance is its own speaker)"
    counts = f"{len(data.utterances)} utterances, {len(data.speaker_utterances)} speakers{own}"
    print(f"{shown(args.data_dir)} is valid: {counts}")


if __name__ == "__main__":
    run_script(main)
