#!/usr/bin/env python3
"""Measure alignments: of marked vowels, of a test set joined into one recording, and of swapped text."""

import argparse
from pathlib import Path

import numpy as np

import pyfa
from pyfa.io.audio import read_audio
from pyfa.io.ctm import OK
from pyfa.io.data_dir import DataDir
from pyfa.io.search import find_files
from pyfa.io.tables import decode_file
from pyfa.models.asr.recogniser import Recogniser
from pyfa.run.script import run_script

# By the codes in the files' names.
VOWELS = {"ae": "AE", "ah": "AA", "aw": "AO", "eh": "EH", "ei": "EY", "er": "ER"}
VOWELS |= {"ih": "IH", "iy": "IY", "oa": "OW", "oo": "UH", "uh": "AH", "uw": "UW"}
NEAR_MS, SLACK_SECONDS = 25, 0.001


def measure_vowels(model: Recogniser, corpus: Path) -> None:
    rows = (line.split() for line in decode_file(corpus / "timedata.dat").splitlines())
    marks = {row[0]: (float(row[1]), float(row[2])) for row in rows if row and row[0][1:3].isdigit()}
    files = [own for own in find_files([corpus], r"\.(wav|flac)$") if own.stem in marks]
    lexicon = {f"h{code}d": f"HH {vowel} D" for code, vowel in VOWELS.items()}
    found = model.align(
        files, [f"h{own.stem[3:]}d" for own in files], [own.stem[:3] for own in files], lexicon=lexicon
    )
    vowels = [next(phone for phone in own.phones if phone.word in VOWELS.values()) for own in found]
    times = np.array([(own.start, own.start + own.duration) for own in vowels])
    errors = np.abs(1000 * times - [marks[own.stem] for own in files])
    for group, letters in ("all", "mwbg"), ("children", "bg"):
        own = errors[[file.stem[0] in letters for file in files]]
        near = f"{np.mean(own <= NEAR_MS):.1%} within {NEAR_MS} ms"
        print(f"vowels, {group}: mean error {own.mean():.2f} ms, {near}, of {own.size:,} boundaries")


def measure_joined(model: Recogniser, data: DataDir) -> None:
    audio = [read_audio(data.audio[key]) for key in data.utterances]
    edges = np.cumsum([0, *(len(own.samples) / own.rate for own in audio)])
    texts = [data.text[key] for key in data.utterances]
    found = model.align((np.concatenate([own.samples for own in audio]), audio[0].rate), sum(texts, ()))
    owners = np.repeat(np.arange(len(texts)), list(map(len, texts)))
    if found.left_out:
        print(f"joined: {len(found.left_out):,} of {len(owners):,} words were left out")
        return
    starts, ends = np.array([(own.start, own.start + own.duration) for own in found.words]).T
    inside = (starts >= edges[owners] - SLACK_SECONDS) & (ends <= edges[owners + 1] + SLACK_SECONDS)
    print(f"joined: {inside.mean():.2%} of {len(owners):,} words lie inside their own utterance")


def measure_swapped(model: Recogniser, data: DataDir) -> None:
    """In each of two rounds, every other utterance takes the transcript of the next in length."""
    keys = sorted(data.utterances, key=lambda key: len(" ".join(data.text[key])))
    files, speakers = [data.audio[key] for key in keys], [data.speaker[key] for key in keys]
    flagged = np.zeros((2, len(keys)), bool)  # with the right transcript, and with the wrong one
    for turn in 0, 1:
        places = np.arange(len(keys))
        is_swapped = places % 2 == turn
        found = model.align(
            files, [data.text[keys[own]] for own in (places + is_swapped) % len(keys)], speakers
        )
        flagged[is_swapped.astype(int), places] = [own.status != OK for own in found]
    print(
        f"flagged: {flagged[1].mean():.1%} of swapped and {flagged[0].mean():.1%} of right, of {len(keys):,}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="exp/model.npz")
    parser.add_argument("data", type=Path, help="data/test")
    parser.add_argument(
        "--vowels", type=Path, metavar="DIR", help="Hillenbrand's recordings, with timedata.dat"
    )
    args = parser.parse_args()
    model, data = pyfa.load(args.model), DataDir(args.data)
    if args.vowels:
        measure_vowels(model, args.vowels)
    measure_joined(model, data)
    measure_swapped(model, data)


if __name__ == "__main__":
    run_script(main)
