"""When an exported test may pass: only if each play that it needed took place, and could be judged."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from math import prod

from tillproof.core.cases import Action, Case, Verb
from tillproof.core.history import History
from tillproof.core.invariants import INVARIANTS
from tillproof.core.verdicts import Outcome, Verdict
from tillproof.errors import Undecided
from tillproof.standin import traps
from tillproof.standin.script import Mishap, Script

MOST_TRIES = 60
_PURCHASE = Case("", "", tuple((Action(verb),) for verb in (Verb.APPROVE, Verb.PAY, Verb.DELIVER_ALL)))


@dataclass(frozen=True)
class Played:
    history: History
    verdicts: tuple[Verdict, ...]
    unmet: list[Mishap]
    """No step was like the one that each of these names."""

    def saying(self, outcome: Outcome) -> list[str]:
        return [verdict.summary for verdict in self.verdicts if verdict.outcome is outcome]


Play = Callable[[Script], Played]


def of_script(play: Play, script: Script) -> list[str]:
    played = play(script)
    if failures := played.saying(Outcome.FAIL):
        return failures
    if doubts := played.saying(Outcome.UNKNOWN):
        raise Undecided(doubts[0])
    return _with_mishaps_moved(play, script, played) if played.unmet else []


def of_a_plain_purchase(play: Play, script: Script) -> list[str]:
    """A shop that gives every payment back breaks no rule. One that drops every webhook believes no forgery."""
    checks = tuple(name for name in script.checks[1:] if INVARIANTS[name].after_settling)
    played = play(Script(_PURCHASE, (), checks))
    if not any(payment.is_kept for payment in played.history.payments):
        return ["A plain purchase no longer sells."]
    if (doubts := played.saying(Outcome.UNKNOWN)) and not played.saying(Outcome.FAIL):
        raise Undecided(f"In a plain purchase: {doubts[0]}")
    return [f"In a plain purchase: {failure}" for failure in played.saying(Outcome.FAIL)]


def _with_mishaps_moved(play: Play, script: Script, played: Played) -> list[str]:
    """A change may reword the steps that mishaps name, and leave the bug."""
    lost = "No step was like " + " or ".join(f"`{mishap.at.step}`" for mishap in played.unmet)
    remedy = "In the test's mishaps, name the step that took its place."
    # An actor that changes nothing has no place for its mishap, and can do no harm by it.
    places = {one: found for one in played.unmet if (found := list(traps.elsewhere(one, played.history.steps)))}
    if not places:
        print(f"{lost}, and its actor now changes nothing.", file=sys.stderr)
        return []
    if prod(map(len, places.values())) > MOST_TRIES:
        raise Undecided(f"{lost}, and there are too many others to try. {remedy}")

    print(f"{lost}, so each write of its actor is tried.", file=sys.stderr)
    doubts, has_struck = [], False
    for moved in product(*places.values()):
        instead = dict(zip(places, moved, strict=True))
        tried = play(replace(script, mishaps=tuple(instead.get(one, one) for one in script.mishaps)))
        if failures := tried.saying(Outcome.FAIL):
            return failures
        doubts += tried.saying(Outcome.UNKNOWN)
        has_struck |= not any(one in tried.unmet for one in moved)
    if doubts or not has_struck:
        raise Undecided(f"{lost}. At another: {doubts[0] if doubts else 'The mishap did not happen.'} {remedy}")
    return []
