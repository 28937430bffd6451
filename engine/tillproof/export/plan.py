"""What an exported test plays, in no language yet. It is read off the run that shows the finding."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from typing import Any

from tillproof.core import ids, story
from tillproof.core.cases import Action, Case, Groups, Verb
from tillproof.core.history import History
from tillproof.core.ids import InvariantId
from tillproof.core.runs import Run
from tillproof.core.schedules import Point
from tillproof.core.steps import Fault, Kind, Step
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import REDACTED
from tillproof.standin import traps

Json = dict[str, Any]

_SETTING = ("buyers", "persists", "placement", "changes_cart_first", "late_buyers", "is_last_item", "variant")
_CAN_BE_HELD = (Kind.REQUEST, Kind.ANSWER, Kind.STATEMENT, Kind.CALL, Kind.REPLY, Kind.MAIL)
_LONGEST_PART = 70
_GUARDS = (ids.GRANT_BACKED, ids.STATUS_AGREES, ids.PAID_FULFILLED)
"""Against a fix that gives goods away, or stops booking or serving orders."""


class NotCovered(Exception):
    """Says why a finding has no exported test."""


@dataclass(frozen=True)
class Plan:
    """Its parts are those of `standin.script`."""

    setting: Json
    outcomes: Json
    steps: list[Any]
    mishaps: list[tuple[str, Json]]
    """Each with a sentence that tells it."""
    checks: list[InvariantId]


def of_run(run: Run, invariant: InvariantId) -> Plan:
    case, history = run.case, run.history
    held = {one.invariant for one in run.verdicts if one.outcome is Outcome.PASS}
    mishaps = sorted((*_faults(run), *_waits(history)), key=lambda one: one[0])
    return Plan(
        setting={name: getattr(case, name) for name in _SETTING if getattr(case, name) != getattr(Case, name)},
        outcomes={operation: list(queue) for operation, queue in case.call_outcomes if queue},
        steps=_steps(case.groups, history.steps),
        mishaps=[(told, mishap) for _, told, mishap in mishaps],
        checks=[invariant, *(one for one in _GUARDS if one in held)],
    )


def _steps(groups: Groups, steps: Sequence[Step]) -> list[Any]:
    """Those that start together are listed in the order in which they did."""
    starts: dict[str, int] = {step.actor.root: at for at, step in reversed(list(enumerate(steps)))}
    ordered = (sorted(group, key=lambda action: starts.get(action.actor, len(steps))) for group in groups)
    written = ([_action(action, steps) for action in group] for group in ordered)
    return [group[0] if len(group) == 1 else group for group in written]


def _action(action: Action, steps: Sequence[Step]) -> Json:
    usual = Action(Verb.WAIT)
    names = (one.name for one in fields(Action) if getattr(action, one.name) != getattr(usual, one.name))
    given: Json = {"verb": action.verb, **{name: getattr(action, name) for name in names}}
    if hold := action.hold:
        at = _found(hold.at, steps)
        place = {"from": hold.at.actor, "statement": "", "nth": 0} if at is None else _place(steps, at)
        given["hold"] = {**place, "meanwhile": _steps(hold.meanwhile, steps)}
    return given


def _found(point: Point, steps: Sequence[Step]) -> int | None:
    taken: list[str] = []
    for at, step in enumerate(steps):
        if step.actor.root == point.actor:
            if point.is_at(point.actor, taken, step.name):
                return at
            taken.append(step.name)
    return None


def _faults(run: Run) -> Iterator[tuple[int, str, Json]]:
    """Those that the search added. The case's own are its `outcomes`."""
    steps = run.history.steps
    for strike in run.schedule.strikes:
        own = [at for at, step in enumerate(steps) if (step.fault, step.actor.root) == (strike.fault, strike.at.actor)]
        for at in [at for at in own if strike.at.names(steps[at].name)][-1:] or own[-1:]:
            told, fault = story.sentence(run.history, at), strike.fault
            if steps[at].kind not in _CAN_BE_HELD:
                at, fault = _last_moment(steps, at)
            yield at, told, {**_place(steps, at), "fault": fault}


def _last_moment(steps: Sequence[Step], at: int) -> tuple[int, Fault]:
    """A test cannot see a timer or a lock, so it kills the shop at the step that led there."""
    for before in [n for n in range(at) if steps[n].actor.root == steps[at].actor.root][-1:]:
        if steps[at].kind is Kind.RESUME:
            return before, Fault.CRASH
        if steps[before].kind is Kind.ANSWER:
            return before, Fault.CRASH_AFTER
    raise NotCovered(f"it needs the shop to be killed at a {steps[at].kind}, which only tillproof can see")


def _waits(history: History) -> Iterator[tuple[int, str, Json]]:
    """Wherever an actor could have gone on, and another did."""
    steps = history.steps
    own: dict[str, list[int]] = defaultdict(list)
    for at, step in enumerate(steps):
        if step.kind not in (Kind.ACT, Kind.RESTART):
            own[step.actor.root].append(at)
    for actor, places in own.items():
        for last, place in pairwise(places):
            between = [step for step in steps[last + 1 : place] if step.kind not in (Kind.ACT, Kind.RESTART)]
            was_stopped = any(actor in step.preempts for step in between)
            others = [step.actor.root for step in between if was_stopped or not step.actor.is_unprompted]
            could_go_on = steps[place].kind in _CAN_BE_HELD and not steps[last].fault
            matters = was_stopped or not (steps[place].actor.is_unprompted or _is_housekeeping(history, place))
            if others and could_go_on and matters:
                other = ([one for one in others if not one.is_unprompted] or others)[-1]
                told = f"{actor} waits for {other} just before this: {story.sentence(history, place)}"
                yield place, told, {**_place(steps, place), "waits_for": other}


def _is_housekeeping(history: History, place: int) -> bool:
    """A timer that a request left running, such as a library's pruning, repeats its step while the shop settles."""
    settling_at, step = history.settling_at, history.steps[place]
    if settling_at is None or place < settling_at:
        return False
    return sum((one.actor, one.label) == (step.actor, step.label) for one in history.steps[settling_at:]) > 1


def _place(steps: Sequence[Step], at: int) -> Json:
    step = steps[at]
    latest_first = reversed(list(enumerate(steps[: at + 1])))
    starts: dict[str, int] = {one.actor: n for n, one in latest_first if one.kind in (Kind.REQUEST, Kind.JOB)}
    start = step.actor.root if step.actor.root in starts else max(starts, key=starts.__getitem__, default="")
    part = _part(step)
    sent = _sent_after(steps)
    # A poller keeps real time in a test, so its turns are counted only where they are the point.
    like = (
        other
        for n, other in enumerate(steps)
        if starts.get(start, 0) <= n and sent[n] < sent[at]
        if other.fault is not Fault.STALL and (step.actor.is_background or not other.actor.is_background)
    )
    nth = 1 + sum(traps.fits(Point(start, f"{step.kind} {part}"), other) for other in like)
    return {"from": start, step.kind.value: part, **({"nth": nth} if nth > 1 else {})}


def _sent_after(steps: Sequence[Step]) -> list[int]:
    """A test counts each step when it is sent, which is right after its actor's last one."""
    sent: list[int] = []
    last: dict[str, int] = {}
    for at, step in enumerate(steps):
        sent.append(last.get(step.actor.root, at))
        last[step.actor.root] = at
    return sent


def _part(step: Step) -> str:
    """A test sees statements as they are sent, so it knows one by a part that holds no value."""
    if step.is_for_redis:
        return "redis MULTI" if step.label.startswith("redis MULTI") else " ".join(step.label.split()[:3])
    if step.kind is Kind.STATEMENT:
        return max((part.strip()[:_LONGEST_PART] for part in step.label.replace(REDACTED, "?").split("?")), key=len)
    if REDACTED in step.label:
        raise NotCovered(f"the address of its {step.kind} holds a secret")
    return step.label
