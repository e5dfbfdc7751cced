"""Other toolkits' vectors go through pyfa's back ends, and pyfa's go out as archives."""

import numpy as np
import pytest

import pyfa
from pyfa.errors import UserError
from pyfa.io.archive import index_archive, read_entries, write_archive
from pyfa.io.tables import write_table
from pyfa.speaker.plda import fit_covariances


@pytest.fixture
def embedded(experiment):
    """An experiment with a bare archive of `vectors` for each part, under other/."""
    run, rng = experiment(speakers=40).write(), np.random.default_rng(1)
    voices, run.vectors = {}, {}
    for part, tables in run.tables.items():
        speaker = tables["utt2spk"]
        for key, name in speaker.items():
            voice = voices.setdefault(name, rng.normal(size=10))
            run.vectors[key] = np.append(voice + 0.5 * rng.normal(size=10), 9 * rng.normal(size=2)) + 3
        (folder := run.path / "other" / part).mkdir(parents=True)
        write_archive(lambda path: path, folder / "mine", ((key, run.vectors[key]) for key in speaker))
        (folder / "mine.scp").unlink()
        write_table(folder / "utt2spk", speaker)
    return run


def score(run, scoring, options=""):
    run.step(f"train_plda.py --scoring {scoring} other/background/mine.ark {scoring}")
    run.step(f"enroll_speakers.py other/test/enroll/mine.ark {scoring} models/{scoring}")
    inputs = f"{scoring} models/{scoring} other/test/test/mine.ark corpus/test/trials"
    return run.step(f"score_trials.py {options} {inputs} exp/scores/{scoring}").scores(scoring)


def eer(scores):
    return pyfa.detection_errors(list(scores.values()), [model == test[:3] for model, test in scores])[0]


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def test_the_cosine_is_that_of_the_centred_vectors_and_lda_improves_it(embedded):
    mean = np.mean([embedded.vectors[key] for key in embedded.tables["background"]["utt2spk"]], axis=0)
    centred = {key: unit(vector - mean) for key, vector in embedded.vectors.items()}
    plain = score(embedded, "cosine")
    expected = {(m, t): unit(centred[f"{m}-0"] + centred[f"{m}-1"]) @ centred[t] for m, t in plain}
    assert plain == pytest.approx(expected, abs=1e-5)
    assert eer(score(embedded, "lda_cosine")) < 10 < eer(plain)


def test_their_scores_are_normalised_and_fused_with_ours(embedded):
    run = embedded.accumulate()
    plain = score(run, "lda_cosine", "--cohort other/background/mine.ark --normalise as")
    assert run.scores("lda_cosine+as").keys() == plain.keys()
    run.step("enroll_speakers.py stats/test/enroll ubm models/map")
    run.step("score_trials.py ubm models/map stats/test/test corpus/test/trials exp/scores/map")
    run.step(
        "train_calibration.py --name test --dev corpus/test/trials exp/scores both=map,lda_cosine+as fusion"
    )
    run.step("calibrate_scores.py fusion corpus/test/trials exp/scores exp/scores/both")
    theirs, ours, fused = (list(run.scores(name).values()) for name in ("lda_cosine+as", "map", "both"))
    weights, (residual,), *_ = np.linalg.lstsq(np.column_stack([theirs, ours, np.ones(len(ours))]), fused)
    assert residual < 1e-8
    assert min(weights[:2]) > 0


@pytest.mark.parametrize("content", [b"b  [ 3 4 ]\na [ 1 2 ]\n", b"\xef\xbb\xbfa\t[ 1 2 ]\r\n\r\nb [ 3 4 ]"])
def test_a_text_archive_needs_no_scp_file(tmp_path, content):
    (tmp_path / "x.ark").write_bytes(content)
    entries = index_archive(tmp_path / "x.ark")
    assert (list(entries), np.stack(list(read_entries(entries.values()))).tolist()) == (
        ["a", "b"],
        [[1, 2], [3, 4]],
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a [ 1 ]\na [ 2 ]", "key twice"),
        (b"a [ 1 2", "cut short"),
        (b"a PKL", "pickle"),
        (b"a \0BFV \4\t\0\0\0", "'a'"),
    ],
)
def test_a_damaged_archive_is_refused(tmp_path, content, message):
    (tmp_path / "x.ark").write_bytes(content)
    with pytest.raises(UserError, match=message):
        index_archive(tmp_path / "x.ark")


def test_kaldi_converges_to_the_same_covariances(run_kaldi, tmp_path, monkeypatch):
    monkeypatch.setattr("pyfa.speaker.plda._ITERATIONS", 1000)
    rng, sizes = np.random.default_rng(0), np.tile([2, 3, 6], 60)
    voices = np.repeat(rng.normal(size=(len(sizes), 4)) * [3, 2, 1, 1], sizes, axis=0)
    vectors = (voices + rng.normal(size=voices.shape) @ rng.normal(size=(4, 4))).astype(np.float32)
    keys = np.split(np.array([f"u{index:04}" for index in range(len(vectors))]), np.cumsum(sizes)[:-1])
    write_archive(lambda path: path, tmp_path / "v", zip(np.concatenate(keys), vectors, strict=True))
    write_table(tmp_path / "spk2utt", {f"s{index:03}": list(own) for index, own in enumerate(keys)})
    inputs = f"ark:{tmp_path}/spk2utt", f"ark:{tmp_path}/v.ark"
    text = run_kaldi("ivector-compute-plda", "--binary=false", "--num-em-iters=1000", *inputs, "-").decode()
    mean, transform, psi = (np.array(part.partition("]")[0].split(), float) for part in text.split("[")[1:])
    back = np.linalg.inv(transform.reshape(4, 4))
    theirs = mean, back @ back.T, back * psi @ back.T
    for ours, expected in zip(fit_covariances(vectors.astype(float), sizes), theirs, strict=True):
        np.testing.assert_allclose(ours, expected, atol=2e-4)


def test_kaldi_gives_the_same_plda_scores(embedded, run_kaldi):
    ours, folder = score(embedded, "plda"), embedded.path
    plda = pyfa.load(folder / "plda").backend_.plda
    # Kaldi gets the vectors as they are after LDA and length normalisation, which are not part of its PLDA.
    whitened = unit((np.array(list(embedded.vectors.values())) - plda.mean) @ plda.whitening)
    prepared = dict(zip(embedded.vectors, unit(whitened @ plda.lda) * len(plda.between) ** 0.5, strict=True))
    means = {model: (prepared[f"{model}-0"] + prepared[f"{model}-1"]) / 2 for model, _ in ours}
    for name, vectors in ("models", means), ("tests", prepared):
        write_archive(lambda path: path, folder / name, vectors.items())
    write_table(folder / "counts", dict.fromkeys(means, 2))
    (folder / "pairs").write_text("".join(f"{model} {test}\n" for model, test in ours))
    parts = ([plda.centre], plda.diagonalising.T, [plda.between])
    texts = ("\n".join(" ".join(map(str, row)) for row in part) for part in parts)
    (folder / "plda.txt").write_text("<Plda> [ {} ]\n [\n{} ]\n [ {} ]\n</Plda> ".format(*texts))
    archives = (f"ark:{folder}/{name}.ark" for name in ("models", "tests"))
    options = "--normalize-length=false", f"--num-utts=ark:{folder}/counts", folder / "plda.txt"
    lines = (
        run_kaldi("ivector-plda-scoring", *options, *archives, folder / "pairs", "-").decode().splitlines()
    )
    assert ours == pytest.approx({(m, t): float(value) for m, t, value in map(str.split, lines)}, abs=1e-3)


def test_factors_supervectors_and_compensated_frames_go_out_as_archives(experiment):
    run = experiment().accumulate().step("train_subspace.py stats/background fa")
    fa, (frames, _) = pyfa.load(run.path / "fa"), run.lists("test/test")
    for kind, name, expected in (
        ("factors", "vectors", fa.session_factors(frames)),
        ("compensated", "feats", fa.compensate(frames)),
    ):
        run.step(f"extract_vectors.py {kind} stats/test/test fa {kind}")
        np.testing.assert_allclose(list(run.arrays(f"{kind}/{name}.scp").values()), expected, atol=1e-4)
        assert run.table(f"{kind}/utt2spk") == run.tables["test/test"]["utt2spk"]

    run.step("extract_vectors.py supervectors corpus/test/test ubm means")
    ubm = pyfa.load(run.path / "ubm")
    for own, vector in zip(frames, run.arrays("means/vectors.scp").values(), strict=True):
        shares = ubm.posteriors(own)
        adapted = (shares.T @ own + 14 * ubm.gmm_.means) / (shares.sum(axis=0)[:, None] + 14)
        np.testing.assert_allclose(vector, adapted.ravel(), atol=1e-3)
    with pytest.raises(SystemExit, match="has no subspace"):
        run.step("extract_vectors.py factors stats/test/test ubm nothing")
