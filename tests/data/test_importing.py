import gzip
import shutil

import numpy as np
import pytest

from pyfa.io.audio import write_audio
from pyfa.io.data_dir import DataDir
from pyfa.io.tables import write_table


@pytest.fixture
def make(tmp_path, voice):
    """Make data directories in mine/, each with two utterances of a voice of its own."""
    people = iter(range(100))

    def make_sets(*names):
        for name in names:
            folder, person, own = tmp_path / "mine" / name, next(people), name.replace("/", "_")
            folder.mkdir(parents=True)
            for take in 1, 2:
                write_audio(folder / f"{take}.wav", voice(person, take), 8000)
            (folder / "wav.scp").write_text(f"\n{own}2 {folder}/2.wav\n{own}1 {folder}/1.wav\n")
            (folder / "text").write_text(f"{own}1 ONE\n{own}2 TWO\n")
        return tmp_path / "mine"

    return make_sets


@pytest.fixture
def run(script, tmp_path):
    return lambda task, status=0: script(
        "steps/import_data.py", task, "mine", "data", cwd=tmp_path, status=status
    )


def test_errors_about_a_copy_name_the_line_in_the_users_file(make, run, tmp_path):
    mine = make("background", "enroll", "test")
    (mine / "trials").write_text("enroll2 test1 nontarget\nenroll1 test1 target\n")
    assert "mine/test has no utt2spk: each utterance is its own speaker" in run("speaker")
    assert (tmp_path / "data/test_sets").read_text() == "test\n"
    assert (tmp_path / "data/test/trials").read_text() == "enroll1 test1 target\nenroll2 test1 nontarget\n"
    assert (tmp_path / "data/notes").read_text() == (tmp_path / "data/test/notes").read_text() == ""
    copy = DataDir(tmp_path / "data/test/enroll")
    assert copy.where("enroll1") == f"{tmp_path}/mine/enroll/wav.scp:3: utterance 'enroll1'"


def test_the_faults_of_all_sets_are_listed_at_once(make, run, tmp_path):
    mine = make("enroll", "test")
    (mine / "trials").write_text("enroll1 test1 target\nenroll1 test9 target\n")
    write_audio(mine / "test/2.wav", np.random.default_rng(0).normal(0, 500, 16000), 8000)
    refusal = run("speaker", 1)
    assert "mine/background: no such folder" in refusal
    assert "mine/trials:2: test 'test9' is not an utterance" in refusal
    assert "there is no nontarget trial" in refusal
    assert "mine/test/wav.scp:2: utterance 'test2': no speech frames: the level is steady" in refusal
    assert not (tmp_path / "data/test/trials").exists()


def test_what_recognition_would_refuse_later_is_refused_at_once(make, run, voice):
    mine = make("train", "test", "other")
    write_audio(mine / "test/2.wav", np.tile(voice(), 200), 8000)
    (mine / "other/1.wav").write_bytes((mine / "other/1.wav").read_bytes()[:999])
    (mine / "lm.arpa").write_text("\\data\\\n")
    refusal = run("asr", 1)
    assert "mine/test/wav.scp:2: 'test2': it lasts over 301 s" in refusal
    assert "mine/other/wav.scp:3: 'other1': " in refusal
    assert "mine/lm.arpa: it has no line '\\end\\'" in refusal


def test_copies_and_overlapping_segments_are_noted_with_their_test_set(make, run, tmp_path, voice):
    mine = make("train", "test", "copied", "apart")
    for name, span in ("train", "0 1"), ("test", "0.5 2"), ("apart", "1 2"):
        write_table(mine / name / "wav.scp", {"r": mine / "train/1.wav", "s": mine / name / "2.wav"})
        write_table(mine / name / "segments", {f"{name}1": f"r {span}", f"{name}2": "s 0 2"})
        write_table(
            mine / name / "utt2spk", {f"{name}1": name, f"{name}2": "apart2" if name == "apart" else "both"}
        )
    write_audio(mine / "copied/1.flac", voice(0, 2), 8000)
    write_table(
        mine / "copied/wav.scp", {"copied1": f"cat {mine}/copied/1.flac |", "copied2": mine / "copied/2.wav"}
    )
    (mine / "notes").write_text("Mine.\n")
    run("asr")
    notes = {
        name: (tmp_path / "data" / name / "notes").read_text() for name in ("", "test", "copied", "apart")
    }
    assert (notes[""], notes["apart"]) == ("Mine.\n", "")
    assert "also in train/: 1, such as 'both'" in notes["test"]
    assert "also in train/: 1, such as 'test1'" in notes["test"]
    assert "also in train/: 1, such as 'copied1'" in notes["copied"]


def test_a_dev_set_that_copies_the_test_is_not_tuned_on(make, run, tmp_path):
    mine = make("train", "test", "dev")
    run("asr")
    assert (tmp_path / "data/dev_set").read_text() == "dev\n"
    shutil.copy(mine / "test/1.wav", mine / "dev/2.wav")
    run("asr")
    assert (tmp_path / "data/dev_set").read_text() == ""
    assert (
        "dev/ whose audio is also in test/: 1, such as 'dev2'. So dev/ was not used"
        in (tmp_path / "data/notes").read_text()
    )


def test_a_copy_in_a_target_trial_is_noted_and_one_in_dev_is_not_calibrated_on(make, run, tmp_path):
    mine = make("background", "enroll", "test", "dev/enroll", "dev/test")
    (mine / "trials").write_text("enroll2 test1 nontarget\nenroll1 test1 target\n")
    (mine / "dev/trials").write_text("dev_enroll2 dev_test1 nontarget\ndev_enroll1 dev_test1 target\n")
    shutil.copy(mine / "enroll/1.wav", mine / "test/1.wav")
    shutil.copy(mine / "test/2.wav", mine / "dev/enroll/2.wav")
    run("speaker")
    assert "from a recording that enrolled the model: 1." in (tmp_path / "data/test/notes").read_text()
    assert (tmp_path / "data/dev_set").read_text() == ""


@pytest.mark.parametrize(
    "trials", ["1 enroll/1.wav test/2.wav\n0 2.wav ./test/2", "enroll1 test2 target\nenroll2 test2 nontarget"]
)
def test_trials_may_name_files_or_utterances(make, run, tmp_path, trials):
    mine = make("background", "enroll", "test")
    write_table(mine / "enroll/utt2spk", {"enroll1": "ann", "enroll2": "bob"})
    write_table(mine / "enroll/spk2gender", {"ann": "f", "bob": "m"})
    (mine / "trials").write_text(trials)
    run("speaker")
    assert (tmp_path / "data/test/trials").read_text() == "enroll1 test2 target\nenroll2 test2 nontarget\n"
    enroll = DataDir(tmp_path / "data/test/enroll")
    assert (enroll.person, enroll.sex) == (
        {"enroll1": "ann", "enroll2": "bob"},
        {"enroll1": "f", "enroll2": "m"},
    )


def test_every_set_and_file_is_used_or_named(make, run, tmp_path):
    mine = make("train", "test", "children", "dev", "train_more")
    shutil.copytree(mine / "train", mine / "whole")
    (mine / "lexiconp.txt").write_text("one 1.0 W AH N\ntwo 1.0 T UW\n")
    (mine / "lm.arpa.gz").write_bytes(gzip.compress(b"\\data\\\nngram 1=1\n\\1-grams:\n0 one\n\\end\\\n"))
    for name in "digits.dict", "G.fst", "test/lexicon.txt", "README":
        (mine / name).touch()
    run("asr")
    assert (tmp_path / "data/test_sets").read_text() == "children\ntest\n"
    assert (tmp_path / "data/lexicon.txt").exists()
    assert (tmp_path / "data/lm.arpa").exists()
    assert (
        "folder: G.fst, digits.dict, test/lexicon.txt, train_more/, whole/."
        in (tmp_path / "data/notes").read_text()
    )
    (mine / "children").rename(mine / "a;b")
    assert "may hold only letters" in run("asr", 1)


def test_speakers_who_calibrate_and_are_tested_too_are_noted(make, run, tmp_path):
    mine = make("background", "enroll", "test", "dev/enroll", "dev/test")
    for folder, prefix in (mine, ""), (mine / "dev", "dev_"):
        write_table(
            folder / "enroll/utt2spk", {f"{prefix}enroll1": "ann", f"{prefix}enroll2": f"{prefix}bob"}
        )
        (folder / "trials").write_text(f"ann {prefix}test1 target\nann {prefix}test2 nontarget\n")
    run("speaker")
    assert "also in dev/enroll/: 1, such as 'ann'" in (tmp_path / "data/test/notes").read_text()
