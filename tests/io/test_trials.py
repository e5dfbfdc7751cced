import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        ("My scores\n\nmodel,test,score\na,01,1", "scores:1: a title .* above the headings on line 3"),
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
        ("Trials;;\nmodel;test;label\na;b;target", ":1: a title .* above the headings on line 2"),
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


@pytest.mark.parametrize(
    "text",
    [
        "0 a 01\n0 a NA\n1 b 01",
        "model,test,label\nb,01,true\na,NA,false\na,01,false",
        "b 01 tgt\na 01 imp\na NA imp",
        '"model";"test";"target"\n"b";"01";1\n"a";"NA";0\n"a";"01";0',
    ],
)
def test_other_toolkits_trial_lists_give_the_same_trials(trials, tmp_path, text):
    (tmp_path / "other").write_text(text, "utf-16")
    other = read_trials(tmp_path / "other")
    assert (list(other.pairs()), other.is_target.tolist()) == (
        list(trials.pairs()),
        trials.is_target.tolist(),
    )


@pytest.mark.parametrize(
    "form", ["{m} {t} {s} {k}", "{m} {t} {k} {s}", "{s} {m} {t}", "{n} {m} {t} {s}", "{m},{t},{s}"]
)
@given(scores=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3))
def test_other_toolkits_score_files_give_the_same_scores(trials, tmp_path, form, scores):
    rows = zip(trials.pairs(), trials.is_target.tolist(), scores, strict=True)
    lines = [
        form.format(m=m, t=t, s=s, k=("nontarget", "target")[same], n=int(same)) for (m, t), same, s in rows
    ]
    (tmp_path / "scores").write_text("\n".join(reversed(lines)))
    assert read_scores(tmp_path / "scores", trials).tolist() == scores


@pytest.mark.parametrize(
    "text",
    [
        "score, test, model\n1.5, 01, a\n-2, NA, a\n3, 01, b\n",
        " model , test , score , remark\na,01,1.5,so so\na,NA,-2,\nb,01,3,x\n",
        "model;test;score\na;01;1,5\na;NA;-2,0\nb;01;3\n",
        "modelid\tsegmentid\tside\tLLR\na\t01\ta\t1.5\na\tNA\ta\t-2\nb\t01\ta\t3\n",
    ],
)
def test_headings_say_which_column_is_which(trials, tmp_path, text):
    (tmp_path / "scores").write_text(text)
    assert read_scores(tmp_path / "scores", trials).tolist() == [1.5, -2, 3]


@given(st.data())
def test_damaged_lists_give_a_value_or_a_refusal(trials, tmp_path, damaged, data):
    (tmp_path / "damaged").write_bytes(
        data.draw(damaged(b"a 01 1 nontarget\na NA 2 nontarget\nb 01 3 target\n"))
    )
    for read in read_trials, lambda path: read_scores(path, trials):
        try:
            outcome = len(read(tmp_path / "damaged"))
        except UserError as error:
            outcome = "damaged" in str(error)
        assert outcome
