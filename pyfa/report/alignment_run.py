"""Align a folder of recordings, and write all that a person needs to use and to check the result."""

import heapq
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from pyfa.errors import UserError, raise_faults
from pyfa.io.ctm import FAILED, MISMATCH, OK, PARTIAL
from pyfa.io.labels import chosen_channel
from pyfa.io.result_folder import ResultFolder
from pyfa.io.tables import Output, shown
from pyfa.io.textgrid import write_textgrid
from pyfa.io.transcribed import MISSING_WORDS, Recording, SpeakerRule, find_transcribed
from pyfa.models.asr.aligner import Aligner
from pyfa.models.asr.corpus_aligning import AlignedRecording, align_recordings
from pyfa.models.asr.recogniser import Recogniser
from pyfa.models.asr.vocabulary import Source
from pyfa.models.estimator import PathLike
from pyfa.report import alignment_files as files
from pyfa.report.alignment_files import KINDS, Checked, Sheet
from pyfa.report.alignment_page import FILES_SHOWN, Finding, alignment_page, rank

Writing = Callable[[], AbstractContextManager[Output]]


class Outcome(NamedTuple):
    utterances: list[Checked]
    missing: Counter[str]

    @property
    def summary(self) -> str:
        counts = Counter(row.status for row in self.utterances)
        listed = ", ".join(f"{counts[own]:,} {own}" for own in (OK, PARTIAL, MISMATCH, FAILED) if counts[own])
        return f"Utterances: {listed}. Words that the lexicon lacks: {len(self.missing):,}."

    def lines(self, *statuses: str) -> list[str]:
        return [
            f"{row.where}: {row.status}: {row.reason}" for row in self.utterances if row.status in statuses
        ]


def align_folder(
    model: Recogniser,
    folder: PathLike,
    out: PathLike,
    *,
    lexicon: Source | Sequence[Source] = (),
    speaker_characters: int | None = None,
    speaker_field: int | None = None,
    channel: str | None = None,
    csv: bool = False,
    ctm: bool = False,
) -> Outcome:
    """As `pyfa align`. A file that cannot be aligned is no error here: its row has the status `failed`."""
    lexicons: Any = lexicon if isinstance(lexicon, list | tuple) else [lexicon]
    results, aligner = ResultFolder(Path(out)), model.aligner(lexicons)
    recordings = find_recordings(
        model, Path(folder), results, SpeakerRule(speaker_characters, speaker_field), channel
    )
    return write_results(aligner, recordings, results, lexicons, csv=csv, ctm=ctm)


def align_in_step(model: Recogniser, folder: Path, out: Path, output: Output) -> Outcome:
    """A step guards its own files."""
    channel = chosen_channel(model.settings["features.channel"], model.system_.front_end.channel)
    recordings = find_transcribed(folder, SpeakerRule(), channel, lambda file: False)
    missing_file = out / f"{MISSING_WORDS}.txt"
    return write_alignments(
        model.aligner(), recordings, out, lambda: nullcontext(output), missing_file, csv=True, ctm=True
    )


def find_recordings(
    model: Recogniser | None, folder: Path, results: ResultFolder, rule: SpeakerRule, channel: str | None
) -> list[Recording]:
    """Refuses at once if a result would take the place of an input."""
    channel = chosen_channel(channel, model.system_.front_end.channel if model else None)
    recordings = find_transcribed(folder, rule, channel, results.is_own)
    inputs = {os.path.realpath(own.transcript) for own in recordings if own.transcript}
    is_beside = os.path.realpath(folder) == os.path.realpath(results.path)
    for file in (_textgrid(results.path, own) for own in recordings):
        if os.path.realpath(file) in inputs or (is_beside and file.exists() and not results.was_own(file)):
            raise UserError(f"{shown(file)} is an input, and a result would replace it. Name another folder")
    return recordings


def write_results(
    aligner: Aligner,
    recordings: Sequence[Recording],
    results: ResultFolder,
    lexicons: Iterable[Source],
    *,
    csv: bool,
    ctm: bool,
) -> Outcome:
    given = {os.path.realpath(own) for own in lexicons if isinstance(own, str | os.PathLike)}
    names = (
        results.path / f"{MISSING_WORDS}{f'.{number}' * (number > 1)}.txt" for number in itertools.count(1)
    )
    unfilled = (own for own in names if not own.exists() or results.is_own(own))
    missing_file = next(own for own in unfilled if os.path.realpath(own) not in given)
    results.remove(results.path / f"{kind}.{suffix}" for kind in KINDS for suffix in ("csv", "ctm"))
    outcome = write_alignments(
        aligner, recordings, results.path, results.writing, missing_file, csv=csv, ctm=ctm
    )
    aligned = {row.file for row in outcome.utterances if row.status != FAILED}
    results.remove(_textgrid(results.path, own) for own in recordings if own.name not in aligned)
    return outcome


def write_alignments(
    aligner: Aligner,
    recordings: Sequence[Recording],
    out: Path,
    writing: Writing,
    missing_file: Path,
    *,
    csv: bool,
    ctm: bool,
) -> Outcome:
    """Each batch's TextGrids are one `writing`, so a killed run keeps them."""
    outcome, worst, places, spellings = (
        Outcome([], Counter()),
        list[Finding](),
        dict[str, str](),
        dict[str, str](),
    )
    with writing() as output, ExitStack() as opened:
        header = "file", "speaker", "start", "end", "label", "fit", "status"
        sheets = {kind: Sheet(output(out / f"{kind}.csv"), header, opened) for kind in KINDS if csv}
        ctms = {
            kind: opened.enter_context(
                output(out / f"{kind}.ctm").open("w", encoding="utf-8", errors="backslashreplace")
            )
            for kind in KINDS
            if ctm
        }
        for batch in align_recordings(aligner, recordings):
            with writing() as early:
                for result in (own for own in batch if any(each.status != FAILED for each in own.alignments)):
                    write_textgrid(
                        early(_textgrid(out, result.recording)), result.seconds, files.tiers_of(result)
                    )
            for result in batch:
                outcome.utterances.extend(files.checked(result))
                for kind, sheet in sheets.items():
                    sheet.add(files.sheet_rows(result, kind))
                for kind, file in ctms.items():
                    file.writelines(files.ctm_lines(result, kind))
                for word in (word for own in result.alignments for word in own.missing):
                    outcome.missing[first := spellings.setdefault(aligner.key(word), word)] += 1
                    places.setdefault(first, result.recording.name)
            findings = [*worst, *filter(None, map(_finding, batch))]
            worst = heapq.nsmallest(FILES_SHOWN, findings, key=lambda own: rank(own.row))

        outcome.utterances.sort(key=lambda row: (row.file, row.start))
        rows = (row._replace(fit=round(row.fit, 2))[:-1] for row in outcome.utterances)
        Sheet(output(out / "utterances.csv"), Checked._fields[:-1], opened).add(rows)
        files.write_missing_words(output(missing_file), outcome.missing, places)
        failed = [row for row in outcome.utterances if row.status == FAILED]
        page = alignment_page(
            outcome.summary, failed, worst, aligner.front_end.options.sample_rate, aligner.least_fit
        )
        output(out / "report.html").write_text(page, "utf-8", "backslashreplace")
    return outcome


def raise_failures(outcome: Outcome) -> None:
    raise_faults(outcome.lines(FAILED, MISMATCH))


def _textgrid(out: Path, recording: Recording) -> Path:
    return out / f"{recording.name}.TextGrid"


def _finding(result: AlignedRecording) -> Finding | None:
    aligned = [pair for pair in enumerate(files.checked(result)) if pair[1].status != FAILED]
    if not aligned:
        return None
    (index, row), source = min(aligned, key=lambda pair: rank(pair[1])), result.recording.source
    return Finding(row, result.alignments[index], source._replace(cuts=source.cuts[index : index + 1]))
