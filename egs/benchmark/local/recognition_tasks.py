"""The tasks of phone recognition. Kaldi works with pyfa's `si`, converted."""

from pathlib import Path

import numpy as np
from benchmark_layout import CONF, FEATURES, KALDI_SYSTEM, LANG, MODELS, SCRIPTS
from comparison import Bench, Comparison, read_output, relative_difference, require_agreement
from kaldi_programs import Kaldi, percent_errors, spell_transcripts
from stopwatch import Command, Timing

from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.tables import read_table, read_text
from pyfa.io.tracking import note_read
from pyfa.paths import ROOT

TRAIN, TEST = FEATURES / "train", FEATURES / "test"
CONFIG = f"--config={CONF / 'phones.yaml'}"
# Those of Kaldi's monophone recipe.
ALIGNMENT = "--transition-scale=1 --acoustic-scale=0.1 --self-loop-scale=0.1 --beam=10 --retry-beam=40"


def model_of(system: str) -> Path:
    note_read(MODELS / system / "model.npz")
    return MODELS / system


def train_pass(bench: Bench) -> list[Comparison]:
    """Kaldi's graphs are compiled beforehand; pyfa builds its own in the pass."""
    remark = work = f"{sum(FeatureSet(TRAIN).frames.values()):,} frames"
    script, theirs = SCRIPTS / "run_e_step.py", None
    stranded = bench.time_pyfa(script, TRAIN, model_of("ssgmm32"), "--lang", LANG, CONFIG)
    plain = bench.time_pyfa(script, TRAIN, model_of("si"), "--lang", LANG, CONFIG)
    if kaldi := bench.kaldi:
        theirs = bench.time_peer(lambda data: kaldi_pass(kaldi, data, bench.theirs), TRAIN)
        expected = kaldi.statistics("gmm-sum-accs", bench.theirs / "stats")["counts"]
        difference = relative_difference(np.load(bench.ours / "stats.npz")["counts"], expected)
        what = "Baum-Welch's and Viterbi's counts of the Gaussians differ by"
        remark += "; " + require_agreement("train_pass", what, difference, 0.1)
    return [
        Comparison("train_pass", "gmm-align-compiled+gmm-acc-stats-ali", plain, theirs, remark),
        Comparison("stranded_pass", "a plain pass", stranded, plain, work),
    ]


def kaldi_pass(kaldi: Kaldi, data: Path, out: Path) -> list[Command]:
    model, graphs = KALDI_SYSTEM / "final.mdl", KALDI_SYSTEM / f"{data.name}.fsts"
    scp, alignments = data / "feats.scp", f"ark:{out}/alignments"
    note_read(model)
    note_read(graphs)
    align = kaldi.command("gmm-align-compiled", *ALIGNMENT.split())
    return [
        [*align, model, f"ark:{graphs}", f"scp,s,cs:{scp}", alignments],
        kaldi.command("gmm-acc-stats-ali", model, f"scp:{scp}", alignments, out / "stats"),
    ]


def time_decoding(bench: Bench, system: str) -> tuple[Timing, dict[str, list[str]]]:
    timing = bench.time_pyfa(ROOT / "steps/decode.py", TEST, LANG, model_of(system), CONFIG)
    return timing, {key: words.split() for key, words in read_output(bench.ours / "test.txt").items()}


def decode(bench: Bench) -> list[Comparison]:
    references, theirs = DataDir(TEST).text, None
    plain, plain_words = time_decoding(bench, "si")
    stranded, stranded_words = time_decoding(bench, "ssgmm32")
    stranded_rate = percent_errors(references, stranded_words)
    remark, stranded_remark = f"PER {percent_errors(references, plain_words):.2f}", f"PER {stranded_rate:.2f}"
    if kaldi := bench.kaldi:
        beam, output = float(read_text(KALDI_SYSTEM / "beam")), bench.theirs / "words"
        theirs = bench.time_peer(lambda data: [kaldi.decoder(beam, data / "feats.scp", output)], TEST)
        rate = percent_errors(references, spell_transcripts(output.read_text()))
        widest = {key: row.fields for key, row in read_table(KALDI_SYSTEM / "widest.txt").items()}
        widest_rate = percent_errors(references, widest)
        remark += f", Kaldi's {rate:.2f} at beam {beam:g} and {widest_rate:.2f} at its widest; "
        what = "the percentage of phones that differ from the latter is"
        remark += require_agreement("decode", what, percent_errors(widest, plain_words), 5)
        # Another model gives other transcripts, so its speed counts if it is about as accurate.
        what = "its points above Kaldi's PER are"
        stranded_remark += "; " + require_agreement("decode_stranded", what, stranded_rate - rate, 5)
    return [
        Comparison("decode", "gmm-decode-faster", plain, theirs, remark),
        Comparison("decode_stranded", "gmm-decode-faster", stranded, theirs, stranded_remark),
    ]
