#!/usr/bin/env python3
"""Choose each model's language-model weight, penalty and smoothing, on speech that it was not trained on.

A model goes by the name of its folder.
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_argument(
        "--among", default="", metavar="'NAME NAME...'", help="the candidates for best (default: all)"
    )
    parser.add_paths("data", "lang")
    parser.add_input("models", nargs="+", metavar="MODEL", help="a folder with model.npz, or such a file")
    parser.add_paths(out="weights.txt, the name of the best in `best`, and every point's errors in tried.txt")
    with parser.start() as step:
        from pyfa.errors import UserError
        from pyfa.io.data_dir import evenly_spaced
        from pyfa.io.model_dir import model_name
        from pyfa.io.results import write_weights
        from pyfa.io.speech import Speech
        from pyfa.io.tables import write_lines
        from pyfa.models.asr.lang import Lang
        from pyfa.models.asr.recogniser import Recogniser

        args, speech, lang = step.args, Speech(step.args.data), Lang.load(step.args.lang, **step.context)
        paths, ids = (
            {model_name(path): path for path in args.models},
            evenly_spaced(speech.utterances, step.settings["tuning.max_utterances"]),
        )
        if len(paths) < len(args.models) or not paths.keys() >= set(args.among.split()):
            raise UserError("the models' folders must differ in name, and --among must name some of them")
        tuned = {
            name: Recogniser.load(path, lang, **step.context).decoding(speech, ids).tune()
            for name, path in paths.items()
        }
        write_weights(step.output(args.out / "weights.txt"), {name: own[0] for name, own in tuned.items()})
        tried = (
            " ".join(map(str, [name, *weights, *counts]))
            for name, own in tuned.items()
            for weights, *counts in own[2]
        )
        write_lines(
            step.output(args.out / "tried.txt"), ["system lm_weight penalty smoothing errors words", *tried]
        )
        write_lines(
            step.output(args.out / "best"),
            [min(args.among.split() or tuned, key=lambda name: tuned[name][1])],
        )


if __name__ == "__main__":
    run_script(main)
