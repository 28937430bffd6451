"""One run of a task: the case's actions under a schedule, then settling."""

from collections import deque
from dataclasses import replace
from functools import partial
from random import Random

from tillproof.core.cases import Action, CallOutcome, Case, Groups, Verb
from tillproof.core.history import History, Rules
from tillproof.core.ledger import Ledger
from tillproof.core.schedules import Schedule
from tillproof.core.steps import Fault, Kind
from tillproof.core.tasks import TASKS, checkout
from tillproof.core.tasks.task import HOURS, REPEATS
from tillproof.errors import Undecided
from tillproof.execution.functions.host import FunctionApp
from tillproof.execution.functions.instance import Overran
from tillproof.execution.functions.people import People
from tillproof.execution.functions.services import TaskServices, in_python
from tillproof.search import reduction
from tillproof.search.strategies import Follower
from tillproof.search.traces import Trace
from tillproof.steps.clients import Clients
from tillproof.steps.clock import HOUR, MINUTE, SECOND, Clock, next_hour
from tillproof.steps.pace import Hung
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.scheduler import Scheduler
from tillproof.targets.solutions import PYTHON, Solution

_FAULTS = {CallOutcome.TIMEOUT_BEFORE: Fault.LOST_REQUEST, CallOutcome.TIMEOUT_AFTER: Fault.LOST_REPLY}


class TaskRun:
    def __init__(
        self,
        solution: Solution,
        host: FunctionApp,
        queue: StepQueue,
        clock: Clock,
        case: Case,
        schedule: Schedule,
        seed: int,
    ) -> None:
        self._task = task = TASKS[solution.task]
        self._host, self._queue, self._clock, self._case = host, queue, clock, case
        queue.begin_run()
        clock.advance_to(next_hour(clock.now))
        is_python = solution.language == PYTHON
        self._services = TaskServices(task, is_python, lambda: queue.log.now, lambda: clock.now // SECOND)
        host.begin_run(self._services)
        self._outcomes = deque(outcome for _, queue in case.call_outcomes for outcome in queue)
        # Not by the case's name, so that a saved attack takes the same turns.
        self._follower = follower = Follower(schedule, Random(f"order {seed}"))
        self._scheduler = Scheduler(
            host,
            queue,
            clock,
            Clients(host, queue),
            follower,
            scripted_fault=self._fault_for,
            changes=lambda: len(self._services.writes) + len(self._services.entries),
            deadline=clock.now + HOURS * HOUR,
        )
        name = in_python(task.function) if is_python else task.function
        self._people = People(task, name, host, self._services, clock, follower)
        self._trace, self._ledger = Trace(()), Ledger(task.name)

    def perform(self) -> None:
        try:
            self._act()
            with self._scheduler.choosing(with_faults=False):
                self._settle()
        except Hung:
            why = f"A request never ends: it waits for nothing, or past the {HOURS} hours that a scenario may take."
            self._ledger = replace(self._ledger, overran=why)
        except Overran as overran:
            spinners = {instance.attempt.actor for instance in self._host.instances if instance.is_spinning}
            if spinners and (others := {held.step.actor for held in self._queue.held} - spinners):
                raise Undecided(f"{min(spinners)} cannot end while {min(others)} is paused.") from None
            self._ledger = replace(self._ledger, overran=str(overran))

    def history(self) -> History:
        attempts = tuple(instance.attempt for instance in self._host.instances)
        services = self._services
        ledger = replace(
            self._ledger, attempts=attempts, entries=tuple(services.entries), writes=tuple(services.writes)
        )
        return History(
            Rules("Shipping" if self._task.operation == "ship" else "PayCo", ()),
            tuple(self._queue.log.steps),
            hung=tuple(self._people.waiting) if ledger.overran else (),
            gaps=tuple(self._queue.log.gaps),
            ledger=ledger,
        )

    def trace(self) -> Trace:
        """The crash sweep kills around every call. The search kills only where another state would be left."""
        taken = self._scheduler.taken()[: len(self._trace.turns)]
        steps = [self._queue.log.steps[entry.at] for entry in taken]
        is_listed, crashes = self._case in self._task.listed, reduction.crash_points(steps)
        previous: dict[str, Kind] = {}
        turns = []
        for turn, entry, step, crash in zip(self._trace.turns, taken, steps, crashes, strict=True):
            is_running = step.kind in (Kind.CALL, Kind.ANSWER) and step.outcome != "no answer"
            kills = entry.takes_faults and is_running and (is_listed or Fault.CRASH in crash)
            # To stop an actor before its first call, or its answer, is only another start order.
            is_choice = step.kind is not Kind.ANSWER and previous.get(step.actor) is not Kind.REQUEST
            is_choice &= step.kind is not Kind.ACT
            turns.append(replace(turn, may_pause=is_choice, faults=(Fault.CRASH,) if kills else ()))
            previous[step.actor] = step.kind
        return replace(self._trace, turns=tuple(turns))

    def _act(self) -> None:
        try:
            for number, group in enumerate(self._case.groups):
                with self._scheduler.choosing(with_faults=number in self._case.faults_in):
                    self._perform((group,))
        finally:
            self._trace = self._follower.end()
            self._outcomes.clear()

    def _perform(self, groups: Groups) -> None:
        for group in groups:
            holds = {action.hold.at: partial(self._perform, action.hold.meanwhile) for action in group if action.hold}
            self._scheduler.run(*map(self._people.client, group), holds=holds)

    def _settle(self) -> None:
        if self._task.is_pure:
            return
        self._perform(tuple((event,) for event in self._people.undelivered()))
        for number in range(REPEATS):
            # Later rounds come later, so that a lease of up to half an hour runs out.
            if self._people.waiting:
                self._clock.advance_by((2**number - 1) * 2 * MINUTE)
            self._perform(tuple((action,) for action in self._people.waiting.values()))
        self._ledger = replace(self._ledger, unanswered=tuple(self._people.waiting), rested=self._queue.log.now)
        history = self.history()
        # A further press could only hide, or add to, what has already gone wrong.
        if self._task is checkout.TASK and not any(any(r.objections(history)) for r in self._task.invariants.values()):
            for buyer in sorted({action.buyer for action in self._case.actions}):
                self._press_until_paid(buyer)

    def _press_until_paid(self, buyer: int) -> None:
        for number in range(1, REPEATS + 1):
            actor = f"{checkout.LAST_PRESS}#{buyer * REPEATS + number}"
            self._clock.advance_by(2 ** (number - 1) * 2 * MINUTE)
            self._perform(((Action(Verb.PAY, actor, buyer),),))
            if self._host.latest(actor).attempt.said == "paid":
                return

    def _fault_for(self, held: Held) -> Fault | None:
        if (
            held.step.kind is not Kind.CALL
            or not held.step.label.endswith(f".{self._task.operation}")
            or not self._outcomes
        ):
            return None
        outcome = self._outcomes.popleft()
        self._services.declines_next = outcome is CallOutcome.DECLINE
        return _FAULTS.get(outcome)
