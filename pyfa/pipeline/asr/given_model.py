"""The user's own language model, lm.arpa, matched with the lexicon."""

import math
from pathlib import Path

import numpy as np

from pyfa.asr.language_model import Bigram
from pyfa.asr.lexicon import Lexicon
from pyfa.errors import UserError, raise_faults
from pyfa.io.arpa import END, START, read_arpa
from pyfa.io.tables import shown
from pyfa.pipeline.asr.vocabulary import Vocabulary


class GivenModel:
    def __init__(self, path: Path, vocabulary: Vocabulary) -> None:
        self._path, self._arpa = path, read_arpa(path)
        self._listed = [word for word in self._arpa.unigrams if word not in (START, END)]
        self.words: dict[str, str] = {}  # the vocabulary's spelling -> the model's
        faults = []
        for word in self._listed:
            if (spelling := vocabulary.spell(word)) and self.words.setdefault(spelling, word) != word:
                faults.append(
                    f"{self._arpa.rows[word].where}: '{word}' and '{self.words[spelling]}' count as one "
                    "word. Spell them alike, or set language.case_sensitive to true."
                )
        raise_faults(faults)

    def bigram(self, lexicon: Lexicon) -> Bigram:
        """A word of the lexicon that the model lacks is impossible."""
        boundary, ids = len(lexicon.words), self._ids(lexicon)
        unigrams, backoffs = np.full(boundary + 1, -np.inf), np.zeros(boundary + 1)
        for word, index in ids.items():
            unigrams[index], backoffs[index] = self._arpa.unigrams[word]
        if not np.isfinite(unigrams).any():
            raise UserError(f"{shown(self._path)}: none of its words has a trained pronunciation")
        unigrams[boundary] = self._arpa.unigrams.get(END, (0.0, 0.0))[0]
        backoffs[boundary] = self._arpa.unigrams.get(START, (0.0, 0.0))[1]
        histories, followers = ids | {START: boundary}, ids | {END: boundary}
        listed = sorted(
            (histories[history], followers[word], log_prob)
            for (history, word), log_prob in self._arpa.bigrams.items()
            if history in histories and word in followers and log_prob > -math.inf
        )
        pairs = np.array([row[:2] for row in listed], int).reshape(-1, 2)
        return Bigram(unigrams, backoffs, pairs, np.array([row[2] for row in listed], float))

    def notes(self, lexicon: Lexicon) -> list[str]:
        ids, order = self._ids(lexicon), self._arpa.order
        notes = [f"The language model is lm.arpa, with {len(ids):,} words."]
        if order > 2:
            notes.append(f"lm.arpa is of order {order}. It was cut to its unigrams and bigrams.")
        if dropped := [word for word in self._listed if word not in ids and word.lower() != "<unk>"]:
            notes.append(
                f"Words of lm.arpa with no trained pronunciation: {len(dropped):,}, such as '{dropped[0]}'."
            )
        if absent := [word for word in lexicon.words if word not in self.words]:
            notes.append(
                f"Training words that lm.arpa lacks are never recognised: {len(absent):,}, "
                f"such as '{absent[0]}'."
            )
        return notes

    def _ids(self, lexicon: Lexicon) -> dict[str, int]:
        return {self.words[word]: index for word, index in lexicon.word_ids.items() if word in self.words}
