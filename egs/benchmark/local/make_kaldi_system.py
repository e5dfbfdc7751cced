#!/usr/bin/env python3
"""Turn a plain recogniser into a Kaldi monophone system, so that both sides do the same work.

The graph is determinised and minimised as in Kaldi's recipes, and scaled so that every path has
pyfa's score divided by the language-model weight. Each word must be one phone of its own.
"""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmark_layout import first_of
from kaldi_programs import Kaldi

from pyfa.asr.grammar import Language
from pyfa.asr.hmm import Hmm
from pyfa.asr.language_model import Bigram
from pyfa.gmm import DiagGmm
from pyfa.io.data_dir import DataDir
from pyfa.io.kaldi_gmm import write_kaldi_gmm
from pyfa.io.tables import write_lines, write_table
from pyfa.models.asr.lang import Lang
from pyfa.models.asr.recogniser import Recogniser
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
    assert isinstance(language.grammar, Bigram)
    bigram, boundary = language.grammar, len(language.lexicon.words)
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
    parser = StepParser(__doc__, "asr")
    parser.add_argument("--kaldi-bin", type=str, help="Kaldi's programs (default: on PATH)")
    parser.add_paths("data", "lang", "model", out="the model, the graphs, words.txt and decode.conf")
    with parser.start() as step, tempfile.TemporaryDirectory() as temporary:
        args, kaldi, folder = step.args, Kaldi(step.args.kaldi_bin), Path(temporary)
        model = Recogniser.load(args.model, **step.context)
        system, (lm_weight, penalty, _) = model.system_, model.weights
        language = Lang.load(args.lang, **step.context).language(system.phones, system.states_per_phone)
        make_model(kaldi, system.hmm(), system.states_per_phone, folder)
        make_graph(kaldi, language, lm_weight, penalty, folder)
        for name in ("final.mdl", "HCLG.fst"):
            step.output(args.out / name).write_bytes((folder / name).read_bytes())

        numbers = {word: str(index + 1) for word, index in language.lexicon.word_ids.items()}
        write_table(step.output(args.out / "words.txt"), numbers)
        write_lines(step.output(args.out / "decode.conf"), [f"--acoustic-scale={1 / lm_weight}"])
        compiler = ["compile-train-graphs", folder / "tree", folder / "final.mdl", folder / "L.fst"]
        for data in (args.data, first_of(args.data)):
            text = {key: [numbers[word] for word in words] for key, words in DataDir(data).text.items()}
            write_table(folder / "text", text)
            graphs = kaldi.pipe([*compiler, f"ark:{folder}/text", "ark:-"])
            step.output(args.out / f"{data.name}.fsts").write_bytes(graphs)


if __name__ == "__main__":
    run_script(main)
