"""What happens in each scenario, as data. Every case starts with a cart and a payment begun, and ends by settling."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum


class Event(StrEnum):
    """A webhook event, whatever the provider calls it."""

    APPROVED = "approval"
    CAPTURED = "capture"


class Forgery(StrEnum):
    UNSIGNED = "unsigned"
    WRONG_KEY = "wrongly signed"
    ALTERED = "altered"


@dataclass(frozen=True)
class Approve:
    """The buyer approves at the provider."""


@dataclass(frozen=True)
class Pay:
    """The buyer, or an agent acting for one, runs the `pay` flow."""


@dataclass(frozen=True)
class Repeat:
    """A buyer who has not been told "paid" repeats the request that failed."""


@dataclass(frozen=True)
class Deliver:
    event: Event


@dataclass(frozen=True)
class Forge:
    event: Event
    forgery: Forgery


Action = Approve | Pay | Repeat | Deliver | Forge


@dataclass(frozen=True)
class Case:
    scenario: str
    name: str
    groups: tuple[tuple[Action, ...], ...]
    """Groups run one after another. The actions of a group start together, in the order given."""
    loses_capture_reply: bool = False
    in_matrix: bool = False
    """One of the eleven cases that, on three seeds, make the 33-run matrix."""


@dataclass(frozen=True)
class Abilities:
    """What a target has for scenarios to work with."""

    has_webhook: bool
    events: frozenset[Event]
    """Those that its webhook is sent."""


@dataclass(frozen=True)
class Scenario:
    name: str
    cases: Callable[[Abilities], Iterator[Case]]
    needs_webhook: bool = False

    def why_not(self, abilities: Abilities) -> str | None:
        if self.needs_webhook and not abilities.has_webhook:
            return "the target has no webhook"
        if self.needs_webhook and not abilities.events:
            return "the target's webhook takes neither approvals nor captures"
        return None


_APPROVE = (Approve(),)
_PAY = (Pay(),)
PURCHASE = Case("happy-path", "one buyer pays once", (_APPROVE, _PAY))


def _happy_path(_: Abilities) -> Iterator[Case]:
    yield PURCHASE


def _race(abilities: Abilities) -> Iterator[Case]:
    hook = (Deliver(Event.APPROVED),)
    for count in (1, 2, 4):
        calls = "1 call" if count == 1 else f"{count} calls"
        if Event.APPROVED not in abilities.events:
            yield Case("race", calls, (_APPROVE, _PAY * count), in_matrix=True)
            continue
        for order, before in (("webhook first", 0), ("webhook last", count), ("interleaved", (count + 1) // 2)):
            group = _PAY * before + hook + _PAY * (count - before)
            yield Case("race", f"{calls}, {order}", (_APPROVE, group), in_matrix=True)


def _lost_reply(_: Abilities) -> Iterator[Case]:
    groups = (_APPROVE, _PAY, (Repeat(),))
    yield Case("lost-reply", "the capture's reply is lost", groups, loses_capture_reply=True, in_matrix=True)


def _duplicate_webhook(abilities: Abilities) -> Iterator[Case]:
    approval, capture = (Deliver(Event.APPROVED),), (Deliver(Event.CAPTURED),)
    purchase = (_APPROVE, _PAY, approval) if Event.APPROVED in abilities.events else (_APPROVE, _PAY)
    if Event.CAPTURED in abilities.events:
        yield Case("duplicate-webhook", "capture twice, in turn", (*purchase, capture, capture), in_matrix=True)
        yield Case("duplicate-webhook", "capture twice, at once", (*purchase, capture * 2))
    if Event.APPROVED in abilities.events:
        yield Case("duplicate-webhook", "approval twice, in turn", (_APPROVE, approval, approval, _PAY))
        yield Case("duplicate-webhook", "approval twice, at once", (_APPROVE, approval * 2, _PAY))


def _forged_webhook(abilities: Abilities) -> Iterator[Case]:
    for forgery in Forgery:
        groups = tuple((Forge(event, forgery),) for event in Event if event in abilities.events)
        yield Case("forged-webhook", forgery.value, groups)


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("happy-path", _happy_path),
        Scenario("race", _race),
        Scenario("lost-reply", _lost_reply),
        Scenario("duplicate-webhook", _duplicate_webhook, needs_webhook=True),
        Scenario("forged-webhook", _forged_webhook, needs_webhook=True),
    )
}
