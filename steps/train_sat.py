#!/usr/bin/env python3
"""Train a model on frames that fMLLR has adapted to each speaker of utt2spk."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", "lang", "model", out="model.npz, and each speaker's matrix in transforms.scp")
    with parser.start() as step:
        from pyfa.io.archive import write_archive
        from pyfa.io.speech import Speech
        from pyfa.models.asr.adaptive_training import SAT
        from pyfa.models.asr.recogniser import Recogniser

        args = step.args
        base = Recogniser.load(args.model, args.lang, **step.context)
        model = SAT(base).fit(Speech(args.data))
        model.write(step.output, args.out)
        write_archive(step.output, args.out / "transforms", model.transforms_.items())


if __name__ == "__main__":
    run_script(main)
