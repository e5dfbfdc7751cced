"""Read all of a data directory's audio or features, to find what its tables cannot show."""

import logging
import os
from functools import partial

from pyfa.io.data_dir import DataDir
from pyfa.io.recordings import Fault, Source, audio_shards, read_utterances
from pyfa.io.stored_features import archive_shapes
from pyfa.runner import Executor
from pyfa.settings import Settings

logger = logging.getLogger(__name__)


def content_faults(data: DataDir, settings: Settings, executor: Executor, run_commands: bool) -> list[str]:
    """Files that are missing are left to the check of the tables."""
    if not data.has("wav.scp"):
        return archive_shapes(data, "feats.scp")[1] + archive_shapes(data, "vad.scp")[1]
    shards = audio_shards(data, settings["features.channel"])
    if not run_commands:
        left = sum(audio.endswith("|") for audio in data.audio.values())
        shards = [[own for own in shard if not str(own.audio).endswith("|")] for shard in shards]
        if left:
            logger.warning("Commands in wav.scp that were not run: %d. --run-commands checks them too.", left)
    least = settings["features.frame_length_ms"] / 1000
    faults: list[str] = []
    inspect = partial(_inspect, settings["features.sample_rate"], least)
    for found, empty in executor.map(inspect, shards, "audio"):
        faults += [fault.message(data) for fault in found]
        for utterance in empty:
            logger.warning(
                "%s is silent or too short: training skips it, and a test fails on it", data.where(utterance)
            )
    return faults


def _inspect(rate: int, least_seconds: float, sources: list[Source]) -> tuple[list[Fault], list[str]]:
    """The faults, and the utterances that will have no features."""
    faults: list[Fault] = []
    present = [
        source for source in sources if str(source.audio).endswith("|") or os.path.isfile(str(source.audio))
    ]
    empty = [
        cut.utterance
        for cut, samples in read_utterances(present, rate, faults)
        if len(samples) < least_seconds * rate or samples.min() == samples.max()
    ]
    return list(dict.fromkeys(faults)), empty
