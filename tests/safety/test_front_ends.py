"""Systems with a front end of their own really use it, and the paper's systems do not."""

import pytest

import pyfa
from pyfa.io.feature_set import FeatureSet
from pyfa.io.models import load_model
from pyfa.pipeline.asr.training_set import Setup

pytestmark = pytest.mark.slow


def test_each_system_has_its_own_front_end(unbroken):
    exp = unbroken.folder / "exp"
    model = pyfa.load(exp / "model.npz")
    if unbroken.recipe == "sre05":
        heard = {own.row: (own.listener.front_end.options, own.ubm.dimension) for own in model.members}
        assert {
            row: (own.type, own.low_hz, size) for row, (own, size) in heard.items() if "aug" not in row
        } == {
            "fa": ("lfcc", 300, 50),
            "ivector+as": ("lfcc", 300, 50),
            "fa_cosine_wide+as": ("lfcc", 20, 59),
            "map_mel": ("mfcc", 20, 51),
        }
        return
    paper, fine = (load_model(exp / "final" / name / "train/setup.npz", Setup) for name in ("", "+fine"))
    assert [own.language.lexicon.states_per_phone for own in (paper, fine, model)] == [3, 4, 4]
    assert [own.listener.front_end.options.frame_length_ms for own in (model, model.first_pass)] == [16, 25]
    frames = [sum(FeatureSet(exp / "feats" / name).frames.values()) for name in ("test", "test+fine")]
    assert frames[0] < frames[1]
