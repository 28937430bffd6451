"""One run: a cart, the case's actions under a schedule, and settling. It gives a history and a trace."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from tillproof.core.history import History
from tillproof.core.measure import Measure
from tillproof.core.runs import RunRequest
from tillproof.core.schedules import Schedule
from tillproof.execution.cast import Cast
from tillproof.execution.rests import Rests
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.services import Services
from tillproof.execution.states import States
from tillproof.search import background, likelihood, reduction
from tillproof.search.reduction import Reduction
from tillproof.search.strategies import Follower
from tillproof.search.traces import ANYTHING, Trace
from tillproof.steps.app import App
from tillproof.steps.clients import Clients
from tillproof.steps.pace import Hung
from tillproof.steps.scheduler import Scheduler
from tillproof.targets import schema


@dataclass(frozen=True)
class RunSettings:
    """What is the same for all runs of a search."""

    replicas: int = 1
    measure: Measure = Measure()  # noqa: RUF009
    reduction: Reduction = Reduction.THINNED
    merges: bool = True
    """The search leaves out runs by their states, so it needs to be told of these."""
    salt: str = ""
    """Changes the ids and buyers, and nothing else."""
    scheduler: type[Scheduler] = Scheduler


class ShopRun:
    def __init__(
        self,
        request: RunRequest,
        spec: schema.TargetFile,
        app: App,
        services: Services,
        settings: RunSettings,
        repeat: int,
    ) -> None:
        """`repeat` is how often the warm shop has had this very run. It may remember ids, so each time gets others."""
        case, seed, queue = request.case, request.seed, services.queue
        self._case, self._schedule, self._spec = case, request.schedule, spec
        self._services, self._settings = services, settings
        self._rests: Rests | None = None

        name = f"{seed} {case.scenario} {case.name}"
        fresh_name = f"{name} {request.schedule} {repeat}{settings.salt}"
        queue.begin_run()
        services.provider.begin_run(Random(f"ids {fresh_name}"))
        for service in services.all:
            service.reset()

        self._faults = ScriptedFaults(case, services.provider)
        self._follower = Follower(request.schedule, Random(f"order {name}"))
        self.clients = Clients(app, queue, case.placement, reserved=[action.actor for action in case.actions])
        self._scheduler = scheduler = settings.scheduler(
            app,
            queue,
            services.clock,
            self.clients,
            self._follower,
            scripted_fault=self._faults.fault_for,
            changes=services.changes,
            jobs=spec.shop.jobs,
        )
        people = Random(f"buyers {fresh_name}")
        self._cast = Cast(case, spec, settings.measure.of(case), services, scheduler, self._faults, people)
        self.buyers = self._cast.buyers

    @property
    def failures(self) -> tuple[str, ...]:
        """The first buyer's requests, and the jobs, that failed outright."""
        return (*self.buyers[0].errors, *self._scheduler.failed_jobs)

    def perform(self) -> None:
        try:
            self._lead_up()
            self._act()
            self._settle()
            if self._rests:
                self._rests.at_end()
        except Hung as hung:
            self._cast.hung = hung.actors
        self._services.store.finish()

    def _lead_up(self) -> None:
        """Runs that the search adds hurry through this: the fixed runs have held its steps."""
        hurries = self._schedule != self._case.schedule and self._settings.reduction is not Reduction.NONE
        if hurries and self._case.late_buyers < self._case.buyers:
            self._services.queue.note("The cart was filled, and a payment begun")
        with self._scheduler.hurrying():
            self._scheduler.realign(leaves_due=any(pause.wakes for pause in self._schedule.pauses))
        if hurries and self._settings.merges and self._schedule.order is not None:
            self._follow_states(self._schedule.order)
        with self._scheduler.hurrying() if hurries else nullcontext():
            self._cast.checkout.lead_up()
        self._services.store.look()

    def _follow_states(self, order: tuple[str, ...]) -> None:
        scheduler, case = self._scheduler, self._case
        setting = self._settings.replicas, case.placement, case.variant, case.is_last_item

        def the_rest() -> object:
            return setting, self._faults.to_come, scheduler.has_struck, self._cast.provider.pends_refunds

        states = States(self._services, self.buyers, self._cast.transcript, the_rest)
        self._rests = rests = Rests(case, order, scheduler, self._follower, self._services.store, states.now)
        could_crash = bool(case.faults_in) and self._schedule == Schedule(order)
        scheduler.before_turn = partial(rests.before_turn, could_crash=could_crash)

    def _act(self) -> None:
        for number, group in enumerate(self._case.groups):
            if self._rests:
                self._rests.before_group(number)
            with self._scheduler.choosing(with_faults=number in self._case.faults_in):
                self._cast.act(group)
        self._faults.stop()

    def _settle(self) -> None:
        if self._rests:
            self._rests.before_group(len(self._case.groups))
        with self._scheduler.choosing(with_faults=bool(self._case.faults_in)):
            self._cast.settle()

    def trace(self) -> Trace:
        trace = replace(self._follower.end(), written=self._services.written())
        recorded = self.history()
        steps = recorded.steps
        looked_at = {snapshot.at for snapshot in recorded.snapshots} | {effect.at for effect in recorded.effects}
        taken = reduction.with_judged_order(self._scheduler.taken(), steps, looked_at)
        if not self._services.store.holds_statements:  # any step may have led to SQL that nobody saw
            taken = [replace(entry, footprint=ANYTHING) for entry in taken]
        sleepers: tuple[str, ...] = ()
        # Where requests already meet each other, a poller is left to meet them in the simpler cases.
        if self._case.crowd <= 1:
            sleepers = background.sleepers(taken, steps, trace.written, self._spec.shop.jobs)
        trace = reduction.reduced(trace, taken, steps, self._settings.reduction)
        trace = likelihood.with_distances(trace, [steps[entry.at] for entry in taken])
        trace = background.narrowed(trace, taken, steps, recorded.settling_at, sleepers)
        return self._rests.added_to(trace) if self._rests else trace

    def history(self) -> History:
        return self._cast.history()
