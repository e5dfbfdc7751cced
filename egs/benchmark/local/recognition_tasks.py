"""The tasks of phone recognition. Kaldi works with pyfa's `si`, converted."""

from pathlib import Path

import benchmark_layout as layout
from comparison import Bench, Comparison, read_output, relative_difference, require_agreement
from kaldi_programs import Kaldi, installed_kaldi, percent_errors, spell_transcripts
from run_pyfa_task import STATS_FILE
from stopwatch import Command, Timing

from pyfa.gmm import GmmStats
from pyfa.io.data_dir import DataDir
from pyfa.io.feature_set import FeatureSet
from pyfa.io.models import read_model
from pyfa.io.tables import read_table, read_text
from pyfa.io.tracking import note_read
from pyfa.pipeline.asr.systems import model_path

# Those of Kaldi's monophone recipe.
ALIGNMENT = (
    "--transition-scale=1",
    "--acoustic-scale=0.1",
    "--self-loop-scale=0.1",
    "--beam=10",
    "--retry-beam=40",
)


def time_system(bench: Bench, job: str, system: str) -> Timing:
    note_read(model_path(layout.PHONE_MODELS, system))
    note_read(layout.PHONE_CONFIG, by_content=True)
    return bench.time_pyfa(job, "--config", layout.PHONE_CONFIG, "--system", system)


def train_pass(bench: Bench) -> list[Comparison]:
    """Kaldi's graphs are compiled beforehand; pyfa builds its own in the pass."""
    peer, kaldi, theirs = "gmm-align-compiled+gmm-acc-stats-ali", installed_kaldi(), None
    remark = work = f"{sum(FeatureSet(layout.TRAIN_FEATURES).frames.values()):,} frames"
    stranded = time_system(bench, "train_pass", layout.STRANDED)
    plain = time_system(bench, "train_pass", layout.PLAIN)
    if kaldi:
        theirs = time_kaldi_pass(bench, kaldi)
        counts = read_model(bench.ours / STATS_FILE, GmmStats).counts
        expected = kaldi.statistics("gmm-sum-accs", bench.theirs / "stats")["OCCUPANCY"]
        what = "Baum-Welch's and Viterbi's counts of the Gaussians differ by"
        remark += "; " + require_agreement("train_pass", what, relative_difference(counts, expected), 0.1)
    return [
        Comparison("train_pass", peer, plain, theirs, remark),
        Comparison("stranded_pass", "a plain pass", stranded, plain, work),
    ]


def time_kaldi_pass(bench: Bench, kaldi: Kaldi) -> Timing:
    model, graphs = layout.KALDI_SYSTEM / "final.mdl", layout.KALDI_SYSTEM / "train.fsts"
    scp, alignments = layout.TRAIN_FEATURES / "feats.scp", f"ark:{bench.theirs}/alignments"
    note_read(model)

    def commands(graphs: Path, scp: Path) -> list[Command]:
        note_read(graphs)
        return [
            kaldi.command(
                "gmm-align-compiled", *ALIGNMENT, model, f"ark:{graphs}", f"scp,s,cs:{scp}", alignments
            ),
            kaldi.command("gmm-acc-stats-ali", model, f"scp:{scp}", alignments, bench.theirs / "stats"),
        ]

    least = commands(graphs.with_name("first.fsts"), bench.first_line(scp))
    return bench.watch.time(least, commands(graphs, scp), bench.theirs)


def decode(bench: Bench) -> list[Comparison]:
    peer, kaldi, references = "gmm-decode-faster", installed_kaldi(), DataDir(layout.TEST_DATA).text
    systems = {"decode": layout.PLAIN, "decode_stranded": layout.STRANDED}
    timings, transcripts, rates = {}, {}, {}
    for task, system in systems.items():
        timings[task] = time_system(bench, "decode", system)
        lines = read_output(bench.ours / system / "test.txt")
        transcripts[task] = {key: words.split() for key, words in lines.items()}
        rates[task] = percent_errors(references, transcripts[task])
    remarks = {task: f"PER {rate:.2f}" for task, rate in rates.items()}
    if kaldi is None:
        return [Comparison(task, peer, timings[task], None, remarks[task]) for task in systems]

    beam, scp = float(read_text(layout.KALDI_SYSTEM / "beam")), layout.TEST_FEATURES / "feats.scp"
    output = bench.theirs / "words"
    least, whole = ([kaldi.decoder(beam, own, output)] for own in (bench.first_line(scp), scp))
    theirs = bench.watch.time(least, whole, bench.theirs)
    rate = percent_errors(references, spell_transcripts(output.read_text()))
    widest = {key: row.fields for key, row in read_table(layout.KALDI_SYSTEM / "widest.txt").items()}
    remarks["decode"] += (
        f", Kaldi's {rate:.2f} at beam {beam:g} and {percent_errors(references, widest):.2f} at its widest; "
    )
    what = "the percentage of phones that differ from the latter is"
    remarks["decode"] += require_agreement("decode", what, percent_errors(widest, transcripts["decode"]), 5)
    # Another model gives other transcripts, so its speed counts if it is about as accurate.
    what, excess = "its points above Kaldi's PER are", rates["decode_stranded"] - rate
    remarks["decode_stranded"] += "; " + require_agreement("decode_stranded", what, excess, 5)
    return [Comparison(task, peer, timings[task], theirs, remarks[task]) for task in systems]
