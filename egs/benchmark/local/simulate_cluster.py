#!/usr/bin/env python3
"""Measure what a training pass over a large corpus costs the driver: the step's process and the scheduler.

The workers are Dask's own, in one process, and do no arithmetic. Shards and results have their true sizes.
"""

import argparse
import asyncio
import contextlib
import logging
import multiprocessing
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.queues import Queue
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client, Scheduler, Worker

from pyfa.gmm import PackedStats
from pyfa.io.archive import Entry
from pyfa.io.feature_set import Shard
from pyfa.models.asr.training_set import TranscribedShard
from pyfa.run.dask_executor import DaskExecutor
from pyfa.run.script import SCHEDULER, count_from
from pyfa.runner import Repeated

UTTERANCES_A_SHARD, WORDS, STATES, GAUSSIANS, TERMS = 128, 20, 120, 32, 79  # 64,000 frames of 5 s utterances
IDLE_SECONDS = 10
LOCAL: dict[str, Any] = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


def serve(addresses: Queue) -> None:
    async def schedule() -> None:
        async with Scheduler(**LOCAL) as scheduler:
            addresses.put(scheduler.address)
            await scheduler.finished()

    logging.disable(logging.WARNING)
    asyncio.run(schedule())


def work(address: str, count: int) -> None:
    async def start() -> None:
        workers = [await Worker(address, nthreads=1, memory_limit=0, **LOCAL) for _ in range(count)]
        await workers[0].finished()

    logging.disable(logging.WARNING)
    asyncio.run(start())


def shard_of(first: int) -> TranscribedShard:
    ids = [f"speaker{first:08}-utterance{number:03}" for number in range(UTTERANCES_A_SHARD)]
    entries = [Entry(key, f"/corpus/feats/train/feats.{first}.ark", 80_000 * n) for n, key in enumerate(ids)]
    return TranscribedShard(Shard(ids, entries, [()] * len(ids)), [list(range(WORDS)) for _ in ids])


def statistics(model: np.ndarray, shard: TranscribedShard) -> PackedStats:
    return PackedStats(np.ones((STATES, GAUSSIANS), bool), model.astype(np.float32), len(shard.words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=count_from(1), default=200)
    parser.add_argument("--utterances", type=count_from(1), default=1_000_000)
    args, processes = parser.parse_args(), multiprocessing.get_context("spawn")
    processes.Process(target=serve, args=[addresses := processes.Queue()], daemon=True).start()
    os.environ[SCHEDULER] = address = addresses.get()
    processes.Process(target=work, args=[address, args.workers], daemon=True).start()
    shards = Repeated(map(shard_of, range(0, args.utterances, UTTERANCES_A_SHARD)))
    function = partial(statistics, np.random.default_rng(0).random((STATES * GAUSSIANS, TERMS)))
    with (
        Client(address) as client,
        tempfile.TemporaryDirectory() as scratch,
        contextlib.closing(DaskExecutor(args.workers, Path(scratch))) as executor,
    ):
        client.wait_for_workers(args.workers)

        def measured(action: Callable[[], object]) -> np.ndarray:
            before = time.process_time(), client.run_on_scheduler(time.process_time), time.time()
            action()
            return np.subtract(
                (time.process_time(), client.run_on_scheduler(time.process_time), time.time()), before
            )

        idle = measured(partial(time.sleep, IDLE_SECONDS))
        print(f"heartbeats take {idle[1] / idle[2]:.1%} of a core in the scheduler")
        for name in "first", "later":
            used = measured(partial(executor.sum, function, shards, "Pass"))
            step, scheduler, _ = used - idle * used[2] / idle[2]
            print(
                f"a {name} pass takes {step:.2f} CPU s in the step, and {scheduler:.2f} more in the scheduler"
            )


if __name__ == "__main__":
    main()
