"""The type and range of every setting. conf/ holds their defaults and their meanings."""

from pathlib import Path
from typing import Any

from pyfa.settings.rules import Rule, many, one_of, real, whole

FLAG, TEXT, PATH, NAMES = Rule(bool), Rule(str), Rule(Path), many(Rule(str))
COUNT, RANK, POSITIVE, SHARE = whole(1), whole(1, 1000), real(above=0), real(above=0, most=1)
FACTORS = many(real(0.5, 2))

_FEATURES = {
    "type": one_of("mfcc", "mfcc_0", "lfcc"),
    "sample_rate": whole(1000, 192000),
    "channel": one_of("none", "A", "B"),
    "frame_length_ms": real(2, 200),
    "frame_shift_ms": real(1, 200),
    "window": one_of("povey", "hamming"),
    "preemphasis": real(0, 1),
    "filters": whole(3, 256),
    "high_hz": real(),
    "cepstra": whole(2),
    "delta_deltas": whole(0),
    "normalise": one_of("none", "mean", "mean_variance"),
    **dict.fromkeys(["dither", "low_hz", "lifter"], real(0)),
    **dict.fromkeys(["keep_energy", "deltas", "speech_only"], FLAG),
}
_BAND = {key: _FEATURES[key] for key in ("type", "filters", "low_hz", "high_hz", "cepstra", "keep_energy")}

_SHARED = {
    "systems": NAMES,
    "best": {"among": NAMES},
    "features": _FEATURES,
    "vad": {"gaussians": whole(2, 8), "alpha": real(), "quiet_db": real(0)},
    "skip": {"max_count": whole(0), "max_fraction": real(0, 1)},
}

_ASR = _SHARED | {
    "features": _FEATURES | {"normalise": one_of("none", "mean", "mean_variance", "speaker_mean")},
    "best": {"among": NAMES, "sample_rate": _FEATURES["sample_rate"]},
    "front_ends": {"fine": {key: _FEATURES[key] for key in ("frame_length_ms", "normalise")}},
    "language": {
        "model": one_of("auto", "loop", "bigram", "trigram"),
        "silence_probability": real(above=0, below=1),
        "case_sensitive": FLAG,
    },
    "hmm": {
        "states_per_phone": whole(1, 10),
        "gaussians": whole(1, 256),
        "min_frames_per_gaussian": COUNT,
        "quiet_silence": FLAG,
        **dict.fromkeys(["flat_iterations", "split_iterations", "final_iterations"], COUNT),
        "variance_floor": SHARE,
        "weight_floor": real(above=0, below=1),
        "min_count": real(0),
    },
    "align": {"adapt": FLAG, "min_fit": real()},
    "training": {"beam": POSITIVE, "min_posterior": real(0, below=0.01)},
    "classes": {
        "counts": many(whole(2, 256)),
        "gaussians": whole(1, 2048),
        "frame_step": COUNT,
        "seeding": one_of("principal", "random"),
        "relevance": POSITIVE,
        "iterations": whole(2),
        "settled_fraction": real(0, 1),
    },
    "adaptation": {"tree_depth": whole(0, 10), "min_frames": real(1), "relevance": POSITIVE},
    "class_weights": {"iterations": COUNT},
    "stranded": {"iterations": COUNT, "smoothing": real(0), "acoustic_scale": real(0.01, 1)},
    "fine": {"states_per_phone": whole(1, 10)},
    "variants": {"iterations": COUNT},
    "perturbation": {"speeds": FACTORS, "warps": FACTORS, "gaussian_factor": whole(1, 8)},
    "vtln": {"warps": FACTORS, "gaussians": whole(1, 2048)},
    "tri": {
        **dict.fromkeys(["states", "gaussians"], whole(0, 1_000_000)),
        **dict.fromkeys(["min_frames", "min_gain"], real(1)),
        "variance_prior": real(0),
        "iterations": COUNT,
    },
    "lda": {"context": whole(0, 10), "dimensions": whole(1, 200)},
    "sat": {"iterations": COUNT, "prior_frames": real(1), "passes": whole(1, 10)},
    "sub": {
        "widening": real(0.1, 10),
        "passes": whole(1, 10),
        "gaussians": whole(0, 2048),
        "substates": whole(0, 1_000_000),
        "dimensions": whole(2, 200),
        "iterations": COUNT,
        "weight": POSITIVE,
        "gmm_weight": real(0),
    },
    "decoding": {"lm_weight": real(0), "penalty": real(), "beam": POSITIVE},
    "search": {
        "lm_weight": real(0),
        "penalty": real(),
        **dict.fromkeys(["beam", "lattice_beam"], real(above=0, most=1e6)),
        "max_active": whole(10, 1_000_000),
    },
    "tuning": {
        "held_out_fraction": real(0, 0.5),
        "max_utterances": COUNT,
        "penalties": many(real()),
        **dict.fromkeys(["lm_weights", "smoothings"], many(real(0))),
    },
    "scoring": {"unit": one_of("word", "phone"), "replicates": whole(100, 1000000)},
    "synth": {
        "seed": whole(0),
        "utterances": whole(1, 77),
        **dict.fromkeys(["men", "women", "boys", "girls"], whole(0, 676)),
    },
}

_SPEAKER = _SHARED | {
    "normalisations": many(one_of("z", "t", "zt", "as")),
    "fusion": {"systems": NAMES},
    "calibration": {"folds": whole(2, 20), "min_targets": whole(0)},
    "classifier": {"rank": whole(0, 1000)},
    "decision": {
        "prior": real(0.000001, 0.999999),
        **dict.fromkeys(["miss_cost", "false_alarm_cost"], real(0.001, 1000)),
    },
    "front_ends": {
        "wide": _BAND,
        "mel": _BAND,
        "pitch": _BAND | {"frame_length_ms": _FEATURES["frame_length_ms"]},
    },
    "robust": {
        "front_ends": many(one_of("wide", "mel", "pitch")),
        "gaussians": whole(1, 2048),
        "rank": RANK,
        "cohort": whole(10, 10000),
        "sessions": whole(20),
    },
    "ubm": {
        "gaussians": whole(1, 16384),
        **dict.fromkeys(["min_frames_per_gaussian", "max_frames"], COUNT),
        **dict.fromkeys(["iterations_per_split", "iterations"], COUNT),
        "variance_floor": SHARE,
        "kaldi_model": PATH,
    },
    "subspace": {"rank": RANK, "iterations": COUNT, "initial_scale": SHARE},
    "cosine": {"rank": RANK},
    "ivector": {"rank": RANK, "iterations": COUNT, "lda_dimensions": COUNT},
    "augmentation": {"copies": whole(1, 100), "rank": RANK},
    "enroll": {"relevance": POSITIVE, "iterations": COUNT},
    "scoring": {"top_gaussians": COUNT},
    "cohort": {"sessions": whole(3), "max_share": SHARE, "adaptive_sessions": whole(2)},
    "svm": {"impostors": whole(2), "cost": POSITIVE},
    "evaluation": {"replicates": whole(20, 100000)},
    "submission": {"system": TEXT, "threshold": real()},
    "nist": {
        "sex": one_of("male", "female", "both"),
        "test_sets": one_of("both", "sre05", "sre06"),
        "condition": one_of("paper", "core"),
        **dict.fromkeys(["sre05_trials", "sre06_trials"], PATH),
    },
    "synth": {
        **dict.fromkeys(["seed", "ubm_calls"], whole(0)),
        **dict.fromkeys(["background_sessions", "test_sessions", "impostor_models"], COUNT),
        "background_speakers": whole(4),
        "test_speakers": whole(2),
        "seconds": real(2, 600),
    },
}

_BENCHMARK = {
    "tasks": many(one_of("mfcc", "ubm_stats", "u_iteration", "train_pass", "decode")),
    "sentences": FLAG,
    "utterances": whole(20),
    "timing": {"clock": one_of("wall", "cpu"), "repeats": COUNT, "enough_seconds": real(0)},
    "kaldi": {"beams": many(POSITIVE), "per_margin": real(0)},
    "recipes": {
        "threads": many(one_of("sre05", "tidigits")),
        "heavy_seconds": real(0),
        "long": many(one_of("sre05", "tidigits", "trials")),
        "scale": SHARE,
    },
}


def flattened(tree: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The leaves of nested sections, by dotted key."""
    leaves: dict[str, Any] = {}
    for name, item in tree.items():
        leaves |= flattened(item, f"{prefix}{name}.") if isinstance(item, dict) else {prefix + name: item}
    return leaves


RULES = {"asr": flattened(_ASR), "speaker": flattened(_SPEAKER), "benchmark": flattened(_BENCHMARK)}
