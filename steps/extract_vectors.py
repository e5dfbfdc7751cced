#!/usr/bin/env python3
"""Write what a model makes of each utterance as a Kaldi archive, with utt2spk, for any toolkit.

factors       vectors.scp: the i-vector, or with factor analysis the session factors x
supervectors  vectors.scp: the means m + D y of the utterance enrolled alone, Gaussian by Gaussian
compensated   feats.scp: the frames, less their session's share
"""

from pyfa.run.step import StepParser, run_script


def main() -> None:
    parser = StepParser(__doc__, "speaker")
    parser.add_argument("kind", choices=["factors", "supervectors", "compensated"])
    parser.add_paths("stats", "model", out="vectors.scp or feats.scp, its archive, utt2spk and spk2gender")
    with parser.start() as step:
        from pyfa.io.archive import write_archive
        from pyfa.io.sessions import open_source, speech_of, utterances_of
        from pyfa.io.tables import write_table
        from pyfa.models.speaker.opening import load_model

        args, source = step.args, open_source(step.args.stats)
        speech, ids = speech_of(source), utterances_of(source)
        arrays = load_model(args.model, **step.context).extract(args.kind, source)
        name = "feats" if args.kind == "compensated" else "vectors"
        write_archive(step.output, args.out / name, zip(ids, arrays, strict=True))
        speaker = {key: speech.speaker[key] for key in ids}
        write_table(step.output(args.out / "utt2spk"), speaker)
        sex = {name: speech.sex[name] for name in speaker.values() if name in speech.sex}
        write_table(step.output(args.out / "spk2gender"), sex)


if __name__ == "__main__":
    run_script(main)
