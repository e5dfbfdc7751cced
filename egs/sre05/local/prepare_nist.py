#!/usr/bin/env python3
"""Make ubm/, background/, sre05/ and sre06/ from Fisher and the NIST evaluations of 2004 to 2006.

It first lists what it found and what is missing, then its counts beside the paper's.
"""

import logging
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import nist_trials
from nist_files import PARTS, Corpus
from nist_sides import SEXES, Session, data_tables
from nist_trials import CONDITIONS, TestSet

from pyfa.errors import UserError
from pyfa.io.data_dir import write_data_dir
from pyfa.io.tables import write_lines
from pyfa.run.step import Step, StepParser, run_script

log = logging.getLogger(__name__)

# The paper's counts, all for men. It prints 741 targets for 2005 too, probably by a slip.
PAPER = {
    "sre04 speakers in the key": 124,
    "sre04 speakers used": 124,
    "sre04 sessions used": 2938,
    "sre05 models listed": 274,
    "sre05 trials used": 9012,
    "sre06 models listed": 354,
    "sre06 trials used": 9720,
    "sre06 targets used": 741,
}


def say(line: str) -> None:
    print(f"    {line}")
    log.info(line)


def count(what: str, number: int) -> None:
    say(f"{what:42}{number:9,}" + (f"{PAPER[what]:14,}" if what in PAPER else ""))


def prepare_test_set(step: Step, corpus: Corpus, year: str, notes: list[str]) -> TestSet | None:
    own_list = step.settings[f"nist.{year}_trials"]
    filtered = step.settings["nist.condition"] == "paper"
    sexes = SEXES[step.settings["nist.sex"]]
    listing = nist_trials.read_listing(corpus, year, sexes, Path(own_list) if own_list else None)
    count(f"{year} models listed", len(listing.sides))
    count(f"{year} trials listed", len(listing.lines))
    if missing := nist_trials.missing_parts(corpus, listing, filtered=filtered):
        if own_list:
            raise UserError(f"nist.{year}_trials is set, but these are missing: {'; '.join(missing)}")
        notes.append(f"No {year}: it lacks {'; '.join(missing)}")
        return None

    test_set = nist_trials.make_test_set(corpus, listing, filtered=filtered)
    reasons = Counter(test_set.dropped.values())
    for reason, number in sorted(reasons.items(), reverse=True):
        count(f"{year} trials {reason}", number)
    count(f"{year} models used", len(test_set.persons))
    count(f"{year} trials used", len(test_set.trials))
    count(f"{year} targets used", sum(test_set.trials.values()))
    if own_list:
        notes.append(f"{year}: the trials are those of {Path(own_list).name}")
        return test_set
    if not filtered:
        notes.append(f"{year}: all core trials, not only the paper's {CONDITIONS[year]}")
    if unlabelled := reasons["not in the key"]:
        notes.append(f"{year}: {unlabelled:,} trials are not in the key, and were left out")
    for key in (f"{year} model errors", f"{year} test errors"):
        if not corpus.files[key]:
            notes.append(f"No {PARTS[key].title} list: trials that NIST withdrew are kept")
    return test_set


def prepare_background(
    step: Step, corpus: Corpus, tested: Collection[str], notes: list[str]
) -> list[Session]:
    from nist_background import sre04_session, sre04_test_sides, sre04_training_sides

    sexes = SEXES[step.settings["nist.sex"]]
    keyed, training = sre04_test_sides(corpus, sexes), sre04_training_sides(corpus, sexes)
    count("sre04 speakers in the key", len({pin for pin, _ in keyed.values()}))
    listed = keyed | {side: (pin, sex) for side, (pin, sex) in training.items() if pin}
    present = {side: who for side, who in listed.items() if corpus.has_audio(side.segment)}
    sessions = [
        sre04_session(corpus, side, pin, sex) for side, (pin, sex) in present.items() if pin not in tested
    ]
    count("sre04 speakers used", len({session.speaker for session in sessions}))
    count("sre04 sessions used", len(sessions))

    if not training:
        notes.append("SRE 2004 without its training lists: only the key's test sides were used")
    if unmapped := sum(pin is None for pin, _ in training.values()):
        notes.append(f"{unmapped:,} SRE 2004 training sides were left out: no model map gives their speakers")
    if not keyed:
        notes.append("SRE 2004 without its key: only the training sides were used")
    if absent := sorted(side.segment for side in listed.keys() - present.keys()):
        log.info("SRE 2004 segments without audio: %s", " ".join(absent))
        notes.append(f"{len(absent):,} of {len(listed):,} SRE 2004 sides have no audio, and were left out")
    if shared := sorted({pin for pin, _ in present.values() if pin in tested}):
        notes.append(f"SRE 2004 speakers left out, since they are also tested: PIN {', '.join(shared)}")
    return sessions


def prepare_ubm(step: Step, corpus: Corpus, notes: list[str]) -> list[Session]:
    from nist_background import draw_sides, fisher_sides

    sides = fisher_sides(corpus, SEXES[step.settings["nist.sex"]])
    seconds = step.settings["ubm.max_frames"] * step.settings["features.frame_shift_ms"] / 1000
    drawn = draw_sides(sides, seconds)
    count("Fisher sides found", len(sides))
    count("Fisher sides drawn for the UBM", len(drawn))
    if not drawn:
        lacking = "Fisher table gives the sexes" if corpus.files["fisher audio"] else "Fisher"
        notes.append(f"No {lacking}: the UBM was trained on SRE 2004")
    return drawn


def write_test_set(step: Step, folder: Path, test_set: TestSet) -> None:
    from pyfa.io.trials import write_trials

    write_data_dir(
        folder / "enroll", {**data_tables(test_set.enroll), "model2person": test_set.persons}, step.output
    )
    write_data_dir(
        folder / "test", {**data_tables(test_set.test), "model2person": test_set.tested_persons}, step.output
    )
    write_trials(
        step.output(folder / "trials"),
        [(model, side.name, same) for (model, side), same in test_set.trials.items()],
    )
    dropped = [f"{model} {side.name} {reason}" for (model, side), reason in sorted(test_set.dropped.items())]
    write_lines(step.output(folder / "dropped_trials"), dropped)


def main() -> None:
    parser = StepParser(__doc__, task="speaker")
    parser.add_input("corpus", nargs="+", help="folders that hold the discs and keys, at any depth")
    parser.add_output("out_dir", help="receives ubm/, background/ and a folder for each test year")
    with parser.start() as step:
        out_dir: Path = step.args.out_dir
        corpus = Corpus(step.args.corpus)
        if corpus.is_synthetic:
            say("Synthetic speech and lists, in the layouts of the LDC's discs")
        else:
            for line in corpus.inventory():
                say(line)
        say(f"{'nist.sex: ' + step.settings['nist.sex']:42}{'here':>9}{'paper (men)':>14}")

        notes: list[str] = []
        years = [year for year in CONDITIONS if step.settings["nist.test_sets"] in (year, "both")]
        test_sets = {year: found for year in years if (found := prepare_test_set(step, corpus, year, notes))}
        lacking = [] if test_sets else list(notes)
        tested = {person for each in test_sets.values() for person in each.tested_persons.values()}
        tested.update(person for each in test_sets.values() for person in each.persons.values())
        background = prepare_background(step, corpus, tested, notes)
        ubm = prepare_ubm(step, corpus, notes)
        if not background:
            audio, key = PARTS["sre04 audio"], PARTS["sre04 key"]
            lacking.append(
                f"No background: it needs the {audio.title} ({audio.source}) and key ({key.source})"
            )
        if lacking:
            raise UserError(
                "\n".join([*lacking, "Unpack what is missing, and add its folder with --corpus."])
            )

        write_data_dir(out_dir / "background", data_tables(background), step.output)
        if ubm:
            write_data_dir(out_dir / "ubm", data_tables(ubm), step.output)
        for year, test_set in test_sets.items():
            write_test_set(step, out_dir / year, test_set)
        if corpus.is_synthetic:
            write_lines(step.output(out_dir / "description"), ["synthetic speech, simulated channels"])
        for note in notes:
            log.warning(note)
        if notes:
            write_lines(step.output(out_dir / "notes"), notes)


if __name__ == "__main__":
    run_script(main)
