"""One run of a task: the case's actions under a schedule, then settling."""

from collections import deque
from dataclasses import replace
from random import Random

from tillproof.core.cases import Action, CallOutcome, Case, Groups, Verb
from tillproof.core.history import History, Rules
from tillproof.core.ledger import Ledger
from tillproof.core.schedules import Schedule, Trace
from tillproof.core.steps import Fault, Kind
from tillproof.core.tasks import TASKS, checkout
from tillproof.core.tasks.task import HOURS, REPEATS
from tillproof.errors import Undecided
from tillproof.execution.functions.host import Function
from tillproof.execution.functions.instance import Overran
from tillproof.execution.functions.people import People
from tillproof.execution.functions.services import Services, in_python
from tillproof.search import reduction
from tillproof.search.strategies import Follower
from tillproof.steps.clients import Callers
from tillproof.steps.clock import HOUR, MINUTE, SECOND, Clock, next_hour
from tillproof.steps.queue import Board, Held
from tillproof.steps.scheduler import Hung, Scheduler
from tillproof.targets.solutions import PYTHON, Solution

_FAULTS = {CallOutcome.TIMEOUT_BEFORE: Fault.LOST_REQUEST, CallOutcome.TIMEOUT_AFTER: Fault.LOST_REPLY}


class TaskRun:
    def __init__(
        self, solution: Solution, host: Function, board: Board, clock: Clock, case: Case, schedule: Schedule, seed: int
    ) -> None:
        self._task = task = TASKS[solution.task]
        self._host, self._board, self._clock, self._case = host, board, clock, case
        board.begin_run()
        clock.advance_to(next_hour(clock.now))
        is_python = solution.language == PYTHON
        self._services = host.services = Services(task, is_python, lambda: board.now, lambda: clock.now // SECOND)
        host.instances = []
        self._mishaps = deque(mishap for _, queue in case.mishaps for mishap in queue)
        # Not by the case's name, so that a saved attack takes the same turns.
        follower = Follower(schedule, Random(f"order {seed}"))
        self._scheduler = Scheduler(host, board, clock, self, follower, self._fault_for)
        self._scheduler.deadline = clock.now + HOURS * HOUR
        self._callers = Callers(board, host, self._scheduler, ())
        name = in_python(task.function) if is_python else task.function
        self._people = People(task, name, host, self._services, clock, follower)
        self._trace, self._ledger = Trace(()), Ledger(task.name)

    @property
    def changes(self) -> int:
        return len(self._services.writes) + len(self._services.entries)

    def observe(self) -> None:
        """With no step waiting, every request is waiting for a timer."""
        if not self._board.held:
            for instance in self._host.instances:
                instance.calls_at_once = 0

    def perform(self) -> None:
        try:
            self._act()
            self._settle()
        except Hung:
            why = f"A request never ends: it waits for nothing, or past the {HOURS} hours that a scenario may take."
            self._ledger = replace(self._ledger, overran=why)
        except Overran as overran:
            spinners = {instance.attempt.actor for instance in self._host.instances if instance.is_spinning}
            if spinners and (others := {held.step.actor for held in self._board.held} - spinners):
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
            tuple(self._board.steps),
            hung=tuple(self._people.waiting) if ledger.overran else (),
            gaps=tuple(self._board.gaps),
            ledger=ledger,
        )

    def trace(self) -> Trace:
        """The crash sweep kills around every call. The search kills only where another state would be left."""
        taken = self._scheduler.taken[: len(self._trace.turns)]
        steps = [self._board.steps[entry.at] for entry in taken]
        is_listed, crashes = self._case in self._task.listed, reduction.crash_points(steps)
        previous: dict[str, Kind] = {}
        turns = []
        for turn, entry, step, crash in zip(self._trace.turns, taken, steps, crashes, strict=True):
            is_running = step.kind in (Kind.CALL, Kind.ANSWER) and self._board.steps[entry.at].outcome != "no answer"
            kills = entry.takes_faults and is_running and (is_listed or Fault.CRASH in crash)
            # To stop an actor before its first call, or its answer, is only another start order.
            is_choice = step.kind is not Kind.ANSWER and previous.get(step.actor) is not Kind.REQUEST
            is_choice &= step.kind is not Kind.ACT
            turns.append(replace(turn, reads=None if is_choice else frozenset(), faults=(Fault.CRASH,) * kills))
            previous[step.actor] = step.kind
        return replace(self._trace, turns=tuple(turns))

    def _act(self) -> None:
        self._scheduler.is_following = True
        try:
            for number, group in enumerate(self._case.groups):
                self._scheduler.takes_faults = number in self._case.faults_in
                self._perform((group,))
        finally:
            self._trace = self._scheduler.follower.end()
            self._mishaps.clear()

    def _perform(self, groups: Groups) -> None:
        for group in groups:
            self._callers.run_holding([self._people.caller(action) for action in group], group, self._perform)

    def _settle(self) -> None:
        if self._task.is_pure:
            return
        self._perform(tuple((event,) for event in self._people.undelivered()))
        for number in range(REPEATS):
            # Later rounds come later, so that a lease of up to half an hour runs out.
            if self._people.waiting:
                self._clock.advance_to(self._clock.now + (2**number - 1) * 2 * MINUTE)
            self._perform(tuple((action,) for action in self._people.waiting.values()))
        self._ledger = replace(self._ledger, unanswered=tuple(self._people.waiting), rested=self._board.now)
        history = self.history()
        # A further press could only hide, or add to, what has already gone wrong.
        if self._task is checkout.TASK and not any(any(r.objections(history)) for r in self._task.invariants.values()):
            for buyer in sorted({action.buyer for action in self._case.actions}):
                self._press_until_paid(buyer)

    def _press_until_paid(self, buyer: int) -> None:
        for number in range(1, REPEATS + 1):
            actor = f"{checkout.LAST_PRESS}#{buyer * REPEATS + number}"
            self._clock.advance_to(self._clock.now + 2 ** (number - 1) * 2 * MINUTE)
            self._perform(((Action(Verb.PAY, actor, buyer),),))
            if self._host.latest(actor).attempt.said == "paid":
                return

    def _fault_for(self, held: Held) -> Fault | None:
        if (
            held.step.kind is not Kind.CALL
            or not held.step.label.endswith(f".{self._task.operation}")
            or not self._mishaps
        ):
            return None
        mishap = self._mishaps.popleft()
        self._services.declines_next = mishap is CallOutcome.DECLINE
        return _FAULTS.get(mishap)
