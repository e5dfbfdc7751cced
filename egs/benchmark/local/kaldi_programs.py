"""Run Kaldi's programs, and read what they write."""

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from benchmark_layout import KALDI_SYSTEM

from pyfa.errors import UserError
from pyfa.io.tables import read_table
from pyfa.io.tracking import note_read
from pyfa.metrics.word_errors import ErrorCounts, align

Transcripts = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Kaldi:
    folder: str | None

    def command(self, program: str, *arguments: object) -> list[str]:
        """Kaldi's own builds keep their programs in several folders, so PATH is searched too."""
        path = shutil.which(program, path=self.folder) or shutil.which(program)
        if path is None:
            raise UserError(f"Kaldi's {program} is neither in --kaldi-bin nor on PATH")
        note_read(path)
        return [path, *map(str, arguments)]

    def pipe(self, *commands: Sequence[object], source: bytes = b"") -> bytes:
        """Give each command what the one before it printed, and return what the last one prints."""
        for program, *arguments in commands:
            source = run_program(self.command(str(program), *arguments), source)
        return source

    def decoder(self, beam: float, scp: Path, output: object) -> list[str]:
        model, graph, config = (KALDI_SYSTEM / name for name in ("final.mdl", "HCLG.fst", "decode.conf"))
        for path in (model, graph, config):
            note_read(path)
        options = f"--config={config}", f"--beam={beam}"
        return self.command("gmm-decode-faster", *options, model, graph, f"scp:{scp}", f"ark,t:{output}")

    def statistics(self, program: str, path: Path) -> dict[str, np.ndarray]:
        """An accumulator file's counts, sums and squares, each flattened over all mixtures."""
        text, found = self.pipe([program, "--binary=false", "-", path]).decode(), {}
        for name, tag in {"counts": "OCCUPANCY", "sums": "MEANACCS", "squares": "DIAGVARACCS"}.items():
            mixtures = re.findall(rf"<{tag}>\s*\[(.*?)\]", text, re.DOTALL)
            found[name] = np.array(" ".join(mixtures).split(), float)
        return found


def run_program(command: Sequence[str], source: bytes = b"") -> bytes:
    done = subprocess.run(command, input=source, capture_output=True)
    if done.returncode:
        raise UserError(f"{command[0]} failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
    return done.stdout


def spell_transcripts(text: str) -> dict[str, list[str]]:
    """The decoder's lines of word numbers, as words."""
    words = {row.value: word for word, row in read_table(KALDI_SYSTEM / "words.txt").items()}
    return {key: [words[n] for n in numbers] for key, *numbers in map(str.split, text.splitlines())}


def percent_errors(references: Transcripts, hypotheses: Transcripts) -> float:
    """An utterance that has no hypothesis counts as deleted."""
    pairs = [pair for key, words in references.items() for pair in align(words, hypotheses.get(key, ()))]
    counts = ErrorCounts.of(pairs)
    return 100 * counts.errors / max(counts.words, 1)
