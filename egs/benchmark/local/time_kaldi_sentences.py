#!/usr/bin/env python3
"""Time Kaldi's own scripts on the sentences of librispeech_asr, on one core, from audio to score."""

import gzip
import re
import shutil
from pathlib import Path

from benchmark_layout import SCRIPTS
from stopwatch import measure

from pyfa.run.step import StepParser, run_script

PHASES = ("features", "training", "aligning", "graph", "decoding")
RATE = 8000


def write_inputs(source: Path, folder: Path) -> None:
    """In the forms that Kaldi reads. This is not timed, so Kaldi is spared the decoding of the audio."""
    from pyfa.features import resample
    from pyfa.io.audio import read_audio, write_audio
    from pyfa.io.data_dir import DataDir, write_data_dir
    from pyfa.io.lexicon import read_lexicon, write_lexicon
    from pyfa.io.tables import write_lines

    for name in "train", "test", "dict":
        (folder / name).mkdir(parents=True)
    for name in "train", "test":
        data = DataDir(source / name)
        files = {key: folder / f"{key}.wav" for key in data.audio}
        for key, file in files.items():
            audio = read_audio(data.audio[key])
            write_audio(file, resample(audio.samples, audio.rate, RATE), RATE)
        write_data_dir(folder / name, {**data.portable_tables(), "wav.scp": files}, Path)
    words = {word: sorted(own.pronunciations) for word, own in read_lexicon(source / "lexicon.txt").items()}
    phones = {phone for own in words.values() for spelt in own for phone in spelt.split()}
    write_lexicon(folder / "dict/lexicon.txt", words | {"<unk>": ["SPN"]})
    lists = {
        "nonsilence_phones": sorted(phones),
        "silence_phones": ["SIL", "SPN"],
        "optional_silence": ["SIL"],
    }
    for name, lines in (lists | {"extra_questions": ["SIL SPN"]}).items():
        write_lines(folder / f"dict/{name}.txt", lines)
    with (source / "lm.arpa").open("rb") as plain, gzip.open(folder / "lm.arpa.gz", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_input("--kaldi-bin", required=True, help="the folder of Kaldi's programs")
    parser.add_input("--kaldi-scripts", required=True, help="a folder with Kaldi's steps/ and utils/")
    parser.add_input("data", help="from librispeech_asr's prepare_sentences.py")
    parser.add_output("out_dir", help="receives kaldi_sentences.txt")
    with parser.start() as step:
        from pyfa.io.tables import write_table
        from pyfa.io.tracking import note_read

        args, script, scratch = step.args, SCRIPTS / "kaldi_sentences.sh", step.scratch()
        assert scratch
        for file in script, args.data / "lm.arpa":
            note_read(file)
        work = scratch.absolute().with_suffix("")
        shutil.rmtree(work, ignore_errors=True)
        write_inputs(args.data, work / "inputs")
        folders = args.kaldi_bin.absolute(), args.kaldi_scripts.absolute(), work / "inputs", work
        found = {}
        for phase in PHASES:
            found[phase] = tuple(measure([script, phase, *folders], cores=1))
            print(f"    Kaldi, {phase}: {found[phase][1]:.0f} CPU s")
        best = (work / "exp/sat/decode/scoring_kaldi/best_wer").read_text()
        write_table(
            step.output(args.out_dir / "kaldi_sentences.txt"), found | {"wer": re.findall(r"[\d.]+", best)[0]}
        )


if __name__ == "__main__":
    run_script(main)
