#!/usr/bin/env python3
"""Adapt a model to each class by MLLR and MAP."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", "lang", "model", "classes", out="model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.class_models import ClassAdapted
        from pyfa.models.asr.recogniser import Recogniser
        from pyfa.models.asr.speaker_classes import SpeakerClasses

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        classes = SpeakerClasses.load(args.classes, **step.context)
        ClassAdapted(base, classes).fit(Speech(args.data)).write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
