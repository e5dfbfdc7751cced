#!/usr/bin/env python3
"""Train a model whose classes share their Gaussians, and have weights of their own."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", "lang", "model", "ali", "classes", out="model.npz")
    with parser.start() as step:
        from pyfa.io.speech import Speech
        from pyfa.models.asr.class_models import ClassWeights
        from pyfa.models.asr.recogniser import Recogniser
        from pyfa.models.asr.speaker_classes import SpeakerClasses

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        classes = SpeakerClasses.load(args.classes, **step.context)
        ClassWeights(base, classes, args.ali).fit(Speech(args.data)).write(step.output, args.out)


if __name__ == "__main__":
    run_script(main)
