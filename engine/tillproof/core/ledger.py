"""What a task's world recorded of one run. Every `at` is an index into the history's steps."""

import json
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Happening(StrEnum):
    CHARGE = "charge"
    PAYOUT = "payout"
    SHIPMENT = "shipment"
    DECLINE = "decline"
    """Of a charge or a payout."""
    REFUND = "refund"
    SPEND = "spend"
    CANCEL = "cancel"


@dataclass(frozen=True)
class Entry:
    """Something that happened outside the solution. A replay under a known key makes none."""

    what: Happening
    at: int
    subject: str
    """The order, withdrawal or booking that it was for."""
    amount: int = 0
    currency: str = ""
    party: str = ""
    key: str | None = None


@dataclass(frozen=True)
class Access:
    """A read or a write of one key."""

    at: int
    key: str
    json: str | None
    """None where there is no value."""

    @property
    def value(self) -> Any:
        return None if self.json is None else json.loads(self.json)


@dataclass(frozen=True)
class Asked:
    """One call to charge, and how it went."""

    at: int
    key: str | None
    error: str | None


@dataclass(frozen=True)
class Attempt:
    """One call of the solution's function. A retry is another attempt by the same actor."""

    actor: str
    subject: str
    arguments: str
    began: int
    reads: tuple[Access, ...] = ()
    asked: tuple[Asked, ...] = ()
    steps: tuple[int, ...] = ()
    ended: int | None = None
    answer: str | None = None
    """As JSON. None if it threw, or was killed."""
    error: str = ""

    @property
    def given(self) -> Any:
        return json.loads(self.arguments)

    @property
    def said(self) -> Any:
        return None if self.answer is None else json.loads(self.answer)

    @property
    def end(self) -> int:
        return self.began if self.ended is None else self.ended

    def last_read(self, key: str, before: int) -> Access | None:
        return next((read for read in reversed(self.reads) if read.key == key and read.at <= before), None)


@dataclass(frozen=True)
class Ledger:
    task: str
    attempts: tuple[Attempt, ...] = ()
    entries: tuple[Entry, ...] = ()
    writes: tuple[Access, ...] = ()
    """The starting values are written at -1."""
    unanswered: tuple[str, ...] = ()
    """Actors that were repeated, with no fault about, and still had no answer."""
    rested: int | None = None
    """The last step before the task's own closing requests."""
    overran: str = ""
    """Which limit the solution broke. The run stopped there."""

    def of(self, what: Happening, subject: str | None = None) -> list[Entry]:
        return [entry for entry in self.entries if entry.what is what and subject in (None, entry.subject)]

    def stored(self, key: str, at: int | None = None) -> Access:
        found = (write for write in reversed(self.writes) if write.key == key and (at is None or write.at <= at))
        return next(found, Access(-1, key, None))

    @property
    def subjects(self) -> list[str]:
        return list(dict.fromkeys(attempt.subject for attempt in self.attempts))

    @property
    def answered(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.answer is not None]

    def behind(self, entry: Entry) -> Attempt | None:
        return next((attempt for attempt in self.attempts if entry.at in attempt.steps), None)


def status_of(access: Access | None) -> object:
    value = access.value if access else None
    return value.get("status") if isinstance(value, dict) else None
