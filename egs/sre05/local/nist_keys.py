"""What the keys and error lists of SRE 2005 and 2006 say about a trial."""

from dataclasses import dataclass, field

from nist_files import Corpus
from nist_sides import Side

Trial = tuple[str, Side]  # model, test

_UNKNOWN = ("-", "xxxx")
_EVERY_MODEL = "m0000"


@dataclass
class Key:
    pins: dict[str | Side, str] = field(default_factory=dict)  # of models and of test sides
    # The models and sides in the paper's condition: det7 in 2005, det3 in 2006.
    in_condition: set[str | Side] = field(default_factory=set)
    # 2006 labels each trial. In 2005 equal PINs make a target.
    labels: dict[Trial, str] | None = None

    def label(self, trial: Trial) -> str | None:
        """target, nontarget, bad, or None if the key does not say."""
        if self.labels is not None:
            return self.labels.get(trial)
        model_pin, test_pin = self.pins.get(trial[0]), self.pins.get(trial[1])
        if model_pin is None or test_pin is None:
            return None
        return "target" if model_pin == test_pin else "nontarget"

    def add(self, member: str | Side, pin: str, *, in_condition: bool) -> None:
        if pin not in _UNKNOWN:
            self.pins[member] = pin
        if in_condition:
            self.in_condition.add(member)


def read_2005_key(corpus: Corpus) -> Key:
    """A line joins a test side to its true model. det7 is English on hand-held microphones."""
    key = Key()
    for line in corpus.lines("sre05 key", 19):
        pin, side = line.column(6), Side(line.column(2), line.column(5))
        for member, language, microphone in ((line.column(1), 11, 19), (side, 3, 15)):
            is_det7 = _is_english(line.column(language)) and line.column(microphone).startswith("hand")
            key.add(member, pin, in_condition=is_det7)
    return key


def read_2006_key(corpus: Corpus) -> Key:
    """det3 is English in training and test. A model whose language the key does not state is kept."""
    key, labels = Key(), {}
    for line in corpus.lines("sre06 model key", 5):
        language = line.column(5)
        key.add(line.column(1), line.column(3), in_condition=_is_english(language) or language in _UNKNOWN)
    for line in corpus.lines("sre06 key", 16):
        side, label = Side(line.column(1), line.column(7)), line.column(16)
        if side.channel not in ("a", "b"):  # both sides summed
            continue
        if label not in ("target", "nontarget", "bad"):
            raise line.fault("column 16 must be target, nontarget or bad")
        key.add(side, line.column(5), in_condition=_is_english(line.column(8)))
        labels[line.column(10), side] = label
    key.labels = labels
    return key


class ErrorLists:
    """The models, segments and pairs that NIST withdrew before scoring."""

    def __init__(self, corpus: Corpus, year: str) -> None:
        self._models = {line.column(1) for line in corpus.lines(f"{year} model errors", 1)}
        lines = corpus.lines(f"{year} test errors", 2)
        self._pairs = {(model, line.column(1)) for line in lines for model in line.columns[1:]}

    def __contains__(self, trial: Trial) -> bool:
        model, side = trial
        pairs = {(model, side.segment), (_EVERY_MODEL, side.segment)}
        return model in self._models or not pairs.isdisjoint(self._pairs)


def _is_english(language: str) -> bool:
    return language in ("e", "en", "eng", "english")
