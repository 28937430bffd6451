"""A finding in plain sentences."""

from tillproof.core.history import History
from tillproof.core.search import Finding
from tillproof.core.steps import Fault, Kind, Step

_LONGEST_LABEL = 90
_MOST_SENTENCES = 8


def tell(finding: Finding) -> tuple[str, ...]:
    history = finding.run.history
    steps = sorted(set(finding.verdict.steps))[:_MOST_SENTENCES]
    return tuple(_sentence(history, at) for at in steps)


def _sentence(history: History, at: int) -> str:
    step = history.steps[at]
    provider = history.rules.provider
    label = step.label if len(step.label) <= _LONGEST_LABEL else f"{step.label[:_LONGEST_LABEL]}..."
    where = _where(step, history.steps)
    match step.kind:
        case Kind.REPLY if step.fault is Fault.LOST_REPLY:
            return f"{provider}'s reply to {step.actor} was lost."
        case Kind.REPLY:
            return f"{step.actor} got {provider}'s reply to {label}{where}."
        case Kind.CALL:
            return f"{step.actor} called {label}{where}; {provider} answered {step.outcome}."
        case Kind.STATEMENT | Kind.RESUME:
            return f"{step.actor} ran `{label}`{where}."
        case Kind.MAIL:
            return f"{step.actor} sent a mail{where}."
        case Kind.REQUEST:
            return f"{step.actor} sent the shop {label}."
        case Kind.ANSWER:
            return f"The shop answered {step.actor}'s {label} with {step.outcome}."
        case _:
            return f"{step.actor}: {step.kind} {label}{where}."


def _where(step: Step, steps: tuple[Step, ...]) -> str:
    if not step.stack:
        return ""
    # A line in a shared helper says little without its caller.
    inner = step.stack[0]
    is_helper = any(
        other.stack[:1] == (inner,) and other.label != step.label and other.kind is step.kind for other in steps
    )
    caller = next((f", from {line}" for line in step.stack[1:] if is_helper and line.file != inner.file), "")
    return f" at {inner}{caller}"
