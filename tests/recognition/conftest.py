"""Two small corpora: `spoken` is synthetic speech, and `planted` is features drawn from a known model.

In the latter a speaker's class holds through an utterance.
A word's first phone shows only the class. Its second sounds, in class 1, as the next word's does in
class 0. So a plain GMM must guess, and a model that keeps to one class need not.
"""

import contextlib
import runpy
import subprocess
from unittest import mock

import numpy as np
import pytest
import yaml

from pyfa.io.archive import ArchiveWriter
from pyfa.io.audio import FULL_SCALE, write_audio
from pyfa.io.tables import write_table
from pyfa.paths import ROOT
from pyfa.synth.articulation import draw_speaker
from pyfa.synth.phones import digit_phones
from pyfa.synth.voice import add_noise, speak

WORDS = ("one", "two", "three", "four")
SETTINGS = {
    "features": {"cepstra": 4, "deltas": False, "normalise": "none"},
    "hmm": {"states_per_phone": 2, "gaussians": 4, "flat_iterations": 8, "min_frames_per_gaussian": 20},
    "classes": {"counts": [2], "gaussians": 4},
    "adaptation": {"min_frames": 200},
    "decoding": {"lm_weight": 1, "penalty": 0},
    "tuning": {"penalties": [0, 5], "smoothings": [0]},
    "scoring": {"replicates": 500},
}


class Corpus:
    def __init__(self, folder):
        self.folder, self.exp, self.rng = folder, folder / "work" / "exp", np.random.default_rng(0)
        self.sets, self.spans = {}, {}

    def add(self, part, speaker, voice, utterances):
        for number in range(utterances):
            words, key = self.rng.integers(len(WORDS), size=4), f"{speaker}-{number}"
            silence = [(-4, 4 * voice, 0, 4 * state) for state in range(2)]
            means = [*silence]
            for word in words:
                means += [(2, 4 * voice, 0, 0), (2, 4 * voice, 0, 4)]
                means += [(2, 2, 4 * (word + voice), 8), (2, 2, 4 * (word + voice), 12)]
            lengths = self.rng.integers(3, 7, len(means) + 2)
            self.spans[key] = np.cumsum(lengths)[1:-1:4]
            frames = self.rng.normal(np.repeat(means + silence, lengths, axis=0), 0.5)
            self.put(part, key, frames, [WORDS[word] for word in words])

    def put(self, part, key, frames, words):
        self.sets.setdefault(part, {})[key] = frames, words

    def write(self, group_of=None, lexicon=True, **settings):
        for part, utterances in self.sets.items():
            folder = self.folder / "data" / part
            folder.mkdir(parents=True, exist_ok=True)
            with ArchiveWriter(folder / "feats.ark", folder / "feats.scp", folder / "feats.ark") as archive:
                for key, (frames, _) in utterances.items():
                    archive.write(key, frames)
            speakers = {key: key.split("-")[0] for key in utterances}
            write_table(folder / "utt2spk", speakers)
            write_table(folder / "text", {key: words for key, (_, words) in utterances.items()})
            if group_of:
                write_table(
                    folder / "spk2group", {speaker: group_of(speaker) for speaker in speakers.values()}
                )
        if lexicon:
            lines = [f"{word.upper()}\t{word}_a {word}_b\r\n" for word in (*WORDS, "unheard")]
            (self.folder / "data" / "lexicon.txt").write_text("".join(lines))
        (self.folder / "settings.yaml").write_text(yaml.safe_dump(SETTINGS | settings))

    def run(self, *options):
        command = [ROOT / "egs/tidigits/run.sh", "--data=data", "--config=settings.yaml", "--work-dir=work"]
        done = subprocess.run([*command, *options], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "Warning" not in done.stderr
        return done.stdout

    def results(self):
        rows = (line.split("\t") for line in (self.exp / "results.tsv").read_text().splitlines()[1:])
        return {(row[0], row[2]): (float(row[4]), int(row[7])) for row in rows}


@pytest.fixture
def corpus(tmp_path):
    return Corpus(tmp_path)


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A finished run of every system, on a corpus that also holds utterances that cannot be used."""
    corpus = Corpus(tmp_path_factory.mktemp("planted"))
    for part, speakers, utterances in (("train", 5, 12), ("dev", 1, 5), ("test", 5, 6)):
        for number in range(speakers):
            corpus.add(part, f"man{part}{number}", 0, utterances)
            corpus.add(part, f"girl{part}{number}", 1, utterances)
    frames = corpus.sets["train"]["mantrain0-0"][0]
    corpus.put("train", "mantrain0-crowded", frames, ["one"] * len(frames))
    corpus.put("train", "mantrain0-nan", frames * np.nan, ["one"])
    corpus.put("test", "mantest0-nan", frames * np.nan, ["ONE", "Two"])
    corpus.put("test", "mantest0-brief", frames[:1], ["unheard"])
    corpus.write(group_of=lambda speaker: "man" if speaker.startswith("man") else "girl")
    corpus.run()
    return corpus


SMALL = """
hmm: {gaussians: 2, flat_iterations: 8, final_iterations: 2, min_frames_per_gaussian: 5}
classes: {counts: [2], gaussians: 4}
class_weights: {iterations: 1}
stranded: {iterations: 1}
variants: {iterations: 1}
vtln: {gaussians: 4}
lda: {context: 1, dimensions: 20}
sat: {iterations: 2}
scoring: {replicates: 100}
"""


def record(folder, groups, utterances, rng):
    tables = {name: {} for name in ("wav.scp", "text", "utt2spk", "spk2group", "spk2gender", "spk2dialect")}
    folder.mkdir(parents=True)
    for number, group in enumerate(groups):
        speaker, voice = f"{folder.name}{number}", draw_speaker(group, rng)
        tables["spk2group"][speaker] = group
        tables["spk2gender"][speaker] = "m" if group == "man" else "f"
        tables["spk2dialect"][speaker] = "north" if group == "man" else "south"
        for take in range(utterances):
            key, words = f"{speaker}-{take}", rng.choice(["ONE", "TWO", "SIX"], 3).tolist()
            samples = add_noise(speak(voice, digit_phones(words, rng), 16000, rng), 30, rng)
            write_audio(folder / f"{key}.wav", FULL_SCALE * samples, 16000)
            tables["wav.scp"][key] = folder / f"{key}.wav"
            tables["text"][key] = words
            tables["utt2spk"][key] = speaker
    for name, table in tables.items():
        write_table(folder / name, table)


@pytest.fixture(scope="session")
def spoken(tmp_path_factory):
    """A folder with data/train, data/test and small.yaml. Men are from the north, girls from the south."""
    folder, rng = tmp_path_factory.mktemp("spoken"), np.random.default_rng(0)
    record(folder / "data/train", ["man", "girl"] * 4, 5, rng)
    record(folder / "data/test", ["man", "girl"] * 2, 2, rng)
    (folder / "small.yaml").write_text(SMALL)
    return folder


@pytest.fixture(scope="session")
def steps(spoken):
    """Run lines of steps in `spoken`, in this process, with small.yaml unless a line has its own --config.

    A step that fails raises SystemExit with its message.
    """

    def run(lines):
        for name, *arguments in map(str.split, lines.strip().splitlines()):
            argv = [str(ROOT / "steps" / name), "--config=small.yaml", "--nj=1", *arguments]
            with contextlib.chdir(spoken), mock.patch("sys.argv", argv):
                runpy.run_path(argv[0], run_name="__main__")

    return run


@pytest.fixture(scope="session")
def built(spoken, steps):
    """`spoken`, with a model of every kind."""
    steps("""
        make_features.py data/train feats/train
        make_features.py data/test feats/test
        make_features.py --front-end fine data/test feats/fine
        prepare_lang.py data/train lang
        train_hmm.py feats/train lang si
        align.py feats/train lang si ali
        train_classes.py feats/train classes
        train_classes.py --known age feats/train ages
        adapt_to_classes.py feats/train lang si ages oracle
        adapt_to_classes.py feats/train lang si classes/2 ca
        train_class_weights.py feats/train lang si ali classes/2 sw
        train_stranded.py feats/train lang si sgmm
        train_stranded.py feats/train lang sw ssgmm
        perturb_features.py sp feats/train feats/sp
        retrain_hmm.py feats/sp lang si sp
        train_vtln.py feats/train lang si vtln
        train_lda.py feats/train lang vtln lda
        train_sat.py feats/train lang lda sat
        export_transcriber.py lang ssgmm exp
    """)
    return spoken
