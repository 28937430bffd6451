"""One run: a cart, the case's actions under a schedule, and settling. It gives a history and a trace."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from random import Random

from tillproof.core import history, invariants
from tillproof.core.actors import Actor
from tillproof.core.cases import Verb
from tillproof.core.history import Effect, EffectRule, Guarantee, History, Payment, Rules
from tillproof.core.measure import Measure
from tillproof.core.runs import RunRequest
from tillproof.core.schedules import Schedule
from tillproof.execution.actions import Actions
from tillproof.execution.buyer import Buyer
from tillproof.execution.checkout import Checkout
from tillproof.execution.provider_side import ProviderSide
from tillproof.execution.rests import Rests
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.services import Services
from tillproof.execution.settling import Settling
from tillproof.execution.states import States
from tillproof.execution.subscribing import Subscribing
from tillproof.execution.transcript import Transcript
from tillproof.execution.webhooks import WebhookSender
from tillproof.net import fields
from tillproof.search import background, likelihood, reduction
from tillproof.search.reduction import Reduction
from tillproof.search.strategies import Follower
from tillproof.search.traces import ANYTHING, Trace
from tillproof.steps.app import App
from tillproof.steps.clients import Clients
from tillproof.steps.scheduler import Hung, Scheduler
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
        self._measure = settings.measure.of(case)
        self._transcript = transcript = Transcript()
        self._settling_at: int | None = None
        self._took_a_day = False
        self._hung: tuple[Actor, ...] = ()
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
        shared = people, spec, services, transcript, case.variant
        self.buyers = [Buyer(Actor(f"buyer#{n}"), *shared) for n in range(1, case.buyers + 1)]
        webhooks = WebhookSender(spec, services.provider, services.clock, transcript.deliveries)
        self._provider = provider = ProviderSide(services.provider, webhooks, scheduler, queue, services.outside)
        self._checkout = Checkout(case, self._measure, self.buyers, scheduler, services, self._faults, transcript)
        billing = services.provider.billing
        subscribing = Subscribing(billing, services, scheduler, provider) if billing else None
        self._actions = Actions(scheduler, queue, self._checkout, provider, subscribing, transcript.missed)
        self._settling = Settling(scheduler, self._checkout, provider, services.changes, transcript.missed)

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
            self._hung = hung.actors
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
            self._checkout.lead_up()
        self._services.store.look()

    def _follow_states(self, order: tuple[str, ...]) -> None:
        scheduler, case = self._scheduler, self._case
        setting = self._settings.replicas, case.placement, case.variant, case.is_last_item

        def the_rest() -> object:
            return setting, self._faults.to_come, scheduler.has_struck, self._provider.pends_refunds

        states = States(self._services, self.buyers, self._transcript, the_rest)
        self._rests = rests = Rests(case, order, scheduler, self._follower, self._services.store, states.now)
        could_crash = bool(case.faults_in) and self._schedule == Schedule(order)
        scheduler.before_turn = partial(rests.before_turn, could_crash=could_crash)

    def _act(self) -> None:
        for number, group in enumerate(self._case.groups):
            if self._rests:
                self._rests.before_group(number)
            with self._scheduler.choosing(with_faults=number in self._case.faults_in):
                self._actions.perform((group,))
                if any(action.verb is Verb.PAY for action in group):
                    otherwise = "The shop made no call for the case's fault to strike."
                    self._actions.wait_for(lambda: self._faults.has_begun, otherwise)
        self._faults.stop()

    def _settle(self) -> None:
        """A fault may strike while it does. The shop then gets every chance again."""
        steps = self._services.queue.log.steps
        self._settling_at = len(steps)
        if self._rests:
            self._rests.before_group(len(self._case.groups))
        with self._scheduler.choosing(with_faults=bool(self._case.faults_in)):
            while True:
                began = len(steps)
                self._settling.for_hours(buyers_persist=self._case.persists)
                if invariants.is_unsettled(self.history()):
                    self._took_a_day = True
                    self._settling.for_a_day()
                if not any(step.fault for step in steps[began:]):
                    return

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
        trace = background.narrowed(trace, taken, steps, self._settling_at, sleepers)
        return self._rests.added_to(trace) if self._rests else trace

    def history(self) -> History:
        services, transcript, observe = self._services, self._transcript, self._spec.observe
        log, records = services.queue.log, services.store.records()
        effects = tuple(map(_rule, observe.effects))
        tables = map(services.tables_of, log.steps)
        statuses, own_rules = (observe.paid, observe.failed, observe.refunded), tuple(r.name for r in observe.rules)
        return History(
            rules=Rules(services.provider.name, *statuses, effects, self._measure, own_rules),
            steps=tuple(
                replace(step, tables=own) if own else step for step, own in zip(log.steps, tables, strict=True)
            ),
            buyers=tuple(
                history.Buyer(b.name, b.has_approved and self._case.persists, b.is_repeat) for b in self.buyers
            ),
            payments=self._payments(),
            calls=tuple(services.outside.calls),
            snapshots=records.snapshots,
            touches=services.store.touches(),
            effects=self._effects(),
            removed=records.removed,
            breaches=records.breaches,
            taken_back=records.taken_back,
            was_disputed=any(action.verb is Verb.DISPUTE for action in self._case.actions),
            answers=tuple(transcript.answers),
            deliveries=tuple(transcript.deliveries),
            refund_requests=tuple(transcript.refund_requests),
            flows=tuple(transcript.flows),
            settling_at=self._settling_at,
            took_a_day=self._took_a_day,
            hung=self._hung,
            assumptions=tuple(log.assumptions),
            gaps=tuple(log.gaps),
            missed=tuple(dict.fromkeys([*transcript.missed, *self._services.queue.log.missed])),
        )

    def _payments(self) -> tuple[Payment, ...]:
        payments, makings = self._services.provider.payments(), self._services.outside.makings
        if (name := self._spec.observe.reference) is None:
            return payments
        references = {payment: fields.of(request).get(name) for payment, request in makings.items()}
        return tuple(payment.also_named(references.get(payment.id)) for payment in payments)

    def _effects(self) -> tuple[Effect, ...]:
        buyers = {buyer.email: buyer.name for buyer in self.buyers}
        effects = [effect for service in self._services.all for effect in service.effects(buyers)]
        if len(self.buyers) == 1:
            effects = [replace(effect, buyer=self.buyers[0].name) if effect.is_loose else effect for effect in effects]
        if self._case.mixes_buyers:
            effects = [replace(effect, buyer=None) for effect in effects]
        return tuple(sorted(effects, key=lambda effect: (effect.at, effect.by, effect.name)))


def _rule(effect: schema.Effect) -> EffectRule:
    guarantee = Guarantee(effect.guarantee or (Guarantee.EXACTLY_ONCE if effect.table else Guarantee.EITHER))
    host = effect.http.host if effect.http else ""
    return EffectRule(effect.name, effect.per_order, guarantee, host, per_invoice=effect.per == "invoice")
