"""A calibration that depends on the circumstances, and that holds back where it has met none like them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from pyfa.speaker.calibration import Calibration
from pyfa.speaker.evidence import Evidence

_HIDDEN, _NETWORKS, _ITERATIONS = 8, 4, 200
_PENALTY, _AMPLE_SPEAKERS, _FAMILIAR_PERCENT = 0.09, 60, 95
_DOUBTFUL_RATIO, _DOUBTFUL_SHARE = 1.5, 0.25


class Network(NamedTuple):
    """Of circumstances q (N, Q) and scores s (N, 2): exp(g) (s · [w 1−w] − θ), with [g θ] = [tanh(q A) q] B.

    The ratio always rises with the scores. The circumstances set only its slope and its zero.
    """

    hidden: np.ndarray  # A (Q, H)
    output: np.ndarray  # B (H + Q, 2)
    share: float  # w, from 0 to 1

    @classmethod
    def of(cls, parameters: np.ndarray, inputs: int) -> Self:
        hidden, output, share = np.split(parameters.astype(np.float32), [inputs * _HIDDEN, -1])
        return cls(hidden.reshape(inputs, _HIDDEN), output.reshape(-1, 2), share[0])

    def forward(self, inputs: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ratios, their slopes exp(g), and the units [tanh(q A) q]."""
        units = np.hstack([np.tanh(inputs @ self.hidden), inputs])
        log_slopes, zeros = (units @ self.output).T
        slopes = np.exp(log_slopes.clip(max=20))
        return slopes * (scores @ np.array([self.share, 1 - self.share]) - zeros), slopes, units


class Objective(NamedTuple):
    """The weighted logistic loss at a threshold, plus a penalty on A² and, but for its bias, on B²."""

    inputs: np.ndarray
    scores: np.ndarray
    labels: np.ndarray  # the probability of a target
    weights: np.ndarray
    threshold: float
    penalty: float

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        network = Network.of(parameters, self.inputs.shape[1])
        ratios, slopes, units = network.forward(self.inputs, self.scores)
        odds = ratios - self.threshold
        softened = np.logaddexp(0, odds)
        errors = self.weights * (np.exp(odds - softened) - self.labels)
        of_outputs = np.column_stack([errors * ratios, -errors * slopes])
        of_hidden = of_outputs @ network.output[:_HIDDEN].T * (1 - units[:, :_HIDDEN] ** 2)
        of_share = (errors * slopes) @ (self.scores[:, 0] - self.scores[:, 1])
        gradient = np.concatenate([self.inputs.T @ of_hidden, units.T @ of_outputs, of_share], axis=None)
        shrunk = np.append(parameters[:-3], np.zeros(3))
        loss = np.sum(self.weights * (softened - self.labels * odds), dtype=np.float64)
        return float(loss + self.penalty * shrunk @ shrunk), gradient + 2 * self.penalty * shrunk


@dataclass(frozen=True)
class Judge:
    """It has a plain calibration, for pairs that share nothing, and careful networks for any pair."""

    plain: Calibration
    ranges: np.ndarray  # (2, Q): the least and the greatest circumstances that it has met
    scales: np.ndarray  # (2,) of the scores
    networks: np.ndarray  # a row of parameters for each. Their ratios are averaged
    usual: np.ndarray  # the mean of the common traits,
    whitening: np.ndarray  # and what standardises them
    familiar_distance: float

    @classmethod
    def fit(
        cls,
        plain: Calibration,
        evidence: Evidence,
        is_target: np.ndarray,
        weights: np.ndarray,
        threshold: float,
        speakers: int,
    ) -> Self:
        """The fewer the speakers, the nearer it stays to one straight line, and the less sure it can be."""
        ranges = np.percentile(evidence.circumstances, [0.1, 99.9], axis=0)
        scales, inputs = evidence.scores.std(axis=0), _inputs(evidence, ranges)
        prior, doubt = 1 / (1 + np.exp(threshold)), 1 / (2 + 2 * speakers**2)
        as_target = prior * weights * np.where(is_target, 1, doubt)
        as_other = (1 - prior) * weights * np.where(is_target, doubt, 1)
        total = as_target + as_other
        shares = (total / total.sum() / (4 * prior * (1 - prior))).astype(np.float32)
        labels = (as_target / total).astype(np.float32)
        penalty = _PENALTY / min(speakers, _AMPLE_SPEAKERS)
        objective = Objective(inputs, evidence.scores / scales, labels, shares, threshold, penalty)
        networks = np.array([_trained(objective, seed) for seed in range(_NETWORKS)])

        traits = evidence.common_traits
        spreads = traits.std(axis=0) + 1e-6
        centred = (traits - traits.mean(axis=0)) / spreads
        root = np.linalg.cholesky(centred.T @ centred / len(centred) + 1e-4 * np.eye(len(spreads)))
        whitening = np.linalg.inv(root).T / spreads[:, None]
        distances = np.linalg.norm((traits - traits.mean(axis=0)) @ whitening, axis=1)
        familiar = float(np.percentile(distances, _FAMILIAR_PERCENT))
        return cls(plain, ranges, scales, networks, traits.mean(axis=0), whitening, familiar)

    def ratios(self, evidence: Evidence) -> np.ndarray:
        """The careful one, held near 0 where nothing is plainly shared, and never far above the plain one.

        So among pairs that share nothing, the order below the threshold is that of the scores.
        """
        plain, careful = self.plain.apply(evidence.plain), self._careful(evidence)
        doubtful = _DOUBTFUL_RATIO * np.tanh(_DOUBTFUL_SHARE * plain / _DOUBTFUL_RATIO)
        return np.minimum(
            np.maximum(plain, 2 * plain), careful + (1 - evidence.sharing) * (doubtful - careful).clip(0)
        )

    def _careful(self, evidence: Evidence) -> np.ndarray:
        inputs, scores = _inputs(evidence, self.ranges), evidence.scores / self.scales
        each = [Network.of(own, inputs.shape[1]).forward(inputs, scores)[0] for own in self.networks]
        return np.array(each, np.float64).mean(axis=0)

    def slopes(self, evidence: Evidence) -> np.ndarray:
        """How much the mean of the two ratios rises with one more unit of the normalised score."""
        raised = evidence._replace(cosine=evidence.cosine + evidence.cohort_deviation)
        higher, lower = (self._careful(own) + self.plain.apply(own.plain) for own in (raised, evidence))
        return (higher - lower) / 2

    def familiarity(self, evidence: Evidence) -> np.ndarray:
        """1 for speech like the training data's, falling to 0 with the Mahalanobis distance beyond that."""
        distances = np.linalg.norm((evidence.common_traits - self.usual) @ self.whitening, axis=1)
        return np.exp(-0.5 * (distances - self.familiar_distance).clip(0) ** 2)


def _trained(objective: Objective, seed: int) -> np.ndarray:
    from scipy.optimize import minimize  # slow to import, and only training needs it

    size, rng = objective.inputs.shape[1], np.random.default_rng(seed)
    start = np.concatenate([rng.normal(0, 0.5, size * _HIDDEN), np.zeros(2 * (_HIDDEN + size)), [0.5]])
    bounds = [(None, None)] * (len(start) - 1) + [(0, 1)]
    return minimize(objective, start, jac=True, bounds=bounds, options={"maxiter": _ITERATIONS}).x


def _inputs(evidence: Evidence, ranges: np.ndarray) -> np.ndarray:
    """Each circumstance from −3 to 3, and a 1."""
    low, high = ranges
    scaled = 6 * (evidence.circumstances.clip(low, high) - (low + high) / 2) / (high - low + 1e-9)
    return np.column_stack([scaled, np.ones(len(scaled))]).astype(np.float32)
