"""A finding in plain sentences, with no model."""

from itertools import combinations

from tillproof.core.history import History
from tillproof.core.results import Finding
from tillproof.core.steps import WRITES, Fault, Kind, Location, Step
from tillproof.core.wording import shortened

_Told = tuple[str | None, tuple[Step, ...]]
"""A sentence, and the steps that it names."""

_LONGEST_LABEL = 90
_MOST_SENTENCES = 8

_FAULTS = {
    Fault.LOST_REQUEST: "{actor}'s call {label}{where} was lost on the way.",
    Fault.RATE_LIMIT: "{actor}'s call {label}{where} got a 429.",
    Fault.UNAVAILABLE: "{actor}'s call {label}{where} got a 503.",
    Fault.LOST_REPLY: "The reply to {actor}'s {label} was lost.",
    Fault.SLOW_REPLY: "The reply to {actor}'s {label} was slow.",
    Fault.ERROR_REPLY: "{actor}'s {label} went through, but was answered with a 500.",
    Fault.FAILED_STATEMENT: "{actor}'s `{label}`{where} failed.",
    Fault.STALL: "{actor} stalled just before its {noun}{where}, until its lock in Redis had expired.",
    Fault.CRASH: "The shop was killed just before {actor}'s {noun}{where}.",
    Fault.CRASH_AFTER: "The shop answered {actor} with {outcome}, and was then killed.",
}
_STEPS = {
    Kind.REQUEST: "{actor} sent the shop {label}.",
    Kind.ANSWER: "The shop answered {actor}'s {label} with {outcome}.",
    Kind.STATEMENT: "{actor} ran `{label}`{where}.",
    Kind.RESUME: "{actor} got its lock, and finished `{label}`{where}.",
    Kind.NOTIFY: "{actor} was notified on {label}.",
    Kind.CALL: "{actor} called {label}{where}, which gave {outcome}.",
    Kind.REPLY: "{actor} got the reply to {label}{where}.",
    Kind.MAIL: "{actor} sent a mail{where}.",
    Kind.TIMER: "A timer of {actor}'s fired{where}.",
    Kind.JOB: "The job `{label}` ran.",
    Kind.ACT: "{label}.",
    Kind.RESTART: "The shop was started again.",
}
_IN_A_TASK: dict[Fault | Kind, str] = {
    Kind.REQUEST: "{actor} started {label}.",
    Kind.ANSWER: "{actor} ended with {outcome}.",
    Fault.CRASH: "{actor} was killed just before its {noun}{where}.",
    Fault.LOST_REPLY: "{actor}'s {label}{where} gave {outcome}, and the reply was lost.",
}
_NOUNS = {
    Kind.REQUEST: "request {label}",
    Kind.ANSWER: "answer",
    Kind.REPLY: "reply arrived",
    Kind.MAIL: "mail",
    Kind.CALL: "call {label}",
}


def tell(finding: Finding) -> tuple[str, ...]:
    return tuple(sentence(finding.run.history, at) for at in finding.steps[:_MOST_SENTENCES])


def sentence(history: History, at: int, longest: int = _LONGEST_LABEL) -> str:
    step = history.steps[at]
    label = shortened(step.label, longest)
    parts = {"actor": step.actor, "label": label, "where": _where(step, history), "outcome": step.outcome}
    template = _FAULTS[step.fault] if step.fault else _STEPS[step.kind]
    template = _IN_A_TASK.get(step.fault or step.kind, template) if history.ledger else template
    return template.format(noun=_NOUNS.get(step.kind, "`{label}`").format(label=label), **parts)


def deciding(finding: Finding) -> tuple[Location, ...]:
    """The lines that its story and `why` name."""
    return tuple(dict.fromkeys(line_of(step, finding.run.history) for step in _named(finding)))


def locations(finding: Finding) -> tuple[Location, ...]:
    """Those that decide, and then their helpers and callers."""
    others = (line for step in _named(finding) for line in step.stack[:2])
    return tuple(dict.fromkeys((*deciding(finding), *finding.locations, *others)))


def _named(finding: Finding) -> list[Step]:
    """Its own steps, and then those of `why`: a race is mended at its read. A fault is mended where it struck."""
    steps = finding.run.history.steps
    named = [step for step in (*(steps[at] for at in finding.steps), *_window(finding.run.history)[1]) if step.stack]
    struck = {step.actor.root for step in steps if step.fault}
    return sorted(named, key=lambda step: step.actor.root not in struck)


def why(finding: Finding) -> str | None:
    """The window that the run found: what a preemption or a fault came between."""
    history = finding.run.history
    told = _window(history)[0]
    return told.replace("the shop was killed", "it was killed") if told and history.ledger else told


def _window(history: History) -> _Told:
    for at, step in enumerate(history.steps):
        if step.fault:
            return _interrupted(history, at)
        if step.preempts and (race := _overtaken(history, at, step.preempts[0]))[0]:
            return race
    return None, ()


def _overtaken(history: History, at: int, actor: str) -> _Told:
    steps = history.steps
    resumed = next((n for n in range(at, len(steps)) if steps[n].actor.root == actor), len(steps))
    own = [[step for step in part if step.actor.root == actor and step.stack] for part in (steps[:at], steps[resumed:])]
    others = [step for step in steps[at:resumed] if step.stack]
    written = {table for step in others if _writes(step) for table in step.tables}
    before = next((step for step in reversed(own[0]) if written.intersection(step.tables)), None)
    before = before or next((step for step in reversed(own[0]) if step.tables or step.kind is Kind.CALL), None)
    first_write = next(
        (n for n, step in enumerate(others) if before and _writes(step) and set(before.tables) & set(step.tables)), 0
    )
    between = next((step for step in others[first_write:] if step.lasting), others[-1] if others else None)
    after = next((step for step in own[1] if step.lasting or _writes(step) or step.kind is Kind.CALL), None)
    if before is None or between is None:
        return None, ()
    ending = f"then {_deed(after, history)}" if after else "then answered"
    told = f"{actor} {_deed(before, history)}, {between.actor.root} {_deed(between, history)}, {actor} {ending}."
    return told, (before, between, *([after] if after else []))


def _interrupted(history: History, at: int) -> _Told:
    steps, struck = history.steps, history.steps[at]
    actor = struck.actor.root
    last = next((step for step in reversed(steps[:at]) if step.actor.root == actor and step.lasting), None)
    if last is None or struck.fault is None:
        return None, ()
    is_reply = struck.kind is Kind.REPLY or struck.fault is Fault.LOST_REPLY
    last = struck if is_reply and struck.kind is Kind.CALL else last
    what = "the shop was killed" if struck.fault.is_crash else "its next step failed"
    what = "it stalled until its lock had expired" if struck.fault is Fault.STALL else what
    what = "did not get the reply" if is_reply and not struck.fault.is_crash else f"then {what}"
    return f"{actor} {_deed(last, history)}, and {what}.", (last,)


def _writes(step: Step) -> bool:
    return (step.is_for_redis and step.lasting) or any(word.startswith(WRITES) for word in step.outcome.split(", "))


def _deed(step: Step, history: History) -> str:
    table = f" `{step.tables[0]}`" if step.tables else ""
    if step.kind in (Kind.CALL, Kind.REPLY):
        deed = f"called {step.label}"
    elif step.kind is Kind.MAIL:
        deed = "sent a mail"
    elif step.is_for_redis:
        deed = f"ran `{step.label[:60]}`"
    elif _writes(step):
        deed = f"wrote{table}"
    else:
        deed = "committed" if step.outcome == "COMMIT" else f"read{table}" if table else f"ran `{step.label[:40]}`"
    return deed + _where(step, history)


def _where(step: Step, history: History) -> str:
    return f" at {line_of(step, history)}" if step.stack else ""


def line_of(step: Step, history: History) -> Location:
    """Its own, unless that is in a helper which other steps share. Then the first caller that is not."""
    stack, at = step.stack, 0
    while (callers := range(at + 1, len(stack))) and _is_helper(step, stack[: at + 1], history):
        # The rest of a helper's file is usually more helpers.
        at = next((caller for caller in callers if stack[caller].file != stack[at].file), at + 1)
    return stack[at]


def _is_helper(step: Step, lines: tuple[Location, ...], history: History) -> bool:
    """A helper does what its caller says. One line of an ORM may run several statements, but the same for all."""
    uses = {stack: labels for stack, labels in history.labels_by_stack.items() if stack[: len(lines)] == lines}
    if any(one - other and other - one for one, other in combinations(uses.values(), 2)):
        return True
    # BEGIN and COMMIT are the same for every caller too.
    is_bare = step.kind is Kind.STATEMENT and not step.tables
    return is_bare and len(lines) == 1 and len({stack[1:2] for stack in uses}) > 1
