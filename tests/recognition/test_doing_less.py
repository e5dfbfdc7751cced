"""Work that is skipped or shared gives what the whole work does."""

import numpy as np
import pytest

import pyfa
from pyfa.asr.vtln import Warper
from pyfa.io.speech import Speech
from pyfa.models.asr import training_set, tuning
from pyfa.models.asr.trail import Trail, rounds_of


@pytest.mark.parametrize("is_on_disk", [False, True])
def test_a_job_that_runs_again_finds_the_same_trail(tmp_path, is_on_disk):
    stem, held, seen = tmp_path / "trail" if is_on_disk else None, {}, []
    for done in 0, 1, 1, 2, 0:
        for ids in ["a"], ["b", "c"]:
            with Trail(stem, done, held).marks(ids, lambda: np.zeros(1)) as marks:
                seen.append(marks[0])
                marks += len(ids)
    assert seen == [0, 0, 1, 2, 1, 2, 2, 4, 0, 0]
    assert bool(held) != is_on_disk


def test_rounds_hold_each_pass_once():
    assert rounds_of(7, lambda done: 1 + done) == [range(1), range(1, 3), range(3, 7)]
    assert rounds_of(0, lambda _: 4) == []


def test_passes_along_a_trail_train_what_whole_searches_do(built, monkeypatch):
    base = pyfa.load(built / "si", lang=built / "lang", variants={"iterations": 6})
    guided = pyfa.Retrained(base).fit(built / "feats/train").states_
    monkeypatch.setattr(training_set, "_ROUND", 1)
    whole = pyfa.Retrained(base).fit(built / "feats/train").states_
    moved, apart = (np.abs(whole.means - own.means).mean() for own in (base.states_, guided))
    assert apart < 0.05 * moved


def test_a_model_knows_the_warps_of_its_training_speech_until_it_is_exported(built, tmp_path, monkeypatch):
    model, choose, calls = pyfa.load(built / "lda", lang=built / "lang"), Warper.choose, []
    monkeypatch.setattr(Warper, "choose", lambda *own: calls.append(1) or choose(*own))
    known = model.posteriors(built / "feats/train")
    assert not calls
    model.export(tmp_path / "model.npz")
    chosen = pyfa.load(tmp_path / "model.npz").posteriors(built / "feats/train")
    assert len(calls) == len(known)
    assert all(np.array_equal(*pair) for pair in zip(known, chosen, strict=True))


@pytest.mark.parametrize("name", ["si", "ssgmm"])
def test_lattices_tune_a_graph_as_its_own_searches_do(built, monkeypatch, name):
    settings = {"decoding": {"penalty": -60}, "tuning": {"penalties": [-60, -40, -20, 0, 20]}}
    model = pyfa.load(built / name, lang=built / "lang", **settings)
    blurred = model.with_states(variances=8 * model.states_.variances)  # so that the penalty matters
    decoding = blurred.decoding(Speech(built / "feats/test"))
    searched = tuning.tune(decoding)
    monkeypatch.setattr(tuning, "_MOST_GRAPH_WORK", 0)
    rescored = tuning.tune(decoding)
    best = rescored.best._replace(smoothing=searched.best.smoothing)
    least = min(searched.errors.values())
    assert searched.errors[best] <= least + 2 < searched.errors[best._replace(penalty=-60)] - 2
