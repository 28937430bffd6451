"""A step is one thing that an actor does, and that the engine can hold."""

from dataclasses import dataclass
from enum import StrEnum

from tillproof.core.actors import Actor

WRITES = ("INSERT", "UPDATE", "DELETE", "MERGE")
"""How the outcome of a statement that writes begins."""
REDIS = "redis"
"""The first word of the label of a statement that goes to Redis."""
WAITS_FOR_A_LOCK = "waits for a lock"
"""The outcome of a statement whose result is a later step."""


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
    """The provider, or another outside host, applies a call."""
    REPLY = "reply"
    """Its reply goes back to the shop."""
    MAIL = "mail"
    TIMER = "timer"
    JOB = "job"
    ACT = "act"
    """Something done outside the shop, such as a buyer's approval."""
    RESTART = "restart"


class Fault(StrEnum):
    LOST_REQUEST = "lost-request"
    RATE_LIMIT = "429"
    UNAVAILABLE = "503"
    LOST_REPLY = "lost-reply"
    SLOW_REPLY = "slow-reply"
    ERROR_REPLY = "500"
    """The call took effect, and its reply is an error."""
    FAILED_STATEMENT = "failed-statement"
    STALL = "stall"
    """Its actor stops just before it, until a lock that it holds has expired. The step then comes again."""
    CRASH = "crash"
    """The shop is killed in place of this step."""
    CRASH_AFTER = "crash-after"

    @property
    def is_crash(self) -> bool:
        return self in (Fault.CRASH, Fault.CRASH_AFTER)


@dataclass(frozen=True, order=True)
class Location:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Step:
    actor: Actor
    kind: Kind
    label: str
    """The statement or route, with the values that differ from run to run taken out."""
    stack: tuple[Location, ...] = ()
    """The shop's own lines, innermost first."""
    outcome: str = ""
    fault: Fault | None = None
    tables: tuple[str, ...] = ()
    lasting: bool = False
    """A crash would not undo it: a commit that wrote, a change at an outside host, or a mail."""
    preempts: tuple[str, ...] = ()
    """Actors that could have gone on, and were stopped for this step."""
    kills: tuple[Actor, ...] = ()
    """For a crash: the other actors whose unfinished work died with it."""
    assumes: bool = False
    """An unverified rule of the provider decided this call's reply."""
    is_inferred: bool = False
    """No adapter tagged it. It has no lines, and its actor is that of the step which set it off."""

    @property
    def inner_lines(self) -> tuple[Location, ...]:
        """These tell one place from another. The lines further out vary with how the place was reached."""
        return self.stack[:4]

    @property
    def is_for_redis(self) -> bool:
        return self.kind is Kind.STATEMENT and self.label.startswith(f"{REDIS} ")

    @property
    def name(self) -> str:
        """What a schedule calls it."""
        return f"{self.kind} {self.label}"
