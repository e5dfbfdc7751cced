import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.errors import UserError
from pyfa.io.data_dir import TABLES, DataDir
from pyfa.io.search import find_files
from pyfa.io.tables import read_table, write_table
from pyfa.io.validation import check_data_dir

CLEAN = {
    "wav.scp": "r1 it's a.wav\nr2 cat \"it's a.wav\" |\n",
    "segments": "0001 r1 0 1.5\n13_1 r1 1.5 -1\n1_2 r2 0.25 1\nNA r2 1 2\n",
    "utt2spk": "0001 007\n13_1 Zoë\n1_2 007\nNA nan\n",
    "text": "0001 one TWO\n13_1\n1_2 NA\nNA é\n",
    "spk2gender": "007 m\nZoë f\nnan f\n",
    "spk2age": "007 15\nZoë 16\n",
}
SPELLINGS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: re.sub(r"(?m)^(\S+) ", "\\1\t \t", text),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "reversed, no last newline": lambda text: "\n".join(reversed(text.splitlines())),
    "sex in words": lambda text: text.replace(" m\n", " Male\n").replace(" f\n", " F\n"),
}


def make(folder, tables):
    (folder / "it's a.wav").touch()
    for name, text in tables.items():
        (folder / name).write_bytes(text.encode())
    return folder


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_tables_as_people_save_them_give_the_clean_result(tmp_path, spelling):
    data, faults = check_data_dir(make(tmp_path, {n: SPELLINGS[spelling](text) for n, text in CLEAN.items()}))
    assert faults == []
    assert data.speaker_utterances == {"007": ["0001", "1_2"], "Zoë": ["13_1"], "nan": ["NA"]}
    assert data.text == {"0001": ("one", "TWO"), "13_1": (), "1_2": ("NA",), "NA": ("é",)}
    assert data.session == {"0001": "r1", "13_1": "r1", "1_2": "r2", "NA": "r2"}
    assert data.groups == {"007": ("child", "boy"), "Zoë": ("adult", "woman"), "nan": ()}
    assert data.segments["13_1"] == ("r1", 1.5, None)
    assert data.audio["r1"] == str(tmp_path / "it's a.wav")


def test_every_fault_is_listed_with_file_line_and_id(tmp_path):
    tables = CLEAN | {
        "wav.scp": "r1 gone.wav\nr1 other.wav\n",
        "segments": "0001 r1 2 1\n13_1 r1 1,5 2\n1_2 r2 0 1\nNA r1 1 2\n",
        "text": "0001 one\n\nextra two\n1_2\nNA\n",
        "spk2gender": "7 m\nZoë x\nnan f\n",
        "spk2utt": "007 0001\nZoë 13_1 1_2\nnan NA\n",
    }
    listing = "\n".join(check_data_dir(make(tmp_path, tables))[1])
    expected = [
        "wav.scp:2: duplicate id 'r1', first on line 1",
        "wav.scp:1: 'r1': no such audio file",
        "segments:1: '0001': the segment must start",
        "segments:2: '13_1': the start must be a number, not '1,5' (write the decimal mark as a point)",
        "segments:3: utterance '1_2': recording 'r2' is not in wav.scp",
        "segments:2: utterance '13_1' is not in text",
        "text:3: utterance 'extra' is not in segments",
        "spk2gender:1: speaker '7' is not in utt2spk, while '007' has no line",
        "spk2gender:2: 'Zoë': the sex must be",
        "spk2utt:2: speaker 'Zoë' lists '1_2', but utt2spk does not agree",
    ]
    assert [fault for fault in expected if fault not in listing] == []


def test_without_utt2spk_each_utterance_is_a_speaker(tmp_path):
    assert DataDir(make(tmp_path, {"wav.scp": CLEAN["wav.scp"]})).speaker == {"r1": "r1", "r2": "r2"}


def test_other_encodings_are_refused_with_the_cause(tmp_path):
    for encoding in ("latin-1", "utf-32", "utf-16-le"):
        (tmp_path / "text").write_text("a one\nb é\n", encoding)
        with pytest.raises(UserError, match=r"text:\d: not UTF-8"):
            read_table(tmp_path / "text")


def test_files_are_found_once_through_symlinks_and_loops(tmp_path):
    (tmp_path / "disc/deep").mkdir(parents=True)
    (tmp_path / "root").mkdir()
    for name in ("A.WAV", "._A.WAV", "b.txt"):
        (tmp_path / "disc/deep" / name).touch()
    (tmp_path / "root/exp/.pyfa").mkdir(parents=True)
    (tmp_path / "root/exp/made.wav").touch()
    for link, target in (("root/one", "disc"), ("root/two", "disc"), ("disc/loop", "root")):
        (tmp_path / link).symlink_to(tmp_path / target)
    assert find_files([tmp_path / "root", tmp_path / "disc"], r"\.wav$") == [tmp_path / "root/one/deep/A.WAV"]


words = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1)


@given(st.dictionaries(words, st.lists(words)))
def test_a_written_table_reads_back_in_byte_order(tmp_path_factory, table):
    path = tmp_path_factory.getbasetemp() / "table"
    write_table(path, table)
    assert {key: row.fields for key, row in read_table(path).items()} == table
    keys = [line.split(b" ")[0] for line in path.read_bytes().splitlines()]
    assert keys == sorted(keys)


@given(st.sampled_from(TABLES), st.data())
def test_a_damaged_table_gives_values_or_faults_that_name_a_file(tmp_path_factory, damaged, name, data):
    folder = make(tmp_path_factory.mktemp("damaged"), CLEAN)
    (folder / name).write_bytes(data.draw(damaged(CLEAN.get(name, CLEAN["utt2spk"]).encode())))
    directory, faults = check_data_dir(folder)
    assert all(fault.startswith(str(folder)) for fault in faults)
    assert faults or directory.utterances == sorted(directory.segments)
