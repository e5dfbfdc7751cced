"""Score recognition systems by group of speakers, and write their tables, error lists and figure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.results import Plan, System, merged_notes, read_origin
from pyfa.io.tables import Output, Row, read_table, shown, write_lines
from pyfa.metrics.word_errors import ErrorCounts, Pair, align_all, error_rate, paired_difference
from pyfa.report import recognition_tables as tables
from pyfa.report.recognition_tables import BASELINE, Comparison, Scored
from pyfa.report.table import Result, Table, glossary, write_tsv
from pyfa.report.table_files import write_table_files
from pyfa.settings import Settings
from pyfa.words import Speller

_MAIN_SET = "test"  # its files need no name
_METRICS = {"word": "wer", "phone": "per"}


def align_transcripts(references: Mapping[str, Row], path: Path, speller: Speller) -> dict[str, list[Pair]]:
    """Utterance -> its reference words paired with those in `path`. Both must list the same utterances."""
    hypotheses = read_table(path)
    faults = [
        f"{row.where}: utterance '{key}' has no {lacking}"
        for rows, others, lacking in (
            (references, hypotheses, f"line in {shown(path)}"),
            (hypotheses, references, "reference"),
        )
        for key, row in rows.items()
        if key not in others
    ]
    raise_faults(faults)
    said, heard = (
        [speller.scored_words(rows[key].value) for key in references] for rows in (references, hypotheses)
    )
    if not any(said):
        raise UserError(f"the references for {shown(path)} hold no words, so there is no error rate")
    return dict(zip(references, align_all(said, heard, speller.case_sensitive), strict=True))


class Groups:
    """Sums by speaker within each group, since speakers are what intervals and tests resample."""

    def __init__(self, data: DataDir, speller: Speller) -> None:
        counts = {key: len(speller.scored_words(typed)) for key, typed in data.text.items()}
        number = {speaker: index for index, speaker in enumerate(data.speaker_utterances)}
        self._ids = {group: ids for group, ids in data.breakdown.items() if any(counts[key] for key in ids)}
        self._speakers = {
            group: np.unique([number[data.speaker[key]] for key in ids], return_inverse=True)[1]
            for group, ids in self._ids.items()
        }
        self.words = self.sums(counts)
        unlabelled = sum(not own for own in data.groups.values())
        self.notes = []
        if 0 < unlabelled < len(number):
            self.notes.append(
                f"Speakers with no age or group are not counted as adult or child: {unlabelled}."
            )

    def sums(self, counts: Mapping[str, int]) -> dict[str, np.ndarray]:
        return {
            group: np.bincount(self._speakers[group], [counts[key] for key in ids]).astype(int)
            for group, ids in self._ids.items()
        }


@dataclass
class Scoring:
    """Scores the transcripts decodes/SYSTEM/SET.txt, and writes what it finds in `folder`."""

    decodes: Path
    describe: Callable[[str], System]
    about: str  # what the speech is
    settings: Settings
    output: Output
    folder: Path

    def write(self, tests: Mapping[str, DataDir], plan: Plan, published: Path | None) -> None:
        sets = {name: self._score_set(name, data, plan.systems_of(name)) for name, data in tests.items()}
        sets = {name: own for name, own in sets.items() if own}
        if not sets:
            raise UserError(f"no system has transcripts of {' or '.join(tests)}")
        every = [scored for own in sets.values() for scored in own]
        results = (result for scored in every for result in scored.results.values())
        write_tsv(self.output(self.folder / "results.tsv"), Result._fields, results)
        comparisons = (comparison for scored in every for comparison in scored.comparisons.values())
        write_tsv(self.output(self.folder / "significance.tsv"), Comparison._fields, comparisons)

        set_notes = {name: [note for scored in own for note in scored.notes] for name, own in sets.items()}
        notes = [*plan.notes, *merged_notes(set_notes)]
        if any(scored.system.name.endswith("*") for scored in every):
            notes.insert(0, tables.STARRED)
        figures = tables.read_published(published) if published else {}
        full: list[Table] = []
        for name, own in sets.items():
            about = _joined(self.about, name if len(sets) > 1 else "")
            # The published figures are of the corpus's own test set.
            full += tables.full_tables(own, figures if name == _MAIN_SET or len(sets) == 1 else {}, about)
            self._plot(name, own)
        full[-1] = replace(full[-1], notes=["", *full[-1].notes, *notes])
        summary = tables.summary(every, self.settings["scoring.unit"], self.about, notes)
        names = glossary(dict.fromkeys(scored.system for scored in every), tables.TERMS)
        write_table_files(self.output, self.folder, summary, full, names)

    def _score_set(self, name: str, data: DataDir, systems: list[str]) -> list[Scored]:
        known = [
            word
            for system in systems
            for word in read_origin(self.decodes / system, name).get("spellings", ())
        ]
        if self.settings["scoring.unit"] == "phone":  # a phone's name may be all marks, as in SAMPA
            known += set().union(*data.text.values())
        speller = Speller(known, self.settings["language.case_sensitive"])
        groups = Groups(data, speller)
        scored = {system: self._score(system, name, data, groups, speller) for system in systems}
        for system, own in scored.items():
            if BASELINE not in scored or system == BASELINE:
                continue
            for group, words in groups.words.items():
                differences = own.errors[group] - scored[BASELINE].errors[group]
                estimate, p = paired_difference(differences, words, self.settings["scoring.replicates"])
                own.comparisons[group] = Comparison(system, group, *estimate, p, name)
        return list(scored.values())

    def _score(self, system: str, name: str, data: DataDir, groups: Groups, speller: Speller) -> Scored:
        transcripts = self.decodes / system / f"{name}.txt"
        alignments = align_transcripts(data.table("text"), transcripts, speller)
        counts = {key: ErrorCounts.of(pairs) for key, pairs in alignments.items()}
        lists = self.folder / "errors" / system / ("" if name == _MAIN_SET else name)
        write_lines(self.output(lists / "utterances.txt"), tables.utterance_error_lines(alignments, counts))
        write_lines(self.output(lists / "confusions.txt"), tables.confusion_lines(alignments.values()))

        metric = _METRICS[self.settings["scoring.unit"]]
        errors = groups.sums({key: count.errors for key, count in counts.items()})
        results = {}
        for group, words in groups.words.items():
            estimate = error_rate(errors[group], words, self.settings["scoring.replicates"])
            results[group] = Result(system, name, group, metric, *estimate, int(words.sum()))

        origin, meaning = read_origin(self.decodes / system, name), self.describe(system)
        if system == "best" and origin:
            meaning = meaning._replace(description=f"{meaning.description}: {' or '.join(origin['model'])}")
        if any(origin.get("uses_speaker_ids", ())):
            meaning = meaning._replace(name=f"{system} *")
        parameters = "/".join(map(str, origin.get("parameters", ())))
        total = ErrorCounts.of_all(alignments.values())
        return Scored(
            meaning, parameters, total, errors, results, {}, [*groups.notes, *origin.get("notes", ())]
        )

    def _plot(self, name: str, scored: list[Scored]) -> None:
        if swept := [own for own in scored if own.system.size and not own.system.variant]:
            from pyfa.report.recognition_figures import plot_errors_by_classes  # matplotlib is slow to import

            label = "" if name == _MAIN_SET else name
            file = f"errors_by_classes_{label}.png" if label else "errors_by_classes.png"
            title = _joined("Errors against the number of classes", label, self.about)
            levels = [own for own in scored if own.system.name in (BASELINE, "sgmm")]
            plot_errors_by_classes(self.output(self.folder / "figures" / file), title, swept, levels)


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
