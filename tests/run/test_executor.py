import sys
import threading

import pytest

from pyfa.run import progress
from pyfa.runner import Executor, Progress, Runner


def test_results_come_in_shard_order_whichever_finishes_first():
    second_done = threading.Event()

    def work(shard):
        if shard == 0:
            assert second_done.wait(60)
        second_done.set()
        return [shard]

    assert Executor(2).sum(work, range(20), "test") == list(range(20))


@pytest.mark.parametrize("jobs", [1, 3])
def test_only_a_few_shards_run_ahead_and_a_failure_stops_the_rest(jobs):
    begun = []

    def work(shard):
        begun.append(shard)
        return 1 / (shard - 4)

    with pytest.raises(ZeroDivisionError):
        list(Executor(jobs).map(work, range(1000), "test"))
    assert len(begun) <= 5 + 2 * jobs


class Screen:
    def __init__(self, is_terminal):
        self.text, self.changed = "", threading.Condition()
        self.isatty, self.flush = lambda: is_terminal, lambda: None

    def write(self, text):
        with self.changed:
            self.text += text
            self.changed.notify_all()

    def shows(self, text):
        with self.changed:
            return self.changed.wait_for(lambda: text in self.text, 60)


@pytest.mark.parametrize(
    ("is_terminal", "expected"), [(False, " s: Training 1/3, Pass 2/4\n"), (True, "Pass:  50%")]
)
def test_work_that_stands_still_shows_where_it_is(is_terminal, expected, monkeypatch):
    monkeypatch.setattr(sys, "stderr", screen := Screen(is_terminal))
    monkeypatch.setattr(progress, "_FIRST_LINE_SECONDS", 0.0)
    monkeypatch.setattr(progress, "_TICK_SECONDS", 0.01)
    runner = Runner(1)

    def advance(total, iteration):
        def work(shard):
            assert (iteration, shard) != (1, 2) or screen.shows(expected)
            return shard

        return total + runner.sum(work, range(4), "Pass")

    with progress.showing_progress():
        assert screen.shows(" s: working\n")
        assert runner.iterate("Training", 0, 3, advance) == 18
    assert Progress.under_way == []
