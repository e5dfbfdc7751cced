#!/usr/bin/env python3
"""Train pyfa's speech detector, and write its weights. See README.md."""

import argparse
from pathlib import Path

import numpy as np
from examples import Examples
from network import train

from pyfa.runner import hold_blas_to_one_thread


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sound_font", type=Path, help="a General MIDI .sf2 file")
    parser.add_argument("speech", type=Path, nargs="+", help="folders of clean speech, as FLAC or Ogg")
    parser.add_argument("weights", type=Path, help="the .npz file to write")
    parser.add_argument("--clips", type=int, default=15_000, help="of six seconds (default: 15000)")
    parser.add_argument("--steps", type=int, default=36_000, help="(default: 36000)")
    args = parser.parse_args()
    files = sorted(
        own for folder in args.speech for own in folder.rglob("*") if own.suffix in (".flac", ".ogg")
    )
    if not files:
        parser.error("the folders hold no speech")

    hold_blas_to_one_thread()
    rng, examples = np.random.default_rng(0), Examples(files, args.sound_font)
    bands, labels = map(np.concatenate, zip(*(examples.draw(rng) for _ in range(args.clips)), strict=True))
    np.savez(args.weights, *(own.astype(np.float16) for own in train(bands, labels, args.steps, rng)))


if __name__ == "__main__":
    main()
