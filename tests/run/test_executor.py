import threading

import pytest

from pyfa.runner import Executor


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
