"""Find each utterance's warp and each speaker's transform. Frames are then changed as they are read."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from pyfa.asr.alignment import aligned_states
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.normalisation import Adapter, Aligner, Normaliser, transformed
from pyfa.asr.viterbi import Decoder, Search
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import Features, Shard
from pyfa.models.asr.training_set import TrainingSet, TranscribedShard
from pyfa.runner import Runner

Speakers = Mapping[str, Sequence[str]]  # their utterances
_Aligned = Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]


def choose_warps(
    normaliser: Normaliser, features: Features, ids: Sequence[str], runner: Runner
) -> dict[str, int]:
    """Each utterance's index into the warper's factors. No transcript is needed."""
    warper, choice = normaliser.warper, normaliser.choice
    if not (warper and choice):
        return {}
    found = runner.map(
        lambda shard: [warper.choose(choice.choose(own)) for own in shard.arrays()],
        features.shards(ids),
        "Warps",
    )
    return dict(zip(ids, (warp for own in found for warp in own), strict=True))


def unadapted(
    normaliser: Normaliser, features: Features, ids: Sequence[str], warps: Mapping[str, int]
) -> Features:
    """Warped and projected, if the model does either."""
    if normaliser.warper:
        changes = [partial(_multiplied, matrix) for matrix in normaliser.warper.matrices]
        features = features.changed({key: changes[warps[key]] for key in ids})
    return (
        features.changed(dict.fromkeys(ids, normaliser.projection.apply))
        if normaliser.projection
        else features
    )


def _multiplied(matrix: np.ndarray, frames: np.ndarray) -> np.ndarray:
    return frames @ matrix.T


def adapted(
    features: Features, speakers: Speakers, transforms: Sequence[np.ndarray] | np.ndarray
) -> Features:
    pairs = zip(speakers.values(), transforms, strict=True)
    return features.changed({key: partial(transformed, own) for ids, own in pairs for key in ids})


def for_each_speaker(
    estimates: Mapping[str, Callable[[], np.ndarray]], speakers: Speakers, features: Features, runner: Runner
) -> list[np.ndarray]:
    size = features.shard_frames([key for ids in speakers.values() for key in ids]) / 2
    jobs = [[estimates[name] for name in names] for names in features.packed_groups(speakers, size)]
    return [
        own
        for lot in runner.map(lambda job: [estimate() for estimate in job], jobs, "Transforms")
        for own in lot
    ]


def by_decoding(search: Search, shard: Shard, hmm: Hmm, transform: np.ndarray | None) -> _Aligned:
    decoder = Decoder(hmm)
    for frames in shard.arrays():
        (path,) = decoder.decode(changed := transformed(transform, frames), [search])
        if len(path.states):
            yield frames, changed, path.alignment


def by_transcript(training: TrainingSet, ids: Sequence[str]) -> Aligner:
    return partial(
        _by_transcript, training.language, training.settings["training.beam"], training.shards(ids)
    )


def _by_transcript(
    language: Language, beam: float, shards: list[TranscribedShard], hmm: Hmm, transform: np.ndarray | None
) -> _Aligned:
    for block in (shard.block(language) for shard in shards):
        changed = transformed(transform, block.frames)
        yield block.frames, changed, aligned_states(hmm, block._replace(frames=changed), beam)


def speakers_of(training: TrainingSet) -> Speakers:
    return invert({key: training.speech.speaker[key] for key in training.ids})


def speech_digests(training: TrainingSet, speakers: Speakers) -> tuple[str, ...]:
    """They tell a speaker whom the model was trained on, with the very same speech."""
    firsts = training.raw.shard([ids[0] for ids in speakers.values()]).arrays()
    lengths = (str([training.raw.frames[key] for key in ids]).encode() for ids in speakers.values())
    return tuple(
        hashlib.sha1(first.tobytes() + own).hexdigest() for first, own in zip(firsts, lengths, strict=True)
    )


def normalise_training(training: TrainingSet, normaliser: Normaliser) -> None:
    """Make the training set give the frames that a model with this normaliser hears."""
    warps = choose_warps(normaliser, training.raw, training.ids, training.runner)
    training.features = unadapted(normaliser, training.raw, training.ids, warps)
    if normaliser.adapter:
        training.features = _adapted_by_transcript(training, normaliser.adapter)


def _adapted_by_transcript(training: TrainingSet, adapter: Adapter) -> Features:
    speakers, passes = speakers_of(training), training.settings["sat.passes"]
    stored = dict(
        zip(adapter.speakers, () if adapter.transforms is None else adapter.transforms, strict=True)
    )
    found = {
        name: stored.get(own) for name, own in zip(speakers, speech_digests(training, speakers), strict=True)
    }
    new = {name: speakers[name] for name, transform in found.items() if transform is None}
    fresh = Adapter(adapter.first_pass, adapter.prior)
    estimates = {
        name: partial(fresh.transform, by_transcript(training, ids), passes) for name, ids in new.items()
    }
    found |= zip(new, for_each_speaker(estimates, new, training.raw, training.runner), strict=True)
    return adapted(training.features, speakers, [np.asarray(own) for own in found.values()])
