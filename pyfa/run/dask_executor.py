"""The executor on a Dask cluster that shares this file system. Tasks carry paths; results come back."""

import hashlib
import io
import logging
import os
import pickle
import sys
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pyfa.errors import UserError
from pyfa.paths import PACKAGE
from pyfa.run.script import CLUSTER_FOLDER, SCHEDULER
from pyfa.runner import Executor, Result, Shard, hold_blas_to_one_thread

if TYPE_CHECKING:
    from distributed import Client, Future, Security

logger = logging.getLogger(__name__)

# In the cluster's folder: the run's private key with its certificate, which is also the only authority.
KEY_FILE = "key.pem"
FAILURE_FILE = "failure"
POLL_SECONDS = 2.0
QUIET_POLLS = 10


def security_of(folder: Path) -> "Security":
    from distributed import Security

    key = str(folder / KEY_FILE)
    certificates = {f"tls_{role}_cert": key for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=key, **certificates)


class DaskExecutor(Executor):
    """Dask redoes the shards of a lost worker. It is imported only if the step has shards to run."""

    is_local = False

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._folder = Path(os.environ[CLUSTER_FOLDER]) if CLUSTER_FOLDER in os.environ else None
        self._client: Client | None = None

    def close(self) -> None:
        if self._client is not None:
            self._client.close()

    def _results(self, function: Callable[[Shard], Result], shards: Sequence[Shard]) -> Iterator[Result]:
        client = self._connect()
        # A task and not scattered data, so that the scheduler can supply the model again after a loss.
        packed = client.submit(bytes, _pack(function), key=f"function-{uuid.uuid4().hex}")
        pending: deque[Future] = deque()
        for index, shard in enumerate(shards):
            task = (_run_shard, code_digest(), packed, _pack(shard))
            pending.append(client.submit(*task, key=f"shard-{index}-{packed.key}", priority=-index))
            if len(pending) > 3 * self.jobs:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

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

    def _result(self, future: "Future") -> Any:
        from concurrent.futures import CancelledError

        from distributed import KilledWorker, wait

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
def _unpack_function(packed: bytes) -> Callable[[Any], Any]:
    function = pickle.loads(packed)
    hold_blas_to_one_thread()
    return function


def _run_shard(digest: str, function: bytes, shard: bytes) -> bytes:
    import cloudpickle

    if digest != code_digest():
        raise UserError("a worker runs another version of pyfa's code. Start the workers, or the run, again.")
    return cloudpickle.dumps(_unpack_function(function)(pickle.loads(shard)))
