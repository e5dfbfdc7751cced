from collections import Counter

import pytest

from pyfa.io.audio import probe_audio

FILES = [
    "train/man/fd/3z9a",
    "train/woman/na/oa",
    "train/boy/fd/1b",
    "test/man/ah/1b",
    "test/girl/xy/87654o2a",
]
LAYOUTS = {
    "download": lambda tail, child: f"data/{'children' if child else 'adults'}/{tail}.wav",
    "flac": lambda tail, child: f"tidigits_flac/data/{'children' if child else 'adults'}/{tail}.flac",
    "flat": lambda tail, child: f"tidigits/{tail}.sph",
    "discs": lambda tail, child: (
        f"disc_4.{3 if child else 1 + tail.startswith('test')}.1/tidigits/{tail}.wav"
    ),
    "upper case": lambda tail, child: f"CD4_1_1/TIDIGITS/{tail}.WAV".upper(),
}


@pytest.fixture
def corpus(tmp_path, put):
    def make(layout="flat", files=FILES):
        for tail in files:
            put(tmp_path / "my discs" / LAYOUTS[layout](tail, "boy" in tail or "girl" in tail), "")
        put(tmp_path / "my discs/doc/spkrinfo.txt", "")
        return tmp_path / "my discs"

    return make


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_sets(local, corpus, table, tmp_path, layout):
    printed = local("prepare_tidigits", corpus(layout), "out")
    out = tmp_path / "out"
    assert table(out / "train/text") == {
        "boy_fd-1b": "ONE",
        "man_fd-3z9a": "THREE ZERO NINE",
        "woman_na-oa": "OH",
    }
    assert table(out / "test/text") == {
        "girl_xy-87654o2a": "EIGHT SEVEN SIX FIVE FOUR OH TWO",
        "man_ah-1b": "ONE",
    }
    assert table(out / "train/spk2gender") == {"boy_fd": "m", "man_fd": "m", "woman_na": "f"}
    assert table(out / "test/spk2group") == {"girl_xy": "girl", "man_ah": "man"}
    assert table(out / "test/wav.scp")["man_ah-1b"] == str(
        tmp_path / "my discs" / LAYOUTS[layout](FILES[3], False)
    )
    assert "train adults 2 2 4 28,329" in " ".join(printed.split())
    assert not (out / "description").exists()


def test_a_copy_with_adults_only_runs_and_says_so(local, corpus, table, tmp_path):
    local("prepare_tidigits", corpus(files=[tail for tail in FILES if "man" in tail]), "out")
    assert len(table(tmp_path / "out/train/text")) == 2
    assert "no children in its train set" in (tmp_path / "out/notes").read_text()


def test_a_disc_copied_into_an_empty_folder_is_noticed(local, corpus, put, table, tmp_path):
    discs = corpus()
    (discs / "later").mkdir()
    local("prepare_tidigits", discs, "out")
    put(discs / "tidigits/test/man/ah/.DS_Store", "")
    with pytest.raises(SystemExit, match="0"):  # up to date
        local("prepare_tidigits", discs, "out")
    put(discs / "later/test/boy/zz/1a.wav", "")
    local("prepare_tidigits", discs, "out")
    assert "boy_zz-1a" in table(tmp_path / "out/test/text")


def test_two_copies_are_refused(local, corpus):
    corpus("flac")
    with pytest.raises(SystemExit, match=r"3z9a\.flac: 'man_fd-3z9a' is also in .*3z9a\.sph"):
        local("prepare_tidigits", corpus("flat"), "out")


def test_a_speaker_in_both_sets_is_refused(local, corpus):
    with pytest.raises(SystemExit, match="'man_fd' is in both train and test"):
        local("prepare_tidigits", corpus(files=[*FILES, "test/man/fd/2a"]), "out")


def test_a_missing_disc_is_named(local, corpus, tmp_path):
    with pytest.raises(SystemExit, match=r"LDC93S10\) has no test set"):
        local("prepare_tidigits", corpus(files=FILES[:3]), "out")
    assert not (tmp_path / "out/train/text").exists()


def test_the_built_in_corpus_has_the_mix_of_tidigits(local, table, tmp_path):
    local(
        "synthesise_tidigits", "corpus", synth={"men": 1, "women": 0, "boys": 0, "girls": 2, "utterances": 77}
    )
    local("prepare_tidigits", "corpus", "out")
    assert table(tmp_path / "out/train/spk2group") == {"girl_aa": "girl", "man_aa": "man"}
    strings = [text.split() for text in table(tmp_path / "out/test/text").values()]
    assert Counter(map(len, strings)) == {1: 22, 2: 11, 3: 11, 4: 11, 5: 11, 7: 11}
    assert not any({"ZERO", "OH"} <= set(words) for words in strings)
    path = table(tmp_path / "out/test/wav.scp")["girl_ab-za"]
    assert probe_audio(path).rate == 20_000
    assert (tmp_path / "corpus/data/children/test/girl/ab/za.wav").read_bytes().startswith(b"NIST_1A")
    assert (tmp_path / "out/description").read_text() == "synthetic speech\n"


def test_the_built_in_corpus_follows_its_seed_and_not_the_jobs(local, tmp_path):
    def made(folder, jobs, seed):
        sizes = {"men": 1, "women": 1, "boys": 1, "girls": 0, "utterances": 2, "seed": seed}
        local("synthesise_tidigits", "--nj", jobs, folder, synth=sizes)
        return [path.read_bytes() for path in sorted((tmp_path / folder).rglob("*.wav"))]

    first = made("a", 1, 0)
    assert len(set(first)) == 6
    assert made("b", 2, 0) == first
    assert set(made("c", 1, 1)).isdisjoint(first)
