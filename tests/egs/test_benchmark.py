import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.language_model import estimate_bigram
from pyfa.asr.lexicon import make_lexicon
from pyfa.asr.viterbi import Decoder, weighted_search
from pyfa.errors import UserError
from pyfa.gmm import DiagGmm
from pyfa.io.archive import ArchiveWriter
from pyfa.io.audio import write_audio
from pyfa.io.trials import read_trials
from pyfa.io.validation import check_data_dir
from pyfa.paths import ROOT
from pyfa.settings import load_settings

RECIPE = ROOT / "egs/benchmark"
sys.path.append(str(RECIPE / "local"))

import choose_kaldi_beam  # noqa: E402
import comparison  # noqa: E402
import generate_sessions  # noqa: E402
import kaldi_programs  # noqa: E402
import make_kaldi_system  # noqa: E402
import speaker_tasks  # noqa: E402
import stopwatch  # noqa: E402
import time_calls  # noqa: E402
import time_recipe  # noqa: E402


def run_sh(*arguments, cwd, status=0, **environment):
    done = subprocess.run(
        [RECIPE / "run.sh", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert done.returncode == status, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def test_the_recipes_own_options_are_shown_checked_and_remembered(tmp_path, put):
    assert all(option in run_sh("--help", cwd=tmp_path) for option in ("--kaldi-bin DIR", "--bob-env DIR"))
    assert "--kaldi-bin needs a folder" in run_sh("--kaldi-bin", "--force", cwd=tmp_path, status=2)
    put(tmp_path / "settings.yaml", "tasks: [mfcc]")
    put(tmp_path / "my kaldi/compute-mfcc-feats", "")
    (tmp_path / "my kaldi/compute-mfcc-feats").chmod(0o755)
    common = "--work-dir", "work", "--config", "settings.yaml", "--stage", 1

    def stops_with(*options):
        return run_sh(*common, *options, cwd=tmp_path, status=1)

    assert "does not hold compute-mfcc-feats" in stops_with("--kaldi-bin", "typo")
    assert "not a virtual environment with bob" in stops_with("--kaldi-bin=my kaldi", "--bob-env", "my kaldi")
    assert "stage 0 (Prepare the data) has not finished" in stops_with()
    assert (tmp_path / "work/exp/peers/kaldi").read_text() == str(tmp_path / "my kaldi")


def test_a_command_is_timed_on_one_core_without_this_runs_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("PYFA_FORCE", "1")
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    monkeypatch.chdir(tmp_path)
    code = (
        "import os; held = b'x' * 10**8; "
        "chosen = os.getenv('PYFA_FORCE') or os.getenv('OPENBLAS_CORETYPE'); "
        "print(chosen, len(os.sched_getaffinity(0)), file=open('seen', 'w'), flush=True)"
    )
    if not hasattr(os, "sched_getaffinity"):
        pytest.skip("this system cannot pin a process")
    before = os.sched_getaffinity(0)
    usage = stopwatch.measure([sys.executable, "-c", code], cores=1)
    assert Path("seen").read_text() == "None 1\n"
    assert 10**8 < usage.peak_bytes < 10**11
    assert os.sched_getaffinity(0) == before
    with pytest.raises(UserError, match="its last words"):
        stopwatch.measure([sys.executable, "-c", "exit('its last words')"], cores=1)


def test_the_best_time_includes_start_up_and_the_warm_up_does_not_count(tmp_path, monkeypatch):
    times = {"least": iter([0.1, 2.0, 1.0, 3.0]), "whole": iter([7.0, 5.0])}
    monkeypatch.setattr(stopwatch, "measure", lambda c, cores: stopwatch.Usage(next(times[c]), 0, 0))
    timing = stopwatch.Stopwatch("wall", 3, 10).time(["least"], ["whole"], tmp_path / "out")
    assert (timing.seconds, timing.start_up, timing.work) == (5.0, 1.0, 4.0)


@pytest.mark.parametrize("ours", [[1.0, 2.1], [1.0, np.nan], [1.0]])
def test_outputs_that_differ_stop_the_comparison(ours):
    difference = comparison.relative_difference(np.array(ours), np.array([1.0, 2.0]))
    with pytest.raises(UserError, match="mfcc: the outputs disagree"):
        comparison.require_agreement("mfcc", "they differ by", difference, 0.01)


@pytest.fixture
def time_mfcc(local, put, kaldi):
    """Run the task on these recordings, and return its remark."""

    def run(**recordings):
        put(Path("exp/peers/kaldi"), str(kaldi))
        for name, samples in recordings.items():
            write_audio(Path(f"{name}.wav"), samples, 8000)
        for folder, names in (("data/repeated", [*recordings]), ("data/repeated_first", [*recordings][:1])):
            put(Path(folder, "wav.scp"), "".join(f"{name} {Path.cwd()}/{name}.wav\n" for name in names))
            put(Path(folder, "utt2spk"), "".join(f"{name} {name}\n" for name in names))
        local("time_task", "mfcc", "times", timing={"repeats": 1})
        return comparison.read_comparisons(Path("times"), ["mfcc"])["mfcc"].remark

    return run


def swelling_noise():
    return np.random.default_rng(0).normal(0, 1, 8000) * np.geomspace(30, 3000, 8000)


def test_the_cepstra_of_padded_speech_agree_with_kaldis(time_mfcc):
    """By default pyfa overwrites frames of digital silence, and Kaldi does not."""
    remark = time_mfcc(a=swelling_noise(), padded=np.pad(swelling_noise(), 4000))
    assert remark.startswith("296 frames; the cepstra of each of 2 utterances differ by at most")
    assert remark.endswith("(limit 0.0001)")


def test_an_utterance_without_features_stops_the_comparison(time_mfcc):
    with pytest.raises(SystemExit, match="lacks 'silent'"):
        time_mfcc(a=swelling_noise(), silent=np.zeros(8000))


def test_a_large_mean_hides_no_difference_of_cepstra_and_an_offset_is_one():
    cepstra = np.array([[99.0], [101.0]])
    assert speaker_tasks.cepstral_difference(np.array([[98.5, 7], [101.5, 7]]), cepstra) == 0.5
    assert speaker_tasks.cepstral_difference(cepstra + 10, cepstra) == 0.1


@given(st.lists(st.floats(0, 2), min_size=1, max_size=9))
def test_the_beam_is_the_narrowest_within_the_margin(rates):
    rates = dict(enumerate(sorted(rates, reverse=True)))
    expected = min(beam for beam, rate in rates.items() if rate <= min(rates.values()) + 0.2)
    assert choose_kaldi_beam.narrowest_beam(list(rates)[::-1], 0.2, rates.get) == expected


def test_kaldi_finds_pyfas_best_path_with_the_converted_system(kaldi, tmp_path):
    rng, lm_weight, penalty = np.random.default_rng(0), 3.0, 1.5
    bigram = estimate_bigram([[0, 1, 2], [2, 2], [1], [0, 1]], 3)
    language = Language(make_lexicon([("a", "Z"), ("b", "Y"), ("c", "X")], 3), bigram, 0.2)
    gmm = DiagGmm(rng.dirichlet([3, 3], 12), rng.normal(0, 2, (12, 2, 4)), rng.uniform(0.5, 2, (12, 2, 4)))
    hmm, programs = Hmm(gmm, rng.uniform(0.2, 0.8, 12)), kaldi_programs.Kaldi(str(kaldi))
    make_kaldi_system.make_model(programs, hmm, 3, tmp_path)
    make_kaldi_system.make_graph(programs, language, lm_weight, penalty, tmp_path)

    search, expected = weighted_search(language.decoding_graph, lm_weight, penalty, 1e4), []
    with ArchiveWriter(tmp_path / "ark", os.devnull, tmp_path / "ark") as archive:
        for number in range(30):
            frames = rng.normal(0, 2, (40, 4)).astype(np.float32)
            archive.write(f"u{number}", frames)
            (path,) = Decoder(hmm).decode(frames, [search])
            expected.append([f"u{number}", *map(str, path.words[:, 0] + 1)])
    decoder = ["gmm-decode-faster", f"--acoustic-scale={1 / lm_weight}", "--beam=1000"]
    printed = programs.pipe(
        [*decoder, tmp_path / "final.mdl", tmp_path / "HCLG.fst", f"ark:{tmp_path}/ark", "ark,t:-"]
    )
    assert [line.split() for line in printed.decode().splitlines()] == expected
    assert len({tuple(words[1:]) for words in expected}) > 20


def test_the_generated_experiments_have_the_papers_sizes():
    sizes = generate_sessions.paper_sizes(1.0)
    assert (sizes.speakers, sizes.sessions) == (124, 2938)
    assert sizes.frames * sizes.ubm_sessions >= 10_000_000
    assert sum(own.trials for own in sizes.test_sets.values()) == 18_732
    assert generate_sessions.million_trials(1.0).test_sets["million"].trials == 1_000_000
    for share, utterances in ((1.0, 25_102), (0.1, 2464)):
        *speakers, each = time_recipe.tidigits_sizes(share).values()
        assert sum(speakers) * each == utterances


@pytest.mark.parametrize(
    ("name", "first", "after"),
    [("sre05", "Train the universal", "Enrol"), ("tidigits", "Train the base", "Tune")],
)
def test_the_stages_that_count_as_training_are_the_recipes_own(name, first, after):
    script = (ROOT / "egs" / name / "run.sh").read_text()
    start, last = time_recipe.EXPERIMENTS[name].training
    assert f'stage {start} "{first}' in script
    assert f'stage {last + 1} "{after}' in script


def test_the_timed_recognisers_have_the_settings_of_speechocean762():
    ours = load_settings("asr", [RECIPE / "conf/phones.yaml"]).values
    theirs = load_settings("asr", [ROOT / "egs/speechocean762/conf/recipe.yaml"]).values
    differing = {key for key in ours if ours[key] != theirs[key]}
    unused = ("systems", "best.", "lda.", "sat.", "scoring.", "search.", "tuning.")
    assert {key for key in differing if not key.startswith(unused)} == {"hmm.min_frames_per_gaussian"}


def test_the_settings_that_the_benchmark_lays_over_others_are_valid(tmp_path):
    overlays = [("asr", RECIPE / "conf/phones.yaml"), ("speaker", RECIPE / "conf/ubm.yaml")]
    overlays += [("benchmark", RECIPE / f"conf/{name}.yaml") for name in ("quick", "long")]
    for name, experiment in time_recipe.EXPERIMENTS.items():
        (tmp_path / name).write_text(experiment.settings(0.1, is_brief=True).as_yaml())
        overlays.append((experiment.task, tmp_path / name))
    for task, path in overlays:
        assert load_settings(task, [path]).values != load_settings(task).values


def test_generated_sessions_are_valid_data_with_true_labels(local):
    local("generate_sessions", "sre05", 0.002, "out")
    sets = {name: check_data_dir(Path("out", name)) for name in ("background", "ubm", "sre06/test")}
    assert [faults for _, faults in sets.values()] == [[], [], []]
    trials, speaker = read_trials(Path("out/sre06/trials")), sets["sre06/test"][0].speaker
    assert trials.is_target.tolist() == [speaker[test] == model for model, test in trials.pairs()]
    assert len(trials) == 20


def test_calls_are_ranked_by_time_and_grow_by_the_call():
    small = {"train.py": [1.0], "pyfa info": [0.5]}
    large = {"pyfa info": [0.5], "train.py": [8.0, 16.0], "fuse.py": [2.0]}
    assert time_calls.ranking("sre05", small, large).rows == [
        ["train.py", "2", "1.00", "24.00", "12.0"],
        ["fuse.py", "1", "", "2.00", ""],
        ["pyfa info", "1", "0.50", "0.50", "1.0"],
    ]


def test_the_reports_give_ratios_verdicts_and_absent_peers(local, put):
    timing, times = stopwatch.Timing, Path("times")
    times.mkdir()
    found = {
        "mfcc": [("mfcc", "kaldi", timing(2.0, 1.0), timing(3.0, 0.0), "")],
        "u_iteration": [("u_iteration", "bob", timing(0.5, 1.0), None, "")],
        "train_pass": [
            ("train_pass", "kaldi", timing(0.25, 1.0), timing(3.0, 0.0), ""),
            ("stranded_pass", "plain", timing(6.0, 1.0), timing(3.0, 1.0), ""),
        ],
    }
    for task, own in found.items():
        put(times / f"{task}.json", json.dumps(own))
    for size, cost in {
        "one_thread": (0, 0, 0, 0, 0, {"train.a": 18.0, "train.b": 6.0, "plan.a": 1.0}),
        "tenth": (0, 0, 0, 10, 1e9, {}),
        "two_threads": (0, 0, 0, 0, 0, {"train.a": 10.0, "train.b": 6.0, "plan.a": 1.0}),
        "whole": (600, 1100, 5e9, 90, 2e9, {}),
    }.items():
        put(times / f"sre05.{size}.json", json.dumps(time_recipe.Cost(*cost)._asdict()))

    settings = {"tasks": list(found), "recipes": {"threads": ["sre05"], "long": ["sre05"]}}
    local("report_tasks", times, "out", **settings)
    local("report_targets", times, "out", **settings)
    assert rows(Path("out/results.tsv"))[:3] == [
        ["task", "peer", "pyfa_seconds", "peer_seconds", "ratio"],
        ["mfcc", "kaldi", "2.0000", "3.0000", "1.50"],
        ["u_iteration", "bob", "0.5000", "absent", "absent"],
    ]
    assert [(value, verdict) for _, value, _, verdict in rows(Path("out/targets.tsv"))[1:]] == [
        ("1.50", "missed"),  # mfcc
        ("12.00", "met"),  # train_pass
        ("2.50", "met"),  # a stranded pass
        ("1.80", "met"),  # two threads
        ("10.00", "met"),  # minutes
        ("5.00", "missed"),  # GB
        ("9.00", "met"),  # growth of time
        ("2.00", "missed"),  # growth of memory
    ]
    local(
        "report_targets",
        times,
        "out",
        tasks=["mfcc"],
        utterances=400,
        recipes={"threads": ["sre05"], "scale": 0.5},
    )
    assert {row[-1] for row in rows(Path("out/targets.tsv"))[1:]} == {"too little data"}


@pytest.mark.slow
def test_a_quick_benchmark_agrees_with_kaldi_and_reports_bob_as_absent(corpora, kaldi, tmp_path):
    config, work = RECIPE / "conf/quick.yaml", tmp_path / "my work"
    options = "--corpus", corpora, "--kaldi-bin", kaldi, "--config", config, "--work-dir", work
    no_packages = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": ""}
    assert "bob.learn.em is absent" in run_sh(*options, cwd=tmp_path, **no_packages)
    ratios = {row[0]: row[-1] for row in rows(work / "exp/results.tsv")[1:]}
    assert list(ratios) == ["mfcc", "ubm_stats", "u_iteration", "train_pass", "decode", "decode_stranded"]
    assert [task for task, ratio in ratios.items() if ratio == "absent"] == ["u_iteration"]
    remarks = " ".join((work / "exp/results.txt").read_text().split())
    assert "the cepstra of each of 1,400 utterances" in remarks
    assert remarks.count("(limit ") == 5  # each task but bob's was checked against Kaldi
    assert (work / "exp/figures/speed.png").stat().st_size > 10_000
