"""Find each utterance's warp and each speaker's transform. Frames are then changed as they are read."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from pyfa.asr.alignment import aligned_states
from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.normalisation import Adapter, Aligned, Aligner, Normaliser, transformed
from pyfa.io.data_dir import invert
from pyfa.io.feature_set import Features
from pyfa.models.asr.training_set import TrainingSet, TranscribedShard
from pyfa.runner import Runner

Speakers = Mapping[str, Sequence[str]]  # their utterances


def choose_warps(
    normaliser: Normaliser, features: Features, ids: Sequence[str], runner: Runner
) -> tuple[Normaliser, dict[str, int]]:
    """Each utterance's index into the warper's factors, and a normaliser that need not choose them again."""
    warper, choice, known = normaliser.warper, normaliser.choice, normaliser.warps
    if not (warper and choice and ids):
        return normaliser, {}

    def choose(frames: np.ndarray) -> tuple[int, int]:
        digest = int.from_bytes(hashlib.sha1(frames.tobytes()).digest()[:7])
        if known is not None and (row := known[np.searchsorted(known[:-1, 0], digest)])[0] == digest:
            return digest, row[1]
        return digest, warper.choose(choice.choose(frames))

    parts = runner.map(lambda shard: list(map(choose, shard.arrays())), features.shards(ids), "Warps")
    found = np.array(list(chain.from_iterable(parts)))
    warps = dict(zip(ids, found[:, 1].tolist(), strict=True))
    return replace(normaliser, warps=np.asfortranarray(found[np.argsort(found[:, 0])])), warps


def unadapted(
    normaliser: Normaliser, features: Features, ids: Sequence[str], warps: Mapping[str, int]
) -> Features:
    """Warped and projected, if the model does either."""
    if normaliser.warper:
        changes = [partial(_multiplied, matrix) for matrix in normaliser.warper.matrices]
        features = features.changed({key: changes[warps[key]] for key in ids})
    if normaliser.projection:
        features = features.changed(dict.fromkeys(ids, normaliser.projection.apply))
    return features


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
    """Call each speaker's estimate, several speakers to a job."""
    size = features.shard_frames([key for ids in speakers.values() for key in ids]) / 2
    jobs = [[estimates[name] for name in names] for names in features.packed_groups(speakers, size)]
    lots = runner.map(lambda job: [estimate() for estimate in job], jobs, "Transforms")
    return list(chain.from_iterable(lots))


def by_transcript(training: TrainingSet, ids: Sequence[str]) -> Aligner:
    beam = training.settings["training.beam"]
    return partial(_by_transcript, training.language, beam, training.shards(ids))


def _by_transcript(
    language: Language,
    beam: float,
    shards: Sequence[TranscribedShard],
    hmm: Hmm,
    transform: np.ndarray | None,
) -> Aligned:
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
    training.normaliser, warps = choose_warps(normaliser, training.raw, training.ids, training.runner)
    training.features = unadapted(normaliser, training.raw, training.ids, warps)
    if normaliser.adapter:
        training.features = _adapted_by_transcript(training, normaliser.adapter)


def _adapted_by_transcript(training: TrainingSet, adapter: Adapter) -> Features:
    """A speaker whom the model was trained on keeps the transform that training found."""
    speakers = speakers_of(training)
    stored = (
        {} if adapter.transforms is None else dict(zip(adapter.speakers, adapter.transforms, strict=True))
    )
    digests = dict(zip(speakers, speech_digests(training, speakers), strict=True))
    found = {name: stored[digest] for name, digest in digests.items() if digest in stored}
    new = {name: ids for name, ids in speakers.items() if name not in found}
    passes, is_tied = training.settings["sat.passes"], bool(training.language.tying)
    estimate = partial(adapter.for_new_speakers.transform, passes=passes, is_tied=is_tied)
    estimates = {name: partial(estimate, by_transcript(training, ids)) for name, ids in new.items()}
    found |= zip(new, for_each_speaker(estimates, new, training.raw, training.runner), strict=True)
    return adapted(training.features, speakers, [found[name] for name in speakers])
