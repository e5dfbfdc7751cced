#!/usr/bin/env python3
"""Write the built-in corpus: synthetic calls, lists and keys, laid out as Fisher and SRE 2004 to 2006."""

import zlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from nist_files import SYNTHETIC_MARK
from nist_sides import SEXES
from synthetic_layout import Layout, Sizes

from pyfa.io.tables import write_lines
from pyfa.run.step import StepParser, run_script

RATE = 8000
GROUPS = {"m": "man", "f": "woman"}


def write_call(seed: int, seconds: float, job: tuple[Path, str, Sequence[tuple[int, str]]]) -> None:
    """A PIN seeds a voice. The file's name seeds what is said, and each side's channel."""
    import numpy as np

    from pyfa.features.channel import random_channel
    from pyfa.io.audio import FULL_SCALE, write_sphere
    from pyfa.synth.articulation import draw_speaker
    from pyfa.synth.phones import babble_phones
    from pyfa.synth.voice import speak

    path, name, people = job
    rng = np.random.default_rng([seed, 0, zlib.crc32(name.encode())])
    length = round(seconds * RATE)
    sides = []
    for pin, sex in people:
        speaker = draw_speaker(GROUPS[sex], np.random.default_rng([seed, 1, pin]))
        samples = speak(speaker, babble_phones(seconds, rng), RATE, rng)[:length]
        sides.append(random_channel(np.pad(samples, (0, length - len(samples))), RATE, rng))
    write_sphere(path, FULL_SCALE * np.column_stack(sides), RATE, "ulaw")


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_output("out_dir", help="receives the corpus, for prepare_nist.py to read")
    with parser.start() as step:
        out_dir: Path = step.args.out_dir
        sizes = step.settings.options("synth", Sizes)
        layout = Layout(sizes, SEXES[step.settings["nist.sex"]])
        layout.lists[SYNTHETIC_MARK] = ["Synthetic speech and lists made by pyfa. Nothing here is NIST's."]
        for name, lines in layout.lists.items():
            write_lines(step.output(out_dir / name), lines)
        jobs = [
            (step.output(out_dir / name), name, [(person.pin, person.sex) for person in people])
            for name, people in layout.calls.items()
        ]
        list(
            step.executor.map(partial(write_call, sizes.seed, step.settings["synth.seconds"]), jobs, "calls")
        )


if __name__ == "__main__":
    run_script(main)
