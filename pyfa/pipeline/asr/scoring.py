"""Score transcripts against their references, by group of speakers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import DataDir
from pyfa.io.labels import GROUPS
from pyfa.io.tables import Row, read_table, shown
from pyfa.metrics.word_errors import ErrorCounts, Pair, align, error_rate, paired_difference
from pyfa.pipeline.asr.vocabulary import commonest_spellings, word_key
from pyfa.report.recognition_tables import Comparison
from pyfa.report.table import Result

TEST_SET = "test"

Alignments = dict[str, list[Pair]]


def align_transcripts(references: Mapping[str, Row], path: Path, case_sensitive: bool) -> Alignments:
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
    said, heard = (
        [word for row in rows.values() for word in row.fields] for rows in (references, hypotheses)
    )
    if not said:
        raise UserError(f"the references for {shown(path)} hold no words, so there is no error rate")
    preferred = commonest_spellings(heard, case_sensitive) | commonest_spellings(said, case_sensitive)
    spelling = {word: preferred[word_key(word, case_sensitive)] for word in {*said, *heard}}
    return {
        key: align(
            [spelling[word] for word in row.fields], [spelling[word] for word in hypotheses[key].fields]
        )
        for key, row in references.items()
    }


class GroupScorer:
    """Sums errors by speaker, since speakers are what intervals and tests resample."""

    def __init__(self, data: DataDir, metric: str, replicates: int) -> None:
        self._metric, self._replicates, self._speakers = metric, replicates, data.speaker_utterances
        self._words = np.array([sum(len(data.text[key]) for key in keys) for keys in self._speakers.values()])
        masks = {g: np.array([g == "all" or g in data.groups[s] for s in self._speakers]) for g in GROUPS}
        self._groups = {group: mask for group, mask in masks.items() if self._words[mask].sum()}
        unlabelled = sum(not data.groups[speaker] for speaker in self._speakers)
        self.notes = []
        if unlabelled == len(self._speakers):
            self.notes.append("No columns by group: the test speakers have no spk2group or spk2age.")
        elif unlabelled:
            self.notes.append(f"Speakers with no age or group count under 'all' only: {unlabelled}.")

    def speaker_errors(self, alignments: Alignments) -> np.ndarray:
        return np.array(
            [sum(ErrorCounts.of(alignments[key]).errors for key in keys) for keys in self._speakers.values()]
        )

    def results(self, system: str, errors: np.ndarray) -> list[Result]:
        return [
            Result(
                *(system, TEST_SET, group, self._metric),
                *error_rate(errors[mask], self._words[mask], self._replicates),
                int(self._words[mask].sum()),
            )
            for group, mask in self._groups.items()
        ]

    def comparisons(self, system: str, errors: np.ndarray, baseline: np.ndarray) -> list[Comparison]:
        comparisons = []
        for group, mask in self._groups.items():
            estimate, p = paired_difference((errors - baseline)[mask], self._words[mask], self._replicates)
            comparisons.append(Comparison(system, group, *estimate, p))
        return comparisons


def read_published(path: Path) -> dict[str, dict[str, str]]:
    """System -> group -> figure, from a table whose row `system` names the groups."""
    rows = read_table(path)
    groups: Sequence[str] = rows.pop("system").fields
    return {system: dict(zip(groups, row.fields, strict=True)) for system, row in rows.items()}
