#!/usr/bin/env python3
"""Make OUT_DIR/enroll, test and trials from a data directory. Every target trial crosses sessions.

A speaker enrols on their first session and is tested on the others. A speaker with one session is
only an impostor. Non-target trials keep to one sex, where spk2gender gives it.
"""

from pathlib import Path

from pyfa.data.splitting import make_trials
from pyfa.data.tables import load
from pyfa.data.tool import save_sets, tool_parser
from pyfa.run.script import count_from, run_script


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--enroll-sessions", type=count_from(1), default=1, metavar="N", help="default: 1")
    parser.add_argument(
        "--max-nontargets", type=count_from(1), default=100, metavar="N", help="a test; default: 100"
    )
    parser.add_argument("--any-sex", action="store_true", help="let non-target trials cross sexes")
    parser.add_argument("--seed", type=count_from(0), default=0, help="of the draw of non-targets")
    args = parser.parse_args()
    data, tables = load(args.data_dir)
    sets, trials = make_trials(
        data,
        tables,
        data.speaker_utterances,
        enroll_sessions=args.enroll_sessions,
        max_nontargets=args.max_nontargets,
        any_sex=args.any_sex,
        seed=args.seed,
    )
    save_sets(args.out_dir, sets, [args.data_dir], args.force, trials)


if __name__ == "__main__":
    run_script(main)
