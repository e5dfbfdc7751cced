"""Write the tables and figures of a verification run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pyfa.io.results import System, merged_notes
from pyfa.io.tables import Output
from pyfa.report import verification_figures as figures
from pyfa.report import verification_tables as tables
from pyfa.report.table import Result, Table, glossary, write_tsv
from pyfa.report.table_files import write_table_files
from pyfa.report.verification_measures import Evaluation, Gain


@dataclass(frozen=True)
class Report:
    evaluations: Sequence[Evaluation]
    systems: Mapping[str, System]
    about: str  # what the speech is, where a test set does not say

    def write_tables(
        self, output: Output, folder: Path, notes: Sequence[str], published: Path | None
    ) -> None:
        results = [result for own in self.evaluations for result in own.results]
        gains = [gain for own in self.evaluations for gain in own.gains]
        write_tsv(output(folder / "results.tsv"), Result._fields, [r for r in results if r.test_set != "dev"])
        if development := [r for r in results if r.test_set == "dev"]:
            write_tsv(output(folder / "results_dev.tsv"), Result._fields, development)
        write_tsv(output(folder / "gains.tsv"), Gain._fields, gains)

        descriptions = [f"{own.name}: {own.description}" for own in self.evaluations if own.description]
        label = "; ".join(filter(None, [self.about, *descriptions]))
        remarks = {
            own.name: [f"{row} {note}" for row, made in own.origins.items() for note in made.get("notes", ())]
            for own in self.evaluations
        }
        notes = [*(own.summary for own in self.evaluations), *notes, *merged_notes(remarks)]
        paper = tables.read_published(published) if published else {}
        names = glossary(self.systems.values(), tables.TERMS)
        if results:
            summary = tables.summary(self.systems, results, label, notes)
            full = tables.full_tables(self.systems, results, gains, paper, label, notes)
        else:
            summary = Table(
                "No trial has a key, so nothing was measured.",
                ["scored systems"],
                [[row] for row in self.systems],
                notes,
            )
            full = [summary]
        write_table_files(output, folder, summary, full, names)

    def draw_figures(self, output: Output, folder: Path) -> None:
        if not (measured := [own for own in self.evaluations if own.results]):
            return
        curves, sweeps, objectives, ratios = {}, {}, {}, {}
        calibrated = (
            "best" if any("best" in own.ratios for own in measured) else next(iter(measured[0].ratios), "")
        )
        for own in measured:
            about = own.description or self.about
            title = f"{own.name} ({about})" if about else own.name
            curves[title] = {self.systems[row]: curve for row, curve in own.curves.items()}
            if calibrated in own.ratios:
                ratios[title] = own.ratios[calibrated]
            ranked = ((self.systems[r.system].size, r) for r in own.results if r.group == "all")
            sweeps[title] = [(rank, result) for rank, result in ranked if rank is not None]
            origins = own.origins.values()
            objectives[title] = dict(made["objectives"] for made in origins if "objectives" in made)
        figures.draw_det(output(folder / "det.png"), curves)
        if ratios:
            figures.draw_tippett(output(folder / "tippett.png"), calibrated, ratios, measured[0].threshold)
        if all(sweeps.values()):
            figures.draw_ranks(output(folder / "rank.png"), sweeps)
        if all(objectives.values()):
            first, *others = objectives.values()
            if all(own == first for own in others):  # as with the test sets of one run
                objectives = {self.about: first}
            figures.draw_objectives(output(folder / "objective.png"), objectives)
