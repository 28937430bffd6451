"""Attack files: a case written by a person or a model. docs/attacks.md describes the format."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, fields, is_dataclass, replace
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails, from_json

from tillproof.core.cases import (
    SUBSCRIPTION_VERBS,
    TASK_VERBS,
    Action,
    CallOutcome,
    Case,
    Event,
    FlowName,
    Forgery,
    Groups,
    Hold,
    PlainFlow,
    Verb,
)
from tillproof.core.flows import ROLES
from tillproof.core.runs import Run
from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault
from tillproof.errors import BadInput
from tillproof.machine import patience
from tillproof.providers.registry import DIALECTS, PROVIDERS
from tillproof.storage import convert, format1
from tillproof.targets import limits
from tillproof.targets.schema import TargetFile

MOST_REQUESTS, MOST_FAULTS, MOST_DEPTH = 12, 10, 3
_MOST_FOR_A_SHOP = 16
"""A subscription's life takes more steps than a task has."""
MOST_STRIKES, MOST_MONEY = 1000, 10**15

_CALLS = {
    "any": "(statement|call|mail) .*",
    "db.any": "statement .*",
    **{f"db.{verb}": f"statement (?i:{verb})\\b.*" for verb in ("select", "insert", "update", "delete", "commit")},
    "provider.any": "call [A-Z]+ /.*",
    "outside.any": "call [A-Z]+ [^/ ].*",
    "mail.send": "mail .*",
}
_CALL_NAMES = {pattern: name for name, pattern in _CALLS.items()} | {
    f"call {route}": f"provider.{name}" for dialect in DIALECTS.values() for name, route in dialect.calls.items()
}
_PROVIDER_PREFIX = rf"^({'|'.join(DIALECTS)})\."
# The names that attacks on a single function use.
_ALIASES = {
    "createCharge": "capture",
    "ship": "outside",
    "payco.createCharge": "provider.capture",
    "shipping.ship": "outside.any",
    "charge.succeeded": "captured",
    "charge.refunded": "refunded",
    "payment_intent.succeeded": "captured",
    "checkout.session.completed": "captured",
    "CHECKOUT.ORDER.APPROVED": "approved",
    "PAYMENT.CAPTURE.COMPLETED": "captured",
    "PAYMENT.CAPTURE.REFUNDED": "refunded",
}
_FLOWS = {
    FlowName.CANCEL: "cancel",
    FlowName.CHANGE_CART: "change_cart",
    FlowName.UNSUBSCRIBE: "unsubscribe",
    FlowName.CHANGE_PLAN: "change_plan",
    Verb.SHOP_REFUND: "refund",
    Verb.FILL_CART: "cart",
    Verb.REVIEW: "review",
}


_Played = TypeVar("_Played", Schedule, Case)


class Invalid(BadInput):
    """The file is no attack on this target."""


_LIMIT = replace(limits.ATTACK, error=Invalid)


@dataclass(frozen=True)
class Attack:
    summary: str
    case: Case
    schedule: Schedule
    seed: int
    replicas: int


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Place(_Strict):
    when: Literal["before", "after"]
    call: str
    matching: str = Field("", max_length=10_000)
    occurrence: int = Field(1, ge=1, le=20)


class _Pause(Place):
    meanwhile: "_Steps"


class Request(_Strict):
    id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,20}$")]
    action: Verb | PlainFlow | Literal["refund"]
    retries: int = Field(0, ge=0, le=3)
    crash: Place | None = None
    pause: _Pause | None = None
    buyer: int = Field(1, ge=1, le=2)
    event: str | None = None
    event_type: str = Field("", max_length=100)
    nth: int = Field(0, ge=0, le=20)
    eager: bool = False
    anew: bool = False
    refundedTotal: int | None = None
    forgery: Forgery = Forgery.WRONG_KEY
    total: int | None = Field(None, ge=1, le=MOST_MONEY)
    amount: int = Field(0, ge=0, le=MOST_MONEY)
    percent: int = Field(0, ge=0, le=100)
    minutes: int = Field(1, ge=1, le=10_080)
    requestId: str = ""
    input: list[Any] = []


_Steps = Annotated[list[Annotated[list[Request], Field(min_length=1)]], Field(min_length=1)]


class File(_Strict):
    format: Literal[1] = 1
    summary: str
    faults: dict[str, list[CallOutcome]] = {}
    steps: _Steps
    approved: bool = True
    persists: bool = True
    schedule: format1.Schedule | None = None
    seed: int = 1
    replicas: int = Field(1, ge=1, le=2)
    late_buyers: int = Field(0, ge=0, le=2)
    last_item: bool = False
    variant: str = ""


def read(file: Path, spec: TargetFile) -> Attack:
    return parse(spec, limits.read_text(file, _LIMIT), str(file))


def parse(spec: TargetFile, text: str, name: str) -> Attack:
    return _ForShop(spec).parse(text, name)


class Compiler(ABC):
    """What attacks on a shop and on a task share. One instance reads one attack."""

    most_requests = MOST_REQUESTS

    def __init__(self, calls: dict[str, str]) -> None:
        self._calls = calls
        self._ids: list[str] = []
        self._strikes: list[Strike] = []

    def parse(self, text: str, name: str) -> Attack:
        _LIMIT.check_size(name, len(text.encode(errors="replace")))
        with suppress(ValueError, TypeError):  # what is not JSON is explained below
            limits.parsed(name, text, from_json, _LIMIT)
        try:
            return self._compile(File.model_validate_json(text))
        except ValidationError as error:
            problems = dict.fromkeys(_explained(one, text) for one in error.errors()[: limits.MOST_PROBLEMS])
            raise Invalid("\n  ".join([f"{name} is not a valid attack:", *problems])) from None
        except ValueError as error:
            raise Invalid(f"{name} is not a valid attack: {error}.") from None

    @abstractmethod
    def _case(self, file: File, groups: Groups) -> Case: ...

    @abstractmethod
    def _action(self, request: Request) -> Action: ...

    def _compile(self, file: File) -> Attack:
        case = self._case(file, self._groups(file.steps, 0))
        require(
            sum(len(queue) for _, queue in case.call_outcomes) <= MOST_FAULTS, f"it has more than {MOST_FAULTS} faults"
        )
        schedule = convert.load(file.schedule, Schedule) if file.schedule else Schedule()
        check_patterns(schedule)
        schedule = timed(schedule)
        schedule = replace(schedule, strikes=(*schedule.strikes, *self._strikes))
        require(len(schedule.strikes) <= MOST_STRIKES, f"its schedule has more than {MOST_STRIKES:,} strikes")
        return Attack(file.summary[:500], case, schedule, file.seed, file.replicas)

    def _groups(self, steps: list[list[Request]], depth: int) -> Groups:
        require(depth <= MOST_DEPTH, f"its pauses nest more than {MOST_DEPTH} deep")
        return tuple(tuple(self._placed(request, depth) for request in group) for group in steps)

    def _placed(self, request: Request, depth: int) -> Action:
        require(request.id not in self._ids, f"two requests have the id {request.id}")
        self._ids.append(request.id)
        require(len(self._ids) <= self.most_requests, f"it has more than {self.most_requests} requests")
        action, pause = self._action(request), request.pause
        if request.crash:
            self._strikes.append(Strike(self._point(request.id, request.crash), Fault.CRASH))
        hold = Hold(self._point(request.id, pause), self._groups(pause.meanwhile, depth + 1)) if pause else None
        return replace(action, hold=hold)

    def _point(self, actor: str, place: Place) -> Point:
        call = place.call
        call = call if call in self._calls else re.sub(_PROVIDER_PREFIX, "provider.", _ALIASES.get(call, call))
        require(call in self._calls, f"the call {place.call!r} is not one of {', '.join(self._calls)}")
        containing = f"(?=.*(?i:{re.escape(place.matching)}))" if place.matching else ""
        return Point(actor, containing + self._calls[call], place.occurrence, after=place.when == "after", regex=True)


class _ForShop(Compiler):
    most_requests = _MOST_FOR_A_SHOP

    def __init__(self, spec: TargetFile) -> None:
        self._spec, self._dialect = spec, DIALECTS[spec.provider]
        self._totals: list[int] = []
        super().__init__(_CALLS | {f"provider.{name}": f"call {route}" for name, route in self._dialect.calls.items()})

    def _case(self, file: File, groups: Groups) -> Case:
        call_outcomes = tuple((_ALIASES.get(name, name), tuple(queue)) for name, queue in file.faults.items())
        operations = (*self._dialect.calls, "approve", "outside", "any")
        for name, _ in call_outcomes:
            require(name in operations, f"faults.{name} is not one of {', '.join(operations)}")
        case = Case("attack", "as written", groups, call_outcomes, persists=file.persists)
        buyers = 1 + max(action.buyer for action in case.actions)
        if file.approved and all(action.verb is not Verb.APPROVE for action in case.actions):
            groups = (tuple(Action(Verb.APPROVE, buyer=n) for n in range(buyers)), *groups)
        require(file.late_buyers <= buyers, "late_buyers is more than the buyers that the steps name")
        known = [variant.name for variant in self._spec.variants]
        require(file.variant in ("", *known), f"the target has no variant {file.variant!r}")
        setting = replace(case, late_buyers=file.late_buyers, is_last_item=file.last_item, variant=file.variant)
        return replace(setting, groups=groups, buyers=buyers)

    def _action(self, request: Request) -> Action:
        require(not request.id.startswith(("worker", "shop")), f"the id {request.id} is kept for the shop's own work")
        is_for_task = request.action in TASK_VERBS or request.model_fields_set & {"requestId", "input"}
        require(not is_for_task, f"{request.id} is a request for one of the evaluation's tasks, and not for a shop")
        verb = Verb.PROVIDER_REFUND if request.action == "refund" else request.action
        is_actor = verb in ROLES
        require(verb not in (Verb.BUY_AGAIN, Verb.PAY_SWAPPED) or request.buyer == 2, f"{verb} is for buyer 2")
        require(
            is_actor or not (request.retries or request.crash or request.pause),
            f"{request.id} is no request to the shop, so it takes no retries, crash or pause",
        )
        require(
            verb not in _FLOWS or getattr(self._spec.flow, _FLOWS[verb]), f"the target has no flow.{_FLOWS.get(verb)}"
        )
        is_about_one = verb in (*SUBSCRIPTION_VERBS, Verb.SUBSCRIBE_AGAIN) or request.event in (
            Event.CHANGED,
            Event.ENDED,
        )
        require(
            not is_about_one or PROVIDERS[self._spec.provider].simulates_subscriptions,
            f"{request.id} is about a subscription, and those of {self._spec.provider} are not simulated",
        )
        require(
            verb is Verb.DELIVER or not request.event_type, f"{request.id} delivers nothing, so it has no event_type"
        )
        names_event = verb in (Verb.DELIVER, Verb.FORGE) and not request.event_type
        names_event &= not (verb is Verb.DELIVER and request.eager and request.event is None)  # all that are waiting
        event, nth = self._event(request) if names_event else (None, 0)
        minor = self._refund(request) if verb in (Verb.PROVIDER_REFUND, Verb.SHOP_REFUND) else 0
        forgery = request.forgery if verb is Verb.FORGE else None
        require(forgery in (None, *self._dialect.forgeries), f"{self._spec.provider} has no {forgery} forgery")
        actor = request.id if is_actor else ""
        minutes = request.minutes if verb is Verb.WAIT else 0
        details = (event, nth, request.eager, forgery, request.percent, minor, minutes, request.retries)
        return Action(verb, actor, request.buyer - 1, *details, anew=request.anew, event_type=request.event_type)

    def _event(self, request: Request) -> tuple[Event, int]:
        require(self._spec.webhook, "the target has no webhook")
        name = _ALIASES.get(request.event or "", request.event)
        require(name in tuple(Event), f"{request.id} needs an `event`: {', '.join(Event)}")
        if request.refundedTotal is None:
            return Event(str(name)), request.nth
        require(request.refundedTotal in self._totals, f"no earlier refund has the total {request.refundedTotal}")
        return Event(str(name)), self._totals.index(request.refundedTotal) + 1

    def _refund(self, request: Request) -> int:
        if request.total is None:
            require(request.amount or request.percent, f"{request.id} needs a `total`, an `amount` or a `percent`")
            return request.amount
        before = max(self._totals, default=0)
        require(request.total > before, "refund totals must increase")
        self._totals.append(request.total)
        return request.total - before


def _explained(mistake: ErrorDetails, text: str) -> str:
    place = [str(part) for part in mistake["loc"]]
    if mistake["type"] == "extra_forbidden":
        table: type[_Strict] = File
        if len(place) > 1:
            table = _Pause if place[-2] in ("crash", "pause") else Request
        line = text.count("\n", 0, max(text.find(json.dumps(place[-1], ensure_ascii=False)), 0)) + 1
        hint = "".join(f" Did you mean `{near}`?" for near in get_close_matches(place[-1], table.model_fields, n=1))
        return f"line {line}: `{'.'.join(place)}` is not a known key.{hint}"
    if "action" in place[-2:-1]:
        return f"{'.'.join(place[:-1])}: {mistake['input']!r} is not an action. docs/attacks.md lists them."
    return f"{'.'.join(place) or 'the file'}: {mistake['msg']}"


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def check_patterns(schedule: Schedule, *others: Point) -> None:
    """A bad pattern raises ValueError here, and nothing in the middle of a run."""
    for point in (*(one.at for one in schedule.pauses), *(one.at for one in schedule.strikes), *others):
        try:
            re.compile(point.step if point.regex else "")
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"the step {point.step[:60]!r} is not a regular expression: {error}") from None


class _TimedPoint(Point):
    """The core has no clock, so a pattern from a user's file brings its limit with it."""

    def names(self, step: str) -> bool:
        with patience.matching("step pattern", self.step):
            return super().names(step)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Point) and astuple(self) == astuple(other)

    __hash__ = Point.__hash__


def timed(value: _Played) -> _Played:
    """A schedule or a case, with a time limit on each pattern in it."""

    def of(part: Any) -> Any:
        if isinstance(part, Point):
            return _TimedPoint(*astuple(part)) if part.regex else part
        if isinstance(part, tuple):
            return tuple(map(of, part))
        if is_dataclass(part) and not isinstance(part, type):
            return replace(part, **{field.name: of(getattr(part, field.name)) for field in fields(part)})
        return part

    return cast(_Played, of(value))


def written_place(point: Point, calls: Mapping[str, str]) -> dict[str, Any]:
    """Undoes `Compiler._point`. `calls` gives each pattern's name."""
    found = re.match(r"\(\?=\.\*\(\?i:((?:\\.|[^\\)])*)\)\)", point.step, re.DOTALL)
    return {
        "when": "after" if point.after else "before",
        "call": calls.get(point.step[found.end() if found else 0 :], "any"),
        **({"matching": re.sub(r"(?s)\\(.)", r"\1", found[1])} if found else {}),
        "occurrence": point.occurrence,
    }


def written_schedule(schedule: Schedule) -> dict[str, Any]:
    stored = format1.Schedule.model_validate(convert.dump(format1.Schedule, schedule))
    return stored.model_dump(mode="json", exclude_defaults=True)


def of_run(run: Run, summary: str) -> dict[str, Any]:
    """The attack that plays this run again."""
    names = {action.actor: action.actor.replace("#", "-") for action in run.case.actions if action.actor}
    # Only the approvals that were put ahead of an attack can take it past the limit. They are put there again.
    approved = len(run.case.actions) > _MOST_FOR_A_SHOP and run.case.scenario == "attack"
    free_ids = (name for number in count(1) if (name := f"step-{number}") not in names.values())
    setting = {"late_buyers": run.case.late_buyers, "last_item": run.case.is_last_item, "variant": run.case.variant}
    return {
        "format": 1,
        "summary": summary,
        "faults": {operation: list(call_outcomes) for operation, call_outcomes in run.case.call_outcomes},
        "steps": list(_written(run.case.groups[approved:], free_ids)),
        "approved": approved,
        "persists": run.case.persists,
        "schedule": _renamed(written_schedule(run.schedule), names | _unnamed(run)),
        "seed": run.seed,
        "replicas": run.serving_replicas,
        **{key: value for key, value in setting.items() if value},
    }


def _unnamed(run: Run) -> dict[str, str]:
    """Actors that the case does not name are numbered after those that it does. In an attack they start from 1."""
    named = [action.actor for action in run.case.actions if action.actor]
    actors = (step.actor.partition("#") for step in run.history.steps if re.fullmatch(r"\w+#\d+", step.actor))
    return {
        f"{role}#{number}": f"{role}#{int(number) - sum(name.startswith(f'{role}#') for name in named)}"
        for role, _, number in actors
        if f"{role}#{number}" not in named
    }


def _renamed(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _renamed(item, names) for key, item in value.items()}
    return [_renamed(item, names) for item in value] if isinstance(value, list) else names.get(value, value)


def _written(groups: Groups, free_ids: Iterator[str]) -> Iterator[list[dict[str, Any]]]:
    for group in filter(None, groups):
        requests = []
        for action in group:
            stored = convert.dump(format1.Action, action)
            details = {key: stored[key] for key in ("event", "nth", "eager", "anew", "forgery", "percent", "retries")}
            details |= {
                "event_type": action.event_type,
                "amount": action.minor,
                "minutes": action.minutes if action.verb is Verb.WAIT else 0,
            }
            details["buyer"] = action.buyer and action.buyer + 1
            name = action.actor.replace("#", "-") or next(free_ids)
            if hold := action.hold:
                meanwhile = list(_written(hold.meanwhile, free_ids))
                details["pause"] = written_place(hold.at, _CALL_NAMES) | {"meanwhile": meanwhile}
            requests.append({"id": name, "action": action.verb, **{key: v for key, v in details.items() if v}})
        yield requests
