#!/usr/bin/env python3
"""Copy part of a data directory: some speakers or utterances, drawn or listed."""

from pathlib import Path

from pyfa.data.splitting import draw_speakers, lot, of_speakers
from pyfa.data.tables import load
from pyfa.data.tool import save_sets, tool_parser
from pyfa.errors import UserError, raise_faults
from pyfa.io.data_dir import select
from pyfa.io.tables import read_rows
from pyfa.run.script import count_from, run_script


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--speakers", type=count_from(1), metavar="N", help="draw this many speakers")
    choice.add_argument("--utterances", type=count_from(1), metavar="N", help="draw this many utterances")
    choice.add_argument("--speaker-list", type=Path, metavar="FILE", help="one id at the start of each line")
    choice.add_argument(
        "--utterance-list", type=Path, metavar="FILE", help="one id at the start of each line"
    )
    parser.add_argument("--seed", type=count_from(0), default=0, help="of the draw")
    args = parser.parse_args()
    data, tables = load(args.data_dir)

    by_speaker = bool(args.speakers or args.speaker_list)
    kind, known = ("speaker", data.speaker_utterances) if by_speaker else ("utterance", data.speaker)
    if listing := args.speaker_list or args.utterance_list:
        rows = list(read_rows(listing))
        raise_faults(
            [f"{r.where}: {kind} '{r.key}' is not in {args.data_dir}" for r in rows if r.key not in known]
        )
        raise_faults([] if rows else [f"{listing}: lists no {kind}"])
        chosen = [row.key for row in rows]
    elif (count := args.speakers or args.utterances) > len(known):
        raise UserError(f"{args.data_dir} has only {len(known)} {kind}s")
    elif by_speaker:
        chosen = draw_speakers(data, known, count, args.seed)
    else:
        chosen = sorted(data.utterances, key=lambda key: lot(key, args.seed))[:count]
    part = of_speakers(data, tables, chosen) if by_speaker else select(tables, chosen)
    save_sets(args.out_dir, {"": part}, [args.data_dir], args.force)


if __name__ == "__main__":
    run_script(main)
