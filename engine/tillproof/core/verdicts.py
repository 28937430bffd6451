"""PASS, FAIL and UNKNOWN, and the one place where they merge."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum


class Outcome(StrEnum):
    PASS = "PASS"
    UNKNOWN = "UNKNOWN"
    FAIL = "FAIL"


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """With nothing to go on, nothing has passed."""
    return max(outcomes, key=list(Outcome).index, default=Outcome.UNKNOWN)


@dataclass(frozen=True)
class Objection:
    """Why an invariant does not pass."""

    summary: str
    steps: tuple[int, ...] = ()
    """The steps that show it."""
    outcome: Outcome = Outcome.FAIL


@dataclass(frozen=True)
class Verdict:
    invariant: str
    outcome: Outcome
    summary: str = ""
    steps: tuple[int, ...] = ()
    advice: bool = False
    """It would fail, but only by an unverified rule of the provider."""
