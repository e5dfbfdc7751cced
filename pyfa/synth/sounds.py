"""Generated sounds that are not speech. Each function draws one source, and gives `length` samples of it."""

from collections.abc import Callable

import numpy as np
from scipy import fft

Sound = Callable[[int, int, np.random.Generator], np.ndarray]


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(low * (high / low) ** rng.random())


def coloured(samples: np.ndarray, rate: int, rng: np.random.Generator, deviation_db: float = 7) -> np.ndarray:
    """Filter by a random spectrum: a slope, and gains at 3 to 24 frequencies. The ends wrap round."""
    size = fft.next_fast_len(len(samples), real=True)
    octaves = np.log2(1 + fft.rfftfreq(size, 1 / rate) / 100)
    knots = np.linspace(0, octaves[-1], rng.integers(3, 25))
    decibels = rng.normal(0, deviation_db, len(knots)) + rng.uniform(-1, 0.5) * deviation_db * knots
    gains = np.interp(octaves, knots, 10 ** (decibels / 20)).astype(np.float32)
    return fft.irfft(fft.rfft(np.asarray(samples, np.float32), size) * gains, size)[: len(samples)]


def hiss(length: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Steady noise, as of a fan or rain."""
    return coloured(rng.standard_normal(length, np.float32), rate, rng)


def gusts(length: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Noises that swell and fade, as of traffic, wind or a rotor."""
    total = np.zeros(length, np.float32)
    for _ in range(rng.integers(1, 4)):
        hertz = log_uniform(0.3, 30, rng)
        is_regular = rng.random() < 0.3
        swell = _sine(np.full(length, hertz), rate) if is_regular else _wander(length, hertz / rate, rng)
        total += standardised(hiss(length, rate, rng) * np.exp(rng.uniform(0.3, 1.8) * swell))
    return total


def hum(length: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """The harmonics of mains or of an engine."""
    drift = rng.choice([0, 0.01, 0.08]) * _wander(length, log_uniform(0.1, 3, rng) / rate, rng)
    buzz = coloured(_buzz(log_uniform(25, 500, rng) * np.exp(drift), rate), rate, rng, 10)
    return standardised(buzz) + log_uniform(0.01, 1, rng) * standardised(hiss(length, rate, rng))


def knocks(length: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Clicks, ticks, steps and bursts of noise."""
    events = []
    for _ in range(rng.integers(1, 5)):
        size = int(rate * log_uniform(0.004, 0.8, rng))
        fading = np.exp(-rng.choice([0, 3, 7]) * np.arange(size) / size)
        events.append(standardised(coloured(rng.standard_normal(size), rate, rng, 10) * fading))
    return _scattered(events, length, rate * log_uniform(0.05, 1.5, rng), rng)


def beeps(length: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Keypad and dial tones, alarms and sweeps."""
    size, count = int(rate * log_uniform(0.04, 1.5, rng)), rng.integers(1, 4)
    glide = np.exp(rng.choice([0, 0, 0, 1]) * rng.normal(0, 0.6) * np.linspace(0, 1, size))
    wave = _buzz if rng.random() < 0.3 else _sine
    events = [
        sum(wave(log_uniform(150, 3200, rng) * glide, rate) for _ in range(count))
        for _ in range(rng.integers(1, 9))
    ]
    return _scattered(list(map(np.asarray, events)), length, size * rng.uniform(1, 2.5), rng)


def tune(length: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Notes of one instrument or bell."""
    beat, lowest = rate * log_uniform(0.08, 0.8, rng), log_uniform(70, 900, rng)
    size = int(beat * rng.uniform(0.7, 3))
    times, numbers = np.arange(size) / rate, np.arange(1, rng.integers(2, 12))
    partials = numbers ** rng.choice([1, 1, rng.uniform(1, 1.6)])
    levels = rng.lognormal(0, 0.8, len(numbers)) * numbers ** -rng.uniform(0.3, 2)
    envelope = np.minimum(1, np.minimum(times / log_uniform(0.002, 0.08, rng), (times[-1] - times) / 0.01))
    envelope *= np.exp(-rng.uniform(0, 6) * times / times[-1])
    vibrato = 1 + rng.choice([0, 0, 0.015]) * np.sin(2 * np.pi * rng.uniform(4, 7) * times)
    notes = [
        envelope
        * sum(level * _sine(hertz * vibrato * own, rate) for own, level in zip(partials, levels, strict=True))
        for hertz in lowest * 2 ** (rng.integers(0, 20, rng.integers(2, 9)) / 12)
    ]
    return _scattered(notes, length, beat, rng)


def calls(length: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Barks, whines and chirps: a rough pitch that rises and falls, through resonances that stay still."""
    pitch, seconds, roughness = 170 * 14 ** rng.beta(1.5, 2.5), log_uniform(0.07, 0.7, rng), rng.random()
    if pitch < 350:  # or it would be a vowel
        roughness = 0.6 + 0.4 * roughness
    rise, depth, events = rng.uniform(0.15, 1), rng.uniform(0.05, 0.7), []
    for _ in range(rng.integers(2, 9)):
        size = int(rate * seconds * rng.lognormal(0, 0.3))
        arch = np.sin(np.pi * np.linspace(0, 1, size) ** (rise * rng.lognormal(0, 0.2))).clip(0)
        bend = depth * (arch - 0.5) + rng.normal(0, 0.1) + 0.08 * roughness * _wander(size, 150 / rate, rng)
        source = standardised(_buzz(pitch * np.exp(bend), rate)) + 1.5 * roughness**2 * rng.normal(size=size)
        events.append(arch ** rng.uniform(0.5, 3) * source)
    total = _scattered(events, length, rate * seconds * rng.uniform(1.1, 5), rng)
    hertz, gains = fft.rfftfreq(length, 1 / rate), np.zeros(length // 2 + 1)
    for centre in log_uniform(350, 1300, rng) * np.cumsum(rng.uniform(0.7, 1.6, rng.integers(1, 5))):
        gains += rng.lognormal(0, 0.7) / centre / np.hypot(1, (hertz - centre) / log_uniform(40, 300, rng))
    return standardised(fft.irfft(fft.rfft(total) * gains ** rng.uniform(0.5, 2), length))


SOUNDS: tuple[Sound, ...] = (hiss, gusts, hum, knocks, beeps, tune, calls)


def standardised(samples: np.ndarray) -> np.ndarray:
    return (samples / (np.std(samples) + 1e-20)).astype(np.float32)


def _wander(length: int, turns_a_sample: float, rng: np.random.Generator) -> np.ndarray:
    knots = rng.standard_normal(int(2 * length * turns_a_sample) + 2)
    return np.interp(2 * turns_a_sample * np.arange(length), np.arange(len(knots)), knots)


def _phase(hertz: np.ndarray, rate: int) -> np.ndarray:
    return (2 * np.pi * (np.cumsum(hertz / rate) % 1)).astype(np.float32)


def _sine(hertz: np.ndarray, rate: int) -> np.ndarray:
    return np.sin(_phase(hertz, rate)) * (hertz < rate / 2)


def _buzz(hertz: np.ndarray, rate: int) -> np.ndarray:
    """Equal harmonics up to half the rate: Σ_{k=1..K} cos kφ = sin((K + ½) φ) / (2 sin ½φ) − ½."""
    count, phase = max(1, int(rate / 2 / hertz.max())), _phase(hertz, rate).clip(1e-4, 2 * np.pi - 1e-3)
    return np.sin((count + 0.5) * phase) / (2 * np.sin(phase / 2)) - 0.5


def _scattered(events: list[np.ndarray], length: int, gap: float, rng: np.random.Generator) -> np.ndarray:
    """These events in any order, about `gap` samples apart: like a clock, or at any time."""
    total, spread, start = np.zeros(length, np.float32), rng.choice([0, 0.3, 0.8]), 0
    while start < length:
        event = events[rng.integers(len(events))][: length - start]
        total[start : start + len(event)] += rng.lognormal(0, spread) * event
        start += 1 + int(gap * rng.lognormal(0, spread))
    return total
