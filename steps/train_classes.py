#!/usr/bin/env python3
"""Sort the utterances into 2, 4, 8... classes of similar voices, each count in a folder CLASSES/<count>.

With --labels or --known, the classes are the values of a label instead, and go in CLASSES itself. A label is
age, sex, sex_age, or the NAME of a table spk2NAME or utt2NAME.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--counts", metavar="'N N...'", help="default: classes.counts")
    choice.add_argument(
        "--labels", metavar="NAME", help="learn to tell the label's values apart by listening"
    )
    choice.add_argument("--known", metavar="NAME", help="new speech must have the label too")
    parser.add_paths("data", classes="utt2class, and the classifier in model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.speaker_classes import SpeakerClasses

        args, speech = step.args, Speech(step.args.data)
        classes = SpeakerClasses(counts=args.counts, **step.context)
        if label := args.labels or args.known:
            classes.fit(speech, label, listen=not args.known).write(step.output, args.classes)
            return
        for count, own in classes.fit_several(speech, classes.settings["classes.counts"]).items():
            own.write(step.output, args.classes / str(count))


if __name__ == "__main__":
    run_script(main)
