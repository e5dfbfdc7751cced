#!/usr/bin/env python3
"""Choose the utterances to time, and copy the training ones to 8 kHz WAV, which both sides read as it is."""

from pathlib import Path

from benchmark_layout import NARROW, NARROW_FIRST

from pyfa.io.data_dir import DataDir, write_data_dir
from pyfa.io.tables import read_table, write_table
from pyfa.io.tracking import note_read
from pyfa.run.step import StepParser, run_script

RATE = 8000
TABLES = ("wav.scp", "utt2spk", "text")
# The corpus has one sitting a speaker. Cut up, its training set gives U 500 sessions.
UTTERANCES_A_SESSION = 5


def choose(data: DataDir, count: int) -> list[str]:
    """The utterances of evenly spaced speakers, so that a subset has adults and children."""
    speakers = list(data.speaker_utterances.values())
    stride = max(1, len(data.utterances) // count)
    return [utterance for own in speakers[::stride] for utterance in own][:count]


def write_narrow(paths: tuple[str, Path]) -> None:
    from pyfa.features import resample
    from pyfa.io.audio import read_audio, write_audio

    audio = read_audio(paths[0])
    write_audio(paths[1], resample(audio.samples[:, 0], audio.rate, RATE), RATE)


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_input("source_dir", help="output of prepare_speechocean.py")
    parser.add_output("out_dir", help="receives phones/, narrow/, narrow_first/ and audio/")
    with parser.start() as step:
        source, out_dir = step.args.source_dir, step.args.out_dir.absolute()
        sets = {name: DataDir(source / name) for name in ("train", "test")}
        chosen = {name: choose(data, step.settings["utterances"]) for name, data in sets.items()}
        for name, data in sets.items():
            columns = data.portable_tables()
            tables = {file: {key: columns[file][key] for key in chosen[name]} for file in TABLES}
            write_data_dir(out_dir / "phones" / name, tables, step.output)
        lexicon = {word: row.value for word, row in read_table(source / "lexicon.txt").items()}
        write_table(step.output(out_dir / "phones/lexicon.txt"), lexicon)

        train = sets["train"]
        files = {key: out_dir / "audio" / f"{key}.wav" for key in chosen["train"]}
        for folder, ids in ((NARROW, list(files)), (NARROW_FIRST, list(files)[:1])):
            speakers = {key: train.speaker[key] for key in ids}
            sessions = {key: f"{speakers[key]}-{n // UTTERANCES_A_SESSION}" for n, key in enumerate(ids)}
            narrow = {
                "wav.scp": {key: files[key] for key in ids},
                "utt2spk": speakers,
                "utt2session": sessions,
            }
            write_data_dir(out_dir / folder.name, narrow, step.output)
        for key in files:
            note_read(train.audio[key])
        jobs = [(train.audio[key], step.output(path)) for key, path in files.items()]
        list(step.executor.map(write_narrow, jobs, "8 kHz"))


if __name__ == "__main__":
    run_script(main)
