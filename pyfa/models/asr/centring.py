"""Finish the features of a front end that normalises by speaker."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain

import numpy as np

from pyfa.asr.centring import Centring, frame_sums
from pyfa.features import FeatureOptions
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import Features, Shard
from pyfa.runner import Runner


def centred(
    features: Features,
    speaker: Mapping[str, str],
    ids: Sequence[str],
    centring: Centring | None,
    runner: Runner,
) -> tuple[Features, Centring | None]:
    """Without `centring`, these are the training speakers, and it is made from them."""
    if features.front_end.options.normalise != "speaker_mean" or not ids:
        return features, None
    speakers = invert({key: speaker[key] for key in ids})
    lots = features.packed_groups(speakers, features.shard_frames(ids))
    jobs = [[features.shard(speakers[name]) for name in lot] for lot in lots]
    sums = list(chain.from_iterable(runner.map(partial(_sums, features.front_end.options), jobs, "Means")))
    total = np.sum(sums, axis=0)
    centring = centring or Centring(total[1:] / total[0])
    shifts = (partial(np.add, -centring.mean(own)) for own in sums)
    return features.changed(
        {key: shift for own, shift in zip(speakers.values(), shifts, strict=True) for key in own}
    ), centring


def _sums(options: FeatureOptions, speakers: list[Shard]) -> list[np.ndarray]:
    return [frame_sums(options, shard.arrays()) for shard in speakers]
