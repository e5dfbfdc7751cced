"""Train the network of pyfa.features.detector, by back-propagation and Adam."""

from itertools import pairwise

import numpy as np
from scipy.special import expit

from pyfa.features.detector import ANALYSIS, DILATIONS, Weights, layers, levelled

SPEECH, OTHER, EITHER = 1, 0, -1  # the labels
CHANNELS = 64
_PIECES, _PIECE_FRAMES = 16, 125
_PEAK_RATE, _DECAY = 2e-3, 0.05


def gradients(weights: Weights, inputs: np.ndarray, labels: np.ndarray) -> tuple[float, list[np.ndarray]]:
    """The mean logistic loss of the labelled frames, and its gradient for each array of the weights."""
    *active, odds = layers(weights, inputs)
    shares = (labels != EITHER) / np.count_nonzero(labels != EITHER)
    error = (shares * (expit(odds) - labels)).astype(inputs.dtype)
    result, back = [error @ active[-1], error.sum()], np.outer(error, weights[-2]) * (active[-1] > 0)
    for number, step in reversed(list(enumerate(DILATIONS))):
        own, taps = active[number], weights[2 * number]
        of_taps = own[:-step].T @ back[step:], own.T @ back, own[step:].T @ back[:-step]
        result = [np.stack(of_taps), back.sum(axis=0), *result]
        if number:
            through = back @ taps[1].T
            through[:-step] += back[step:] @ taps[0].T
            through[step:] += back[:-step] @ taps[2].T
            back += through * (own > 0)
    return float(shares @ np.logaddexp(0, np.where(labels, -odds, odds))), result


def random_weights(rng: np.random.Generator) -> list[np.ndarray]:
    weights = []
    for inputs, outputs in pairwise([ANALYSIS.filters, *[CHANNELS] * len(DILATIONS)]):
        weights += [rng.normal(0, 0.6 * (3 * inputs) ** -0.5, (3, inputs, outputs)), np.zeros(outputs)]
    return [own.astype(np.float32) for own in (*weights, rng.normal(0, 0.05, CHANNELS), np.zeros(()))]


def train(bands: np.ndarray, labels: np.ndarray, steps: int, rng: np.random.Generator) -> list[np.ndarray]:
    weights, losses = random_weights(rng), []
    means, squares = ([np.zeros_like(own) for own in weights] for _ in range(2))
    for step in range(1, steps + 1):
        times = rng.integers(len(bands) - _PIECE_FRAMES, size=(_PIECES, 1)) + np.arange(_PIECE_FRAMES)
        # A random smooth equaliser for each piece, so that the examples do not wear out.
        colour = np.cos(np.outer(range(1, 7), np.linspace(0, np.pi, ANALYSIS.filters)))
        gains = (rng.normal(0, 0.4, (_PIECES, 1, len(colour))) @ colour).astype(np.float32)
        inputs = levelled((bands[times] + gains).reshape(times.size, -1))
        loss, slopes = gradients(weights, inputs, labels[times.ravel()])
        rate = _PEAK_RATE * min(step / 500, 1 - step / steps)
        for own, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            own -= rate * (mean / (np.sqrt(square) + 1e-8) + _DECAY * own)
        losses.append(loss)
        if step % 2000 == 0:
            print(f"Step {step:,} of {steps:,}: loss {np.mean(losses[-2000:]):.4f}", flush=True)
    return weights
