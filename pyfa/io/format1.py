"""Open models of format 1. Only exported ones were whole: the others had their parts in files nearby."""

import json
from pathlib import Path
from typing import Any

from pyfa.asr import system as asr
from pyfa.asr.grammar import Language
from pyfa.asr.lexicon import make_lexicon
from pyfa.asr.models import AcousticModel
from pyfa.asr.normalisation import Adapter, Normaliser
from pyfa.errors import UserError
from pyfa.features import FeatureOptions
from pyfa.features.spec import FrontEndSpec
from pyfa.io.models import read_stored
from pyfa.io.tables import shown
from pyfa.speaker import system as speaker
from pyfa.speaker.plda import Plda

Options = dict[str, Any]


def upgrade(path: Path, old: Any, header: dict[str, Any]) -> tuple[Any, Options]:
    """The whole model, and the settings that format 1 held as its fields."""
    if isinstance(old, AcousticModel):
        return _acoustic_model(path, old, tuple(header["model"]["fields"]["groups"]))
    if isinstance(old, Plda):
        return _backend(path, _nearby(path, 0, "subspace.npz")), {}
    match header["model"]["class"]:
        case "Transcriber":
            return _transcriber(old)
        case "Verifier":
            return _verifier(old)
        case "Classifier":
            return _classes(old, _front_end(_nearby(path, 1, "train/setup.npz"))), {}
        case "Setup":
            return _language(old.language), {}
        case "Ubm":
            return speaker.Backend(_ubm(old)), {}
        case "SessionSubspace":
            return _backend(path, old), {}
        case "CalibratedRows":
            return speaker.Fusion(old.rows, old.calibration), {}
    raise UserError(f"{shown(path)}: is only part of a model. Give the si/si.npz beside its folder.")


def _nearby(path: Path, levels_up: int, name: str) -> Any:
    part = path.absolute().parents[levels_up] / name
    if not part.exists():
        raise UserError(f"{shown(path)} is of format 1, and needs {shown(part)} from the run that made it")
    return read_stored(part)[0]


def _front_end(old: Any) -> FrontEndSpec:
    if isinstance(old.front_end, str):
        return FrontEndSpec(json.loads(old.front_end))
    return FrontEndSpec.of(FeatureOptions(**vars(old.front_end.options)), old.front_end.vad, old.channel)


def _language(old: Any) -> Language:
    entries = zip(old.lexicon.entry_words, old.lexicon.entry_phones, strict=True)
    return Language(make_lexicon(entries, old.lexicon.states_per_phone), old.bigram, old.silence_probability)


def _classes(old: Any, front_end: FrontEndSpec) -> asr.Classes:
    names = tuple(str(number + 1) for number in range(len(old.gmms.weights)))
    return asr.Classes(names, asr.Classifier(front_end, old.gmms, old.choice))


def _normaliser(old: Any) -> tuple[Normaliser, Options]:
    if not (own := old.adapter):
        return Normaliser(old.warper, old.choice, old.projection), {}
    options = {f"decoding.{key}": getattr(own, key) for key in ("lm_weight", "penalty", "beam")}
    adapter = Adapter(own.first_pass, own.prior)
    return Normaliser(old.warper, old.choice, old.projection, adapter), options | {"sat.passes": own.passes}


def _acoustic_model(path: Path, model: AcousticModel, groups: tuple[str, ...]) -> tuple[Any, Options]:
    setup, is_variant = _nearby(path, 1, "train/setup.npz"), path.absolute().parents[1].name.startswith("+")
    normaliser, options = Normaliser(), Options()
    if is_variant:
        normaliser, options = _normaliser(_nearby(path, 1, "train/normaliser.npz"))
    classes = asr.Classes(groups, None, "age" if len(groups) == 2 else "sex_age") if groups else None
    if model.classes > 1 and not groups:
        heard_by = _front_end(_nearby(path, 1 + is_variant, "train/setup.npz"))
        classes = _classes(_nearby(path, 1 + is_variant, f"classes/classes{model.classes}.npz"), heard_by)
    phones = _language(setup.language).lexicon.phones
    return asr.AcousticSystem(_front_end(setup), phones, model, setup.variance, normaliser, classes), options


def _transcriber(old: Any) -> tuple[Any, Options]:
    normaliser, options = _normaliser(old.normaliser)
    language, first, gmm = _language(old.language), old.first_pass, old.model.hmm().gmm
    acoustic = asr.AcousticSystem(
        _front_end(old.listener),
        language.lexicon.phones,
        old.model,
        gmm.variances.mean(axis=(0, 1)) + gmm.means.var(axis=(0, 1)),  # it was not stored
        normaliser,
        first and _classes(first.classifier, _front_end(first.listener)),
        old.acoustic_scale,
    )
    weights = old.lm_weight, old.penalty, old.smoothing
    exported = asr.ExportedRecogniser(old.system, old.trained_on, acoustic, language, weights)
    return exported, options | {"decoding.beam": old.beam}


def _ubm(old: Any) -> speaker.Ubm:
    return speaker.Ubm(old.gmm, _front_end(old), old.notes)


def _backend(path: Path, old: Any) -> speaker.Backend:
    ubms = (_ubm(read_stored(file)[0]) for file in path.absolute().parent.parent.parent.glob("ubm*/ubm.npz"))
    if not (ubm := next((own for own in ubms if own.digest == old.ubm_digest), None)):
        raise UserError(f"{shown(path)} is of format 1, and needs the exp/ubm of the run that made it")
    plda = _nearby(path, 0, "plda.npz") if path.with_name("plda.npz").exists() else None
    scoring = "plda" if plda else "cosine" if path.parent.name.startswith("fa_cosine") else "hybrid"
    return speaker.Backend(ubm, scoring, old.subspace, tuple(old.objectives.tolist()), plda)


def _verifier(old: Any) -> tuple[Any, Options]:
    members, options = [], {"enroll.iterations": max(own.method.iterations for own in old.members)}
    for own in old.members:
        ubm, method, cohort = speaker.Ubm(own.ubm, _front_end(own.listener)), own.method, own.cohort
        backend = speaker.Backend(ubm, own.scoring, method.subspace, (), method.plda)
        members.append(speaker.Member(backend, cohort and cohort.models, cohort and cohort.tests))
        options |= {"enroll.relevance": method.relevance, "scoring.top_gaussians": own.top_gaussians}
        options |= {"cohort.adaptive_sessions": cohort.top} if cohort else {}
    fusion = speaker.Fusion(tuple(own.row for own in old.members), old.calibration)
    return speaker.ExportedVerifier(old.trained_on, tuple(members), fusion, old.decision), options
