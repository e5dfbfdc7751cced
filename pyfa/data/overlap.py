"""Notes for the results table on what the sets have in common, since that makes figures look better."""

import bisect
from collections.abc import Mapping
from itertools import accumulate
from typing import NamedTuple

from pyfa.data.inspection import Print
from pyfa.io.data_dir import DataDir
from pyfa.io.trials import Trials


class Part(NamedTuple):
    name: str  # its folder, within the source
    data: DataDir
    prints: Mapping[str, Print]


def shared_speakers(training: Part, held_out: Part) -> list[str]:
    shared = set(training.data.person.values()) & set(held_out.data.person.values())
    if not shared or not (training.data.has("utt2spk") and held_out.data.has("utt2spk")):
        return []
    return [
        f"Speakers of {held_out.name}/ who are also in {training.name}/: {len(shared)}, such as "
        f"'{min(shared)}'. The figures are better than they would be for new speakers."
    ]


def shared_audio(
    training: Part, held_out: Part, effect: str = "The figures are no test on new speech."
) -> list[str]:
    """Copies count, and so do segments that overlap."""
    digests = {own.digest for own in training.prints.values()}
    spans: dict[bytes, list[tuple[float, float]]] = {}
    for own in sorted(training.prints.values(), key=lambda own: own.start):
        spans.setdefault(own.side, []).append((own.start, own.end))
    reach = {side: list(accumulate((end for _, end in own), max)) for side, own in spans.items()}

    def is_shared(own: Print) -> bool:
        earlier = bisect.bisect_left(spans.get(own.side, ()), (own.end,))
        return own.digest in digests or (earlier > 0 and reach[own.side][earlier - 1] > own.start)

    if not (shared := sorted(key for key, own in held_out.prints.items() if is_shared(own))):
        return []
    return [
        f"Utterances of {held_out.name}/ whose audio is also in {training.name}/: "
        f"{len(shared)}, such as '{shared[0]}'. {effect}"
    ]


def targets_within_sessions(trials: Trials, enroll: Part, test: Part) -> list[str]:
    enrolled = {(enroll.data.speaker[key], mark) for key, own in enroll.prints.items() for mark in own[:2]}
    pairs = zip(trials.model_index[trials.is_target], trials.test_index[trials.is_target], strict=True)
    count = sum(
        any((trials.models[model], mark) in enrolled for mark in test.prints[trials.tests[key]][:2])
        for model, key in pairs
    )
    if not count:
        return []
    return [
        f"Target trials in {test.name}/ whose test is from a recording that enrolled the model: {count}. "
        "They are far easier than trials across sessions."
    ]
