"""Score recognition systems by group of speakers, and write their tables, error lists and figure."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.results import Plan, System, merged_notes, read_origin
from pyfa.io.tables import Output, Row, read_table, shown, write_lines
from pyfa.metrics.word_errors import ErrorCounts, Pair, align_all, error_rate, paired_difference
from pyfa.report import recognition_tables as tables
from pyfa.report.recognition_tables import BASELINE, Comparison, Scored
from pyfa.report.table import Result, glossary, write_tsv
from pyfa.report.table_files import write_table_files
from pyfa.settings import Settings


def align_transcripts(
    references: Mapping[str, Row], path: Path, case_sensitive: bool
) -> dict[str, list[Pair]]:
    """Utterance -> its reference words paired with those in `path`. Both must list the same utterances."""
    hypotheses = read_table(path)
    raise_faults(
        [
            f"{row.where}: utterance '{key}' has no line in {shown(path)}"
            for key, row in references.items()
            if key not in hypotheses
        ]
        + [
            f"{row.where}: utterance '{key}' has no reference"
            for key, row in hypotheses.items()
            if key not in references
        ]
    )
    if not any(row.value for row in references.values()):
        raise UserError(f"the references for {shown(path)} hold no words, so there is no error rate")
    said, heard = ([rows[key].fields for key in references] for rows in (references, hypotheses))
    return dict(zip(references, align_all(said, heard, case_sensitive), strict=True))


class Groups:
    """Sums by speaker within each group, since speakers are what intervals and tests resample."""

    def __init__(self, data: DataDir) -> None:
        number = {speaker: index for index, speaker in enumerate(data.speaker_utterances)}
        self._ids = {
            group: ids for group, ids in data.breakdown.items() if any(data.text[key] for key in ids)
        }
        self._speakers = {
            group: np.unique([number[data.speaker[key]] for key in ids], return_inverse=True)[1]
            for group, ids in self._ids.items()
        }
        self.words = self.sums({key: len(words) for key, words in data.text.items()})
        unlabelled = sum(not own for own in data.groups.values())
        self.notes = [f"Speakers with no age or group are not counted as adult or child: {unlabelled}."] * (
            0 < unlabelled < len(number)
        )

    def sums(self, counts: Mapping[str, int]) -> dict[str, np.ndarray]:
        return {
            group: np.bincount(self._speakers[group], [counts[key] for key in ids]).astype(int)
            for group, ids in self._ids.items()
        }


def write_results(
    tests: Mapping[str, DataDir],
    decodes: Path,
    plan: Plan,
    describe: Callable[[str], System],
    about: str,
    published: Path | None,
    settings: Settings,
    output: Output,
    folder: Path,
) -> None:
    metric, replicates = (
        {"word": "wer", "phone": "per"}[settings["scoring.unit"]],
        settings["scoring.replicates"],
    )
    scored, comparisons, notes = dict[str, list[Scored]](), list[Comparison](), dict[str, list[str]]()
    for name, data in tests.items():
        groups, errors, own = Groups(data), {}, "" if name == "test" else name
        scored[name], notes[name] = [], groups.notes
        for system in plan.systems_of(name):
            alignments = align_transcripts(
                data.table("text"), decodes / system / f"{name}.txt", settings["language.case_sensitive"]
            )
            counts, origin = (
                {key: ErrorCounts.of(pairs) for key, pairs in alignments.items()},
                read_origin(decodes / system, name),
            )
            write_lines(
                output(folder / "errors" / system / own / "utterances.txt"),
                tables.utterance_error_lines(alignments, counts),
            )
            write_lines(
                output(folder / "errors" / system / own / "confusions.txt"),
                tables.confusion_lines(alignments.values()),
            )
            errors[system] = groups.sums({key: count.errors for key, count in counts.items()})
            results = {
                group: Result(
                    system,
                    name,
                    group,
                    metric,
                    *error_rate(errors[system][group], words, replicates),
                    int(words.sum()),
                )
                for group, words in groups.words.items()
            }
            meaning = describe(system)
            if system == "best" and origin:
                meaning = meaning._replace(
                    description=f"{meaning.description}: {' or '.join(origin['model'])}"
                )
            if any(origin.get("uses_speaker_ids", ())):
                meaning = meaning._replace(name=f"{system} *")
            total = ErrorCounts(
                *np.sum([tuple(vars(count).values()) for count in counts.values()], axis=0).tolist()
            )
            scored[name].append(
                Scored(meaning, "/".join(map(str, origin.get("parameters", ()))), results, total)
            )
            notes[name] += origin.get("notes", ())
        for system in (system for system in errors if system != BASELINE and BASELINE in errors):
            for group, words in groups.words.items():
                estimate, p = paired_difference(
                    errors[system][group] - errors[BASELINE][group], words, replicates
                )
                comparisons.append(Comparison(system, group, *estimate, p, name))
        if swept := [own for own in scored[name] if own.system.size and not own.system.variant]:
            from pyfa.report.recognition_figures import plot_errors_by_classes  # matplotlib is slow to import

            path = output(folder / "figures" / f"errors_by_classes{'_' * bool(own)}{own}.png")
            title = ", ".join(filter(None, ["Errors against the number of classes", own, about]))
            plot_errors_by_classes(
                path, title, swept, [own for own in scored[name] if own.system.name in (BASELINE, "sgmm")]
            )

    every = [own for each in scored.values() for own in each]
    write_tsv(
        output(folder / "results.tsv"),
        Result._fields,
        (result for own in every for result in own.results.values()),
    )
    write_tsv(output(folder / "significance.tsv"), Comparison._fields, comparisons)
    remarks = [
        *tables.STARRED * any(own.system.name.endswith("*") for own in every),
        *plan.notes,
        *merged_notes(notes),
    ]
    heading, figures = (
        ", ".join(filter(None, [f"{metric.upper()} %", about])),
        tables.read_published(published) if published else {},
    )
    full = [
        table
        for name, own in scored.items()
        if own
        for table in tables.full_tables(
            own, comparisons, figures, f"{heading}, {name}" if len(tests) > 1 else heading
        )
    ]
    full[-1] = replace(full[-1], notes=["", *full[-1].notes, *remarks])
    names = glossary({own.system.name: own.system for own in every}.values(), tables.TERMS)
    write_table_files(
        output, folder, tables.summary(scored, settings["scoring.unit"], about, remarks), full, names
    )
