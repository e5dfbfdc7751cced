#!/usr/bin/env python3
"""Write the built-in corpus: synthetic digit strings by men, women, boys and girls, laid out as TIDIGITS."""

import random
from collections.abc import Sequence
from pathlib import Path
from string import ascii_lowercase

from prepare_tidigits import AGES, SYNTHETIC_MARK, WORDS

from pyfa.io.tables import write_lines
from pyfa.run.step import StepParser, run_script

RATE = 20_000
SNR_DB = (15.0, 30.0)  # drawn for each utterance
SIZE_SETTINGS = {"man": "synth.men", "woman": "synth.women", "boy": "synth.boys", "girl": "synth.girls"}
# In 77 strings this gives TIDIGITS' own mix: 22 single digits, and 11 strings of each other length.
LENGTHS = (1, 2, 3, 4, 5, 7, 1)


def draw_names(count: int, rng: random.Random) -> list[str]:
    """Distinct file names, such as 3z9a. A string has ZERO or OH, never both."""
    singles = [digit + take for take in "ba" for digit in rng.sample(list(WORDS), len(WORDS))]
    names: list[str] = []
    while len(names) < count:
        length = LENGTHS[len(names) % len(LENGTHS)]
        digits = "123456789" + 2 * rng.choice("zo")
        name = singles.pop() if length == 1 else "".join(rng.choices(digits, k=length)) + "a"
        if name not in names:
            names.append(name)
    return names


def write_speaker(job: tuple[str, Sequence[int], Sequence[tuple[Sequence[str], Path]]]) -> None:
    import numpy as np

    from pyfa.io.audio import FULL_SCALE, write_sphere
    from pyfa.synth.articulation import draw_speaker
    from pyfa.synth.phones import digit_phones
    from pyfa.synth.voice import add_noise, speak

    group, seed, utterances = job
    rng = np.random.default_rng(seed)
    speaker = draw_speaker(group, rng)
    for words, path in utterances:
        samples = add_noise(speak(speaker, digit_phones(words, rng), RATE, rng), rng.uniform(*SNR_DB), rng)
        write_sphere(path, FULL_SCALE * samples, RATE, "pcm")


def main() -> None:
    parser = StepParser(__doc__, task="asr")
    parser.add_output("out_dir", help="receives the corpus, for prepare_tidigits.py to read")
    with parser.start() as step:
        out_dir: Path = step.args.out_dir
        jobs = []
        for group_number, (group, setting) in enumerate(SIZE_SETTINGS.items()):
            age = next(age for age, groups in AGES.items() if group in groups)
            for number in range(step.settings[setting]):
                initials = "".join(ascii_lowercase[letter] for letter in divmod(number, 26))
                folder = out_dir / "data" / age / ("train", "test")[number % 2] / group / initials
                seed = (step.settings["synth.seed"], group_number, number)
                utterances = [
                    ([WORDS[digit] for digit in name[:-1]], step.output(folder / f"{name}.wav"))
                    for name in draw_names(step.settings["synth.utterances"], random.Random(str(seed)))
                ]
                jobs.append((group, seed, utterances))
        list(step.executor.map(write_speaker, jobs, "speakers"))
        write_lines(step.output(out_dir / SYNTHETIC_MARK), ["Synthetic speech made by pyfa. Not TIDIGITS."])


if __name__ == "__main__":
    run_script(main)
