"""Plays one saved finding, or one attack, against a shop started cold."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from enum import StrEnum

import structlog

from tillproof.core import cures, divergence, symptoms
from tillproof.core.ids import InvariantId
from tillproof.core.results import Bound, Confirmation, Search
from tillproof.core.runs import Run
from tillproof.core.schedules import Point
from tillproof.core.verdicts import Outcome
from tillproof.execution import build, environment
from tillproof.execution.runner import Runner, ShopRunner
from tillproof.execution.shop_run import RunSettings
from tillproof.scanning import calibration
from tillproof.storage.attacks import Attack
from tillproof.targets.load import Target
from tillproof.targets.patches import Patch

log = structlog.get_logger()

OTHER_ORDERS = 30


@dataclass(frozen=True)
class Replayed:
    run: Run
    outcome: Outcome
    """FAIL if the finding showed again. On a run that took another course, not failing shows nothing."""
    divergence: str | None
    harms: tuple[str, ...] = ()
    """How the finding's symptoms begin. Another cause under the same id has others."""
    unjudged: str | None = None
    """Why it is no cure that the finding did not show."""


class Ruling(StrEnum):
    CONFIRMED = "confirmed"
    NOT_CONFIRMED = "not confirmed"
    INCONCLUSIVE = "inconclusive"
    INVALID = "invalid"


@contextmanager
def opened(
    target: Target, patches: Sequence[Patch] = (), replicas: int = 1, sandbox: str = "auto"
) -> Iterator[ShopRunner]:
    with environment.opened(target, sandbox) as shop:
        code = build.ready(shop, build.copy(shop, *patches))
        with shop.runner(code.tree, RunSettings(replicas)) as runner:
            yield runner


def replay(runner: Runner, recorded: Run, invariant: InvariantId) -> Replayed:
    runner.cool()
    if isinstance(runner, ShopRunner):
        runner.take_after(recorded)
    run = runner.play(recorded.case, recorded.seed, recorded.schedule).run
    difference = divergence.first_difference(recorded.history, run.history)
    outcome = next(verdict.outcome for verdict in run.verdicts if verdict.invariant == invariant)
    harms = tuple(symptom.harm for symptom in symptoms.of_run(recorded, invariant))
    if outcome is not Outcome.PASS:
        return Replayed(run, outcome, difference, harms)
    unjudged = next(cures.doubts(invariant, [recorded], [run]), None)
    return Replayed(run, Outcome.UNKNOWN if difference or unjudged else outcome, difference, harms, unjudged)


def attack(target: Target, given: Attack, sandbox: str = "auto") -> tuple[Ruling, Search]:
    with opened(target, replicas=given.replicas, sandbox=sandbox) as runner:
        found = calibration.of_original(runner, ("two-buyers", "last-item") if given.case.buyers > 1 else ())
        ruling, search = play_attack(runner, replace(given, replicas=runner.settings.replicas))
    if found.doubts and ruling is Ruling.NOT_CONFIRMED:
        ruling = Ruling.INCONCLUSIVE
    return ruling, replace(search, doubts=tuple(found.doubts))


def play_attack(runner: Runner, given: Attack) -> tuple[Ruling, Search]:
    """As written, then in other orders, until one run fails and fails again from a cold start."""
    bound = Bound("attack", 1, (given.case.scenario,), finished=True, replicas=given.replicas)
    runs: list[Run] = []
    unreached: tuple[Point, ...] = ()
    shuffled = replace(given.schedule, order=None, pauses=())
    together = given.case.crowd > 1 or any(action.hold for action in given.case.actions)
    plan = [(given.seed, given.schedule)]
    if together:
        plan += [(seed, shuffled) for seed in range(2, OTHER_ORDERS + 2)]
    for seed, schedule in plan:
        log.info("progress", doing="Attacking", done=len(runs), total=len(plan))
        played = runner.play(given.case, seed, schedule)
        runs.append(run := played.run)
        unreached = unreached if len(runs) > 1 else played.trace.unreached
        if run.failures:
            runner.cool()
            cold = runner.play(given.case, seed, schedule).run
            search = Search(bound, tuple(runs))
            borne_out = (
                Confirmation(g.key, cold if g.failures[0].verdict.invariant in cold.failures else None)
                for g in search.groups
            )
            search = replace(search, confirmations=tuple(borne_out))
            return Ruling.CONFIRMED if search.findings else Ruling.INCONCLUSIVE, search
        if run.history.gaps:
            break
    notes = (
        f"{point.actor} never came to `{point.step}`, so nothing struck or paused it there." for point in unreached
    )
    search = Search(bound, tuple(runs), notes=tuple(notes))
    return Ruling.INCONCLUSIVE if search.unknown else Ruling.NOT_CONFIRMED, search
