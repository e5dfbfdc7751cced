import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pyfa.errors import UserError
from pyfa.gmm import DiagGmm, frame_log_likelihoods
from pyfa.io.archive import ArchiveWriter, Entry, read_entries
from pyfa.io.kaldi_gmm import read_kaldi_gmm, write_kaldi_gmm

TEXT = """<DiagGMM>
<WEIGHTS> [ 0.25 0.75 ]
<MEANS_INVVARS> [
  6 0
  -1 4 ]
<INV_VARS> [
  2 1
  0.5 4 ]
</DiagGMM>
"""


def random_gmm(gaussians=4, dimension=3):
    rng = np.random.default_rng(0)
    shape = gaussians, dimension
    return DiagGmm(rng.dirichlet(np.ones(gaussians)), rng.normal(size=shape), rng.uniform(0.5, 2, shape))


def assert_same(actual, expected):
    for name in "weights", "means", "variances":
        assert_allclose(getattr(actual, name), getattr(expected, name), rtol=2e-6, strict=True)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("gmm") / "final.dubm"


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n").replace(" ", "\t")])
def test_rows_hold_mean_over_variance_and_precision(path, text):
    path.write_bytes(text.encode())
    expected = DiagGmm(np.array([0.25, 0.75]), np.array([[3.0, 0], [-2, 1]]), np.array([[0.5, 1], [2, 0.25]]))
    assert_same(read_kaldi_gmm(path), expected)


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (4, 1)])
def test_what_is_written_is_read_and_any_cut_is_refused(path, binary, shape):
    write_kaldi_gmm(path, random_gmm(*shape), binary)
    assert_same(read_kaldi_gmm(path), random_gmm(*shape))
    content = path.read_bytes()
    for length in range(len(content) - 1):
        path.write_bytes(content[:length])
        with pytest.raises(UserError, match=r"final\.dubm"):
            read_kaldi_gmm(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<DiagGMM>", "<FullGMM>", "fgmm-global-to-gmm"),
        ("<WEIGHTS> [ 0.25 0.75 ]", "", "<WEIGHTS> is missing"),
        ("0.25 0.75", "1", "do not agree"),
        ("0.25 0.75", "0.25 0.25", "add up to 0.5"),
        ("0.5 4", "0 4", "finite"),
        ("0.5 4", "-1 4", "positive variances"),
    ],
)
def test_a_wrong_model_is_refused(path, old, new, cause):
    path.write_text(TEXT.replace(old, new))
    with pytest.raises(UserError, match=cause):
        read_kaldi_gmm(path)


@pytest.mark.parametrize("binary", [True, False])
def test_kaldi_reads_ours_and_we_read_kaldis(run_kaldi, tmp_path, path, binary):
    gmm = random_gmm()
    write_kaldi_gmm(path, gmm, binary)
    run_kaldi("gmm-global-copy", f"--binary={str(binary).lower()}", path, tmp_path / "copy")
    assert_same(read_kaldi_gmm(tmp_path / "copy"), gmm)

    frames = np.random.default_rng(1).normal(size=(20, 3)).astype(np.float32)
    with ArchiveWriter(tmp_path / "f.ark", tmp_path / "f.scp", tmp_path / "f.ark") as writer:
        writer.write("u", frames)
    run_kaldi("gmm-global-get-frame-likes", path, f"scp:{tmp_path}/f.scp", f"ark:{tmp_path}/likes.ark")
    [expected] = read_entries([Entry("u", f"{tmp_path}/likes.ark", 2)])
    assert_allclose(frame_log_likelihoods(gmm, frames), expected, atol=1e-4)


@pytest.mark.parametrize("binary", [True, False])
@given(data=st.data())
def test_a_damaged_model_gives_a_value_or_a_refusal(path, damaged, binary, data):
    write_kaldi_gmm(path, random_gmm(), binary)
    path.write_bytes(data.draw(damaged(path.read_bytes())))
    try:
        gmm = read_kaldi_gmm(path)
    except UserError:
        return
    assert gmm.weights.sum() == pytest.approx(1, abs=0.01)
