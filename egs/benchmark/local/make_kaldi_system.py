#!/usr/bin/env python3
"""Turn pyfa's `si` into a Kaldi monophone system, so that both sides do the same work.

The graph is determinised and minimised as in Kaldi's recipes, and scaled so that every path has
pyfa's score divided by the language-model weight. Each word must be one phone of its own.
"""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmark_layout import PHONE_CONFIG, PHONE_MODELS, PLAIN
from kaldi_programs import Kaldi, required_kaldi

from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.gmm import DiagGmm
from pyfa.io.data_dir import DataDir
from pyfa.io.kaldi_gmm import write_kaldi_gmm
from pyfa.io.models import load_model
from pyfa.io.tables import write_lines, write_table
from pyfa.io.tracking import note_read
from pyfa.pipeline.asr.systems import model_path
from pyfa.pipeline.asr.training_set import Setup, load_acoustic_model
from pyfa.settings import load_settings
from pyfa.run.step import StepParser, run_script

# Kaldi numbers phones and words from 1. The symbol after the last marks a back-off arc.
SILENCE = 1


def topology(hmm: Hmm, states_per_phone: int) -> Iterator[str]:
    """An entry for each phone, so that it can hold the trained loop probabilities."""
    yield "<Topology>"
    for phone, loops in enumerate(hmm.loops.reshape(-1, states_per_phone), start=1):
        yield f"<TopologyEntry> <ForPhones> {phone} </ForPhones>"
        for n, loop in enumerate(loops):
            moves = f"<Transition> {n} {loop} <Transition> {n + 1} {1 - loop}"
            yield f"<State> {n} <PdfClass> {n} {moves} </State>"
        yield f"<State> {states_per_phone} </State> </TopologyEntry>"
    yield "</Topology>"


def lexicon_arcs(language: Language) -> Iterator[str]:
    """Node 0 is the start, 1 lies before a word and 2 before a silence."""
    lexicon, silence = language.lexicon, language.silence_probability
    for target, cost in ((1, -math.log1p(-silence)), (2, -math.log(silence))):
        yield f"0 {target} 0 0 {cost}"
        for word, phone in zip(lexicon.entry_words, lexicon.entry_phones, strict=True):
            yield f"1 {target} {lexicon.phones.index(phone) + 1} {lexicon.word_ids[word] + 1} {cost}"
    yield f"2 1 {SILENCE} 0"
    yield "1"


def grammar_arcs(language: Language, word_cost: float) -> Iterator[str]:
    """A node for each history, the start's first, and one to back off to."""
    bigram, boundary = language.bigram, len(language.lexicon.words)
    backed_off = boundary + 1
    for history in (boundary, *range(boundary)):
        yield f"{history} {backed_off} {boundary + 1} 0 {-bigram.backoffs[history]}"
    listed = zip(*bigram.pairs.T, bigram.log_probs, strict=True)
    for history, word, log_prob in (*listed, *((backed_off, *item) for item in enumerate(bigram.unigrams))):
        if word == boundary:
            yield f"{history} {-log_prob}"
        else:
            yield f"{history} {word} {word + 1} {word + 1} {word_cost - log_prob}"


def make_model(kaldi: Kaldi, hmm: Hmm, states_per_phone: int, folder: Path) -> None:
    """Write final.mdl and tree: Kaldi makes a flat model, and pyfa's mixtures take the place of its own."""
    write_lines(folder / "topo", topology(hmm, states_per_phone))
    start = ["gmm-init-mono", "--binary=false", folder / "topo", hmm.gmm.dimension, "-", folder / "tree"]
    text = kaldi.pipe(start).partition(b"<DiagGMM>")[0]
    for mixture in zip(hmm.gmm.weights, hmm.gmm.means, hmm.gmm.variances, strict=True):
        write_kaldi_gmm(folder / "mixture", DiagGmm(*mixture), binary=False)
        text += (folder / "mixture").read_bytes()
    kaldi.pipe(["gmm-copy", "-", folder / "final.mdl"], source=text)


def make_graph(kaldi: Kaldi, language: Language, lm_weight: float, penalty: float, folder: Path) -> None:
    """Write L.fst and HCLG.fst, beside the model and the tree."""

    def compile_arcs(name: str, arcs: list[str], order: str) -> None:
        sort = ["fstarcsort", f"--sort_type={order}", "-", folder / name]
        kaldi.pipe(["fstcompile"], sort, source="".join(f"{arc}\n" for arc in arcs).encode())

    phone_mark, word_mark = len(language.lexicon.phones) + 1, len(language.lexicon.words) + 1
    compile_arcs("L.fst", [*lexicon_arcs(language)], "olabel")
    compile_arcs("L_marked.fst", [*lexicon_arcs(language), f"1 1 {phone_mark} {word_mark}"], "olabel")
    compile_arcs("G.fst", [*grammar_arcs(language, penalty / lm_weight)], "ilabel")
    write_lines(folder / "marks", [str(phone_mark)])

    model, labels, marks = folder / "final.mdl", folder / "labels", folder / "transition_marks"
    monophones = ["--context-size=1", "--central-position=0", f"--read-disambig-syms={folder / 'marks'}"]
    kaldi.pipe(
        ["fsttablecompose", folder / "L_marked.fst", folder / "G.fst"],
        ["fstdeterminizestar", "--use-log=true"],
        ["fstminimizeencoded"],
        ["fstpushspecial"],
        ["fstcomposecontext", *monophones, labels],
        ["fstarcsort", "--sort_type=ilabel", "-", folder / "CLG.fst"],
    )
    kaldi.pipe(
        ["make-h-transducer", f"--disambig-syms-out={marks}", labels, folder / "tree", model],
        ["fsttablecompose", "-", folder / "CLG.fst"],
        ["fstdeterminizestar", "--use-log=true"],
        ["fstrmsymbols", marks],
        ["fstrmepslocal"],
        ["fstminimizeencoded"],
        ["add-self-loops", f"--self-loop-scale={1 / lm_weight}", "--reorder=true", model],
        ["fstconvert", "--fst_type=const", "-", folder / "HCLG.fst"],
    )


def main() -> None:
    parser = StepParser(__doc__, "benchmark")
    parser.add_output("out_dir", help="receives the model, the graphs, words.txt and decode.conf")
    with parser.start() as step, tempfile.TemporaryDirectory() as temporary:
        kaldi, folder = required_kaldi(), Path(temporary)
        setup = load_model(PHONE_MODELS / "train/setup.npz", Setup)
        hmm, lexicon = (
            load_acoustic_model(model_path(PHONE_MODELS, PLAIN), setup).hmm(),
            setup.language.lexicon,
        )
        note_read(PHONE_CONFIG, by_content=True)
        settings = load_settings("asr", [PHONE_CONFIG])
        lm_weight = settings["decoding.lm_weight"]

        make_model(kaldi, hmm, lexicon.states_per_phone, folder)
        make_graph(kaldi, setup.language, lm_weight, settings["decoding.penalty"], folder)
        numbers = {word: index + 1 for word, index in lexicon.word_ids.items()}
        text = DataDir(PHONE_MODELS / "train").text
        lines = [" ".join([key, *(str(numbers[word]) for word in text[key])]) + "\n" for key in text]
        compiler = ["compile-train-graphs", *(folder / name for name in ("tree", "final.mdl", "L.fst"))]
        for name, own in (("train.fsts", lines), ("first.fsts", lines[:1])):
            kaldi.pipe([*compiler, "ark:-", f"ark:{folder / name}"], source="".join(own).encode())

        out_dir = step.args.out_dir
        for name in ("final.mdl", "HCLG.fst", "train.fsts", "first.fsts"):
            step.output(out_dir / name).write_bytes((folder / name).read_bytes())
        write_table(step.output(out_dir / "words.txt"), numbers)
        write_lines(step.output(out_dir / "decode.conf"), [f"--acoustic-scale={1 / lm_weight}"])


if __name__ == "__main__":
    run_script(main)
