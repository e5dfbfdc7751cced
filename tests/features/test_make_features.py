import os
import re
import subprocess
import sys

import numpy as np
import pytest

from pyfa.features import extract
from pyfa.io.archive import ArchiveWriter
from pyfa.io.audio import write_audio
from pyfa.io.feature_set import FeatureSet
from pyfa.io.speech import Speech
from pyfa.paths import ROOT
from pyfa.settings import load_settings


def stored(folder):
    features = FeatureSet(folder)
    return dict(features.shard(features.ids).read()), features.unusable


def write(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, text in tables.items():
        (folder / name.replace("_scp", ".scp")).write_text(text)
    return folder


def test_files_pipes_sides_and_segments_give_the_same_features(script, bursts, front_end, tmp_path):
    speech = bursts()
    write_audio(tmp_path / "mono 1.wav", speech, 8000)
    write_audio(tmp_path / "call.flac", np.stack([0 * speech, speech], axis=1), 8000)
    data = write(
        tmp_path / "data",
        wav_scp="file mono 1.wav\npipe cat 'mono 1.wav' |\nleft call.flac\nright call.flac\n",
        reco2file_and_channel="left call A\nright call B\n",
        segments="a file 0.5 2.01\nb pipe 0.5 -1\nc right 0.5 2\nsilent left 0 1\nshort file 0 0.01\n",
    )

    def run(*options):
        return script("steps/make_features.py", "--type", "mfcc", data, "out", *options, cwd=tmp_path)

    run()
    features, unusable = stored(tmp_path / "out")
    expected = extract(speech[4000:].astype(np.float32), *front_end("asr"), 0)
    assert [np.array_equal(matrix, expected) for matrix in features.values()] == [True] * 3
    assert (unusable["silent"], unusable["short"][:9]) == ("digital silence", "too short")

    warned = script("utils/validate_data_dir.py", data, cwd=tmp_path)
    assert re.findall(r"'(\w+)': (too short|digital silence)", warned) == [
        ("short", "too short"),
        ("silent", "digital silence"),
    ]

    assert "up to date" in run()
    write(data, wav_scp=(data / "wav.scp").read_text().replace("file mono 1.wav", "file cat 'mono 1.wav' |"))
    assert "up to date" not in run()
    os.utime(tmp_path / "mono 1.wav", (0, 0))
    assert "up to date" in run()
    write_audio(tmp_path / "mono 1.wav", speech[::-1], 8000)  # only a command names it now
    assert "up to date" not in run()
    assert "both an input and the output" in script("steps/make_features.py", data, data, status=1)


@pytest.mark.parametrize(
    "command",
    [["steps/make_features.py", "data", "out"], ["utils/validate_data_dir.py", "--run-commands", "data"]],
)
def test_every_fault_in_the_audio_is_listed_with_file_line_and_id(script, bursts, tmp_path, command):
    write_audio(tmp_path / "good.wav", bursts(), 8000)
    write_audio(tmp_path / "low.wav", bursts(), 6000)
    write_audio(tmp_path / "two.wav", np.stack([bursts()] * 2, axis=1), 8000)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "good.wav").read_bytes()[:9000])
    names = ["good", "low", "two", "cut"]
    write(
        tmp_path / "data",
        wav_scp="".join(f"{name} {name}.wav\n" for name in names) + "pipe cat good.wav; exit 3 |\n",
        segments="".join(f"{name}-1 {name} 0 1\n" for name in [*names, "pipe"]) + "late good 1 2.6\n",
    )
    lines = script(*command, cwd=tmp_path, status=1).splitlines()
    expected = {
        "data/wav.scp:2: 'low'": "6000 Hz, below the features.sample_rate",
        "data/wav.scp:3: 'two'": "set features.channel",
        "data/wav.scp:4: 'cut'": "cut",
        "data/wav.scp:5: 'pipe'": "status 3",
        "data/segments:6: 'late'": "passes the end of recording 'good' at 2 s",
    }
    assert all(any(line.startswith(at) and cause in line for line in lines) for at, cause in expected.items())
    assert not (tmp_path / "out/feats.scp").exists()


def test_a_setting_chooses_the_side_of_all_stereo_files(script, bursts, tmp_path):
    write_audio(tmp_path / "call.wav", np.stack([0 * bursts(), bursts()], axis=1), 8000)
    write(tmp_path / "data", wav_scp="call call.wav\n")
    for side, usable in (("A", []), ("B", ["call"])):
        (tmp_path / "side.yaml").write_text(f"features: {{channel: {side}}}")
        script("steps/make_features.py", "--config", "side.yaml", "data", "out", cwd=tmp_path)
        assert FeatureSet(tmp_path / "out").ids == usable
    (tmp_path / "out/feats.1.ark").write_bytes(b"mine")
    script("steps/make_features.py", "--config", "side.yaml", "data", "out", cwd=tmp_path)
    assert (tmp_path / "out/feats.1.ark.edited1").read_bytes() == b"mine"


def test_kaldis_cepstra_are_finished_as_audio_would_be(script, run_kaldi, bursts, front_end, tmp_path):
    write_audio(tmp_path / "a.wav", bursts(), 8000)
    (tmp_path / "wav.scp").write_text(f"a {tmp_path}/a.wav\n")
    data = write(tmp_path / "data")
    output = f"ark,scp:{tmp_path}/raw.ark,{data}/feats.scp"
    run_kaldi(
        "compute-mfcc-feats", "--dither=0", "--sample-frequency=8000", f"scp:{tmp_path}/wav.scp", output
    )
    script("steps/make_features.py", data, tmp_path / "out")
    expected = extract(bursts().astype(np.float32), *front_end("asr"), 0)
    np.testing.assert_allclose(stored(tmp_path / "out")[0]["a"], expected, atol=2e-3)


def test_finished_features_are_normalised_and_their_faults_found(script, tmp_path):
    data = write(tmp_path / "data")
    good = np.random.default_rng(0).normal(5, 1, (30, 7))
    with ArchiveWriter(tmp_path / "a.ark", data / "feats.scp", tmp_path / "a.ark") as archive:
        archive.write("good", good)
        archive.write("nan", np.where(good > 6, np.nan, good))
    script("steps/make_features.py", data, tmp_path / "out")
    features, unusable = stored(tmp_path / "out")
    np.testing.assert_allclose(features["good"], good - good.mean(axis=0), atol=1e-5)
    assert "NaN" in unusable["nan"]

    write(data, feats_scp=(data / "feats.scp").read_text().replace("good", "mine"))
    os.truncate(tmp_path / "a.ark", 1200)
    refusal = script("utils/validate_data_dir.py", "data", cwd=tmp_path, status=1)
    assert "data/feats.scp:1: utterance 'mine'" in refusal
    assert "data/feats.scp:2: utterance 'nan'" in refusal


def test_another_front_end_is_laid_over_its_own_tasks_settings(script, voice, tmp_path):
    write_audio(tmp_path / "a.wav", voice(), 8000)
    data = write(tmp_path / "data", wav_scp="a a.wav\n")
    (tmp_path / "more.yaml").write_text("features: {cepstra: 22, delta_deltas: 21}")
    for name, options, columns in (("mel", [], 51), ("fine", [], 39), ("mel", ["--config=more.yaml"], 59)):
        script("steps/make_features.py", "--front-end", name, *options, data, "out", cwd=tmp_path)
        assert stored(tmp_path / "out")[0]["a"].shape[1] == columns
        assert FeatureSet(tmp_path / "out").front_end.options.type == "mfcc"
    both = "--front-end=mel", "--type=lfcc", data, "out"
    assert "not allowed with" in script("steps/make_features.py", *both, cwd=tmp_path, status=2)


def test_a_command_that_may_read_any_file_runs_every_time(script, bursts, tmp_path):
    write_audio(tmp_path / "hidden.wav", bursts(), 8000)
    (tmp_path / "play.sh").write_text("cat hidden.wav\n")
    write(tmp_path / "data", wav_scp="a bash play.sh |\n")

    def run():
        assert "up to date" not in script("steps/make_features.py", "data", "out", cwd=tmp_path)
        return (tmp_path / "out/feats.1.ark").stat().st_ino, FeatureSet(tmp_path / "out").frames["a"]

    assert run() == run()  # an equal file stays in place, so nothing after it runs again
    write_audio(tmp_path / "hidden.wav", bursts()[:8000], 8000)
    assert run()[1] == 98


def test_the_settings_of_a_verification_run_choose_its_features(script, voice, tmp_path):
    write_audio(tmp_path / "a.wav", voice(), 8000)
    write(tmp_path / "data", wav_scp="a a.wav\n")
    (tmp_path / "config.yaml").write_text(load_settings("speaker").as_yaml())
    script("steps/make_features.py", "--config", "config.yaml", "data", "out", cwd=tmp_path)
    assert stored(tmp_path / "out")[0]["a"].shape[1] == 50


def test_features_that_nobody_chose_give_way_to_the_tasks_own(script, bursts, tmp_path):
    write_audio(tmp_path / "a.wav", bursts(), 8000)
    write(tmp_path / "data", wav_scp="a a.wav\n")
    for options, kind in ([], "lfcc"), (["--type", "mfcc"], "mfcc"):
        script("steps/make_features.py", *options, "data", "out", cwd=tmp_path)
        assert Speech(tmp_path / "out").front_end(load_settings("speaker")).options.type == kind


def test_a_moved_folder_is_given_paths_that_exist(script, bursts, tmp_path):
    write_audio(tmp_path / "a.wav", bursts(), 8000)
    (tmp_path / "old").mkdir()
    write(tmp_path / "old/data", wav_scp=f"a {tmp_path}/a.wav\n")
    script("steps/make_features.py", "data", "out", cwd=tmp_path / "old")
    script("steps/make_features.py", "data", "out", cwd=(tmp_path / "old").rename(tmp_path / "new"))
    assert f" {tmp_path}/new/out/feats.1.ark:" in (tmp_path / "new/out/feats.scp").read_text()


def test_the_validator_runs_a_command_only_if_asked(script, bursts, tmp_path):
    write_audio(tmp_path / "a.wav", bursts(), 8000)
    write(tmp_path / "data", wav_scp="a touch ran; cat a.wav |\nb a.wav\n")
    for tool in "validate_data_dir.py", "validate_data_dir.py --tables-only", "fix_data_dir.py":
        assert "were not run: 1." in script(*f"utils/{tool} data".split(), cwd=tmp_path)
    assert not (tmp_path / "ran").exists()
    assert "not run" not in script("utils/validate_data_dir.py", "--run-commands", "data", cwd=tmp_path)
    assert (tmp_path / "ran").exists()


def test_a_killed_step_keeps_its_finished_shards_and_leaves_nothing_behind(script, bursts, tmp_path):
    write_audio(tmp_path / "a.wav", bursts(), 8000)
    write(
        tmp_path / "data", wav_scp="".join(f"u{n:02} cat {'./' * n}a.wav |\n" for n in range(45))
    )  # three shards
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/cat").write_text(
        '#!/bin/bash\necho >>calls\n[ "$(wc -l <calls)" != 43 ] || kill -9 "$(<pid)"\nexec /bin/cat "$@"\n'
    )
    (tmp_path / "bin/cat").chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    arguments = "steps/make_features.py", "--nj=1", "data", "out"
    killed = subprocess.Popen([sys.executable, ROOT / arguments[0], *arguments[1:]], cwd=tmp_path, env=env)
    (tmp_path / "pid").write_text(str(killed.pid))
    assert killed.wait() == -9
    script(*arguments, cwd=tmp_path, env=env)
    assert len((tmp_path / "calls").read_text()) == 43 + 5
    assert [
        path.name for path in (tmp_path / "out").rglob("*") if "partial" in path.name or "checkp" in path.name
    ] == []
    script(*arguments[:-1], "whole", cwd=tmp_path)
    for name in "feats.1.ark", "feats.3.ark", "utt2num_frames":
        assert (tmp_path / "out" / name).read_bytes() == (tmp_path / "whole" / name).read_bytes()
