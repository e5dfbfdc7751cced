"""The linear warp against moved filters, and the choice of a warp against planted ones."""

import numpy as np
import pytest

from pyfa.asr.vtln import Warper
from pyfa.features import extract
from pyfa.features.warping import warp_matrix
from pyfa.gmm import DiagGmm
from pyfa.io.audio import FULL_SCALE
from pyfa.synth.articulation import draw_speaker
from pyfa.synth.phones import digit_phones
from pyfa.synth.voice import add_noise, speak


@pytest.fixture(scope="module")
def speech():
    rng = np.random.default_rng(0)
    voice, words = draw_speaker("man", rng), ["ONE", "THREE", "FIVE", "NINE", "ZERO", "EIGHT"]
    return [
        FULL_SCALE * add_noise(speak(voice, digit_phones(words, rng), 8000, rng), 30, rng) for _ in range(3)
    ]


@pytest.mark.parametrize("warp", [0.88, 1.12])
@pytest.mark.parametrize(
    "changes", [{}, {"type": "lfcc", "keep_energy": False, "delta_deltas": 5, "lifter": 0.0}]
)
def test_the_matrix_does_most_of_what_moving_the_filters_does(speech, front_end, warp, changes):
    options, vad = front_end("asr", **changes)
    plain, moved = (extract(speech[0], options, vad, 0, own) for own in (1.0, warp))
    assert np.sum((plain @ warp_matrix(options, warp).T - moved) ** 2) < 0.4 * np.sum((plain - moved) ** 2)
    assert warp_matrix(options, 1.0) == pytest.approx(np.eye(options.dim), abs=1e-9)


def test_a_warp_made_by_the_filters_is_found_and_undone(speech, front_end):
    (options, vad), factors = front_end("asr"), np.array([0.8, 0.9, 1.0, 1.11, 1.25])
    matrices = np.array([warp_matrix(options, factor) for factor in factors], np.float32)
    warper, known = (
        Warper(factors, matrices, DiagGmm.single(39)),
        [extract(own, options, vad, 0) for own in speech[:2]],
    )
    for size in (1, 2, 4, 8):
        warper = warper.refitted(known, [2, 2], size)
    assert [warper.choose(extract(speech[2], options, vad, 0, warp)) for warp in (1.11, 1.0, 0.9)] == [
        1,
        2,
        3,
    ]
