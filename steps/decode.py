#!/usr/bin/env python3
"""Transcribe a data directory. Every utterance gets a line, also one with no usable audio.

Without --weights, the decoding weights are an exported model's own, or else those of the settings.
"""

from itertools import chain

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "asr")
    parser.add_input("--weights", metavar="FILE", help="weights.txt from tune_decoding.py")
    parser.add_argument("--name", help="of the files (default: that of DATA's folder)")
    parser.add_paths(
        "data", "lang", "model", decode="NAME.txt, the words' times in NAME.ctm, and notes in NAME.json"
    )
    with parser.start() as step:
        from pyfa.io.ctm import write_ctm
        from pyfa.io.model_dir import model_name
        from pyfa.io.results import write_origin
        from pyfa.io.speech import Speech
        from pyfa.io.tables import write_table
        from pyfa.models.asr.recogniser import Recogniser

        args, speech = step.args, Speech(step.args.data)
        model = Recogniser.load(args.model, args.lang, **step.context).use_weights(args.weights, args.model)
        decoding = model.decoding(speech)
        decoding.warn_of_unusable()
        found = (decoding.timed_words if decoding.language.is_small else decoding.confident_words)(
            model.weights
        )

        name = args.name or speech.name
        transcripts = {key: [timed.word for timed in words] for key, words in found.items()}
        write_table(step.output(args.decode / f"{name}.txt"), transcripts)
        write_ctm(step.output(args.decode / f"{name}.ctm"), chain.from_iterable(found.values()))
        write_origin(
            step.output,
            args.decode,
            name,
            model=[model_name(args.model)],
            parameters=[model.system_.model.parameters_per_state],
            uses_speaker_ids=[decoding.uses_speaker_ids],
            notes=decoding.notes(model.lang),
            spellings=decoding.speller.decisive,
            unusable=[f"{key}: {reason}" for key, reason in decoding.unusable.items()],
        )


if __name__ == "__main__":
    run_script(main)
