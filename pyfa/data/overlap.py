"""Notes for the results table on what the sets have in common, since that makes figures look better."""

from pyfa.io.data_dir import DataDir
from pyfa.io.trials import Trials


def shared_speakers(training: DataDir, held_out: DataDir) -> list[str]:
    shared = set(training.person.values()) & set(held_out.person.values())
    if not shared or not (training.has("utt2spk") and held_out.has("utt2spk")):
        return []
    return [
        f"Speakers of {held_out.path.name}/ who are also in {training.path.name}/: {len(shared)}, such as "
        f"'{min(shared)}'. The figures are better than they would be for new speakers."
    ]


def shared_audio(training: DataDir, held_out: DataDir) -> list[str]:
    seen = {(side, training.segments[key][1:]) for key, side in _sides(training).items()}
    shared = [key for key, side in _sides(held_out).items() if (side, held_out.segments[key][1:]) in seen]
    if not shared:
        return []
    return [
        f"Utterances of {held_out.path.name}/ whose audio is also in {training.path.name}/: "
        f"{len(shared)}, such as '{shared[0]}'. The figures are no test on new speech."
    ]


def targets_within_sessions(trials: Trials, enroll: DataDir, test: DataDir) -> list[str]:
    enrolled = {(enroll.speaker[key], side) for key, side in _sides(enroll).items()}
    sides = _sides(test)
    pairs = zip(trials.model_index[trials.is_target], trials.test_index[trials.is_target], strict=True)
    count = sum((trials.models[model], sides[trials.tests[key]]) in enrolled for model, key in pairs)
    if not count:
        return []
    return [
        f"Target trials whose test is from a recording that enrolled the model: {count}. "
        "They are far easier than trials across sessions."
    ]


def _sides(data: DataDir) -> dict[str, tuple[str, int | None]]:
    """Utterance -> its audio and channel, or its place in an archive."""
    if not data.has("wav.scp"):
        return {key: (place, None) for key, place in data.archive_locations("feats.scp").items()}
    return {key: (data.audio[name], data.channel.get(name)) for key, (name, _, _) in data.segments.items()}
