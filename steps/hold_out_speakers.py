#!/usr/bin/env python3
"""Set aside tuning.held_out_fraction of the speakers, to tune on."""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_paths("data", out="train/ and held_out/")
    with parser.start() as step:
        from pyfa.data.holding_out import hold_out
        from pyfa.errors import UserError
        from pyfa.io.speech import Speech

        speech = Speech(step.args.data)
        if not (held_out := hold_out(speech, step.settings["tuning.held_out_fraction"])):
            raise UserError(
                "nothing can be held out: that takes two utterances, and a tuning.held_out_fraction above 0"
            )
        speech.write(step.output, step.args.out / "train", speech.speaker.keys() - set(held_out))
        speech.write(step.output, step.args.out / "held_out", held_out)


if __name__ == "__main__":
    run_script(main)
