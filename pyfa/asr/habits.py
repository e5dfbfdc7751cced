"""How often training speakers used each pronunciation, and paused beside each word (Chen et al., 2015)."""

from dataclasses import dataclass

import numpy as np

from pyfa.asr.lexicon import Lexicon

_SAID, _AFTER, _BEFORE = 0, slice(1, 3), slice(3, 5)
_PAUSE_PRIOR = 5.0  # in words
_LEAST_SHARE = 0.02  # so that a pronunciation which is added later can still be heard


def count_habits(lexicon: Lexicon, places: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """Habits.counts of the phones on a path (P,), each a place in lexicon.spelling or negative for silence.

    `is_first` marks each utterance's first phone. Silence at an utterance's edge is no pause.
    """
    ends, counts = lexicon.spelling.ends, np.zeros((len(lexicon.entry_words), 5))
    starts = np.flatnonzero(np.isin(places, ends[:-1]))
    entries = np.searchsorted(ends, places[starts])
    inner = np.flatnonzero(np.diff(np.cumsum(is_first)[starts]) == 0)
    paused = (places[starts[inner + 1] - 1] < 0).astype(int)
    np.add.at(counts[:, _SAID], entries, 1)
    np.add.at(counts[:, _AFTER], (entries[inner], paused), 1)
    np.add.at(counts[:, _BEFORE], (entries[inner + 1], paused), 1)
    return counts


@dataclass(frozen=True)
class Habits:
    """They go by spelling, so they serve any lexicon. A word that training lacked is treated as usual."""

    words: tuple[str, ...]
    pronunciations: tuple[str, ...]
    counts: np.ndarray  # (E, 5): said; followed by a word, and by a pause; after a word, and after a pause

    def _counts_of(self, lexicon: Lexicon) -> np.ndarray:
        rows = {
            own: row
            for row, own in enumerate(zip(map(str.lower, self.words), self.pronunciations, strict=True))
        }
        entries = zip(map(str.lower, lexicon.entry_words), lexicon.entry_phones, strict=True)
        return np.pad(self.counts, ((0, 1), (0, 0)))[[rows.get(own, -1) for own in entries]]

    def log_probs(self, lexicon: Lexicon) -> tuple[np.ndarray, np.ndarray]:
        """Of each pronunciation (E,), against its word's commonest; and for each word (V, 2, 2), of no pause
        and of a pause, after it and before it, against those of any word.
        """
        counts, entries = self._counts_of(lexicon), lexicon.spelling.entries
        said = counts[:, _SAID] + 1
        shares = said / np.repeat(np.maximum.reduceat(said, entries[:-1]), np.diff(entries))
        usual = (self.counts[:, _AFTER].sum(axis=0) + 1) / (self.counts[:, _AFTER].sum() + 2)
        pauses = np.add.reduceat(counts[:, 1:], entries[:-1]).reshape(-1, 2, 2) + _PAUSE_PRIOR * usual
        return np.log(np.maximum(shares, _LEAST_SHARE)), np.log(
            pauses / pauses.sum(axis=2, keepdims=True) / usual
        )
