#!/usr/bin/env python3
"""Score every trial. Each normalisation's scores go in a folder of their own, such as SCORES+zt.

Speakers who are enrolled or tested are masked out of the cohort.
"""

import os
from pathlib import Path

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument(
        "--scoring", choices=["hybrid", "model_domain", "linear", "svm"], help="default: the model's own"
    )
    parser.add_input("--cohort", metavar="STATS", help="impostor sessions, from choose_cohort.py")
    parser.add_argument(
        "--normalise",
        metavar="'KIND KIND...'",
        help="of z, t, zt and as (default: with a cohort, `normalisations`)",
    )
    parser.add_argument("--name", default="test", help="of the files (default: test)")
    parser.add_paths("model", "vectors", "stats", "trials", scores="NAME.txt, and what made it in NAME.json")
    with parser.start() as step:
        from pyfa.errors import raise_faults
        from pyfa.io.model_dir import model_name
        from pyfa.io.results import write_origin
        from pyfa.io.trials import read_trials, write_scores
        from pyfa.models.speaker.opening import load_scorer
        from pyfa.models.speaker.scorer import Pairs, Speakers, open_source, utterances_of

        args, model, trials = (
            step.args,
            load_scorer(step.args.model, **step.context),
            read_trials(step.args.trials),
        )
        model = model.scored_by(args.scoring) if args.scoring else model
        speakers, tests = Speakers.load(args.vectors), open_source(args.stats)
        raise_faults(trials.unknown_ids(speakers, utterances_of(tests)))
        kinds = (
            args.normalise.split()
            if args.normalise is not None
            else step.settings["normalisations"]
            if args.cohort
            else ()
        )
        pairs = Pairs(trials.models, trials.tests, trials.model_index, trials.test_index)
        for kind, scores in model.score_pairs(
            speakers, tests, pairs, open_source(args.cohort) if kinds and args.cohort else None, kinds
        ).items():
            folder = Path(os.path.abspath(args.scores) + f"+{kind}" * bool(kind))
            write_scores(step.output(folder / f"{args.name}.txt"), trials, scores)
            places = {"model": args.model} | ({"cohort": args.cohort} if kind else {})
            facts = model.facts(model_name(args.model)) | {
                key: os.path.relpath(path, folder) for key, path in places.items()
            }
            write_origin(step.output, folder, args.name, normalisation=kind, **facts)


if __name__ == "__main__":
    run_script(main)
