"""Redacts typed records and JSON documents, so that whatever is made from them is clean too."""

from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any, TypeVar, cast

from tillproof.core.actors import Actor
from tillproof.core.history import History
from tillproof.core.packed_runs import PackedRuns
from tillproof.core.results import Excerpt, Search
from tillproof.core.steps import Step
from tillproof.redaction.redactor import Redactor

_Value = TypeVar("_Value")

# The engine's own cases and paths, which hold nothing of the shop's.
_OURS = {"case", "replay", "attack", "patch", "folder", "symptoms", "harms"}
# These have spaces, as a sentence has, but a replay goes by them.
_LABELS = {"label", "step"}


def redacted(value: _Value, redactor: Redactor) -> _Value:
    """The very same object, if there is nothing to take out."""
    return cast(_Value, _Walk(redactor).of(value))


class _Walk:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._steps: dict[int, tuple[Step, Step]] = {}
        """Thousands of runs share a few steps. Each is held, so that its id stays its own."""

    def of(self, value: Any, key: object = "") -> Any:
        if value is None or isinstance(value, int | float) or key in _OURS:
            return value
        if isinstance(value, str) and not isinstance(value, Enum):
            is_prose = key == "log" or (key not in _LABELS and (" " in value or "\n" in value))
            clean = self._redactor.text(value) if is_prose else self._redactor.name(value)
            return value if clean == value else type(value)(clean)
        if isinstance(value, Actor):  # it may be named for one of the shop's scripts
            return value if (clean := self._redactor.name(value)) == value else Actor(clean)
        if isinstance(value, Step):
            if id(value) not in self._steps:
                self._steps[id(value)] = value, self._record(value)
            return self._steps[id(value)][1]
        if isinstance(value, tuple | list | frozenset):
            items = [self.of(item, key) for item in value]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else type(value)(items)
        if isinstance(value, dict):
            return {name: self.of(item, name) for name, item in value.items()}
        if isinstance(value, PackedRuns):
            return value if all(self.of(run) is run for run in value) else PackedRuns(map(self.of, value))
        if isinstance(value, Excerpt):
            lines = self._redactor.code("\n".join(value.lines)).split("\n")
            return replace(value, lines=tuple(lines)) if value.lines else value
        if isinstance(value, Search):
            return self._search(value)
        if isinstance(value, History):
            for order in value.orders:
                self._redactor.spare(order.id)
        return self._record(value) if is_dataclass(value) else value

    def _record(self, record: Any) -> Any:
        changes = {}
        for field in fields(record):
            old = getattr(record, field.name)
            if old and (new := self.of(old, field.name)) is not old:
                changes[field.name] = new
        return replace(record, **changes) if changes else record

    def _search(self, search: Search) -> Search:
        """A confirmation names its cause by words drawn from the runs, and must go on naming it."""
        clean: Search = self._record(search)
        if clean is search or not search.confirmations:
            return clean
        before = [group.key for group in search.groups]
        after = before if clean.runs is search.runs else [group.key for group in clean.groups]
        keys = dict(zip(before, after, strict=True)) if len(before) == len(after) else {}
        pairs = zip(search.confirmations, clean.confirmations, strict=True)
        return replace(
            clean, confirmations=tuple(replace(new, cause=keys.get(old.cause, new.cause)) for old, new in pairs)
        )
