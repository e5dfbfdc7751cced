#!/usr/bin/env python3
"""Split a data directory by speaker into the folder that `run.sh --data` takes.

asr:     OUT_DIR/train and test
speaker: OUT_DIR/background, enroll, test and trials, as make_trials.py makes them

Groups and sexes keep about their shares on both sides. If OUT_DIR holds an earlier split, its speakers stay
on their sides and only new ones are drawn, unless you give --test-speakers or --seed.
"""

from pathlib import Path

from pyfa.data.splitting import draw_speakers, earlier_sides, make_trials, of_speakers, sessions_of
from pyfa.data.tables import load
from pyfa.data.tool import save_sets, tool_parser
from pyfa.errors import UserError
from pyfa.run.script import count_from, run_script


def main() -> None:
    parser = tool_parser(__doc__)
    parser.add_argument("task", choices=["asr", "speaker"])
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("--test-speakers", type=count_from(1), metavar="N", help="default: a third of them")
    parser.add_argument("--any-sex", action="store_true", help="let non-target trials cross sexes")
    parser.add_argument("--seed", type=count_from(0), help="of the draw (default: 0)")
    args = parser.parse_args()
    data, tables = load(args.data_dir)
    speakers = list(data.speaker_utterances)
    count = args.test_speakers or max(round(len(speakers) / 3), 1 if args.task == "asr" else 3)
    if count >= len(speakers):
        raise UserError(
            f"{args.data_dir} has {len(speakers)} speakers: {count} for the test leave none to train on"
        )

    seed, name = args.seed or 0, "train" if args.task == "asr" else "background"
    trained, tested = earlier_sides(args.out_dir, name)
    held_out = [speaker for speaker in speakers if speaker in tested]
    if args.test_speakers or args.seed is not None or not held_out or trained.isdisjoint(speakers):
        trained, held_out = set(), []
    free, wanted = sorted(set(speakers) - trained - set(held_out)), max(0, count - len(held_out))
    repeated = [s for s in free if len(sessions_of(data, s)) > 1] if args.task == "speaker" else []
    held_out += draw_speakers(data, repeated if len(repeated) > wanted else free, wanted, seed)
    training = of_speakers(data, tables, set(speakers) - set(held_out))
    if args.task == "asr":
        sets = {"train": training, "test": of_speakers(data, tables, held_out)}
        save_sets(args.out_dir, sets, [args.data_dir], args.force)
    else:
        sets, trials = make_trials(data, tables, held_out, any_sex=args.any_sex, seed=seed)
        save_sets(args.out_dir, {"background": training, **sets}, [args.data_dir], args.force, trials)


if __name__ == "__main__":
    run_script(main)
