#!/usr/bin/env python3
"""Join LibriSpeech utterances into sessions, and make a --data folder for each condition.

recorded/ and channels/ hold the evaluation. dev1/ and dev2/ hold both conditions again, with
held-out background speakers in the place of test-clean.
"""

import logging
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import librispeech
from librispeech import Session

from pyfa.errors import UserError
from pyfa.io.data_dir import write_data_dir
from pyfa.io.download import corpus_folders
from pyfa.io.tables import write_lines
from pyfa.io.tracking import note_audio
from pyfa.run.step import StepParser, run_script

log = logging.getLogger(__name__)

CHANNEL_RATE = 8000
BACKGROUND_COPIES = 4
PROTOCOL = "482 background sessions, 85 models, 322 tests, 13,507 trials, 459 targets"


def copies(session: Session, condition: str) -> list[str]:
    """The ids of a session's audio files in a condition. The first is the one to enrol or test."""
    if condition == "recorded":
        return [session.name]
    count = 1 if session.subset == librispeech.TEST_SUBSET else BACKGROUND_COPIES
    return [f"{session.name}-c{copy + 1}" for copy in range(count)]


def write_session(job: tuple[Sequence[Path], Path, Mapping[str, Path]]) -> None:
    """Join the files; write them as they are, and through the channel that each id seeds."""
    import numpy as np

    from pyfa.features import resample
    from pyfa.features.channel import random_channel
    from pyfa.io.audio import read_audio, write_audio

    files, recorded, channels = job
    parts = [read_audio(path) for path in files]
    rate = parts[0].rate
    for path, part in zip(files, parts, strict=True):
        if part.rate != rate or rate < CHANNEL_RATE or part.samples.shape[1] != 1:
            raise UserError(
                f"{path}: a chapter's files must be mono, at one rate of {CHANNEL_RATE} Hz or more"
            )
    samples = np.concatenate([part.samples[:, 0] for part in parts])
    write_audio(recorded, samples, rate)
    narrow = resample(samples, rate, CHANNEL_RATE)
    for name, path in channels.items():
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        write_audio(path, random_channel(narrow, CHANNEL_RATE, rng), CHANNEL_RATE)


def write_condition(
    folder: Path,
    condition: str,
    background: Sequence[Session],
    tests: Sequence[Session],
    audio_dir: Path,
    output: Callable[[Path], Path],
) -> None:
    from pyfa.io.trials import write_trials

    def write(name: str, rows: Sequence[tuple[str, str, str, str]], **more: Mapping[str, str]) -> None:
        tables: dict[str, Mapping[str, object]] = {
            "wav.scp": {utterance: audio_dir / f"{file}.wav" for utterance, file, _, _ in rows},
            "utt2spk": {utterance: speaker for utterance, _, speaker, _ in rows},
            "spk2gender": {speaker: sex for _, _, speaker, sex in rows},
        }
        write_data_dir(folder / name, {**tables, **more}, output)

    models = [each for each in tests if each.number == 1]
    sessions = {name: each for each in background for name in copies(each, condition)}
    write(
        "background",
        [(name, name, each.speaker, each.sex) for name, each in sessions.items()],
        utt2occasion={name: each.chapter for name, each in sessions.items()},
    )
    write("test", [(each.name, copies(each, condition)[0], each.speaker, each.sex) for each in tests])
    write(
        "enroll",
        [(each.name, copies(each, condition)[0], each.chapter, each.sex) for each in models],
        model2person={each.chapter: each.speaker for each in models},
    )
    write_trials(output(folder / "trials"), librispeech.make_trials(tests))
    if condition == "channels":
        write_lines(output(folder / "description"), ["simulated channels"])


def describe(background: Sequence[Session], tests: Sequence[Session]) -> str:
    trials = librispeech.make_trials(tests)
    return (
        f"{len(background)} background sessions, {sum(each.number == 1 for each in tests)} models, "
        f"{len(tests)} tests, {len(trials):,} trials, {sum(same for _, _, same in trials)} targets"
    )


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("corpus", nargs="*", help="folders that hold the audio; with none, it is downloaded")
    parser.add_output("out_dir", help="receives recorded/, channels/, dev1/, dev2/ and audio/")
    with parser.start() as step:
        out_dir: Path = step.args.out_dir.absolute()
        sessions = librispeech.read_sessions(corpus_folders(step.args.corpus, librispeech.ARCHIVES))
        background = [each for each in sessions if each.subset != librispeech.TEST_SUBSET]
        tests = [each for each in sessions if each.subset == librispeech.TEST_SUBSET]
        protocols = {"": (background, tests)}
        for fold, held_out in enumerate(librispeech.development_speakers(background), start=1):
            protocols[f"dev{fold}"] = (
                [each for each in background if each.speaker not in held_out],
                [each for each in background if each.speaker in held_out],
            )

        notes = []
        if describe(background, tests) != PROTOCOL:
            notes.append(f"Not the fixed protocol: {describe(background, tests)}, where it has {PROTOCOL}")
            log.warning(notes[0])
        for name, sets in protocols.items():
            print(f"{name or 'evaluation'}: {describe(*sets)}")
            lines = ["Development trials on held-out background speakers"] if name else notes
            for condition in ("recorded", "channels"):
                write_condition(out_dir / name / condition, condition, *sets, out_dir / "audio", step.output)
                if lines:
                    write_lines(step.output(out_dir / name / condition / "notes"), lines)

        jobs = []
        for each in sessions:
            for path in each.files:
                note_audio(path)
            paths = {
                n: step.output(out_dir / "audio" / f"{n}.wav") for n in [each.name, *copies(each, "channels")]
            }
            jobs.append((each.files, paths.pop(each.name), paths))
        list(step.executor.map(write_session, jobs, "sessions"))


if __name__ == "__main__":
    run_script(main)
