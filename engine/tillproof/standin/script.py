"""What a test asks to have played. docs/how-to/export-a-test.md explains each key."""

from dataclasses import dataclass
from typing import Any

from tillproof.core.cases import Action, CallOutcome, Case, Event, FlowName, Forgery, Groups, Hold, Placement, Verb
from tillproof.core.ids import InvariantId
from tillproof.core.schedules import Point
from tillproof.core.steps import Fault, Kind

Json = dict[str, Any]


@dataclass(frozen=True)
class Mishap:
    at: Point
    """Its `step` is a kind and a part of a label. Steps are counted from the actor's first, whoever takes them."""
    fault: Fault | None = None
    waits_for: str = ""


@dataclass(frozen=True)
class Script:
    case: Case
    mishaps: tuple[Mishap, ...]
    checks: tuple[InvariantId, ...]

    @classmethod
    def of(cls, given: Json) -> "Script":
        setting = dict(given.get("setting", {}))
        setting["placement"] = Placement(setting.get("placement", Placement.SPREAD))
        outcomes = tuple((call, tuple(map(CallOutcome, each))) for call, each in given.get("outcomes", {}).items())
        case = Case("", "", _groups(given["steps"]), outcomes, **setting)
        return cls(case, tuple(map(_mishap, given.get("mishaps", ()))), tuple(given["checks"]))


def _groups(steps: list[Any]) -> Groups:
    return tuple(tuple(map(_action, step if isinstance(step, list) else [step])) for step in steps)


def _action(given: Json) -> Action:
    readers: Json = {
        "verb": lambda name: Verb(name) if name in list(Verb) else FlowName(name),
        "event": Event,
        "forgery": Forgery,
        "hold": lambda hold: Hold(_point(hold), _groups(hold["meanwhile"])),
    }
    return Action(**{key: readers[key](value) if key in readers else value for key, value in given.items()})


def _mishap(given: Json) -> Mishap:
    return Mishap(_point(given), Fault(given["fault"]) if "fault" in given else None, given.get("waits_for", ""))


def _point(given: Json) -> Point:
    kind = next(kind for kind in Kind if kind in given)
    return Point(given["from"], f"{kind} {given[kind]}", given.get("nth", 1))
