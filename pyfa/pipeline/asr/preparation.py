"""Turn imported data and its features into training sets: the final one, and one for tuning."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyfa.asr.grammar import Language
from pyfa.asr.lexicon import is_digit
from pyfa.errors import UserError, raise_faults
from pyfa.features.warping import warp_matrix
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.lexicon import write_lexicon
from pyfa.io.models import save_model
from pyfa.io.tables import shown, write_lines, write_table
from pyfa.io.tracking import exists
from pyfa.pipeline.asr.given_model import GivenModel
from pyfa.pipeline.asr.language import make_language
from pyfa.pipeline.asr.plan import Plan, make_plan
from pyfa.pipeline.asr.systems import FINE, PERTURBATIONS, front_end_of, methods_of, requested_systems
from pyfa.pipeline.asr.training_set import evenly_spaced, make_setup, refuse_long_utterances
from pyfa.pipeline.asr.vocabulary import Vocabulary, read_vocabulary
from pyfa.pipeline.front_end import FrontEnd, feature_options
from pyfa.pipeline.skipping import list_skipped, most_skipped, split_usable
from pyfa.run.settings import Settings
from pyfa.run.step import Step

logger = logging.getLogger(__name__)


def prepare_training(step: Step, data_dir: Path, features: FeatureSet, out_dir: Path) -> None:
    settings, train = step.settings, DataDir(data_dir / "train")
    vocabulary = read_vocabulary(train, data_dir / "lexicon.txt", settings["language.case_sensitive"])
    text = _usable_text(step, train, features, vocabulary, out_dir / "skipped")
    has_dev = exists(data_dir / "dev" / "text")
    held_out = [] if has_dev else hold_out(train.speaker, list(text), settings["tuning.held_out_fraction"])
    given = GivenModel(data_dir / "lm.arpa", vocabulary) if exists(data_dir / "lm.arpa") else None
    language = make_language(vocabulary, given, list(text.values()), settings)

    decoded = [DataDir(data_dir / "test"), *([DataDir(data_dir / "dev")] if has_dev else [])]
    crowded = _too_short_for_fine(settings, language, text, features)
    plan = make_plan(
        settings,
        language.lexicon.state_count,
        sum(features.frames[utterance] for utterance in text),
        len(text) - len(held_out),
        [train.groups[speaker] for speaker in {train.speaker[utterance] for utterance in text}],
        [groups for data in decoded for groups in data.groups.values()]
        + [train.groups[train.speaker[utterance]] for utterance in held_out],
        partial(_obstacle, settings, FrontEnd.from_signature(features.front_end), crowded, len(text)),
    )
    notes = _unknown_word_notes(decoded[0], vocabulary, language)
    if len(text) < len(train.utterances):
        notes.append(
            f"Training skipped {len(train.utterances) - len(text)} of {len(train.utterances)} utterances."
        )
    if crowded and any(map(front_end_of, plan.systems)):
        notes.append(f"+fine also skips up to {crowded}, which are too short for its longer models.")
    if not exists(data_dir / "lexicon.txt") and (
        others := sum(not is_digit(w) for w in language.lexicon.words)
    ):
        notes.append(
            f"With no lexicon.txt, words other than digits have whole-word models: {others}. Each needs "
            "many examples; for sentences, add a lexicon.txt and set language.model to bigram."
        )
    notes += given.notes(language.lexicon) if given else []
    if not has_dev and not held_out:
        notes.append("The decoding settings were not tuned: nothing was held out.")
    plan = replace(plan, notes=plan.notes + notes)
    for note in plan.notes:
        logger.warning("%s", note)

    kept = {utterance: text[utterance] for utterance in sorted(text.keys() - set(held_out))}
    sets = ({"tuning": kept} if held_out else {}) | {"final": text}
    for name, members in sets.items():
        folder = out_dir / name / "train"
        own = make_language(vocabulary, given, list(members.values()), settings)
        save_model(
            step.output(folder / "setup.npz"), make_setup(step, features, list(members), own, plan.gaussians)
        )
        write_lexicon(step.output(folder / "lexicon.txt"), own.lexicon.entry_words, own.lexicon.entry_phones)
        _write_subset(step, folder, train, members)
        plan.write(step, out_dir / name)
    _write_subset(step, out_dir / "held_out", train, {utterance: text[utterance] for utterance in held_out})
    write_lines(step.output(out_dir / "model_sets"), sets)
    _list_variants(step, plan, list(sets), out_dir)


def _too_short_for_fine(
    settings: Settings, language: Language, text: Mapping[str, Sequence[str]], features: FeatureSet
) -> int:
    """Reckoned from the paper's frames, of which an utterance has about as many."""
    if not any(map(front_end_of, requested_systems(settings))):
        return 0
    lexicon = replace(language.lexicon, states_per_phone=settings["fine.states_per_phone"])
    return sum(features.frames[key] < lexicon.fewest_frames(words) for key, words in text.items())


def _obstacle(settings: Settings, front_end: FrontEnd | None, crowded: int, total: int, system: str) -> str:
    """Why a system's methods cannot be used on these features, if they cannot."""
    methods = set(methods_of(system))
    if front_end is None:
        return (
            "that needs audio, and the data has only features"
            if methods & {FINE, *PERTURBATIONS, "vtln"}
            else ""
        )
    if FINE in methods and crowded > most_skipped(settings, total):
        return f"{crowded:,} training utterances are too short for fine.states_per_phone"
    options = feature_options(settings, FINE) if FINE in methods else front_end.options
    if "vtln" in methods and options.normalise == "mean_variance":
        section = f"front_ends.{FINE}" if FINE in methods else "features"
        return f"+vtln needs cepstra that keep their variances, so set {section}.normalise to mean"
    try:
        if methods & {"wp", "vtln"}:
            warp_matrix(replace(options, normalise="mean"), 0.9)
    except ValueError as error:
        return str(error).replace(" of 0.9", "")
    return ""


def _list_variants(step: Step, plan: Plan, sets: Sequence[str], out_dir: Path) -> None:
    """For run.sh: the variants to train, those that need classes too, and the features to make for them."""
    variants = [(f"{name}/{variant}", variant) for name in sets for variant in plan.variants]
    lists = {
        "variants": [
            f"{folder.rpartition('+')[2]} {folder.rpartition('+')[0]} {folder}" for folder, _ in variants
        ],
        "class_variants": [folder for folder, variant in variants if plan.to_train(variant)["sw"]],
        "front_ends": sorted({*map(front_end_of, plan.variants)} - {""}),
        "copies": sorted(
            {
                f"{kind} {front_end_of(own)}".strip()
                for own in plan.variants
                for kind in PERTURBATIONS.keys() & methods_of(own)
            }
        ),
    }
    for name, lines in lists.items():
        write_lines(step.output(out_dir / name), lines)


def hold_out(speaker_of: Mapping[str, str], utterances: Sequence[str], fraction: float) -> list[str]:
    """The utterances of evenly spaced speakers, by sorted id. With one speaker, evenly spaced utterances."""
    speakers = sorted({speaker_of[utterance] for utterance in utterances})
    if fraction == 0 or len(utterances) < 2:
        return []
    if len(speakers) == 1:
        return evenly_spaced(utterances, max(1, int(fraction * len(utterances))))
    chosen = set(evenly_spaced(speakers, max(1, int(fraction * len(speakers)))))
    return [utterance for utterance in utterances if speaker_of[utterance] in chosen]


def _usable_text(
    step: Step, train: DataDir, features: FeatureSet, vocabulary: Vocabulary, skipped_path: Path
) -> dict[str, list[str]]:
    usable, skipped = split_usable(train, features)
    refuse_long_utterances(train, features, usable)
    raise_faults([f"{train.where(key)} has no transcript" for key in usable if key not in train.text])
    text, per_phone = {}, step.settings["hmm.states_per_phone"]
    for utterance in usable:
        words = vocabulary.respell(train.text[utterance])
        phones = sum(min(len(entry.split()) for entry in vocabulary.pronunciations[word]) for word in words)
        needed, frames = max(phones, 1) * per_phone, features.frames[utterance]
        if frames < needed:
            skipped[utterance] = f"cannot be aligned: its words need {needed} frames, and it has {frames}"
        else:
            text[utterance] = words
    list_skipped(step, train, skipped, len(train.utterances), skipped_path)
    if not any(text.values()):
        raise UserError(f"{shown(train.path / 'text')}: no usable utterance has any words to train on")
    return text


def _unknown_word_notes(test: DataDir, vocabulary: Vocabulary, language: Language) -> list[str]:
    unknown = [
        (utterance, word)
        for utterance, words in test.text.items()
        for word in words
        if vocabulary.spell(word) not in language.lexicon.word_ids
    ]
    if not unknown:
        return []
    utterance, word = unknown[0]
    return [
        f"Test words with no trained pronunciation count as errors: {len(unknown)}. "
        f"The first is '{word}', at {test.where(utterance, 'text')}."
    ]


def _write_subset(step: Step, folder: Path, train: DataDir, text: Mapping[str, Sequence[str]]) -> None:
    """Enough of a data directory to train or tune on: words, speakers, and each speaker's finest group."""
    speakers = {utterance: train.speaker[utterance] for utterance in text}
    groups = {speaker: train.groups[speaker][-1] for speaker in speakers.values() if train.groups[speaker]}
    for name, table in {"text": text, "utt2spk": speakers, "spk2group": groups}.items():
        write_table(step.output(folder / name), table)
