#!/usr/bin/env python3
"""Write report.html: a finished run's tables, figures, data, settings, versions and stage times."""

from pathlib import Path

from pyfa.run.step import StepParser, run_script

TITLES = {"speaker": "Speaker verification", "asr": "Recognition"}


def main() -> None:
    parser = StepParser(__doc__, lambda args: args.task)
    parser.add_argument("task", choices=["speaker", "asr"])
    parser.add_output("exp_dir", help="holds the run's tables and figures/, and receives report.html")
    with parser.start() as step:
        from pyfa.io.results import description_in
        from pyfa.io.tables import write_lines
        from pyfa.io.tracking import note_read
        from pyfa.report.page import data_table, render_page
        from pyfa.report.table import Table
        from pyfa.report.table_files import TABLES_FILE, read_tables
        from pyfa.run.history import history, stage_times, versions
        from pyfa.run.ledger import Ledger
        from pyfa.settings import Settings

        exp, ledger = step.args.exp_dir.absolute(), Ledger()
        producers = {path: ledger.producer(str(path)) for path in sorted(exp.glob("figures/*.png"))}
        images = [path for path, record in producers.items() if record and record.complete]
        for path in images:
            note_read(path)
        records = history([exp / TABLES_FILE, *images])
        used = {key for record in records for key in record.settings}
        written = [name for own in records if own.script == "make_features.py" for name in own.outputs]
        features = [Path(name).parent for name in written if name.endswith("/feats.scp")]
        note = "Each step's time is from when it last ran."
        times = Table("Stage times", ["stage", "steps", "seconds"], stage_times(records), [note])
        tables = read_tables(exp) | {
            "Data": [data_table(features, exp.parent)],
            "Run": [times, Table("Versions", ["software", "version"], versions())],
        }
        page = render_page(
            f"{TITLES[step.args.task]}: {exp.parent.name}",
            description_in(exp.parent / "data"),
            tables,
            {f"figures/{path.name}": path.read_bytes() for path in images},
            Settings({key: step.settings[key] for key in step.settings.values if key in used}).as_yaml(),
        )
        write_lines(step.output(exp / "report.html"), [page])


if __name__ == "__main__":
    run_script(main)
