#!/usr/bin/env python3
"""Measure how busy one driver keeps many workers in a training pass over a large corpus.

The driver is real: a step's executor, and Dask's scheduler behind TLS. The workers share one process. They
join and send heartbeats as Dask's do, but only wait for as long as a task would take, and pass no data.
"""

import argparse
import asyncio
import contextlib
import logging
import multiprocessing
import os
import pickle
import tempfile
import time
from functools import partial
from multiprocessing.queues import Queue
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, Scheduler, Worker
from distributed.batched import BatchedSend
from distributed.comm import Comm, connect, listen
from distributed.protocol import to_serialize
from distributed.scheduler import heartbeat_interval
from distributed.versions import get_versions

from pyfa.gmm import PackedStats
from pyfa.io.archive import Entry
from pyfa.io.feature_set import Shard
from pyfa.models.asr.training_set import TranscribedShard
from pyfa.run.cluster import allow_many_connections, prepare_for_scheduler
from pyfa.run.dask_executor import DaskExecutor, security_of
from pyfa.run.script import CLUSTER_FOLDER, SCHEDULER, count_from, run_script
from pyfa.runner import Repeated, leaves_of

UTTERANCES_A_SHARD, WORDS, STATES, GAUSSIANS, TERMS = 128, 20, 120, 32, 79  # 64,000 frames of 5 s utterances
BYTES_A_SECOND = 500e6  # at which a worker is taken to fetch and add statistics
IDLE_SECONDS, PASSES, JOINING_AT_ONCE = 12, 5, 50
MODEL = np.random.default_rng(0).random((STATES * GAUSSIANS, TERMS))
RESULT = pickle.dumps(PackedStats(np.ones((STATES, GAUSSIANS), bool), MODEL.astype(np.float32), 0))
VERSIONS = get_versions()
LOCAL: dict[str, Any] = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


class WaitingWorker:
    """Sends the scheduler what Dask's worker would. A thousand of those would need more than one core."""

    def __init__(self, job_seconds: float, metrics: dict[str, Any]) -> None:
        self.job_seconds, self.metrics = job_seconds, metrics
        self.turn, self.queue, self.stream = asyncio.Lock(), set[Any](), BatchedSend(interval="2ms")

    async def join(self, scheduler: str, listening: dict[str, Any], connecting: dict[str, Any]) -> None:
        self.address = (await listen("tls://127.0.0.1:0", give_result, **listening)).contact_address
        tasks, self.heartbeats = [await connect(scheduler, **connecting) for _ in range(2)]
        names = dict.fromkeys(["address", "name", "server_id", "stimulus_id"], self.address)
        lacks: dict[str, Any] = {
            "resources": {},
            "services": {},
            "extra": {},
            "nanny": None,
            "memory_limit": 0,
        }
        state = {"status": "running", "nthreads": 1, "now": time.time(), "metrics": self.metrics}
        about = {"local_directory": "", "versions": VERSIONS}
        await tasks.write({"op": "register-worker", "reply": False} | names | lacks | state | about)
        await tasks.read()
        self.stream.start(tasks)

    async def beat(self, delay: float) -> None:
        await asyncio.sleep(delay)
        while True:
            state = {"address": self.address, "now": time.time(), "metrics": self.metrics}
            await self.heartbeats.write({"op": "heartbeat_worker"} | state)
            await asyncio.sleep((await self.heartbeats.read())["heartbeat-interval"])

    async def obey(self) -> None:
        async with asyncio.TaskGroup() as group:
            while True:
                for order in await self.stream.comm.read():
                    if order["op"] == "compute-task":
                        self.queue.add(order["key"])
                        group.create_task(self.wait_out(**order))
                    elif order["op"] == "steal-request":
                        state = "ready" if order["key"] in self.queue else "executing"
                        self.queue.discard(order["key"])
                        self.stream.send(order | {"op": "steal-response", "state": state})

    async def wait_out(self, key: Any, run_id: int, stimulus_id: str, who_has: Any, **_: Any) -> None:
        async with self.turn:
            if key not in self.queue:
                return
            self.queue.remove(key)
            for part in who_has:
                self.stream.send({"op": "add-keys", "keys": [part], "stimulus_id": stimulus_id})
            start = time.time()
            await asyncio.sleep(len(who_has) * len(RESULT) / BYTES_A_SECOND or self.job_seconds)
        result = {"nbytes": len(RESULT), "type": pickle.dumps(bytes), "typename": "bytes", "metadata": {}}
        task = {"key": key, "run_id": run_id, "stimulus_id": stimulus_id, "status": "OK"}
        times = [{"action": "compute", "start": start, "stop": time.time()}]
        self.stream.send({"op": "task-finished", "startstops": times} | task | result)


async def give_result(comm: Comm) -> None:
    with contextlib.suppress(OSError):
        while request := await comm.read():
            await comm.write({"status": "OK", "data": dict.fromkeys(request["keys"], to_serialize(RESULT))})
            await comm.read()


def serve(folder: Path, addresses: Queue) -> None:
    async def schedule() -> None:
        prepare_for_scheduler(folder)
        async with Scheduler(security=security_of(folder), **LOCAL) as scheduler:
            addresses.put(scheduler.address)
            await scheduler.finished()

    logging.disable(logging.WARNING)
    run_script(lambda: asyncio.run(schedule()), is_quiet=True)  # as the launcher runs it


def work(count: int, scheduler: str, job_seconds: float, folder: Path) -> None:
    async def start() -> None:
        security = security_of(folder)
        async with Worker(scheduler, security=security, local_directory=str(folder), **LOCAL) as real:
            metrics = await real.get_metrics()
        tls = security.get_listen_args("worker"), security.get_connection_args("worker")
        workers = [WaitingWorker(job_seconds, metrics) for _ in range(count)]
        for first in range(0, count, JOINING_AT_ONCE):
            await asyncio.gather(*(own.join(scheduler, *tls) for own in workers[first:][:JOINING_AT_ONCE]))
        async with asyncio.TaskGroup() as group:
            for number, worker in enumerate(workers):
                group.create_task(worker.beat(heartbeat_interval(count) * number / count))
                group.create_task(worker.obey())

    logging.disable(logging.WARNING)
    allow_many_connections()
    run_script(lambda: asyncio.run(start()), is_quiet=True)


def shard_of(first: int) -> TranscribedShard:
    ids = [f"speaker{first:08}-utterance{number:03}" for number in range(UTTERANCES_A_SHARD)]
    entries = [Entry(key, f"/corpus/feats/train/feats.{first}.ark", 80_000 * n) for n, key in enumerate(ids)]
    return TranscribedShard(Shard(ids, entries, [()] * len(ids)), [list(range(WORDS)) for _ in ids])


def time_passes(client: Client, executor: DaskExecutor, shards: Repeated, work_seconds: float) -> None:
    def clocks() -> np.ndarray:
        return np.array([time.process_time(), client.run_on_scheduler(time.process_time), time.time()])

    before = clocks()
    time.sleep(IDLE_SECONDS)
    idle = clocks() - before
    print(f"Heartbeats take {idle[1] / idle[2]:.0%} of a core in the scheduler.")
    print("pass\tstep, CPU s\tscheduler without heartbeats, CPU s\tseconds\tworkers at work, %")
    for number in range(1, PASSES + 1):
        before = clocks()
        executor.sum(partial(np.multiply, MODEL), shards, "Pass")
        step, scheduler, seconds = clocks() - before
        scheduler -= seconds * idle[1] / idle[2]
        busy = 100 * work_seconds / executor.jobs / seconds
        print(f"{number}\t{step:.2f}\t{scheduler:.2f}\t{seconds:.2f}\t{busy:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=count_from(1), default=500)
    parser.add_argument("--utterances", type=count_from(1), default=1_000_000)
    parser.add_argument("--work", type=float, default=1500, help="the CPU seconds of a pass (default: 1500)")
    args, processes = parser.parse_args(), multiprocessing.get_context("spawn")
    shards = Repeated(map(shard_of, range(0, args.utterances, UTTERANCES_A_SHARD)))
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as held:

        def start(target: Any, *arguments: Any) -> None:
            (process := processes.Process(target=target, args=arguments)).start()
            held.callback(process.join)
            held.callback(process.kill)

        start(serve, folder := Path(name), addresses := processes.Queue())
        os.environ |= {SCHEDULER: (address := addresses.get()), CLUSTER_FOLDER: name}
        start(work, args.workers, address, args.work / len(leaves_of(shards)), folder)
        client = held.enter_context(Client(address, security=security_of(folder)))
        while len(client.nthreads()) < args.workers:
            time.sleep(1)
        executor = held.enter_context(contextlib.closing(DaskExecutor(args.workers, folder)))
        time_passes(client, executor, shards, args.work)


if __name__ == "__main__":
    run_script(main)
