"""The last stage: results.tsv, the paper's tables and the figures, of one run or of several."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pyfa.pipeline.speaker.evaluation import Evaluation, evaluate, score_files
from pyfa.pipeline.speaker.experiment import Experiment
from pyfa.pipeline.speaker.scoring import copy_scores
from pyfa.pipeline.speaker.systems import swept_rank
from pyfa.report import verification_figures as figures
from pyfa.report.table import read_remarks, write_results
from pyfa.report.table_files import write_table_files
from pyfa.report.verification_tables import Published, paper_tables, write_gains
from pyfa.run.step import Step


class Run(NamedTuple):
    experiment: Experiment
    condition: str  # empty for a run that is reported alone

    def name_of(self, test_set: str) -> str:
        if not self.condition:
            return test_set
        return self.condition if test_set == "test" else f"{self.condition}_{test_set}"

    @property
    def description(self) -> str:
        return "; ".join(read_remarks(self.experiment.data_dir / "description"))

    def titled(self, name: str) -> str:
        """A heading that says what the speech is, where the data does."""
        return f"{name} ({self.description})" if name and self.description else name or self.description

    @property
    def notes(self) -> list[str]:
        data_notes = read_remarks(self.experiment.data_dir / "notes")
        return [
            *data_notes,
            *self.experiment.ubm.notes,
            *read_remarks(self.experiment.exp_dir / "plan" / "notes"),
            *read_remarks(self.experiment.exp_dir / "calibration" / "notes"),
        ]


def write_report(step: Step, runs: Sequence[Run], published: Published, out_dir: Path) -> None:
    evaluations: dict[str, Evaluation] = {}
    headings = {}
    for run in runs:
        for test_set in run.experiment.test_sets:
            name = run.name_of(test_set)
            evaluations[name], headings[name] = (
                evaluate(step, run.experiment, test_set, name),
                run.titled(name),
            )
            for row, path in score_files(step, run.experiment, test_set).items() if run.condition else ():
                copy_scores(step, path, out_dir / "scores" / row / f"{name}.txt")
    results = [result for each in evaluations.values() for result in each.results]
    gains = [gain for each in evaluations.values() for gain in each.gains]
    write_results(step.output(out_dir / "results.tsv"), [r for r in results if r.test_set != "dev"])
    if "dev" in evaluations:
        write_results(step.output(out_dir / "results_dev.tsv"), evaluations["dev"].results)
    write_gains(step.output(out_dir / "gains.tsv"), gains)

    labels = [
        f"{run.condition}: {run.description}" if run.condition else run.description
        for run in runs
        if run.description
    ]
    notes = [*(each.summary for each in evaluations.values()), *_notes(runs)]
    write_table_files(
        step.output,
        out_dir,
        paper_tables(results, gains, published, "; ".join(labels), notes),
    )

    folder = out_dir / "figures"
    figures.draw_det(
        step.output(folder / "det.png"), {headings[name]: e.curves for name, e in evaluations.items()}
    )
    sweeps = {
        headings[name]: [
            (rank, r) for r in e.results if r.group == "all" and (rank := swept_rank(r.system)) is not None
        ]
        for name, e in evaluations.items()
    }
    if all(sweeps.values()):
        figures.draw_ranks(step.output(folder / "rank.png"), sweeps)
    objectives = {
        run.titled(run.condition): {
            name: run.experiment.of(name).trained_subspace(name).objectives
            for name in run.experiment.planned("subspaces")[::2]
        }
        for run in runs
    }
    if all(objectives.values()):
        figures.draw_objectives(step.output(folder / "objective.png"), objectives)


def _notes(runs: Sequence[Run]) -> list[str]:
    """A note that holds for only some of the runs names its condition."""
    shared = [note for note in runs[0].notes if all(note in run.notes for run in runs)]
    return shared + [f"{run.condition}: {note}" for run in runs for note in run.notes if note not in shared]
