import shutil
from pathlib import Path

import numpy as np
import pytest

from pyfa.io.audio import probe_audio, read_audio

AGES = {"0001": 6, "0002": 15, "0003": 16, "0004": 40, "0005": 9}


@pytest.fixture
def official(tmp_path, put):
    """Small copies of speechocean762 and AN4, in the formats of their archives."""
    ocean, an4 = tmp_path / "corpora/speechocean762", tmp_path / "corpora/an4"
    phones = []
    for name, speakers in (("train", ["0001", "0003", "0005"]), ("test", ["0002", "0004"])):
        texts = {f"{s}{number}": text for s in speakers for number, text in enumerate(["OH TWO", "OH NO"])}
        for utterance in texts:
            put(ocean / f"WAVE/SPEAKER{utterance[:4]}/{utterance}.WAV", rate=16000)
            phones += [f"{utterance}.1\tT_B UW0_E\n", f"{utterance}.0\tOW1_S\n"]
        put(ocean / name / "wav.scp", "".join(f"{u}\tWAVE/SPEAKER{u[:4]}/{u}.WAV\n" for u in texts))
        put(ocean / name / "text", "".join(f"{u}\t{text}\n" for u, text in texts.items()))
        put(ocean / name / "utt2spk", "".join(f"{u} {u[:4]}\n" for u in texts))
        put(ocean / name / "spk2gender", "".join(f"{s}\t{'mf'[int(s) % 2]}\n" for s in speakers))
        put(ocean / name / "spk2age", "".join(f"{s}\t{AGES[s]}\n" for s in speakers))
    put(ocean / "resource/text-phone", "".join(phones))
    put(an4 / "etc/an4_train.transcription", "<s> SIX OH </s> (cen7-mblb-b)\n<s> O ONE </s> (an1-mblb-b)\n")
    put(an4 / "etc/an4_test.transcription", "NINE (cen3-fcaw-b)\n")
    put(an4 / "wav/an4_clstk/mblb/cen7-mblb-b.sph", rate=16000)
    put(an4 / "wav/an4test_clstk/fcaw/cen3-fcaw-b.sph", rate=16000)
    return tmp_path / "corpora"


def test_speechocean_has_phones_for_words(local, official, table, tmp_path):
    local("prepare_speechocean", official, "out")
    out = tmp_path / "out"
    assert table(out / "test/text") == dict.fromkeys(["00020", "00021", "00040", "00041"], "OW T UW")
    assert table(out / "lexicon.txt") == {"OW": "OW", "T": "T", "UW": "UW"}
    assert table(out / "train/spk2group") == {"0001": "girl", "0003": "woman", "0005": "girl"}
    assert table(out / "test/spk2group") == {"0002": "boy", "0004": "man"}
    assert probe_audio(table(out / "test/wav.scp")["00020"]).rate == 16000


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("resource/text-phone", "'00010' has 2 words, but phones for 1"),
        ("train/spk2age", "'00010' has no line in"),
    ],
)
def test_speechocean_with_a_lost_line_is_refused(local, official, name, message):
    path = official / "speechocean762" / name
    path.write_text(path.read_text().split("\n", 1)[1])
    with pytest.raises(SystemExit, match=message):
        local("prepare_speechocean", official, "out")


def test_open_digits_deals_the_speakers_of_each_corpus(local, official, table, tmp_path):
    local("prepare_open_digits", official, "out")
    out = tmp_path / "out"
    folds = [set(table(out / f"fold{fold}/test/spk2utt")) for fold in range(4)]
    assert folds == [{"0001", "0005", "fcaw"}, {"0002", "mblb"}, {"0003"}, {"0004"}]
    assert set(table(out / "fold1/train/spk2utt")) == folds[0] | folds[2] | folds[3]
    assert table(out / "fold1/test/text") == {"00020": "OH TWO", "mblb-cen7-b": "SIX OH"}
    assert table(out / "all/spk2group")["fcaw"] == "woman"
    assert (out / "all/notes").read_text().startswith("Not the fixed protocol: 7 utterances, 13 digits")


def test_open_digits_names_what_is_missing(local, official):
    (official / "an4/wav/an4test_clstk/fcaw/cen3-fcaw-b.sph").unlink()
    with pytest.raises(SystemExit, match=r"an4_test\.transcription:1: 'cen3-fcaw-b' has no audio"):
        local("prepare_open_digits", official, "out")
    shutil.rmtree(official / "an4")
    with pytest.raises(SystemExit, match="found neither"):
        local("prepare_open_digits", official, "out")


def test_without_a_corpus_the_downloads_are_read(local, official, table, tmp_path, monkeypatch):
    asked = []

    def fetch(archive, folder):
        asked.append(folder)
        return official / ("an4" if "an4" in archive.url else "speechocean762")

    monkeypatch.setattr("pyfa.io.download.fetch", fetch)
    local("prepare_open_digits", "out")
    assert asked == [tmp_path / "downloads"] * 2
    assert len(table(tmp_path / "out/all/text")) == 7


def test_the_real_copies_give_the_fixed_protocols(local, corpora, table, tmp_path):
    def count(folder, groups):
        speaker, group = table(folder / "utt2spk"), table(folder / "spk2group")
        texts = [text for name, text in table(folder / "text").items() if group[speaker[name]] in groups]
        return len(texts), len(" ".join(texts).split())

    local("prepare_open_digits", corpora, "digits")
    assert count(tmp_path / "digits/all", ("man", "woman")) == (205, 1187)
    assert count(tmp_path / "digits/all", ("boy", "girl")) == (164, 631)
    assert not (tmp_path / "digits/all/notes").exists()
    local("prepare_speechocean", corpora, "phones")
    assert count(tmp_path / "phones/test", ("man", "woman"))[1] == 25_752
    assert count(tmp_path / "phones/test", ("boy", "girl"))[1] == 21_617
    assert len(table(tmp_path / "phones/lexicon.txt")) == 39


@pytest.fixture
def librispeech(tmp_path, put):
    """As the archives unpack: a folder each, in FLAC at 16 kHz. A chapter lists its utterances' seconds."""
    chapters = {
        "train-clean-5/19/1": [25], "dev-clean/84/1": [25], "dev-clean/84/2": [25],
        "test-clean/61/1": [10, 15, 26, 24], "test-clean/61/2": [25], "test-clean/7/1": [25],
        "test-clean/8/1": [25], "test-clean/8/2": [3], "dev-clean-2/84/1": [1],
    }  # fmt: skip
    for chapter, lengths in chapters.items():
        subset, speaker, number = chapter.split("/")
        root = tmp_path / "corpora" / subset / "LibriSpeech"
        put(
            root / "SPEAKERS.TXT",
            ";ID |SEX| SUBSET\n7  | M | x\n8  | F | x\n19 | F | x\n61 | M | x | |A|B\n84 | F | x\n",
        )
        for position, seconds in enumerate(lengths):
            put(root / chapter / f"{speaker}-{number}-{position:04}.flac", seconds=seconds, rate=16000)
    return tmp_path / "corpora"


def test_librispeech_sessions_trials_and_channels(local, librispeech, table, tmp_path):
    local("prepare_librispeech", librispeech, "out")
    recorded, channels = tmp_path / "out/recorded", tmp_path / "out/channels"
    assert (recorded / "trials").read_text().splitlines() == [
        "61-1 61-2-1 target", "61-1 7-1-1 nontarget",
        "61-2 61-1-1 target", "61-2 61-1-2 target", "61-2 7-1-1 nontarget",
        "7-1 61-1-1 nontarget", "7-1 61-1-2 nontarget", "7-1 61-2-1 nontarget",
    ]  # fmt: skip
    assert (channels / "trials").read_text() == (recorded / "trials").read_text()
    assert table(recorded / "enroll/model2person") == {"61-1": "61", "61-2": "61", "7-1": "7", "8-1": "8"}
    assert "Not the fixed protocol" in (recorded / "notes").read_text()

    joined = read_audio(table(recorded / "test/wav.scp")["61-1-1"])
    parts = sorted(librispeech.rglob("61-1-000[01].flac"))
    assert joined.rate == 16000
    np.testing.assert_array_equal(
        joined.samples, np.concatenate([read_audio(part).samples for part in parts])
    )

    # The three background sessions hold the same noise, so only their channels can tell them apart.
    copies = table(channels / "background/wav.scp").values()
    assert len({Path(path).read_bytes() for path in copies}) == 12
    assert {probe_audio(path).frames for path in copies} == {25 * 8000}
    assert table(channels / "enroll/wav.scp")["7-1-1"].endswith("7-1-1-c1.wav")
    assert (channels / "description").read_text() == "simulated channels\n"

    development = tmp_path / "out/dev1/channels"
    assert set(table(development / "background/spk2utt")) == {"19"}
    assert (development / "trials").read_text() == "84-1 84-2-1 target\n84-2 84-1-1 target\n"


def test_librispeech_names_a_missing_subset(local, put, tmp_path):
    put(tmp_path / "corpora/dev-clean/84/1/84-1-0000.flac")
    with pytest.raises(SystemExit, match="test-clean and train-clean-5 not found"):
        local("prepare_librispeech", "corpora", "out")


@pytest.mark.slow
def test_the_real_librispeech_gives_the_fixed_protocol(local, corpora, table, tmp_path):
    local("prepare_librispeech", corpora, "out")
    for condition, background in (("recorded", 482), ("channels", 4 * 482)):
        folder = tmp_path / "out" / condition
        sizes = [len(table(folder / name / "wav.scp")) for name in ("background", "enroll", "test")]
        labels = (folder / "trials").read_text().split()[2::3]
        assert (sizes, len(labels), labels.count("target")) == ([background, 85, 322], 13_507, 459)
