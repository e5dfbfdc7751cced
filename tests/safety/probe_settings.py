"""In a finished work directory, print as JSON the settings for which no other value changes an output.

Each step that read the setting is run again in this process, and what it would publish is compared with
what is there. Nothing is published, so every trial starts from the same run.
"""

import contextlib
import filecmp
import json
import os
import runpy
import sys
from pathlib import Path

import yaml

from pyfa.errors import UserError
from pyfa.run import outputs
from pyfa.run.records import load_record
from pyfa.settings import _keys, load_settings

CONFIG, TRIAL = Path("exp/.pyfa/config.yaml"), Path("trial.yaml")
ECHOES = ("front_end.json", "report.html", "notes")  # they repeat settings, which proves nothing


class Verdict(BaseException):
    pass


def compare(self, record, previous):
    written = {name: path for name, path in self._temporary.items() if not name.endswith(ECHOES)}
    same = all(
        os.path.exists(name) and filecmp.cmp(name, path, shallow=False) for name, path in written.items()
    )
    raise Verdict(not same or self._temporary.keys() != previous.outputs.keys())


def other_values(value, rule):
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, list):
        return [value[:1], value[-1:], [2 * item + 1 for item in value if not isinstance(item, str)]]
    if isinstance(value, str):
        return [choice.strip() for choice in rule.split("|")] if "|" in rule else []
    return [
        type(value)(number)
        for number in (value / 2, 2 * value, value + 1, 0.009, 1, 2, 100 * value, 1e5, -1e3)
    ]


def changes_output(record, values, key, value):
    TRIAL.write_text(yaml.safe_dump(values | {key: value}))
    sys.argv = [*record.command, "--force", "--nj", "1", "--config", str(TRIAL)]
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
    task, given = sys.argv[1], json.loads(sys.argv[2])
    os.environ.update(PYFA_TASK=task, PYFA_STAGE="99", PYFA_CALLER_DIR=os.getcwd())
    outputs.Outputs.publish = compare
    values = load_settings(task, [CONFIG]).values
    records = sorted(map(load_record, Path.cwd().glob("*/.pyfa/*.*.json")), key=lambda record: record.seconds)
    idle = []
    for key, value in values.items():
        readers = [
            record for record in records if key in record.settings and record.script != "write_report.py"
        ]
        others = given.get(key) or [
            other for other in other_values(value, _keys(task)[key].rule) if other != value
        ]
        if not any(changes_output(record, values, key, other) for other in others for record in readers):
            idle.append(key)
    unchanged = [
        record.script
        for record in records
        if changes_output(record, values, "skip.max_count", 3) is not False
    ]
    print(json.dumps({"idle": idle, "not_repeatable": unchanged}))


if __name__ == "__main__":
    main()
