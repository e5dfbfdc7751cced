"""What all estimators share: settings under their YAML names, a runner, and saving."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pyfa.errors import NotFittedError, UserError
from pyfa.io.model_dir import MODEL_FILE
from pyfa.io.models import save_model
from pyfa.io.tables import Output, write_whole
from pyfa.runner import Runner
from pyfa.settings import Settings, load_settings, with_followers
from pyfa.settings.loading import nearest
from pyfa.settings.schema import RULES, flattened

PathLike = str | os.PathLike[str]


class Estimator:
    """Takes the keys of its own sections, or whole sections as dicts, laid over the YAML file `config`."""

    TASK = ""
    SECTIONS: tuple[str, ...] = ()

    def __init__(
        self, *, config: PathLike | Settings | None = None, runner: Runner | None = None, **settings: Any
    ) -> None:
        if not isinstance(config, Settings):
            config = load_settings(self.TASK, [Path(config)] if config else [])
        self._options = dict(self._checked(*own) for own in flattened(settings).items() if own[1] is not None)
        self._options = with_followers(self._options) if self.TASK == "asr" else self._options
        self.settings, self.runner = config.changed(self._options), runner or Runner()

    def _checked(self, name: str, value: Any) -> tuple[str, Any]:
        rules = RULES[self.TASK]
        key = next((key for own in self.SECTIONS if (key := f"{own}.{name}") in rules), name)
        if key not in rules:
            own = [key.partition(".")[2] for key in rules if key.partition(".")[0] in self.SECTIONS]
            meant = nearest(name, [*own, *rules])
            raise UserError(f"{type(self).__name__} has no setting '{name}'. The nearest is '{meant}'")
        try:
            return key, rules[key].convert(value.tolist() if hasattr(value, "tolist") else value)
        except ValueError as error:
            raise UserError(f"'{name}' {error}") from None

    def _shared(self) -> dict[str, Any]:
        """What an estimator that is built on this one takes over, unless it is given its own."""
        return {"config": self.settings, "runner": self.runner}

    @property
    def options(self) -> dict[str, Any]:
        """The settings that were given to it, or that it has used."""
        return self._options | self.settings.used

    def adopt(self, options: Mapping[str, Any]) -> None:
        """Take the options of a stored model, wherever no setting was given on purpose."""
        stored = {key: value for key, value in options.items() if key in RULES[self.TASK]}
        differing = [
            key for key in stored if stored[key] != self.settings.peek(key) and key not in self._options
        ]
        self.settings = self.settings.changed(
            {key: stored[key] for key in differing if not self.settings.is_given(key)}
        )
        self._options = stored | self._options

    def save(self, path: PathLike) -> None:
        """Write a MODEL: the folder `path` with model.npz, or this file if its name ends in .npz."""
        with write_whole() as output:
            self.write(output, Path(path))

    def write(self, output: Output, path: Path) -> None:
        save_model(output(path if path.suffix == ".npz" else path / MODEL_FILE), self._stored(), self.options)

    def _stored(self) -> object:
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        is_learnt = name.endswith("_") and not name.startswith("_")
        if is_learnt and hasattr(self, "fit") and not any(key.endswith("_") for key in vars(self)):
            raise NotFittedError(f"this {type(self).__name__} has learnt nothing yet: call fit first")
        return object.__getattribute__(self, name)
