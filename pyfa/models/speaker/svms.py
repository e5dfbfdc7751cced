"""Enrol speakers as SVMs. The impostors' supervectors are in memory, so that follows svm.impostors.

NAP's projection is applied in training only. The weights then lie in the projected space, where they give
a test's vector the same score whether or not it is projected.
"""

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from pyfa.errors import UserError
from pyfa.io.sessions import Sessions
from pyfa.models.estimator import Estimator
from pyfa.runner import Runner
from pyfa.speaker import svm
from pyfa.speaker.system import Impostors

_PRODUCT_PARTS = 8  # fixed, so that the rounding does not depend on the cores


def gram_of(vectors: np.ndarray, runner: Runner) -> np.ndarray:
    parts = np.array_split(vectors, _PRODUCT_PARTS, axis=1)
    return reduce(operator.iadd, runner.threads.map(lambda part: part @ part.T, parts, "Gram matrix"))


def in_order(sessions: Sessions, ids: list[str]) -> Sessions:
    return replace(sessions, speaker={key: sessions.speaker[key] for key in ids})


def enrol_svms(
    owner: Estimator,
    impostors: Impostors,
    supervectors: Callable[[Sessions], np.ndarray],
    sessions: Sessions,
    groups: dict[str, list[str]],
    masked: set[str],
) -> Iterator[tuple[str, np.ndarray]]:
    """Each group's weights and bias. Neither its own speaker nor a masked one is among its negatives."""
    runner, people = owner.runner, np.array(impostors.people)
    is_stranger, fit = (
        ~np.isin(people, list(masked)),
        partial(svm.fit, impostors.gram, cost=owner.settings["svm.cost"]),
    )

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        parts = np.array_split(right, _PRODUCT_PARTS, axis=1)
        return np.hstack(list(runner.threads.map(partial(np.matmul, left), parts, "products")))

    for shard in sessions.shards(groups):
        vectors, boundaries = supervectors(in_order(sessions, shard.sessions)), np.cumsum(shard.sizes)[:-1]
        own_vectors, cross_grams = (
            np.split(vectors, boundaries),
            np.split(product(vectors, impostors.vectors.T), boundaries),
        )
        targets = [
            svm.Target(
                own @ own.T,
                cross_gram,
                np.flatnonzero(is_stranger & (people != sessions.person(groups[name][0]))),
            )
            for own, cross_gram, name in zip(own_vectors, cross_grams, shard.speakers, strict=True)
        ]
        if not all(len(target.negatives) for target in targets):
            raise UserError(
                "an SVM needs impostors who are neither enrolled nor tested, and the model has none"
            )
        fits = list(runner.map(fit, targets, "SVMs"))
        shares = product(np.array([own[1] for own in fits], np.float32), impostors.vectors)
        for name, own, (weights, _, bias), share in zip(
            shard.speakers, own_vectors, fits, shares, strict=True
        ):
            yield name, np.append(weights @ own + share, bias).astype(np.float32)
