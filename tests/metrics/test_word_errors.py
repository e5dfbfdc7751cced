import subprocess
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_1samp

from pyfa.errors import UserError
from pyfa.metrics.word_errors import (
    ErrorCounts,
    align,
    confusions,
    error_rate,
    paired_difference,
    paired_p_value,
    word_error_rate,
)

sentences = st.lists(st.sampled_from("abc"), max_size=7).map(tuple)


@cache
def distance(left, right):
    if not left or not right:
        return len(left) + len(right)
    return min(
        distance(left[1:], right[1:]) + (left[0] != right[0]),
        distance(left[1:], right) + 1,
        distance(left, right[1:]) + 1,
    )


@given(sentences, sentences)
def test_an_alignment_holds_both_sentences_with_the_fewest_edits(reference, hypothesis):
    pairs = align(reference, hypothesis)
    assert tuple(said for said, _ in pairs if said) == reference
    assert tuple(heard for _, heard in pairs if heard) == hypothesis
    counts = ErrorCounts.of(pairs)
    assert (counts.errors, counts.words) == (distance(reference, hypothesis), len(reference))


def test_confusions_come_commonest_first():
    alignments = [align("ab", "ac"), align("bab", "cac"), align("a", "")]
    assert confusions(alignments) == [(("b", "c"), 3), (("a", None), 1)]


def test_the_interval_is_that_of_the_mean_over_speakers():
    errors = np.random.default_rng(0).integers(0, 20, 400)
    margin = 1.96 * errors.std() / 20
    expected = errors.mean(), errors.mean() - margin, errors.mean() + margin
    assert error_rate(errors, np.full(400, 100), 4000) == pytest.approx(expected, abs=0.04)


def test_few_speakers_get_the_wider_of_wilsons_interval_and_students():
    wilson = 100 * np.array(binomtest(16, 20).proportion_ci(method="wilson"))
    assert error_rate(np.array([16]), np.array([20]), 100) == pytest.approx((80, *wilson))
    assert error_rate(np.array([8, 8]), np.array([10, 10]), 100) == pytest.approx((80, *wilson))
    errors = np.array([300, 400, 560])
    student = ttest_1samp(errors / 10, 0).confidence_interval()
    assert error_rate(errors, np.full(3, 1000), 100) == pytest.approx((42, *student))


def test_two_speakers_get_no_interval_beyond_what_is_possible():
    assert error_rate(np.array([1, 14]), np.array([29, 29]), 1000)[1:] == (0, 100)
    assert paired_difference(np.array([-5, 14]), np.array([29, 29]), 1000)[0][1:] == (-100, 100)


def test_the_rate_of_lists_takes_strings_or_words_and_ignores_case():
    assert word_error_rate(["one two", ["three", "four"]], [["ONE"], "three for five"]) == 75
    assert word_error_rate(["one"], ["ONE"], case_sensitive=True) == 100


@pytest.mark.parametrize(
    ("references", "hypotheses", "message"),
    [("a b", "a c", "give a list"), (["a", "b"], ["a"], "2 references, but 1"), ([""], ["a"], "no words")],
)
def test_lists_that_have_no_rate_are_refused(references, hypotheses, message):
    with pytest.raises(UserError, match=message):
        word_error_rate(references, hypotheses)


def test_with_few_speakers_a_difference_excludes_zero_only_if_the_test_agrees():
    assert paired_difference(np.array([2, 2, 2]), np.full(3, 10), 1000)[0] == (20, 0, 20)
    assert paired_difference(np.full(8, 2), np.full(8, 10), 1000)[0] == (20, 20, 20)


def test_equal_differences_give_the_sign_test():
    assert paired_p_value(np.array([2] * 12 + [-2] * 4 + [0] * 9), 20_000) == pytest.approx(
        binomtest(4, 16).pvalue, abs=0.006
    )
    assert paired_p_value(np.zeros(5, int), 100) == 1


def test_the_script_prints_what_kaldi_does(tmp_path, script, kaldi):
    rng = np.random.default_rng(0)
    for name in ("ref", "hyp"):
        lines = (
            " ".join([f"u{n:03}", *rng.choice(list("abcd"), rng.integers(8))]) + "\n" for n in range(300)
        )
        (tmp_path / name).write_text("".join(lines))
    command = [kaldi / "compute-wer", "--text", "ark:ref", "ark:hyp"]
    theirs = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert script("steps/compute_wer.py", "ref", "hyp", cwd=tmp_path) == theirs


def test_the_script_takes_files_as_people_save_them_and_never_scores_a_subset(tmp_path, script):
    (tmp_path / "ref").write_text("a one two\nb three\nc four\n")
    (tmp_path / "hyp").write_bytes(b"\xef\xbb\xbfc\r\n\r\nb\tTHREE oh\r\na One Two")
    printed = script("steps/compute_wer.py", "ref", "hyp", cwd=tmp_path)
    assert printed.startswith("%WER 50.00 [ 2 / 4, 1 ins, 1 del, 0 sub ]\n%SER 66.67 [ 2 / 3 ]")
    (tmp_path / "hyp").write_text("a one two\nd four\n")
    printed = script("steps/compute_wer.py", "ref", "hyp", cwd=tmp_path, status=1)
    assert "ref:2: utterance 'b' has no line in hyp" in printed
    assert "hyp:2: utterance 'd' has no reference" in printed
