"""The one seam for parallel work: map a function over fixed shards, and take the results in order."""

import operator
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import reduce
from typing import TypeVar

Shard = TypeVar("Shard")
Result = TypeVar("Result")

# Environment variables through which the launcher tells the steps of a cluster.
SCHEDULER = "PYFA_RUN_SCHEDULER"
CLUSTER_FOLDER = "PYFA_RUN_CLUSTER"

BLAS_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hold_blas_to_one_thread() -> None:
    """The shards are the parallelism. A threaded BLAS would also make results depend on the core count."""
    if "numpy" in sys.modules and any(os.environ.get(name) != "1" for name in BLAS_THREAD_VARIABLES):
        from threadpoolctl import threadpool_limits

        threadpool_limits(1)
    os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))


class Executor:
    """Runs shards on local threads. Results never depend on the number of jobs."""

    def __init__(self, jobs: int = 1) -> None:
        self.jobs = jobs

    def map(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], label: str
    ) -> Iterator[Result]:
        """Yield function(shard) for each shard in order, with a progress bar on a terminal."""
        from tqdm import tqdm

        with tqdm(desc=label, total=len(shards), unit="shard", leave=False, delay=0.5, disable=None) as bar:
            for result in self._results(function, shards):
                bar.update()
                yield result

    def sum(self, function: Callable[[Shard], Result], shards: Sequence[Shard], label: str) -> Result:
        """Add up function(shard) in shard order. There must be at least one shard."""
        return reduce(operator.add, self.map(function, shards, label))

    def close(self) -> None:
        """Release what the executor holds. Threads last for one `map` only."""

    def _results(self, function: Callable[[Shard], Result], shards: Sequence[Shard]) -> Iterator[Result]:
        if self.jobs == 1:
            yield from map(function, shards)
            return
        pool = ThreadPoolExecutor(self.jobs)
        pending: deque[Future[Result]] = deque()
        try:
            for shard in shards:
                pending.append(pool.submit(function, shard))
                if len(pending) > 2 * self.jobs:  # bounds the results held in memory
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
