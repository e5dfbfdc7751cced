"""Systems with a front end of their own really use it, and the paper's systems do not."""

import pytest

from pyfa.io.feature_set import FeatureSet
from pyfa.io.model_dir import read_whole

pytestmark = pytest.mark.slow


def test_each_system_has_its_own_front_end(unbroken):
    exp = unbroken.folder / "exp"
    model, _ = read_whole(exp / "model.npz")
    if unbroken.recipe == "sre05":
        ubms = dict(zip(model.fusion.names, (member.backend.ubm for member in model.members), strict=True))
        heard = {
            name: (ubm.front_end.options.type, ubm.front_end.options.low_hz, ubm.gmm.dimension)
            for name, ubm in ubms.items()
        }
        assert heard == {
            "fa": ("lfcc", 300, 50),
            "fa_linear_aug+as": ("lfcc", 300, 50),
            "ivector+as": ("lfcc", 300, 50),
            "fa_cosine_wide+as": ("lfcc", 20, 59),
            "map_mel": ("mfcc", 20, 51),
        }
        return
    paper, fine = (read_whole(exp / "final" / name)[0] for name in ("si", "si+fine"))
    assert [own.states_per_phone for own in (paper, fine, model.acoustic)] == [3, 4, 4]
    listeners = model.acoustic, model.acoustic.classes.classifier
    assert [own.front_end.options.frame_length_ms for own in listeners] == [16, 25]
    frames = [sum(FeatureSet(exp / "feats" / name).frames.values()) for name in ("train", "train+fine")]
    assert frames[0] < frames[1]
