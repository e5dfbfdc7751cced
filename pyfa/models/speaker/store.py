"""Keep speakers for later, and find which of them a recording is of."""

from pathlib import Path
from typing import Any

import numpy as np

from pyfa.errors import UserError
from pyfa.io.speaker_store import forget, opened_store, plain_name, stored_names
from pyfa.io.tables import shown
from pyfa.models.estimator import PathLike
from pyfa.models.speaker.deciding import Decider


class SpeakerStore:
    """A file of enrolled speakers. It serves the verifier that made it, and any that is adapted from that."""

    def __init__(self, path: PathLike, model: Decider) -> None:
        if not isinstance(model, Decider):
            raise UserError("a store needs a verifier, such as pyfa.load('exp/model.npz')")
        self.path, self.model = Path(path), model

    @property
    def names(self) -> list[str]:
        return stored_names(self.path) if self.path.exists() else []

    @property
    def speakers(self) -> dict[str, np.ndarray]:
        """Their vectors, as the model's `score_trials` and `identify` take them."""
        with opened_store(self.path, self.model.digest) as store:
            blobs = dict(store.execute("SELECT name, vector FROM speakers ORDER BY folded"))
        if not blobs:
            raise UserError(f"{shown(self.path)}: nobody is enrolled")
        return {name: np.frombuffer(blob, "<f4") for name, blob in blobs.items()}

    def enroll(self, name: str, audio: Any, channel: str | None = None, replace: bool = False) -> None:
        """From one recording or several. A name that is taken is refused, unless it is to be replaced."""
        name, blob = plain_name(name), self.model.voiceprint(audio, channel).astype("<f4").tobytes()
        with opened_store(self.path, self.model.digest, may_write=True) as store:
            old = store.execute(
                "SELECT name, vector FROM speakers WHERE folded = ?", [name.casefold()]
            ).fetchone()
            if old and old[1] != blob and not replace:
                raise UserError(
                    f"{shown(self.path)}: '{old[0]}' is enrolled already. To enrol them anew, give all their "
                    "recordings and --replace (in Python, replace=True)."
                )
            store.execute("REPLACE INTO speakers VALUES (?, ?, ?)", [name.casefold(), name, blob])

    def identify(self, tests: Any, channel: str | None = None) -> Any:
        """A Match for each test: the likeliest name, its ratio, whether it is accepted, and any doubts."""
        return self.model.identify(self.speakers, tests, channel)

    def forget(self, name: str) -> None:
        forget(self.path, name)
