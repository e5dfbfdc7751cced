"""What the data-directory tools share: --force, and writing their results all at once."""

import argparse
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pyfa.data.tables import saving, summary
from pyfa.io.data_dir import Tables, write_data_dir
from pyfa.io.tables import shown
from pyfa.io.trials import write_trials

Trial = tuple[str, str, bool]


def tool_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--force", action="store_true", help="replace tables in the output, keeping a backup")
    return parser


def save_sets(
    folder: Path,
    sets: Mapping[str, Tables],
    inputs: Iterable[Path],
    force: bool,
    trials: Sequence[Trial] = (),
) -> None:
    """Write data directories by their names within `folder`; "" is the folder itself."""
    with saving(folder, inputs, replace=force) as output:
        for name, tables in sets.items():
            write_data_dir(folder / name, tables, output)
        if trials:
            write_trials(output(folder / "trials"), trials)
    for name, tables in sets.items():
        print(summary(folder / name, tables))
    if trials:
        print(f"{shown(folder / 'trials')}: {len(trials)} trials, {sum(same for *_, same in trials)} targets")
