"""A test's file of settings, in the shape in which buyers and services read a target file."""

import json
import re
import sys
from collections.abc import Container, Mapping
from fnmatch import fnmatchcase
from typing import Any

from tillproof.core.measure import Measure, Portion, Stock

Json = dict[str, Any]

_THE_SHOPS_OWN = ("json_body", "args", "form", "headers", "reply", "env", "values", "provider", "measure")
"""The names under these are not ours."""


class Table:
    """A JSON object, whose keys are attributes. One that it lacks is None."""

    def __init__(self, given: Json) -> None:
        vars(self).update({key: _read(key, value) for key, value in given.items()})

    def __getattr__(self, key: str) -> Any:
        return None

    def is_made(self, saved: Container[str]) -> bool:
        """Of a flow's request."""
        return (self.when is None or self.when in saved) and (self.unless is None or self.unless not in saved)


class Settings(Table):
    @property
    def flow(self) -> Any:
        return self.flows

    @property
    def shop(self) -> Any:
        return self

    def values_of(self, variant: str) -> Any:
        return self.values

    def is_sent(self, event_type: str) -> bool:
        return bool(self.webhook) and any(fnmatchcase(event_type, glob) for glob in self.webhook.events)

    def measured(self) -> Measure:
        """What the shop does when nothing goes wrong."""
        given = {key: _frozen(value) for key, value in self.measure.items()}
        given["portions"] = tuple(Portion(**one) for one in given["portions"])
        given["stock"] = tuple(Stock(**one) for one in given["stock"])
        return Measure(**given)


def read(text: str, env: Mapping[str, str]) -> Settings:
    """The file holds no secret, only `{env.NAME}`. Most shops are content with any value."""
    for name in json.loads(text)["secrets"]:
        if name not in env:
            print(f"{name} is not set, so a value is made up.", file=sys.stderr)
        value = env.get(name, f"made-up-for-this-test-{name}".ljust(40, "0"))
        text = text.replace(f"{{env.{name}}}", json.dumps(value)[1:-1])
    return Settings(json.loads(text))


def _read(key: str, value: Any) -> Any:
    if key in _THE_SHOPS_OWN:
        return value
    if key == "save":
        return {name: Table(place) for name, place in value.items()}
    if isinstance(value, list):
        return tuple(_read("", item) for item in value)
    if isinstance(value, dict):
        return Table(value)
    return re.compile(value) if key == "regex" else value


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
