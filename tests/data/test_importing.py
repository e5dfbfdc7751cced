from pathlib import Path

from pyfa.io.data_dir import DataDir


def make_sets(root, names):
    (root / "a.wav").parent.mkdir(exist_ok=True)
    (root / "a.wav").touch()
    for name in names:
        (root / name).mkdir()
        (root / name / "wav.scp").write_text(f"\n{name}2 a.wav\n{name}1 a.wav\n")


def test_errors_about_a_copy_name_the_line_in_the_users_file(script, tmp_path):
    make_sets(tmp_path / "mine", ["background", "enroll", "test"])
    (tmp_path / "mine/trials").write_text("enroll2 test1 nontarget\nenroll1 test1 target\n")
    output = script("steps/import_data.py", "speaker", "mine", "data", cwd=tmp_path)
    assert "mine/test has no utt2spk: each utterance is its own speaker" in output
    assert (tmp_path / "data/test_sets").read_text() == "test\n"
    assert (tmp_path / "data/test/trials").read_text() == "enroll1 test1 target\nenroll2 test1 nontarget\n"
    notes = (tmp_path / "data/notes").read_text()  # here every set names the same file
    assert "from a recording that enrolled the model: 1." in notes
    assert "Utterances of test/ whose audio is also in background/: 2" in notes
    copy = DataDir(tmp_path / "data/test/enroll")
    assert copy.audio["enroll1"] == str(tmp_path / "mine/a.wav")
    assert copy.where("enroll1") == f"{tmp_path}/mine/enroll/wav.scp:3: utterance 'enroll1'"


def test_the_faults_of_all_sets_are_listed_at_once(script, tmp_path):
    make_sets(tmp_path / "mine", ["enroll", "test"])
    (tmp_path / "mine/trials").write_text("enroll1 test1 target\nenroll1 test9 target\n")
    refusal = script("steps/import_data.py", "speaker", "mine", "data", cwd=tmp_path, status=1)
    assert "mine/background: no such folder" in refusal
    assert "mine/trials:2: test 'test9' is not an utterance" in refusal
    assert "there is no nontarget trial" in refusal
    assert not (tmp_path / "data/test/trials").exists()
    refusal = script("steps/import_data.py", "asr", "mine", "data", cwd=tmp_path, status=1)
    assert "mine/train: no such folder" in refusal
    assert "mine/test/text: no such file" in refusal


def test_what_the_test_shares_with_training_is_noted_for_the_table(script, tmp_path):
    make_sets(tmp_path / "mine", ["train", "test"])
    for name, start in (("train", 0), ("test", 1)):
        folder = tmp_path / "mine" / name
        (folder / "segments").write_text(f"{name}_a {name}1 {start} {start + 1}\n{name}_b {name}2 5 6\n")
        (folder / "utt2spk").write_text(f"{name}_a {name}\n{name}_b both\n")
        (folder / "text").write_text(f"{name}_a ONE\n{name}_b TWO\n")
    (tmp_path / "mine/notes").write_text("Mine.\n")
    script("steps/import_data.py", "asr", "mine", "data", cwd=tmp_path)
    mine, speakers, audio = (tmp_path / "data/notes").read_text().splitlines()
    assert mine == "Mine."
    assert "also in train/: 1, such as 'both'" in speakers
    assert "also in train/: 1, such as 'test_b'" in audio


def test_any_other_set_is_a_test_set_unless_it_holds_training_speech(script, tmp_path):
    make_sets(tmp_path / "mine", ["train", "test", "children", "dev", "whole", "train_more"])
    for folder in filter(Path.is_dir, (tmp_path / "mine").iterdir()):
        (folder / "text").write_text(f"{folder.name}1 ONE\n{folder.name}2 TWO\n")
    (tmp_path / "mine/whole/text").write_text("train1 ONE\ntest1 ONE\n")
    script("steps/import_data.py", "asr", "mine", "data", cwd=tmp_path)
    assert (tmp_path / "data/test_sets").read_text() == "children\ntest\n"
    assert (tmp_path / "data/dev_set").read_text() == "dev\n"
    (tmp_path / "mine/children").rename(tmp_path / "mine/a;b")
    assert "may hold only letters" in script(
        "steps/import_data.py", "asr", "mine", "data", cwd=tmp_path, status=1
    )
