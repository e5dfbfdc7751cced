#!/usr/bin/env python3
"""Write the table and the figure of pyfa's times beside its peers'."""

import math
import platform
import re
from collections.abc import Sequence
from pathlib import Path

from comparison import WHOLE_SET, Comparison, figure_of, read_comparisons

from pyfa.io.tables import write_lines
from pyfa.report.figure import drawing
from pyfa.report.table import Table
from pyfa.run.step import StepParser, run_script

ABSENT = "absent"
TASKS_WITH_PEERS = ("mfcc", "ubm_stats", "u_iteration", "train_pass", "decode", "decode_stranded")


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return name[1] if name else platform.machine()


def tsv_line(row: Comparison) -> str:
    theirs = (f"{row.theirs.seconds:.4f}", f"{row.ratio:.2f}") if row.theirs else (ABSENT, ABSENT)
    return "\t".join([row.task, row.peer, f"{row.ours.seconds:.4f}", *theirs])


def table(rows: Sequence[Comparison], clock: str, utterances: int) -> Table:
    def cells(row: Comparison) -> list[str]:
        ours = [row.task, row.peer, *map(figure_of, row.ours)]
        if row.theirs is None:
            return [*ours, ABSENT, "", "", ""]
        return [*ours, *map(figure_of, (*row.theirs, row.ratio, row.ratio_of_work))]

    notes = [f"{row.task}: {row.remark}." for row in rows]
    if utterances < WHOLE_SET:
        notes.append(f"A quick run on {utterances} utterances of each set: its figures are rough.")
    header = ["task", "peer", "pyfa", "start-up", "peer", "start-up", "ratio", "without start-up"]
    title = f"Seconds on one core, by the {clock} clock ({hardware()})"
    return Table(title, header, [cells(row) for row in rows], notes, text_columns=2)


def draw(path: Path, rows: Sequence[Comparison]) -> None:
    with drawing(path, "How many times as fast as its peer pyfa is, on one core", width=8) as figure:
        axes, ratios = figure.subplots(), [figure_of(row.ratio) if row.theirs else ABSENT for row in rows]
        names = [f"{row.task}: {ratio}\n{row.peer}" for row, ratio in zip(rows, ratios, strict=True)]
        axes.barh(names, [0 if math.isnan(row.ratio) else row.ratio for row in rows], height=0.6)
        axes.set(xlabel="the peer's seconds / pyfa's, with start-up")
        axes.invert_yaxis()


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_input("times_dir", help="output of time_task.py")
    parser.add_output("out_dir", help="receives results.tsv, results.txt and figures/speed.png")
    with parser.start() as step:
        settings, out_dir = step.settings, step.args.out_dir
        found = read_comparisons(step.args.times_dir, settings["tasks"])
        rows = [found[task] for task in TASKS_WITH_PEERS if task in found]
        header = "task\tpeer\tpyfa_seconds\tpeer_seconds\tratio"
        write_lines(step.output(out_dir / "results.tsv"), [header, *map(tsv_line, rows)])
        text = table(rows, settings["timing.clock"], settings["utterances"])
        write_lines(step.output(out_dir / "results.txt"), ["", text.as_text()] if rows else [])
        draw(step.output(out_dir / "figures/speed.png"), rows)


if __name__ == "__main__":
    run_script(main)
