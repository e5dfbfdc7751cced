#!/usr/bin/env python3
"""Choose the utterances to time, and copy the training ones to 8 kHz WAV, which both sides read as it is."""

from itertools import cycle, islice
from pathlib import Path

from benchmark_layout import first_of

from pyfa.features import resample
from pyfa.io.audio import read_audio, write_audio
from pyfa.io.data_dir import write_data_dir
from pyfa.io.speech import Speech
from pyfa.io.tracking import note_audio
from pyfa.run.step import StepParser, run_script

RATE = 8000
# The corpus has one sitting a speaker. Cut up, its training set gives U 500 sessions.
UTTERANCES_A_SESSION = 5
REPEATS = 3.5  # of the training set, which make ten hours for the front end


def choose(data: Speech, count: int) -> list[str]:
    """The utterances of evenly spaced speakers, so that a subset has adults and children."""
    speakers = list(data.speaker_utterances.values())
    stride = max(1, len(data.utterances) // count)
    return [utterance for own in speakers[::stride] for utterance in own][:count]


def write_narrow(paths: tuple[str, Path]) -> None:
    audio = read_audio(paths[0])
    write_audio(paths[1], resample(audio.samples[:, 0], audio.rate, RATE), RATE)


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_input("source", help="output of prepare_speechocean.py")
    parser.add_paths(out="train/, test/, narrow/ and repeated/, the first utterance of each, and audio/")
    with parser.start() as step:
        out, count = step.args.out.absolute(), step.settings["utterances"]

        def write(name: str, data: Speech, changed: dict[str, dict[str, str]]) -> None:
            ids = choose(data, count)
            data.write(step.output, out / name, ids, changed=changed)
            data.write(step.output, first_of(out / name), [min(ids)], changed=changed)

        train = Speech(step.args.source / "train")
        files, sessions, copies = {}, {}, []
        for index, key in enumerate(choose(train, count)):
            file = out / "audio" / f"{key}.wav"
            files[key] = str(file)
            sessions[key] = f"{train.speaker[key]}-{index // UTTERANCES_A_SESSION}"
            note_audio(train.audio[key])
            copies.append((train.audio[key], step.output(file)))
        list(step.executor.map(write_narrow, copies, "8 kHz"))
        write("narrow", train, {"wav.scp": files, "utt2session": sessions})
        listed = islice(cycle(files.values()), round(REPEATS * len(files)))
        repeated = {f"u{number:05d}": file for number, file in enumerate(listed)}
        for folder, ids in (out / "repeated", list(repeated)), (first_of(out / "repeated"), [min(repeated)]):
            tables = {"wav.scp": {key: repeated[key] for key in ids}, "utt2spk": {key: key for key in ids}}
            write_data_dir(folder, tables, step.output)
        write("train", train, {})
        write("test", Speech(step.args.source / "test"), {})


if __name__ == "__main__":
    run_script(main)
