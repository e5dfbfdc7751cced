#!/usr/bin/env python3
"""Write scores in NIST's format, with a decision for each trial by submission.threshold.

It needs the models' sexes in spk2gender, and the tests' segment names in reco2file_and_channel.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_input("test", metavar="TEST", help="a folder with enroll/, test/ and trials")
    parser.add_input("scores", metavar="FILE", help="lines of `model test score`")
    parser.add_paths(out="a file of the same name")
    with parser.start() as step:
        from pyfa.io.data_dir import DataDir
        from pyfa.io.nist_submission import write_submission
        from pyfa.io.trials import read_scores, read_trials

        args = step.args
        trials = read_trials(args.test / "trials")
        scores = read_scores(args.scores, trials)
        enroll, tests = DataDir(args.test / "enroll"), DataDir(args.test / "test")
        file = step.output(args.out / args.scores.name)
        write_submission(file, trials, scores, step.settings["submission.threshold"], enroll, tests)


if __name__ == "__main__":
    run_script(main)
