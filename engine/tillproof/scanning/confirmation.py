"""Shrinks each cause on a warm shop, then plays it on a cold one. Only what fails there is reported."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import structlog

from tillproof.core.cases import Case
from tillproof.core.causes import Group, complaint
from tillproof.core.results import Confirmation, Search
from tillproof.core.runs import Failure, Run
from tillproof.core.schedules import Schedule
from tillproof.errors import ShopBroken, Undecided
from tillproof.execution.runner import Runner
from tillproof.search import shrinking

log = structlog.get_logger()

_COLD_TRIES = 3


def of_causes(runner: Runner, search: Search, *, shrinks: bool) -> tuple[Confirmation, ...]:
    return tuple(Confirmation(group.key, _confirmed(runner, group, shrinks)) for group in search.groups)


def _confirmed(runner: Runner, group: Group, shrinks: bool) -> Run | None:
    simplest = group.failures[0]
    log.info("progress", doing=f"Confirming {simplest.id} from a cold start")
    with suppress(ShopBroken, Undecided):
        tries = [(*shrunk(runner, simplest), simplest)] if shrinks else []
        tries += [(failure.run.case, failure.run.schedule, failure) for failure in group.failures[:_COLD_TRIES]]
        tried = set()
        for case, schedule, failure in tries:
            if (case, schedule, failure.run.seed) not in tried:
                tried.add((case, schedule, failure.run.seed))
                runner.cool()
                run = runner.play(case, failure.run.seed, schedule).run
                if failure.verdict.invariant in run.failures:
                    return run
    return None


def shrunk(runner: Runner, failure: Failure) -> tuple[Case, Schedule]:
    run, verdict = failure.run, failure.verdict
    case, schedule = run.case, run.schedule

    def fails(smaller: Case, order: Schedule) -> bool:
        again = runner.play(smaller, run.seed, order).run.failures.get(verdict.invariant)
        # Its id says whether it needs a fault, so that must stay true.
        return again is not None and complaint(again) == complaint(verdict) and bool(order.strikes) == bool(run.added)

    if case.crowd > 1 and schedule.order is None:
        schedule = shrinking.spelt_out(runner.play(case, run.seed, schedule).trace, schedule)
    # The sweeps have already run each single departure's parent, and it was simpler, so it passed.
    if len(schedule.pauses) + len(schedule.strikes) > 1 or run.is_fixed:
        schedule = shrinking.shrink(schedule, lambda smaller: fails(case, smaller))
    while smaller := next((smaller for smaller in _with_fewer_actors(case) if fails(smaller, schedule)), None):
        case = smaller
    return case, schedule


def _with_fewer_actors(case: Case) -> Iterator[Case]:
    for number, group in enumerate(case.groups):
        for action in reversed(group) if sum(bool(action.actor) for action in group) > 2 else ():
            rest = tuple(other for other in group if other is not action)
            yield replace(case, groups=(*case.groups[:number], rest, *case.groups[number + 1 :]))
