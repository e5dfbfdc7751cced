"""The test sets: the core condition of SRE 2005 or 2006, or the user's own trials on its models."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from nist_files import PARTS, Corpus, Line, read_lines
from nist_keys import ErrorLists, Key, Trial, read_2005_key, read_2006_key
from nist_sides import Session, Side, parse_model, parse_side

from pyfa.errors import UserError, raise_faults

CONDITIONS = {"sre05": "det7", "sre06": "det3"}
_LABELS = {"target": "target", "nontarget": "nontarget", "non-target": "nontarget"}


@dataclass(frozen=True)
class Listing:
    """A year's models and trials of the chosen sexes, before any filter."""

    year: str
    sexes: dict[str, str]  # by model
    sides: dict[str, list[Side]]  # by model
    lines: dict[Trial, Line]
    is_own: bool

    def stated_label(self, trial: Trial) -> str | None:
        return _LABELS.get(self.lines[trial].columns[-1])


@dataclass(frozen=True)
class TestSet:
    trials: dict[Trial, bool]  # is it a target?
    dropped: dict[Trial, str]  # why
    enroll: list[Session]
    test: list[Session]
    persons: dict[str, str]  # by model
    # By test. Each is a speaker of its own, since Kaldi wants an utterance's id to begin with its speaker's.
    tested_persons: dict[str, str]


def read_listing(corpus: Corpus, year: str, wanted: Collection[str], own_list: Path | None) -> Listing:
    models = [parse_model(line) for line in corpus.lines(f"{year} models", 2)]
    sexes = {model: sex for model, sex, _ in models}
    lines: dict[Trial, Line] = {}
    for line in read_lines([own_list] if own_list else corpus.files[f"{year} trials"], 2):
        model, sex, side = _parse_trial(line)
        sex = sexes.get(model, sex)
        if not sexes or (sex and sex not in wanted):
            continue
        if model not in sexes:
            raise line.fault(f"model '{model}' is in no 1conv4w.trn of {year} under --corpus")
        first = lines.setdefault((model, side), line)
        if _LABELS.get(first.columns[-1]) != _LABELS.get(line.columns[-1]):
            raise line.fault(f"{first.row.where} gives this trial another label")
    chosen = {model: sides for model, sex, sides in models if sex in wanted}
    return Listing(year, sexes, chosen, lines, own_list is not None)


def missing_parts(corpus: Corpus, listing: Listing, *, filtered: bool) -> list[str]:
    """What the year cannot be scored without, with the place to get it."""
    needed = ["train audio", "test audio", "models", *([] if listing.is_own else ["trials"])]
    if not listing.is_own or not all(map(listing.stated_label, listing.lines)):
        needed.append("key")
    if listing.year == "sre06" and filtered and not listing.is_own:
        needed.append("model key")
    absent = [PARTS[key] for name in needed if not corpus.files[key := f"{listing.year} {name}"]]
    missing = [f"{part.title} ({part.source})" for part in absent]
    return missing or ([] if listing.lines else ["trials of the sex that nist.sex chooses"])


def make_test_set(corpus: Corpus, listing: Listing, *, filtered: bool) -> TestSet:
    """Label and filter NIST's trials. The user's own are all kept, so each must have a label."""
    year = listing.year
    key = read_2005_key(corpus) if year == "sre05" else read_2006_key(corpus)
    errors = ErrorLists(corpus, year)
    trials, dropped = {}, {}
    for trial, line in listing.lines.items():
        label = listing.stated_label(trial) or key.label(trial)
        if listing.is_own and label not in _LABELS:
            raise line.fault("the key has no label for this trial. Add target or nontarget, or remove it")
        if not listing.is_own and (label == "bad" or trial in errors):
            dropped[trial] = "withdrawn by NIST"
        elif label is None:
            dropped[trial] = "not in the key"
        elif filtered and not listing.is_own and not key.in_condition.issuperset(trial):
            dropped[trial] = f"outside {CONDITIONS[year]}"
        else:
            trials[trial] = label == "target"
    if len(set(trials.values())) < 2:
        reasons = "".join(f", {count:,} {reason}" for reason, count in Counter(dropped.values()).items())
        raise UserError(
            f"{year} needs target and non-target trials, but of {len(listing.lines):,} listed, "
            f"{len(trials):,} remain, {sum(trials.values()):,} of them targets{reasons}. Check the key, "
            f"set nist.condition to core, or give your own list as nist.{year}_trials."
        )

    _require_audio(corpus, listing, trials)
    person = _persons(trials, key)
    models = sorted({model for model, _ in trials})
    test_sexes = {side: listing.sexes[model] for model, side in trials}
    enroll = [
        Session(f"{model}-{side.name}", corpus.audio(side.segment), side.channel, model, listing.sexes[model])
        for model in models
        for side in listing.sides[model]
    ]
    test = [
        Session(side.name, corpus.audio(side.segment), side.channel, side.name, sex)
        for side, sex in test_sexes.items()
    ]
    return TestSet(
        trials,
        dropped,
        enroll,
        test,
        {model: person[model] for model in models},
        {side.name: person[side] for side in test_sexes},
    )


def _parse_trial(line: Line) -> tuple[str, str, Side]:
    """`model sex segment channel`, as NIST has it, or `model segment-channel`. A label may follow."""
    model, *rest = line.columns[:-1] if line.columns[-1] in _LABELS else line.columns
    sex = rest.pop(0) if len(rest) > 1 and rest[0] in ("m", "f") else ""
    if len(rest) > 2 or (len(rest) == 2 and rest[1] not in ("a", "b")):
        raise line.fault(
            "expected 'model segment-channel' or 'model sex segment channel', and perhaps a label"
        )
    return model, sex, parse_side("-".join(rest), line)


def _require_audio(corpus: Corpus, listing: Listing, trials: Collection[Trial]) -> None:
    """A figure on part of a test set would compare with nobody's."""
    faults: dict[str, str] = {}
    for model, test in trials:
        for side, part in [(test, "test audio"), *((side, "train audio") for side in listing.sides[model])]:
            if not corpus.has_audio(side.segment) and side.segment not in faults:
                faults[side.segment] = (
                    f"{listing.lines[model, test].row.where}: trial '{model} {test.name}' needs "
                    f"{side.segment}.sph, from {PARTS[f'{listing.year} {part}'].source}"
                )
    if faults:
        advice = "Add the missing disc with --corpus, or choose the other year with nist.test_sets."
        raise_faults(
            [
                f"{len(faults):,} audio files of {listing.year} are not under --corpus. {advice}",
                *faults.values(),
            ]
        )


def _persons(trials: Mapping[Trial, bool], key: Key) -> dict[str | Side, str]:
    """Name the person behind each model and test: by PIN, or else by a model that targets link it to."""
    person: dict[str | Side, str] = {}
    for model, side in trials:
        person[model], person[side] = key.pins.get(model, model), key.pins.get(side, side.name)
    merged: dict[str, str] = {}

    def resolve(name: str) -> str:
        while name in merged:
            name = merged[name]
        return name

    for trial in (trial for trial, is_target in trials.items() if is_target):
        first, second = sorted(resolve(person[member]) for member in trial)  # digits, so PINs, sort first
        if first != second:
            merged[second] = first
    return {member: resolve(name) for member, name in person.items()}
