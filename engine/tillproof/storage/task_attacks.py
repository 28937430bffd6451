"""Attacks on a task's solution. docs/evaluation.md describes them."""

import json
from collections.abc import Iterator
from typing import Any

from tillproof.core.cases import Action, CallOutcome, Case, Event, FlowName, Groups, Verb
from tillproof.core.runs import Run
from tillproof.core.steps import Fault
from tillproof.core.tasks import TASKS, checkout, signature, split, webhook
from tillproof.core.tasks.task import CALL_NAMES, Task
from tillproof.storage.attacks import Attack, Compiler, File, Request, require, written_place, written_schedule

EVENTS = {"charge.succeeded": Event.CAPTURED, "charge.refunded": Event.REFUNDED}
_MOST_CENTS = 20_000
LONGEST_INPUT = 100_000
_CALLS = {"any": "call .*"} | {name: f"call {name}" for name in CALL_NAMES}
_CALLING = ("retries", "crash", "pause")
_KEYS = {
    Verb.PAY: ("buyer", *_CALLING),
    Verb.BOOK: ("buyer", *_CALLING),
    Verb.DELIVER: ("buyer", "event", "refundedTotal", "eager", *_CALLING),
    Verb.WITHDRAW: ("requestId", "amount", *_CALLING),
    Verb.PROVIDER_REFUND: ("buyer", "total"),
    FlowName.CANCEL: ("buyer",),
    Verb.SPEND: ("amount",),
    Verb.CALL: ("input",),
}


def faults_of(task: Task) -> tuple[CallOutcome, ...]:
    faults = (CallOutcome.OK, CallOutcome.TIMEOUT_BEFORE, CallOutcome.TIMEOUT_AFTER)
    return faults if task.operation == "ship" else (*faults, CallOutcome.DECLINE)


def parse(task: Task, text: str, name: str) -> Attack:
    return _ForTask(task).parse(text, name)


class _ForTask(Compiler):
    def __init__(self, task: Task) -> None:
        super().__init__(_CALLS)
        self._task = task
        self._amounts: dict[str, int] = {}
        self._totals: dict[int, list[int]] = {1: [], 2: []}

    def _case(self, file: File, groups: Groups) -> Case:
        for key in file.model_fields_set & {"approved", "persists", "replicas"}:
            raise ValueError(f"`{key}` is only for a shop")
        for name, queue in file.faults.items():
            require(name == self._task.operation, f"this task has no faults.{name}")
            allowed = faults_of(self._task)
            require(set(queue) <= set(allowed), f"faults.{name} takes {', '.join(allowed)}")
        for strike in file.schedule.strikes if file.schedule else ():
            require(Fault(strike.fault) is Fault.CRASH, "a task's schedule strikes only with crashes")
        return Case("attack", "as written", groups, tuple((name, tuple(queue)) for name, queue in file.faults.items()))

    def _action(self, request: Request) -> Action:
        name = request.id
        require(request.action in self._task.verbs, f"{name}'s action is not one of {', '.join(self._task.verbs)}")
        require(not name.startswith(checkout.LAST_PRESS), f"the id {name} is kept for settling")
        verb = self._task.verbs[request.action]
        given = {key for key in request.model_fields_set if key not in _CALLING or getattr(request, key)}
        for key in sorted(given - {"id", "action", *_KEYS[verb]}):
            raise ValueError(f"{name} is a `{request.action}`, which takes no `{key}`")
        event, minor, text = None, request.amount, request.requestId
        if verb in (Verb.WITHDRAW, Verb.SPEND):
            require(1 <= minor <= _MOST_CENTS, f"{name} needs an `amount` from 1 to {_MOST_CENTS}")
        if verb is Verb.WITHDRAW:
            require(1 <= len(text) <= 100, f"{name} needs a `requestId` of 1 to 100 characters")
            require(self._amounts.setdefault(text, minor) == minor, f"the request {text} has two amounts")
        elif verb is Verb.PROVIDER_REFUND:
            minor = self._refunded(request, request.total)
        elif verb is Verb.DELIVER:
            event, minor = self._event(request)
        elif verb is Verb.CALL:
            text = self._arguments(request)
        buyer, retries = request.buyer - 1, request.retries
        return Action(verb, name, buyer, event, eager=request.eager, minor=minor, retries=retries, request=text)

    def _refunded(self, request: Request, total: int | None) -> int:
        totals = self._totals[request.buyer]
        is_higher = max(totals, default=0) < (total or 0) <= webhook.AMOUNT
        require(is_higher, f"{request.id} needs a total above any earlier one, and at most {webhook.AMOUNT}")
        totals.append(total or 0)
        return totals[-1]

    def _event(self, request: Request) -> tuple[Event, int]:
        require(request.event in EVENTS, f"{request.id} needs an `event`: {', '.join(EVENTS)}")
        total = request.refundedTotal
        if EVENTS[str(request.event)] is Event.CAPTURED:
            require(total is None and not request.eager, f"{request.id} tells of no refund")
            return Event.CAPTURED, 0
        if request.eager:
            self._refunded(request, total)
        require(total in self._totals[request.buyer], f"no earlier refund has the total {total}")
        return Event.REFUNDED, total or 0

    def _arguments(self, request: Request) -> str:
        text = json.dumps(request.input)
        require(len(text) <= LONGEST_INPUT, f"{request.id}'s `input` has more than {LONGEST_INPUT:,} characters")
        try:
            is_fair = (split.is_fair if self._task is split.TASK else signature.is_fair)(*request.input)
        except (TypeError, LookupError, ValueError, AttributeError, ArithmeticError, RecursionError):
            is_fair = False
        require(is_fair, f"{request.id} needs an `input`: arguments that the task allows, as a list")
        return text


def of_run(run: Run, summary: str) -> dict[str, Any]:
    """The attack that plays this run again."""
    assert run.history.ledger
    return {
        "format": 1,
        "summary": summary,
        "faults": {operation: list(call_outcomes) for operation, call_outcomes in run.case.call_outcomes},
        "steps": list(_written(TASKS[run.history.ledger.task], run.case.groups)),
        "schedule": written_schedule(run.schedule),
        "seed": run.seed,
    }


def _written(task: Task, groups: Groups) -> Iterator[list[dict[str, Any]]]:
    for group in groups:
        yield [_request(task, action) for action in group]


def _request(task: Task, action: Action) -> dict[str, Any]:
    values: dict[str, Any] = {
        **dict.fromkeys(("amount", "total", "refundedTotal"), action.minor),
        "event": next((name for name, event in EVENTS.items() if event is action.event), None),
        "buyer": action.buyer and action.buyer + 1,
        "requestId": action.request,
        "input": action.verb is Verb.CALL and json.loads(action.request),
        "eager": action.eager,
        "retries": action.retries,
    }
    if action.hold:
        place = written_place(action.hold.at, {pattern: name for name, pattern in _CALLS.items()})
        values["pause"] = place | {"meanwhile": list(_written(task, action.hold.meanwhile))}
    name = next(name for name, verb in task.verbs.items() if verb is action.verb)
    return {"id": action.actor, "action": name, **{key: values[key] for key in _KEYS[action.verb] if values.get(key)}}
