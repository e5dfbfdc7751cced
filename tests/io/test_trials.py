import numpy as np
import pytest

from pyfa.errors import UserError
from pyfa.io.trials import read_scores, read_trials, write_scores


@pytest.fixture
def trials(tmp_path):
    (tmp_path / "trials").write_bytes(b"\xef\xbb\xbfb\t01 Target\r\n\r\na NA nontarget\r\na 01 NONTARGET")
    return read_trials(tmp_path / "trials")


def test_trials_are_sorted_and_scores_follow_them_in_any_order(trials, tmp_path):
    assert list(trials.pairs()) == [("a", "01"), ("a", "NA"), ("b", "01")]
    assert trials.is_target.tolist() == [False, False, True]
    write_scores(tmp_path / "scores", trials, np.array([0.5, -1e-7, 3]))
    lines = (tmp_path / "scores").read_text().splitlines()
    (tmp_path / "scores").write_text("\n".join(["z z 1", *reversed(lines)]))
    assert read_scores(tmp_path / "scores", trials).tolist() == [0.5, -1e-7, 3]


def test_an_unknown_id_is_named_at_its_first_line(trials):
    model, test = trials.unknown_ids(["b"], ["01"])
    assert "trials:3: model 'a' is not a speaker of enroll/utt2spk (2 trials use it)" in model
    assert "trials:3: test 'NA' is not an utterance" in test


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a 01 1\na NA 2", "trials:1: trial 'b 01' has no score"),
        ("a 01 1\na NA nan\nb 01 1", "scores:2: trial 'a NA' has the score nan"),
        ("a 01 1\na 01 2", "scores:2: trial 'a 01' is scored twice"),
        ("a 01 1,5", "scores:1: trial 'a 01' has the score 1,5, which is not a finite number"),
        ("a 01 1\na NA", "scores:2: expected 'model test score', found 'a NA'"),
    ],
)
def test_no_metric_is_taken_on_part_of_the_trials(trials, tmp_path, text, message):
    (tmp_path / "scores").write_text(text)
    with pytest.raises(UserError, match=message):
        read_scores(tmp_path / "scores", trials)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b target\na b nontarget", ":2: trial 'a b' is also on line 1"),
        ("a b\na c target", ":1: expected"),
        ("a b\ntarget a c target", "(?s):1: expected.*:2: expected"),
        ("a b target\n\na c yes", ":3: expected"),
        ("\n", "no trial"),
    ],
)
def test_a_wrong_trial_list_is_refused(tmp_path, text, message):
    (tmp_path / "trials").write_text(text)
    with pytest.raises(UserError, match=message):
        read_trials(tmp_path / "trials")
