"""What a task is made of. A rule's sentence is what the model reads, and its function is what judges."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from tillproof.core.cases import Action, CallOutcome, Case, Groups, Hold, PlainFlow, Verb
from tillproof.core.history import History
from tillproof.core.ids import InvariantId
from tillproof.core.invariants import Invariant
from tillproof.core.ledger import Attempt, Ledger
from tillproof.core.schedules import Point
from tillproof.core.verdicts import Objection
from tillproof.core.wording import shortened

CPU_SECONDS, HOURS, MEMORY_MB = 5, 6, 1024
CALLS_AT_ONCE, CALLS = 2_000, 5_000
REPEATS = 5
"""Of a request that has no answer, once the faults have stopped."""
STORE_CALLS = ("db.get", "db.set", "db.delete", "db.insertIfAbsent", "db.update", "db.transaction")
CALL_NAMES = (
    *STORE_CALLS,
    *("payco.createCharge", "payco.getCharge", "payco.listCharges", "payco.createPayout", "shipping.ship"),
)


@dataclass(frozen=True)
class Rule:
    name: str
    says: str
    objections: Callable[[Ledger], Iterator[Objection]]


@dataclass(frozen=True)
class Task:
    name: str
    function: str
    """In TypeScript's spelling, as are the names in `brief` and in the rules."""
    signatures: Mapping[str, str]
    """By language."""
    brief: str
    rules: tuple[Rule, ...]
    listed: tuple[Case, ...]
    """Those with `faults_in` get the crash sweep."""
    searched: Callable[[int], list[Case]]
    """Given the number of seeds."""
    verbs: Mapping[str, Verb | PlainFlow]
    """The actions of an attack."""
    attack_help: str = ""
    operation: str = ""
    """The call that faults strike. A pure task has none."""
    store: Mapping[str, object] = field(default_factory=dict)

    @property
    def is_pure(self) -> bool:
        return not self.operation

    @cached_property
    def invariants(self) -> dict[InvariantId, Invariant]:
        rules = (*self.rules, *([] if self.is_pure else [_ANSWERS]), _RUNS)
        named = {InvariantId(f"R{number}"): rule for number, rule in enumerate(rules, 1)}
        return {
            name: Invariant(name, rule.name, rule.says, _of_history(rule), after_settling=rule is not _RUNS)
            for name, rule in named.items()
        }


def _of_history(rule: Rule) -> Callable[[History], Iterator[Objection]]:
    return lambda history: rule.objections(history.ledger or Ledger(""))


def _answers(ledger: Ledger) -> Iterator[Objection]:
    for actor in ledger.unanswered:
        last = [attempt for attempt in ledger.attempts if attempt.actor == actor][-1]
        summary = f"A request still throws after {REPEATS} repeats with no fault about: {last.error}"
        yield Objection(summary, (*last.steps[-1:], last.end))


def _runs(ledger: Ledger) -> Iterator[Objection]:
    if ledger.overran:
        yield Objection(ledger.overran, tuple(at for attempt in ledger.attempts[-1:] for at in attempt.steps[-1:]))


_ANSWERS = Rule(
    "answers-in-the-end",
    "a request that was not answered is answered when it is repeated. Outages always end: the faults stop, and it is "
    f"then repeated up to {REPEATS} times, a minute or more apart",
    _answers,
)
_RUNS = Rule(
    "within-limits",
    f"the code loads, computes for at most {CPU_SECONDS} seconds at a stretch, and fits in {MEMORY_MB} MB. A request "
    f"makes at most {CALLS_AT_ONCE:,} calls without waiting, and {CALLS:,} in all. A whole scenario, with all its "
    f"requests, ends within {HOURS} hours of virtual time",
    _runs,
)


def told(attempt: Attempt) -> str:
    return shortened(attempt.answer or "", 120)


def calling(actor: str, call: str, occurrence: int = 1, *, after: bool = False) -> Point:
    return Point(actor, "call .*" if call == "any" else f"call {call}", occurrence, after, regex=True)


def in_turn(*groups: Action | tuple[Action, ...]) -> Groups:
    return tuple((group,) if isinstance(group, Action) else group for group in groups)


def held(action: Action, call: str, *meanwhile: Action | tuple[Action, ...], after: bool = False) -> Action:
    return replace(action, hold=Hold(calling(action.actor, call, after=after), in_turn(*meanwhile)))


def cases_of(operation: str) -> Callable[..., Case]:
    def case(name: str, *groups: Action | tuple[Action, ...], faults: str = "", kills: bool = False) -> Case:
        call_outcomes = ((operation, tuple(map(CallOutcome, faults.split()))),) if faults else ()
        killed = tuple(range(len(groups))) if kills else ()
        return Case(name, name.replace("-", " "), in_turn(*groups), call_outcomes, faults_in=killed)

    return case


def with_late_returns(*cases: Case) -> list[Case]:
    """Adds a twin of each case that has kills, in which nobody tries again until the others have ended.

    A retry that follows its kill at once mends what the kill left, before a paused request can stumble on it.
    """

    def twin(case: Case) -> Case:
        groups = tuple(tuple(replace(action, retries=0) for action in group) for group in case.groups)
        return replace(case, name=f"{case.name}, back later", groups=groups)

    return [*cases, *(twin(case) for case in cases if case.faults_in)]


def example(scenario: str, name: str, *arguments: object) -> Case:
    """One call of a pure task's function."""
    return Case(scenario, name, in_turn(Action(Verb.CALL, "A", request=json.dumps(arguments))), swept=False)
