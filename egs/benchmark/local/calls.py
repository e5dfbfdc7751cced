"""The commands and estimators that users call, on the data and the model of a finished built-in recipe."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import pyfa
from pyfa.io.tables import decode_file
from pyfa.runner import Runner
from pyfa.settings import Settings

# Calls a method with these arguments, notes its time, and returns its result.
Timed = Callable[..., Any]


def column(table: Path) -> list[str]:
    return [line.split(maxsplit=1)[1] for line in decode_file(table).splitlines()]


def recognition_commands(work: Path) -> Iterator[list[object]]:
    model = work / "exp/model.npz"
    yield ["new", "tidigits", work / "new"]
    yield ["info", model]
    yield ["transcribe", model, *column(work / "data/test/wav.scp")]
    yield ["align", model, work / "data/train", work / "aligned"]
    yield ["train-align", work / "data/train", work / "trained"]


def verification_commands(work: Path) -> Iterator[list[object]]:
    model, store = [work / "exp/model.npz", "--channel=A"], work / "speakers.db"
    first, *others = sorted(set(column(work / "data/sre05/test/wav.scp")))
    (work / "pairs").write_text("".join(f"{first}\t{other}\n" for other in others))
    yield ["verify", *model, *others, first]
    yield ["score", *model, work / "pairs"]
    yield ["enroll", *model, store, "someone", *others]
    yield ["identify", *model, store, *others]
    yield ["forget", store, "someone"]
    yield ["adapt", model[0], work / "data/background", work / "adapted.npz"]


def recognition_estimators(timed: Timed, work: Path, settings: Settings) -> None:
    train, test = work / "exp/feats/train", work / "exp/feats/test"
    given: dict[str, Any] = {"config": settings, "runner": Runner(1)}
    timed(pyfa.FrontEnd(**given).transform, work / "data/train")
    plain = timed(pyfa.GMMHMM(pyfa.Lang.from_text(column(train / "text")), **given).fit, train)
    timed(plain.predict, test)
    timed(plain.align, test)
    classes = timed(pyfa.SpeakerClasses(count=4, **given).fit, train)
    timed(classes.predict, test)
    models: list[Any] = [kind(plain, classes) for kind in (pyfa.ClassAdapted, pyfa.ClassWeights)]
    models += [own(plain) for own in (pyfa.Stranded, pyfa.Retrained, pyfa.VTLN, pyfa.LDA, pyfa.SAT)]
    for model in *models, (triphones := pyfa.Triphones(plain)):
        timed(timed(model.fit, train).predict, test)
    timed(timed(pyfa.SubspaceGMM(triphones).fit, train).predict, test)


def verification_estimators(timed: Timed, work: Path, settings: Settings) -> None:
    background, enrol, test = (
        work / "exp/feats" / own for own in ("background", "sre05/enroll", "sre05/test")
    )
    given: dict[str, Any] = {"config": settings, "runner": Runner(1)}
    ubm = timed(pyfa.UBM(**given).fit, background)
    statistics = timed(ubm.statistics, background)
    factors, vectors = (timed(kind(ubm).fit, statistics) for kind in (pyfa.FactorAnalysis, pyfa.IVectors))
    back_ends = timed(pyfa.PLDA(vectors).fit, statistics), timed(pyfa.SVM(factors).fit, statistics)
    for model in ubm, factors, *back_ends:
        scores = timed(model.score_trials, timed(model.enroll, enrol), test)
    timed(pyfa.Calibrator().fit, scores.ravel(), np.arange(scores.size) % 2 == 0)
    labels = [str(number % 2) for number in range(len(column(background / "utt2spk")))]
    timed(timed(pyfa.Classifier(ubm).fit, background, labels).predict, test)
    timed(pyfa.RobustVerifier(**given).fit, work / "data/background")
