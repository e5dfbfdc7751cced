"""A simulated place to record in: a room, noises, a microphone and its distortion, drawn from wide ranges."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, signal

from pyfa.synth.sounds import SOUNDS, coloured, log_uniform

_NOISE_SECONDS = 12
_MICROPHONE_SECONDS = 0.064


@dataclass(frozen=True)
class Condition:
    response: np.ndarray  # of the room and the microphone
    noise: np.ndarray  # a loop, on the scale of speech with a deviation of 1; empty if it is quiet
    saturation: float  # the deviations at which the signal flattens; 0 if it never does
    step: float  # of quantisation, in deviations; 0 for none

    def apply(self, samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return float32 (N,), as loud as before. rng draws where the noise starts."""
        if not len(samples) or not 0 < (level := np.std(samples)) < np.inf:
            return samples
        heard = filtered(samples, self.response)
        heard /= np.std(heard) + 1e-20
        if len(self.noise):
            heard += np.resize(np.roll(self.noise, rng.integers(len(self.noise))), len(heard))
        if self.saturation:
            heard = self.saturation * np.tanh(heard / self.saturation)
        if self.step:
            heard = self.step * np.round(heard / self.step)
        return heard * np.float32(level)


def draw_condition(rate: int, rng: np.random.Generator) -> Condition:
    """It has a room, or noise, or a telephone's band, or several of them."""
    has_room = has_noise = is_narrow = False
    while not (has_room or has_noise or is_narrow):
        has_room, has_noise, is_narrow = rng.random(3) < (0.38, 0.55, 0.22)
    response, noise = draw_response(rate, has_room, is_narrow, rng), np.zeros(0, np.float32)
    if has_noise:
        kinds = rng.choice(len(SOUNDS), rng.choice([1, 1, 2]), p=(0.2, 0.2, 0.08, 0.24, 0.03, 0.1, 0.15))
        sounds = (SOUNDS[kind](_NOISE_SECONDS * rate, rate, rng) for kind in kinds)
        noise = np.sum([own / (own.std() + 1e-20) for own in sounds], axis=0)
        if rng.random() < 0.5:  # it is in the room, and not on the line
            noise = filtered(noise, response)
        noise *= 10 ** (-rng.uniform(5, 30) / 20) / (noise.std() + 1e-20)
    saturation = log_uniform(1, 6, rng) if rng.random() < 0.12 else 0.0
    step = log_uniform(0.02, 0.3, rng) if rng.random() < 0.06 else 0.0
    return Condition(response, noise.astype(np.float32), saturation, step)


def draw_response(rate: int, has_room: bool, is_narrow: bool, rng: np.random.Generator) -> np.ndarray:
    microphone = _microphone(rate, is_narrow, rng)
    return (signal.fftconvolve(_room(rate, rng), microphone) if has_room else microphone).astype(np.float32)


def filtered(samples: np.ndarray, response: np.ndarray) -> np.ndarray:
    return signal.oaconvolve(np.asarray(samples, np.float32), response)[: len(samples)]


def _room(rate: int, rng: np.random.Generator) -> np.ndarray:
    """The direct sound, a few echoes, and a tail whose high frequencies fade first."""
    length = round(log_uniform(0.1, 1.2, rng) * rate)
    fading = 10 ** (-3 * np.arange(length) / length)
    low = signal.sosfilt(signal.butter(1, log_uniform(0.05, 0.6, rng), output="sos"), rng.normal(size=length))
    tail = low / low.std() * fading + rng.uniform(0, 1.5) * rng.normal(size=length) * fading ** rng.uniform(
        1, 3
    )
    tail[: int(rng.uniform(0.001, 0.01) * rate)] = 0
    response = tail * 10 ** (rng.uniform(-12, 9) / 20) / np.linalg.norm(tail)
    echoes = rng.integers(rate // 2000, rate // 40, rng.integers(0, 8))
    response[echoes] += rng.normal(0, 0.3, len(echoes))
    response[0] = 1
    return response


def _microphone(rate: int, is_narrow: bool, rng: np.random.Generator) -> np.ndarray:
    """Of minimum phase, so that it delays nothing."""
    impulse = signal.unit_impulse(round(_MICROPHONE_SECONDS * rate))
    cepstrum = fft.irfft(np.log(np.abs(fft.rfft(coloured(impulse, rate, rng, rng.uniform(0, 5))))))
    cepstrum[1 : len(cepstrum) // 2] *= 2
    cepstrum[len(cepstrum) // 2 + 1 :] = 0
    response = fft.irfft(np.exp(fft.rfft(cepstrum)))
    if not is_narrow:
        return response
    edges = rng.uniform(80, 450), min(rng.uniform(2700, 3850), 0.48 * rate)
    return signal.sosfilt(
        signal.butter(rng.integers(2, 9), edges, "bandpass", fs=rate, output="sos"), response
    )
