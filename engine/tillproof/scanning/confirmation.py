"""Shrinks each cause on a warm shop, then plays it on a cold one. Only what fails there is reported."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass, replace

import structlog

from tillproof.core.cases import Case
from tillproof.core.causes import Group, by_cause, complaint, signature
from tillproof.core.results import Confirmation, Search
from tillproof.core.runs import Failure, Run, failures_in
from tillproof.core.schedules import Schedule
from tillproof.errors import ShopBroken, Undecided
from tillproof.execution.runner import Runner
from tillproof.search import shrinking

log = structlog.get_logger()

_COLD_TRIES = 3


@dataclass(frozen=True)
class Suspect:
    """The few failures of a cause that are worth a cold start, its head first."""

    failures: tuple[Failure, ...]
    shrinks: bool


Delegate = Callable[[Suspect], Future[Run | None]]
"""Has another process do what `confirmed` does."""


class Confirmer:
    def __init__(self, runner: Runner, *, shrinks: bool) -> None:
        self._runner, self._shrinks = runner, shrinks
        self._failing: list[Run] = []
        self._signatures: set[object] = set()
        self._tried: list[tuple[Failure, Run | None]] = []
        """The head failure of each cause as it was then known, with its cold run if that failed too."""
        self._delegated: dict[Future[Run | None], Failure] = {}

    def confirm_if_new(self, run: Run, delegate: Delegate | None = None) -> None:
        """So that a long search tells of each cause when it meets it, and has it even if it is stopped."""
        self._collect()
        if not run.failures:
            return
        self._failing.append(run)
        signatures = set(map(signature, failures_in([run])))
        if signatures <= self._signatures:
            return
        self._signatures |= signatures
        for group in by_cause(failures_in(self._failing)):
            if self._tries_of(group) or any(_is_in(group, head) for head in self._delegated.values()):
                continue
            if delegate:
                self._delegated[delegate(self._suspect(group))] = group.failures[0]
            else:
                self._confirm(group)

    def of_all(self, search: Search, delegate: Delegate | None = None) -> tuple[Confirmation, ...]:
        """A cause is confirmed again only if a worse or simpler run of it has come since."""
        wait(self._delegated)
        self._collect()
        left = [group for group in search.groups if not self._of_head(group)]
        begun = {group.key: delegate(self._suspect(group)) for group in left} if delegate else {}
        return tuple(self._of_head(group) or self._confirm(group, begun.get(group.key)) for group in search.groups)

    def so_far(self, search: Search) -> tuple[Confirmation, ...]:
        """With no more runs. A cause that was confirmed by another run than its head stands as it is."""
        self._collect()
        found = []
        for group in search.groups:
            if head := self._of_head(group):
                found.append(head)
            elif not any(self._tries_of(group)):
                found.append(Confirmation(group.key, None))
        return tuple(found)

    def _confirm(self, group: Group, begun: Future[Run | None] | None = None) -> Confirmation:
        head = group.failures[0]
        log.info("progress", doing=f"Confirming {head.id} from a cold start")
        run = begun.result() if begun and not begun.exception() else confirmed(self._runner, self._suspect(group))
        self._note(head, run, is_news=not any(self._tries_of(group)))
        return Confirmation(group.key, run)

    def _collect(self) -> None:
        """One that was cancelled, or whose process was lost, counts as not tried."""
        for future in [future for future in self._delegated if future.done()]:
            head = self._delegated.pop(future)
            if not future.cancelled() and not future.exception():
                self._note(head, future.result(), is_news=True)

    def _note(self, head: Failure, run: Run | None, *, is_news: bool) -> None:
        self._tried.append((head, run))
        if run and is_news:
            log.info("finding", id=head.id, summary=head.verdict.summary)

    def _suspect(self, group: Group) -> Suspect:
        simple = sorted(group.failures, key=lambda failure: failure.run.complexity)
        return Suspect((*group.failures[:_COLD_TRIES], *simple[:_COLD_TRIES]), self._shrinks)

    def _of_head(self, group: Group) -> Confirmation | None:
        """One that did not fail cold is not final, since the cause's later runs may."""
        runs = (run for failure, run in self._tried if run and _is_same(failure, group.failures[0]))
        return next((Confirmation(group.key, run) for run in runs), None)

    def _tries_of(self, group: Group) -> list[Run | None]:
        return [run for failure, run in self._tried if _is_in(group, failure)]


def _is_in(group: Group, failure: Failure) -> bool:
    return any(_is_same(failure, own) for own in group.failures)


def _is_same(one: Failure, other: Failure) -> bool:
    return one.run is other.run and one.verdict.invariant == other.verdict.invariant


def confirmed(runner: Runner, suspect: Suspect) -> Run | None:
    head = suspect.failures[0]
    with suppress(ShopBroken, Undecided):
        tries = [(*shrunk(runner, head), head)] if suspect.shrinks else []
        tries += [(failure.run.case, failure.run.schedule, failure) for failure in suspect.failures]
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
