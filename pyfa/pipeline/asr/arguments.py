"""The command line that the training steps share. Like pyfa.run.step, it imports nothing heavy."""

from pyfa.run.step import StepParser


def training_parser(description: str | None) -> StepParser:
    parser = StepParser(description, "asr")
    parser.add_input("feat_dir", help="features of the training data, from make_features.py")
    parser.add_input("train_dir", help="a training set, from prepare_training.py")
    return parser
