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
    parser.add_argument(
        "--prefer-first", action="store_true", help="leave the first candidate only on clear evidence"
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
        from pyfa.models.asr.tuning import choose_best, tune
        from pyfa.runner import progress

        args, speech = step.args, Speech(step.args.data)
        paths = {model_name(path): path for path in args.models}
        among = args.among.split() or list(paths)
        if len(paths) < len(args.models) or not paths.keys() >= set(among):
            raise UserError("the models' folders must differ in name, and --among must name some of them")
        lang = Lang.load(args.lang, **step.context)
        ids = evenly_spaced(speech.utterances, step.settings["tuning.max_utterances"])

        tunings = {}
        tried = ["system lm_weight penalty smoothing errors words"]
        for name, path in progress(paths.items(), "Systems", len(paths)):
            tuning = tunings[name] = tune(Recogniser.load(path, lang, **step.context).decoding(speech, ids))
            for point, count in tuning.errors.items():
                tried.append(" ".join(map(str, [name, *point, count, tuning.words])))
        write_weights(
            step.output(args.out / "weights.txt"), {name: own.best for name, own in tunings.items()}
        )
        write_lines(step.output(args.out / "tried.txt"), tried)
        write_lines(
            step.output(args.out / "best"),
            [choose_best({name: tunings[name] for name in among}, args.prefer_first)],
        )


if __name__ == "__main__":
    run_script(main)
