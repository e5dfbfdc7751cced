"""In a finished work directory, print as JSON the settings for which no other value changes a step's work.

Each step that read the setting is run again in this process, and what it would publish is compared with
what is there. Nothing is published, so every trial starts from the same run. A copy of the setting proves
nothing, so files that only repeat settings are left out, and of a model only the arrays count.
"""

import contextlib
import filecmp
import json
import os
import runpy
import sys
from pathlib import Path

import numpy as np
import yaml

from pyfa.errors import UserError
from pyfa.run import outputs
from pyfa.run.records import load_record
from pyfa.settings import load_settings
from pyfa.settings.schema import RULES

CONFIG, TRIAL = Path("exp/.pyfa/config.yaml"), Path("trial.yaml")
ECHOES = (".json", "report.html", "notes", "/jobs", "/jobs_in_folds", "weights.txt")


class Verdict(BaseException):
    pass


def is_same(old, new):
    if not old.endswith(".npz"):
        return filecmp.cmp(old, new, shallow=False)
    before, after = np.load(old), np.load(new)
    return before.files == after.files and all(
        np.array_equal(before[name], after[name]) for name in before.files if name != "pyfa"
    )


def compare(self, record, previous, digests):
    written = {name: path for name, path in self._temporary.items() if not name.endswith(ECHOES)}
    has_other_files = self._temporary.keys() != previous.outputs.keys()
    raise Verdict(has_other_files or not all(is_same(*pair) for pair in written.items()))


def other_values(value, rule):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, list):
        return [value[:1], value[-1:], [2 * item + 1 for item in value if not isinstance(item, str)]]
    if isinstance(value, str):
        return rule.choices
    return [
        type(value)(number)
        for number in (value / 2, 2 * value, value + 1, 0.009, 1, 2, 100 * value, 1e5, -1e3)
    ]


def changes_output(record, values, key, value):
    TRIAL.write_text(yaml.safe_dump(values | {key: value}))
    sys.argv = [record.command[0], "--force", "--nj", "1", "--config", str(TRIAL), *record.command[1:]]
    sys.path.insert(0, os.path.dirname(sys.argv[0]))
    try:
        with contextlib.suppress(SystemExit, UserError), contextlib.redirect_stdout(sys.stderr):
            runpy.run_path(sys.argv[0], run_name="__main__")
    except Verdict as verdict:
        return verdict.args[0]
    finally:
        sys.path.pop(0)
    return None  # the value was refused, which is no change of output


def main():
    task, given, left_out = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3:]
    os.environ.update(PYFA_TASK=task, PYFA_STAGE="99", PYFA_CALLER_DIR=os.getcwd())
    outputs.Outputs.publish = compare
    values = load_settings(task, [CONFIG]).values
    records = sorted(map(load_record, Path.cwd().glob("*/.pyfa/*.*.json")), key=lambda record: record.seconds)
    idle = []
    for key in sorted(values.keys() - left_out):
        readers = [own for own in records if key in own.settings and own.script != "write_report.py"]
        others = given.get(key) or other_values(values[key], RULES[task][key])
        trials = ((record, other) for other in others if other != values[key] for record in readers)
        if not any(changes_output(record, values, key, other) for record, other in trials):
            idle.append(key)
    changing = [
        own.script for own in records if changes_output(own, values, "skip.max_count", 3) is not False
    ]
    print(json.dumps({"idle": idle, "not_repeatable": changing}))


if __name__ == "__main__":
    main()
