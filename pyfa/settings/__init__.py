"""Settings: the defaults of conf/<task>.yaml, with other values laid over them."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml

from pyfa.errors import UserError
from pyfa.settings.loading import defaults, read_overlay

Options = TypeVar("Options")

_GIVEN = "given:"  # before a key, it asks whether that was set on purpose
CHECKED = "checked:"  # before a key, it says that the setting shaped no output
_FOLLOWERS = {
    "decoding.lm_weight": "search.lm_weight",
    "decoding.penalty": "search.penalty",
    "features.sample_rate": "best.sample_rate",
}


class Settings:
    """Values by dotted key. `read` keeps those that were asked for: they are what a step depends on."""

    def __init__(self, values: Mapping[str, Any], given: Iterable[str] = ()) -> None:
        self.values = dict(values)
        self.read: dict[str, Any] = {}
        self._given = set(given)
        self._below: Settings | None = None

    def __getitem__(self, key: str) -> Any:
        """One value. A list comes as a tuple."""
        if self._below:
            self._below[key]  # so that it counts as read there too
        value = self.read[key] = self.peek(key) if key.startswith(_GIVEN) else self.values[key]
        return tuple(value) if isinstance(value, list) else value

    def peek(self, key: str) -> Any:
        key = key.removeprefix(CHECKED)
        return key.removeprefix(_GIVEN) in self._given if key.startswith(_GIVEN) else self.values.get(key)

    def is_given(self, key: str) -> bool:
        """Whether it was set on purpose. A model's own options stand in for the others."""
        return self[_GIVEN + key]

    def note_as_checks(self) -> None:
        """Those read so far only decided whether to refuse. A change reruns the step, and stales nothing."""
        self.read = {CHECKED + key.removeprefix(CHECKED): value for key, value in self.read.items()}

    @property
    def used(self) -> dict[str, Any]:
        return {key: value for key, value in self.read.items() if not key.startswith(_GIVEN)}

    def changed(self, values: Mapping[str, Any]) -> "Settings":
        result = Settings({**self.values, **values}, self._given)
        result._below = self
        return result

    def options(self, section: str, kind: type[Options], **given: Any) -> Options:
        """A dataclass whose fields, but for those given, are the section's keys of the same names."""
        fields = dataclasses.fields(kind)  # type: ignore[arg-type]
        try:
            return kind(
                **{f.name: self[f"{section}.{f.name}"] for f in fields if f.name not in given}, **given
            )
        except ValueError as error:
            raise UserError(f"settings under '{section}': {error}") from None

    def as_yaml(self) -> str:
        tree: dict[str, Any] = {}
        for key, value in self.values.items():
            *sections, name = key.split(".")
            branch = tree
            for section in sections:
                branch = branch.setdefault(section, {})
            branch[name] = value
        return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True)


def with_followers(given: dict[str, Any]) -> dict[str, Any]:
    """Some of recognition's settings take another's value, if that one is given and they are not."""
    return {follower: given[key] for key, follower in _FOLLOWERS.items() if key in given} | given


def load_settings(task: str, overlays: Iterable[Path] = ()) -> Settings:
    """The defaults of `speaker` or `asr`, with each file laid over the ones before."""
    given = {key: value for path in overlays for key, value in read_overlay(path, task).items()}
    given = with_followers(given) if task == "asr" else given
    return Settings(defaults(task) | given, given)
