"""The executor on a Dask cluster that shares this file system. Tasks carry paths, and no features."""

import contextlib
import hashlib
import io
import logging
import os
import pickle
import sys
import tempfile
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyfa.errors import UserError
from pyfa.paths import PACKAGE
from pyfa.run.script import CLUSTER_FOLDER, SCHEDULER
from pyfa.runner import (
    Executor,
    Repeated,
    Result,
    Shard,
    add_leaf,
    added,
    hold_blas_to_one_thread,
    in_a_tree,
    leaves_of,
    progress,
)

if TYPE_CHECKING:
    from distributed import Client, Future, Security

logger = logging.getLogger(__name__)

# In the cluster's folder: the run's private key with its certificate, which is also the only authority.
KEY_FILE = "key.pem"
FAILURE_FILE = "failure"
POLL_SECONDS = 2.0
QUIET_POLLS = 10
# A map has at most so many jobs for each worker. Fewer workers count as these, or results would pile up.
_ROUNDS, _FEW_WORKERS = 4, 256
_SHOWN_LEAVES = 32  # with more, progress goes by the branches of the sum


def security_of(folder: Path) -> "Security":
    from distributed import Security

    key = str(folder / KEY_FILE)
    certificates = {f"tls_{role}_cert": key for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=key, **certificates)


class DaskExecutor(Executor):
    """Dask redoes the shards of a lost worker. It is imported only if the step has shards to run."""

    is_local = False

    def __init__(self, jobs: int, scratch: Path) -> None:
        super().__init__(jobs)
        self._scratch = scratch.absolute()
        self._placed: dict[int, tuple[Repeated, list[str]]] = {}  # by id. Those of the last sum alone
        self._folder = Path(os.environ[CLUSTER_FOLDER]) if CLUSTER_FOLDER in os.environ else None
        self._client: Client | None = None

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _results(self, function: Callable[[Shard], Result], shards: Sequence[Shard]) -> Iterator[Result]:
        """A job is a run of shards, and a wave is a job for each worker. Three waves are under way."""
        client, jobs = self._connect(), leaves_of(shards, _ROUNDS * max(self.jobs, _FEW_WORKERS))
        pending: deque[Future] = deque()
        with self._shared(function) as file:
            for first in range(0, len(jobs), self.jobs):
                wave = map(_pack, jobs[first : first + self.jobs])
                graph = {
                    (f"shards-{file.name}", number): (_run_shards, code_digest(), str(file), job)
                    for number, job in enumerate(wave, first)
                }
                pending += client.get(graph, list(graph), sync=False, priority=-first)
                while len(pending) > 2 * self.jobs:
                    yield from self._result(pending.popleft())
            while pending:
                yield from self._result(pending.popleft())

    def sums(
        self, function: Callable[[int, Shard], Result], groups: Sequence[Sequence[Shard]], label: str
    ) -> Iterator[Result]:
        """The workers add up each other's results, and only the totals come back."""
        graph: dict[Any, Any] = {}

        def task(kind: str, *call: Any) -> tuple[str, int]:
            graph[key := (f"{kind}-{file.name}", len(graph))] = call
            return key

        with self._shared(function) as file:
            totals, nearly_done = [], list[Any]()
            for index, leaves in enumerate(self._leaves(groups)):
                keys = [task("shards", _run_leaf, code_digest(), str(file), index, leaf) for leaf in leaves]
                total = in_a_tree(lambda parts: task("sum", _add_results, *parts), iter(keys), len(keys))
                totals.append(total)
                nearly_done += graph[total][1:] if len(keys) > _SHOWN_LEAVES else [total]
            wanted = list(dict.fromkeys([*nearly_done, *totals]))
            futures = dict(zip(wanted, self._connect().get(graph, wanted, sync=False), strict=True))
            for key in progress(nearly_done, label, len(nearly_done)):
                self._wait_for(futures[key] if key in totals else futures.pop(key))
            for key in totals:
                yield self._result(futures.pop(key))

    @contextlib.contextmanager
    def _shared(self, function: Callable[..., Any]) -> Iterator[Path]:
        """In a file, which a node reads once. From Dask, every worker would ask the one that holds it."""
        file = self._private / uuid.uuid4().hex
        try:
            file.write_bytes(_pack(function))
            yield file
        finally:
            file.unlink(missing_ok=True)

    @cached_property
    def _private(self) -> Path:
        """Workers unpickle its files, so nobody else may write them."""
        self._scratch.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def _leaves(self, groups: Sequence[Sequence[Shard]]) -> list[Sequence[bytes | str]]:
        """Packed, or for repeated shards the files that hold them so."""
        earlier, self._placed = self._placed, {}
        for shards in (own for own in groups if isinstance(own, Repeated)):
            self._placed[id(shards)] = (
                earlier.pop(id(shards)) if id(shards) in earlier else (shards, self._place(shards))
            )
        for file in (file for _, files in earlier.values() for file in files):
            os.unlink(file)
        return [
            self._placed[id(own)][1] if id(own) in self._placed else list(map(_pack, leaves_of(own)))
            for own in groups
        ]

    def _place(self, shards: Repeated) -> list[str]:
        files = []
        for leaf in leaves_of(shards):
            files.append(f"{self._private}/{uuid.uuid4().hex}")
            Path(files[-1]).write_bytes(_pack(leaf))
        return files

    def _connect(self) -> "Client":
        import dask
        from distributed import Client

        if self._client is None:
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "10GB"})
            security = security_of(self._folder) if self._folder else None  # None: Dask's own settings
            try:
                self._client = Client(os.environ[SCHEDULER], security=security)
            except (OSError, TypeError, ValueError, RuntimeError) as error:
                raise UserError(f"cannot reach the Dask scheduler {os.environ[SCHEDULER]}: {error}") from None
        return self._client

    def _wait_for(self, future: "Future") -> None:
        from distributed import wait

        idle_polls = 0
        while not future.done():
            try:
                wait(future, timeout=POLL_SECONDS)
            except TimeoutError:
                if self._folder and (self._folder / FAILURE_FILE).exists():
                    raise UserError((self._folder / FAILURE_FILE).read_text()) from None
                idle_polls = 0 if self._connect().nthreads() else idle_polls + 1
                if idle_polls == QUIET_POLLS:
                    logger.warning("Waiting for a worker to start")
            except CancelledError:
                break

    def _result(self, future: "Future") -> Any:
        from distributed import KilledWorker

        self._wait_for(future)
        try:
            return pickle.loads(future.result())
        except KilledWorker:
            raise UserError(
                "one shard killed every worker that took it, most likely by running out of memory. "
                "Raise PYFA_MEMORY in cmd.sh, and see exp/log/cluster."
            ) from None
        except CancelledError:
            raise UserError("the Dask scheduler was lost. Run the same command again to resume.") from None


@cache
def code_digest() -> str:
    """Of the package as this process first saw it."""
    return hashlib.sha1(b"".join(path.read_bytes() for path in sorted(PACKAGE.rglob("*.py")))).hexdigest()


def _pack(value: object) -> bytes:
    """Pickle for a worker, which has another current folder and cannot import a recipe's local/."""
    import cloudpickle

    class Packer(cloudpickle.Pickler):
        def reducer_override(self, item: object) -> Any:
            return (
                (Path, (os.path.abspath(item),)) if isinstance(item, Path) else super().reducer_override(item)
            )

    for name in _script_siblings():
        if name in sys.modules:
            cloudpickle.register_pickle_by_value(sys.modules[name])
    buffer = io.BytesIO()
    Packer(buffer).dump(value)
    return buffer.getvalue()


@cache
def _script_siblings() -> list[str]:
    return [path.stem for path in Path(sys.argv[0]).parent.glob("*.py") if path.stem != "__main__"]


@lru_cache(maxsize=2)
def _unpack_function(file: str) -> Callable[[Any], Any]:
    function = _unpack(file)
    hold_blas_to_one_thread()
    return function


def _function(digest: str, file: str) -> Callable[..., Any]:
    if digest != code_digest():
        raise UserError("a worker runs another version of pyfa's code. Start the workers, or the run, again.")
    return _unpack_function(file)


def _unpack(source: bytes | str) -> Any:
    """What was packed, given as it is or by the name of its file."""
    return pickle.loads(Path(source).read_bytes() if isinstance(source, str) else source)


def _run_shards(digest: str, function: str, shards: bytes) -> bytes:
    return _dumped(list(map(_function(digest, function), _unpack(shards))))


def _run_leaf(digest: str, function: str, index: int, leaf: bytes | str) -> bytes:
    return _dumped(add_leaf(_function(digest, function), (index, _unpack(leaf))))


def _add_results(*results: bytes) -> bytes:
    return _dumped(added(map(pickle.loads, results)))


def _dumped(result: object) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(result)
