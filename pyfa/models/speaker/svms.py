"""Enrol speakers as SVMs. The impostors' supervectors are in memory, so that follows svm.impostors.

NAP's projection is applied in training only. The weights then lie in the projected space, where they give
a test's vector the same score whether or not it is projected.
"""

import operator
from collections.abc import Callable, Iterator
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
    is_stranger = ~np.isin(people, list(masked))
    fit = partial(svm.fit, impostors.gram, cost=owner.settings["svm.cost"])

    def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        parts = np.array_split(right, _PRODUCT_PARTS, axis=1)
        return np.hstack(list(runner.threads.map(partial(np.matmul, left), parts, "products")))

    for shard in sessions.shards(groups):
        vectors = supervectors(sessions.in_order(shard.sessions))
        boundaries = np.cumsum(shard.sizes)[:-1]
        positives = np.split(vectors, boundaries)
        cross_grams = np.split(product(vectors, impostors.vectors.T), boundaries)
        targets = []
        for name, own, cross_gram in zip(shard.speakers, positives, cross_grams, strict=True):
            negatives = np.flatnonzero(is_stranger & (people != sessions.person(groups[name][0])))
            if not len(negatives):
                raise UserError("an SVM needs impostors who are neither enrolled nor tested, and has none")
            targets.append(svm.Target(own @ own.T, cross_gram, negatives))
        own_weights, impostor_weights, biases = zip(*runner.map(fit, targets, "SVMs"), strict=True)
        shares = product(np.array(impostor_weights, np.float32), impostors.vectors)
        for i, name in enumerate(shard.speakers):
            yield name, np.append(own_weights[i] @ positives[i] + shares[i], biases[i]).astype(np.float32)
