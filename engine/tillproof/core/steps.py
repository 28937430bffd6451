"""A step is one thing that an actor does, and that the engine can hold."""

from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    REQUEST = "request"
    """A buyer's request or a webhook delivery goes to the shop."""
    ANSWER = "answer"
    """The shop's response reaches whoever asked."""
    STATEMENT = "statement"
    RESUME = "resume"
    """A statement that waited for a lock gets its result."""
    NOTIFY = "notify"
    CALL = "call"
    """The provider applies a call."""
    REPLY = "reply"
    """The provider's reply goes back to the shop."""
    MAIL = "mail"
    TIMER = "timer"
    JOB = "job"
    APPROVE = "approve"
    RESTART = "restart"


class Fault(StrEnum):
    LOST_REPLY = "lost-reply"


@dataclass(frozen=True, order=True)
class Location:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Step:
    actor: str
    """Named by cause: `pay#1`, or `pay#1/http#1` for a call that it made to the shop itself."""
    kind: Kind
    label: str
    """The statement or route, with the values that differ from run to run taken out."""
    stack: tuple[Location, ...] = ()
    """The shop's own lines, innermost first."""
    outcome: str = ""
    fault: Fault | None = None


def root(actor: str) -> str:
    """The actor whose work this is."""
    return actor.partition("/")[0]
