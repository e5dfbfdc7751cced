#!/usr/bin/env python3
"""Score every trial. Each normalisation's scores go in a folder of their own, such as SCORES+zt.

Speakers who are enrolled or tested are masked out of the cohort.
"""

import os
from pathlib import Path

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    scorings = ["hybrid", "model_domain", "linear", "svm"]
    parser.add_argument("--scoring", choices=scorings, help="default: the model's own")
    parser.add_input("--cohort", metavar="STATS", help="impostor sessions, from choose_cohort.py")
    parser.add_argument(
        "--normalise", metavar="'KIND KIND...'", help="of z, t, zt and as (default: `normalisations`)"
    )
    parser.add_argument("--name", default="test", help="of the files (default: test)")
    parser.add_paths("model", "vectors", "stats", "trials", scores="NAME.txt, and what made it in NAME.json")
    with parser.start() as step:
        from pyfa.errors import raise_faults
        from pyfa.io.enrolled import Speakers
        from pyfa.io.model_dir import model_name
        from pyfa.io.results import write_origin
        from pyfa.io.sessions import open_source, utterances_of
        from pyfa.io.trials import read_trials, write_scores
        from pyfa.models.speaker.opening import load_scorer
        from pyfa.models.speaker.pairs import Pairs

        args = step.args
        model = load_scorer(args.model, **step.context)
        if args.scoring:
            model = model.scored_by(args.scoring)
        speakers, tests = Speakers.read(args.vectors), open_source(args.stats)
        trials = read_trials(args.trials)
        raise_faults(trials.unknown_ids(speakers, utterances_of(tests)))
        if args.normalise is not None:
            kinds = args.normalise.split()
        else:
            kinds = step.settings["normalisations"] if args.cohort else []
        cohort = open_source(args.cohort) if args.cohort and kinds else None

        pairs = Pairs(trials.models, trials.tests, trials.model_index, trials.test_index)
        for kind, scores in model.score_pairs(speakers, tests, pairs, cohort, kinds).items():
            folder = Path(f"{os.path.abspath(args.scores)}+{kind}") if kind else args.scores
            write_scores(step.output(folder / f"{args.name}.txt"), trials, scores)
            facts = model.facts(model_name(args.model)) | {"model": os.path.relpath(args.model, folder)}
            if kind:
                facts["cohort"] = os.path.relpath(args.cohort, folder)
            write_origin(step.output, folder, args.name, normalisation=kind, **facts)


if __name__ == "__main__":
    run_script(main)
