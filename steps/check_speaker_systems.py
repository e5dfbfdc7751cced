#!/usr/bin/env python3
"""Refuse a misspelt name in the setting `systems` before any long work. It writes nothing."""

from pyfa.pipeline.speaker.systems import requested_systems
from pyfa.run.settings import load_settings
from pyfa.run.step import StepParser, run_script


def main() -> None:
    config = StepParser(__doc__, task="speaker").parse_args().config
    requested_systems(load_settings("speaker", [config] if config else []))


if __name__ == "__main__":
    run_script(main)
