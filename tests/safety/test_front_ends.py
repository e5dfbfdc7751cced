"""Systems with a front end of their own really use it, and the paper's systems do not."""

import pytest

from pyfa.io.feature_set import FeatureSet
from pyfa.io.model_dir import read_whole

pytestmark = pytest.mark.slow


def test_each_system_has_its_own_front_end(unbroken):
    exp = unbroken.folder / "exp"
    model, _ = read_whole(exp / "model.npz")
    if unbroken.recipe == "sre05":
        ubms = {name: read_whole(exp / name)[0].ubm for name in ("ubm", "ubm_wide", "ubm_mel")}
        front_ends = {name: ubm.front_end for name, ubm in ubms.items()} | dict(
            enumerate(model.ear.front_ends)
        )
        heard = {name: (own.options.type, own.options.low_hz, own.dim) for name, own in front_ends.items()}
        assert heard == {
            "ubm": ("lfcc", 300, 50),
            **dict.fromkeys(["ubm_wide", 0], ("lfcc", 20, 59)),
            **dict.fromkeys(["ubm_mel", 1], ("mfcc", 20, 51)),
            2: ("mfcc", 20, 83),
        }
        return
    paper, fine = (read_whole(exp / "final" / name)[0] for name in ("si", "si+fine"))
    assert [own.states_per_phone for own in (paper, fine, model.acoustic)] == [3, 4, 4]
    listeners = model.acoustic, model.acoustic.classes.classifier
    assert [own.front_end.options.frame_length_ms for own in listeners] == [16, 25]
    frames = [sum(FeatureSet(exp / "feats" / name).frames.values()) for name in ("train", "train+fine")]
    assert frames[0] < frames[1]
