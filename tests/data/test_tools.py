import pytest

from pyfa.io.data_dir import DataDir
from pyfa.io.trials import read_trials
from pyfa.io.validation import check_data_dir


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def corpus(tmp_path):
    """Twelve speakers, four of them children, with three recordings of two segments each."""
    folder = tmp_path / "all"
    folder.mkdir()
    (folder / "a.wav").touch()
    recordings = [f"s{speaker:02}-r{number}" for speaker in range(12) for number in range(3)]
    utterances = [f"{recording}-{part}" for recording in recordings for part in range(2)]
    tables = {
        "wav.scp": [f"{recording} {folder}/a.wav" for recording in recordings],
        "segments": [f"{key} {key[:-2]} 0 1" for key in utterances],
        "utt2spk": [f"{key} {key[:3]}" for key in utterances],
        "text": [f"{key} ONE" for key in utterances],
        "utt2dur": [f"{key} 1" for key in utterances],
        "spk2gender": [f"s{speaker:02} {'mf'[speaker % 2]}" for speaker in range(12)],
        "spk2age": [f"s{speaker:02} {8 if speaker < 4 else 30}" for speaker in range(12)],
    }
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return folder


def test_a_split_shares_no_speaker_and_combines_back_to_the_whole(script, corpus, tmp_path):
    script("utils/split_by_speaker.py", "asr", corpus, tmp_path / "out", "--test-speakers", 6)
    train, test = DataDir(tmp_path / "out/train"), DataDir(tmp_path / "out/test")
    assert not train.groups.keys() & test.groups.keys()
    assert sorted(train.groups.values()) == sorted(test.groups.values())
    script("utils/combine_data_dirs.py", train.path, test.path, tmp_path / "again")
    again = contents(tmp_path / "again")
    assert again.pop("spk2utt").count("\n") == 12
    assert again | {"a.wav": ""} == contents(corpus)

    (test.path / "spk2gender").write_text(contents(test.path)["spk2gender"].replace(" m", " f"))
    refusal = script("utils/combine_data_dirs.py", corpus, test.path, tmp_path / "clash", status=1)
    assert "is 'f' here, but 'm' in an earlier directory" in refusal


def test_targets_cross_sessions_and_the_background_is_other_speakers(script, corpus, tmp_path):
    script("utils/split_by_speaker.py", "speaker", corpus, tmp_path / "out")
    background, enroll, test = (
        check_data_dir(tmp_path / "out" / n)[0] for n in ("background", "enroll", "test")
    )
    assert len(background.utterances + enroll.utterances + test.utterances) == 72
    assert not background.groups.keys() & (enroll.groups.keys() | test.groups.keys())
    assert not set(enroll.session.values()) & set(test.session.values())
    trials = read_trials(tmp_path / "out/trials")
    assert [test.speaker[key] == model for model, key in trials.pairs()] == trials.is_target.tolist()
    assert all(enroll.sex[model] == test.sex[test.speaker[key]] for model, key in trials.pairs())
    assert 0 < trials.is_target.sum() < len(trials)
    refusal = script("utils/make_trials.py", corpus, tmp_path / "few", "--enroll-sessions", 3, status=1)
    assert "no speaker has 4 sessions" in refusal


def test_a_subset_never_replaces_its_input_or_other_work(script, corpus, tmp_path):
    def subset(folder, *options, status=0):
        return script("utils/subset_data_dir.py", corpus, folder, *options, status=status)

    before = contents(corpus)
    assert "both an input and the output" in subset(corpus, "--speakers", 2, "--force", status=1)
    assert contents(corpus) == before
    assert "12 utterances, 2 speakers" in subset(tmp_path / "part", "--speakers", 2)
    first = contents(tmp_path / "part")
    assert "is there already" in subset(tmp_path / "part", "--utterances", 5, status=1)
    assert "5 utterances" in subset(tmp_path / "part", "--utterances", 5, "--force")
    assert contents(tmp_path / "part/.backup") == first
    (tmp_path / "list").write_text("s01\ns99\n")
    assert "list:2: speaker 's99' is not in" in subset(
        tmp_path / "x", "--speaker-list", tmp_path / "list", status=1
    )


def test_fixing_lists_what_it_drops_and_keeps_every_backup(script, corpus):
    lines = (corpus / "text").read_text().splitlines()
    damaged = "\r\n".join([*reversed(lines[1:]), lines[1], "stray ONE"]).encode()
    (corpus / "text").write_bytes(damaged)
    output = script("utils/fix_data_dir.py", corpus)
    assert "segments:1: utterance 's00-r0-0': not in text" in output
    assert "utterance 'stray': not in segments" in output
    assert (corpus / "text").read_text().splitlines() == lines[1:]
    assert len((corpus / "utt2dur").read_text().splitlines()) == 71

    (corpus / "text").write_text("\n".join(lines[2:]))
    script("utils/fix_data_dir.py", corpus)
    assert (corpus / ".backup/text").read_bytes() == damaged
    assert (corpus / ".backup2/text").read_text() == "\n".join(lines[2:])

    (corpus / "a.wav").unlink()
    before = contents(corpus)
    assert "no utterance would be left" in script("utils/fix_data_dir.py", corpus, status=1)
    assert contents(corpus) == before


@pytest.mark.parametrize("out", ["split", "elsewhere"])
def test_a_split_hardly_changes_when_one_speaker_goes(script, tmp_path, out):
    def split(speakers, folder):
        (tmp_path / "all").mkdir(exist_ok=True)
        (tmp_path / "a.wav").touch()
        (tmp_path / "all/wav.scp").write_text("".join(f"s{n} a.wav\n" for n in speakers))
        (tmp_path / "all/utt2spk").write_text("".join(f"s{n} s{n}\n" for n in speakers))
        (tmp_path / "all/spk2gender").write_text("".join(f"s{n} {'mmf'[n % 3]}\n" for n in speakers))
        script("utils/split_by_speaker.py", "asr", "all", folder, "--force", cwd=tmp_path)
        return {int(line.split()[0][1:]) for line in (tmp_path / folder / "test/utt2spk").open()}

    before = split(range(61), "split")
    gone = min(before)
    after = split(set(range(61)) - {gone}, out)
    assert len(before) == 20
    assert after == before - {gone} if out == "split" else len(before - {gone} - after) <= 1
