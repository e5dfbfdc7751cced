from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from pyfa.speaker.sampling import spread_over_speakers


@given(st.lists(st.sampled_from("abcde"), max_size=30), st.integers(0, 35))
def test_no_speaker_gets_two_sessions_more_than_one_who_has_some_left(speakers, limit):
    speaker = {str(index): name for index, name in enumerate(speakers)}
    order = spread_over_speakers(speaker)
    assert sorted(order) == sorted(speaker)
    taken = Counter(speaker[key] for key in order[:limit])
    for name in Counter(speakers) - taken:
        assert max(taken.values(), default=0) <= taken[name] + 1
