"""The one seam for parallel work: map a function over fixed shards, and take the results in order."""

import contextlib
import itertools
import math
import operator
import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial, reduce
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

Shard = TypeVar("Shard")
Result = TypeVar("Result")
State = TypeVar("State")

BLAS_THREAD_VARIABLES = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_MOST_LEAVES, _BRANCHES = 1024, 32


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hold_blas_to_one_thread() -> None:
    """The shards are the parallelism. A threaded BLAS would also make results depend on the core count."""
    _one_blas_thread()  # its limit lasts, since it is never left
    os.environ.update(dict.fromkeys(BLAS_THREAD_VARIABLES, "1"))


def _one_blas_thread() -> contextlib.AbstractContextManager[Any]:
    if "numpy" not in sys.modules or all(os.environ.get(name) == "1" for name in BLAS_THREAD_VARIABLES):
        return contextlib.nullcontext()
    return _thread_pools().limit(limits=1)


@cache
def _thread_pools() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


class Progress:
    """A piece of work, in a `with` block. With a total it counts, and has a bar on a terminal."""

    under_way: ClassVar[list["Progress"]] = []

    def __init__(self, label: str, total: int = 0, done: int = 0) -> None:
        self.label, self.total, self.n = label, total, done
        self.bar: Any = None

    def __enter__(self) -> Self:
        if self.total and sys.stderr and sys.stderr.isatty():
            from tqdm import tqdm

            self.bar = tqdm(None, self.label, self.total, False, initial=self.n, delay=0.5, miniters=0)
        Progress.under_way.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        Progress.under_way.remove(self)
        if self.bar is not None:
            self.bar.close()

    def __str__(self) -> str:
        return f"{self.label} {self.n}/{self.total}" if self.total else self.label

    def update(self, more: int = 1) -> None:
        self.n += more
        if self.bar is not None:
            self.bar.update(more)

    def over(self, items: Iterable[Any]) -> Iterator[Any]:
        with self:
            for item in items:
                yield item
                self.update()


def progress(items: Iterable[Any] | None, label: str, total: int, done: int = 0) -> Any:
    """The items, counted as they are taken. With none, the `Progress` to count with."""
    return Progress(label, total, done) if items is None else Progress(label, total, done).over(items)


class Sums(tuple[Any, ...]):
    """Several results of one shard, each of which is added to its like."""

    def __add__(self, other: tuple[Any, ...]) -> "Sums":
        return Sums(map(operator.add, self, other))


class Repeated(tuple[Any, ...]):
    """Shards that serve many passes and never change, so that a cluster is given them only once."""


def leaves_of(shards: Sequence[Shard], most: int = _MOST_LEAVES) -> list[Sequence[Shard]]:
    """Runs of shards that one job takes. They grow with the corpus, so that the jobs stay few."""
    size = max(1, math.ceil(len(shards) / most))
    return [shards[first : first + size] for first in range(0, len(shards), size)]


def in_a_tree(add: Callable[[Iterator[Any]], Any], leaves: Iterator[Any], count: int) -> Any:
    """Join the next `count` leaves, in an order that depends on nothing else."""
    if count == 1:
        return next(leaves)
    size = 1
    while size * _BRANCHES < count:
        size *= _BRANCHES
    return add(in_a_tree(add, leaves, min(size, count - first)) for first in range(0, count, size))


def added(values: Iterator[Result]) -> Result:
    return reduce(operator.add, values)


def add_leaf(function: Callable[[int, Shard], Result], job: tuple[int, Sequence[Shard]]) -> Result:
    return added(function(job[0], shard) for shard in job[1])


class Executor:
    """Runs shards on local threads. Results never depend on the number of jobs."""

    is_local = True

    def __init__(self, jobs: int = 1) -> None:
        self.jobs = jobs

    def map(
        self, function: Callable[[Shard], Result], shards: Sequence[Shard], label: str
    ) -> Generator[Result, None, None]:
        """Yield function(shard) for each shard in order, and show the progress."""
        with _one_blas_thread():
            total = len(shards) if len(shards) > 1 else 0
            yield from progress(self._results(function, shards), label, total)

    def sum(self, function: Callable[[Shard], Result], shards: Sequence[Shard], label: str) -> Result:
        """Add up function(shard), in the same order on any executor. There must be at least one shard."""
        (total,) = self.sums(lambda _, shard: function(shard), [shards], label)
        return total

    def sums(
        self, function: Callable[[int, Shard], Result], groups: Sequence[Sequence[Shard]], label: str
    ) -> Iterator[Result]:
        """As `sum`, of function(index, shard) over each group's shards."""
        leaves = list(map(leaves_of, groups))
        jobs = [(index, leaf) for index, own in enumerate(leaves) for leaf in own]
        with contextlib.closing(self.map(partial(add_leaf, function), jobs, label)) as results:
            for own in leaves:
                yield in_a_tree(added, results, len(own))

    def close(self) -> None:
        """Release what the executor holds. Threads last for one `map` only."""

    def _results(self, function: Callable[[Shard], Result], shards: Sequence[Shard]) -> Iterator[Result]:
        if self.jobs == 1 or len(shards) == 1:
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


class Runner:
    """Runs an estimator's loops in memory, on this machine's cores. A step is one that also uses the disk."""

    def __init__(
        self, jobs: int | None = None, executor: Executor | None = None, scratch: Path | None = None
    ) -> None:
        """Features and statistics go into the folder `scratch`, if there is one, and else into memory."""
        self._scratch, self._scratch_files = scratch, itertools.count()
        # This machine's cores, even with a cluster: for updates, whose data is already here.
        self.threads = Executor(min(jobs or usable_cores(), usable_cores()))
        self.executor = executor or self.threads
        self.map, self.sum = self.executor.map, self.executor.sum

    def iterate(
        self,
        name: str,
        state: State,
        count: int,
        advance: Callable[[State, int], State],
        until: Callable[[State], bool] | None = None,
    ) -> State:
        """Apply advance(state, i) for i in range(count), or until a new state meets `until`.

        A step keeps the state, a dataclass that `save_model` takes, after each iteration, and goes on from
        it if it is killed. So all that an iteration hands to the next must be in the state.
        """
        done, state, keep = self._start_loop(name, state)
        for index in progress(range(done, count), name, count, done):
            if index and until and until(state):
                break
            state = advance(state, index)
            keep(index + 1, state)
        return state

    def scratch(self) -> Path | None:
        """A new file for arrays that are needed only meanwhile. None means that they stay in memory."""
        if self._scratch is None:
            return None
        self._scratch.mkdir(exist_ok=True)
        return self._scratch / f"{next(self._scratch_files)}.ark"

    def kept(self, name: str) -> Path | None:
        """A folder for finished work. A killed step finds it again, unless what it has read changes."""
        return None

    def _start_loop(self, name: str, state: State) -> tuple[int, State, Callable[[int, State], None]]:
        return 0, state, lambda done, state: None
