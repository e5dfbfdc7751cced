"""Write a recognition run's tables, error lists and figures."""

from pathlib import Path

import numpy as np

from pyfa.asr.models import AcousticModel
from pyfa.asr.stranded import mean_matrices
from pyfa.io.data_dir import DataDir
from pyfa.io.labels import GROUPS
from pyfa.io.models import load_model
from pyfa.io.tables import read_rows, write_lines
from pyfa.pipeline.asr.clustering import read_members
from pyfa.pipeline.asr.plan import planned
from pyfa.pipeline.asr.scoring import TEST_SET, GroupScorer, align_transcripts, read_published
from pyfa.pipeline.asr.systems import classes_of, methods_of, model_path
from pyfa.report import recognition_figures as figures
from pyfa.report import recognition_tables as tables
from pyfa.report.recognition_tables import BASELINE
from pyfa.report.table import read_remarks, write_results
from pyfa.report.table_files import write_table_files
from pyfa.run.step import Step

_UNLABELLED = "unlabelled"


def describe(about_dir: Path | None) -> str:
    """The end of a title, such as ", synthetic speech"."""
    return "".join(f", {line}" for line in read_remarks(about_dir / "description")) if about_dir else ""


def write_recognition_results(step: Step) -> None:
    """Takes the arguments of score_recognition.py."""
    args, settings, out_dir = step.args, step.settings, step.args.out_dir
    data, metric = DataDir(args.data_dir), {"word": "wer", "phone": "per"}[settings["scoring.unit"]]
    parameters = {row.key: row.value for row in read_rows(args.summary_dir / "systems")}
    scorer, errors = GroupScorer(data, metric, settings["scoring.replicates"]), {}
    for system in parameters:
        path, folder = args.decode_dir / system / f"{TEST_SET}.txt", out_dir / "errors" / system
        alignments = align_transcripts(data.table("text"), path, settings["language.case_sensitive"])
        write_lines(step.output(folder / "utterances.txt"), tables.utterance_error_lines(alignments))
        write_lines(step.output(folder / "confusions.txt"), tables.confusion_lines(alignments.values()))
        errors[system] = scorer.speaker_errors(alignments)

    results = [result for system in errors for result in scorer.results(system, errors[system])]
    rivals = [system for system in errors if system != BASELINE and BASELINE in errors]
    comparisons = [
        c for system in rivals for c in scorer.comparisons(system, errors[system], errors[BASELINE])
    ]
    write_results(step.output(out_dir / "results.tsv"), results)
    write_lines(step.output(out_dir / "significance.tsv"), tables.comparison_lines(comparisons))

    about = f"{metric.upper()} %{describe(args.about)}"
    notes = read_remarks(args.about / "notes") if args.about else []
    notes += read_remarks(args.summary_dir / "notes") + scorer.notes
    published = read_published(args.published) if args.published else {}
    marked = read_remarks(args.summary_dir / "speaker_ids")
    summary = tables.summary_table(results, comparisons, about, notes)
    write_table_files(
        step.output,
        out_dir,
        [
            tables.mark(own, marked)
            for own in (*tables.paper_tables(results, parameters, published, about), summary)
        ],
    )
    if any(classes_of(system) and not methods_of(system) for system in parameters):
        path = step.output(out_dir / "figures" / "errors_by_classes.png")
        figures.plot_errors_by_classes(
            path, f"Errors against the number of classes{describe(args.about)}", results
        )


def plot_models(step: Step, model_dir: Path, out_dir: Path, about: str) -> None:
    """The weights and matrices drawn are those of each family's system with the most classes."""
    train_dir = model_dir / "train"
    if counts := [int(count) for count in planned(train_dir, "classes")]:
        _plot_classes(step, DataDir(train_dir), model_dir / "classes", counts, out_dir, about)
    for system in planned(train_dir, "sw")[-1:]:
        weights = load_model(model_path(model_dir, system), AcousticModel).weights
        figures.plot_class_weights(
            step.output(out_dir / "class_weights.png"), f"Weights of {system}{about}", weights
        )
    stranded = planned(train_dir, "sgmm") + planned(train_dir, "ssgmm")[-1:]
    mtms = {system: load_model(model_path(model_dir, system), AcousticModel).mtms for system in stranded}
    if matrices := {system: mean_matrices(own.counts) for system, own in mtms.items() if own}:
        title = f"Mixture transition matrices, pooled over states{about}"
        figures.plot_mean_mtms(step.output(out_dir / "mean_mtms.png"), title, matrices)


def _plot_classes(
    step: Step, data: DataDir, class_dir: Path, counts: list[int], out_dir: Path, about: str
) -> None:
    group_of = {key: (_UNLABELLED, *data.groups[speaker])[-1] for key, speaker in data.speaker.items()}
    groups = [group for group in (*GROUPS, _UNLABELLED) if group in group_of.values()]
    make_up = [
        np.array(
            [
                [sum(group_of[key] == group for key in ids) for group in groups]
                for ids in read_members(class_dir, count)
            ]
        )
        for count in counts
    ]
    rows = [["classes", "class", *groups]]
    rows += [
        [str(n) for n in (len(table), index, *row)] for table in make_up for index, row in enumerate(table, 1)
    ]
    write_lines(step.output(out_dir / "class_make_up.tsv"), map("\t".join, rows))
    figures.plot_class_make_up(
        step.output(out_dir / "class_make_up.png"), f"What the classes hold{about}", groups, make_up
    )
