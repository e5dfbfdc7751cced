"""Write each system's transcripts, with a line for every utterance."""

import logging
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.ctm import write_ctm
from pyfa.io.tables import shown, write_lines, write_table
from pyfa.pipeline.asr.alignment import timed_words
from pyfa.pipeline.asr.decoding import Recogniser, default_weights, read_weights
from pyfa.pipeline.asr.scoring import TEST_SET
from pyfa.pipeline.asr.systems import BEST, variant_of
from pyfa.report.table import read_remarks
from pyfa.run.step import Step

logger = logging.getLogger(__name__)


def write_transcripts(
    step: Step, recogniser: Recogniser, weights_path: Path | None, out_dir: Path, summary_dir: Path
) -> None:
    words, sizes = recogniser.setups[""].language.lexicon.words, []
    tuned = (
        read_weights(weights_path)
        if weights_path
        else dict.fromkeys(recogniser.systems, default_weights(step))
    )
    best, marked = read_remarks(weights_path.with_name(BEST)) if weights_path else [], []
    for system in recogniser.systems:
        if weights_path and system not in tuned:
            raise UserError(f"{shown(weights_path)} has no line for {system}")
        model, weights, setup = recogniser.load(system), tuned[system], recogniser.setups[variant_of(system)]
        results = recogniser.decode(system, model, weights.smoothing, [(weights.lm_weight, weights.penalty)])
        spans = {key: found for key, (found,) in results.items()}
        text = {key: [words[word] for word in found[:, 0]] for key, found in spans.items()}
        for name in [system, BEST] if system in best else [system]:
            write_table(
                step.output(out_dir / name / f"{TEST_SET}.txt"),
                text | {key: [] for key in recogniser.unusable},
            )
            write_ctm(step.output(out_dir / name / f"{TEST_SET}.ctm"), timed_words(setup, spans))
            sizes.append(f"{name} {model.parameters_per_state}")
            marked += [name] * recogniser.uses_speaker_ids(system)
    sizes.sort(key=lambda line: line.split()[0] == BEST)

    notes = read_remarks(recogniser.model_dir / "train" / "plan" / "notes")
    notes += [f"best is {system}." for system in best]
    if recogniser.unusable:
        listing = summary_dir / "unusable"
        write_table(step.output(listing), recogniser.unusable)
        notes.append(
            f"Test utterances with no usable audio have empty transcripts, which count as errors: "
            f"{len(recogniser.unusable)}, such as '{min(recogniser.unusable)}'."
        )
        logger.warning("%s They are listed in %s", notes[-1], shown(listing))
    write_lines(step.output(summary_dir / "systems"), sizes)
    write_lines(step.output(summary_dir / "notes"), notes)
    write_lines(step.output(summary_dir / "speaker_ids"), marked)
