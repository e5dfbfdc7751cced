#!/usr/bin/env python3
"""Time the stages of egs/librispeech_asr on one core, from audio to score."""

import shutil
import sys
from pathlib import Path

from stopwatch import depend_on_timed_code, measure

from pyfa.paths import ROOT
from pyfa.run.step import StepParser, run_script

# The first and last stages of each.
PHASES = {"features": (0, 2), "training": (3, 3), "decoding": (4, 4), "best": (5, 7)}


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_input("data", help="from librispeech_asr's prepare_sentences.py")
    parser.add_output("out_dir", help="receives sentences.txt, and the run in sentences/")
    with parser.start() as step:
        from pyfa.io.tables import decode_file, write_table
        from pyfa.io.tracking import note_read

        depend_on_timed_code()
        recipe, work = ROOT / "egs/librispeech_asr", step.args.out_dir / "sentences"
        settings, protocol = recipe / "conf/recipe.yaml", recipe / "conf/protocol.yaml"
        for file in recipe / "run.sh", settings, protocol, step.args.data / "lm.arpa":
            note_read(file)
        shutil.rmtree(work, ignore_errors=True)
        command = ["env", f"PYFA_CONFIG={settings}", recipe / "run.sh", "--nj=1", "--config", protocol]
        command += ["--work-dir", work]
        found: dict[str, object] = {}
        for phase, (first, last) in PHASES.items():
            stages = [f"--stage={first}", f"--stop-stage={last}"]
            found[phase] = used = measure([*command, "--data", step.args.data, *stages], cores=1)
            print(f"    pyfa, {phase}: {used.cpu:.0f} CPU s")
        inputs = work / "exp/model.npz", step.args.data / "train", work / "aligned"
        found["aligning"] = measure([Path(sys.executable).with_name("pyfa"), "align", *inputs], cores=1)
        rows = (line.split("\t") for line in decode_file(work / "exp/results.tsv").splitlines())
        rates = {row[0]: row[4] for row in rows if row[2] == "all"}
        found |= {"wer": rates["si+tri+lda+sat"], "best_wer": rates["best"]}
        write_table(step.output(step.args.out_dir / "sentences.txt"), found)


if __name__ == "__main__":
    run_script(main)
