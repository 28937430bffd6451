"""PASS, FAIL and UNKNOWN, and the one place where they merge."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from tillproof.core.ids import InvariantId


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
    topic: str = ""
    """Which way the invariant broke, in words that no edit to the shop can change."""


@dataclass(frozen=True)
class Verdict:
    invariant: InvariantId
    outcome: Outcome
    summary: str = ""
    steps: tuple[int, ...] = ()
    advice: bool = False
    """It would fail, but only by an unverified rule of the provider."""
    exercised: bool = True
    """The run gave the invariant something to judge. Without that, PASS says only that nothing objected."""

    @property
    def held(self) -> bool:
        return self.outcome is Outcome.PASS and self.exercised and not self.advice
