"""A step is one thing that an actor does, and that the engine can hold."""

import re
from dataclasses import dataclass
from enum import StrEnum

UNTAGGED = "shop"
"""The actor of a step that the adapter could not name."""
OUTSIDE = "outside"
"""The actor of what happens at the provider, or to the clock."""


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
    actor: str
    """Named by cause: `pay#1`, or `pay#1/http#1` for a call that it made to the shop itself."""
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
    kills: tuple[str, ...] = ()
    """For a crash: the other actors whose unfinished work died with it."""
    assumes: bool = False
    """An unverified rule of the provider decided this call's reply."""

    @property
    def name(self) -> str:
        """What a schedule calls it."""
        return f"{self.kind} {self.label}"


def is_background(actor: str) -> bool:
    """Work that no request caused."""
    return actor.startswith(("worker", UNTAGGED))


def is_job(actor: str) -> bool:
    return role_of(actor) in ("job", "cron")


def is_second_job(actor: str) -> bool:
    """The same job, run by the other replica at the same time."""
    return is_job(actor) and "@" in root(actor)


def role_of(actor: str) -> str:
    """`pay` for `pay#2/http#1`, and `worker` for `worker:server@2`."""
    return re.split(r"[#:/@]", actor)[0]


def is_lead_up(actor: str) -> bool:
    """It fills the cart, or begins the first payment."""
    return root(actor) in ("cart#1", "begin#1")


def root(actor: str) -> str:
    """The actor whose work this is."""
    return actor.partition("/")[0]
