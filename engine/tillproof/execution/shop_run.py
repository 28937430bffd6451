"""One run: a cart, the case's actions under a schedule, and settling."""

from contextlib import nullcontext
from dataclasses import replace
from random import Random

from tillproof.core import history, invariants
from tillproof.core.cases import Case, Verb
from tillproof.core.history import EffectRule, Guarantee, History, Rules
from tillproof.core.measure import Measure
from tillproof.core.schedules import Schedule, Trace
from tillproof.core.steps import Kind
from tillproof.errors import ShopBroken
from tillproof.execution import acting, settling
from tillproof.execution.buyer import Buyer
from tillproof.execution.environment import Environment
from tillproof.execution.journal import Journal
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.stage import Stage
from tillproof.execution.webhooks import WebhookSender
from tillproof.hosting.app import Shop
from tillproof.search import background, reduction
from tillproof.search.reduction import Reduction
from tillproof.search.strategies import Follower
from tillproof.services.postgres import statements
from tillproof.services.postgres.observer import Observer
from tillproof.services.postgres.recorder import Recorder
from tillproof.steps.clients import Caller, Callers
from tillproof.steps.scheduler import Hung, Scheduler
from tillproof.targets import schema


class ShopRun:
    def __init__(
        self,
        workshop: Environment,
        shop: Shop,
        journal: Journal,
        observer: Observer,
        case: Case,
        schedule: Schedule,
        seed: int,
        reduction: Reduction,
        scheduling: type[Scheduler],
        measure: Measure,
    ) -> None:
        self._reduction, self._measure = reduction, measure
        self._settling_at: int | None = None
        self._took_a_day = False
        self._observer, self._case, self._schedule = observer, case, schedule
        self._hung: tuple[str, ...] = ()
        self._jobs = workshop.target.spec.shop.jobs
        fresh = journal.fresh_name(f"{seed} {case.scenario} {case.name} {schedule}")
        journal.begin_run()
        workshop.provider.begin_run(Random(f"ids {fresh}"))
        workshop.suppliers.begin_run()
        self._mishaps = ScriptedFaults(case, workshop.provider)
        recorder = Recorder(observer, journal, workshop.suppliers, workshop.target.spec.observe.effects)
        follower = Follower(schedule, Random(f"order {seed} {case.scenario} {case.name}"))
        scheduler = scheduling(shop, journal.board, workshop.clock, recorder, follower, self._mishaps.fault_for)
        callers = Callers(journal.board, shop, scheduler, (action.actor for action in case.actions), case.placement)
        people = Random(f"buyers {fresh}")
        buyers = [Buyer(f"buyer#{n + 1}", people, workshop, journal) for n in range(case.buyers)]
        self.stage = Stage(
            workshop,
            shop,
            journal,
            recorder,
            scheduler,
            callers,
            WebhookSender(workshop, journal),
            self._mishaps,
            buyers,
        )
        scheduler.overlaps_timers, scheduler.known_hangs = True, journal.known_hangs
        scheduler.start_job = self.stage.wake_job

    def perform(self) -> None:
        try:
            self._open()
            self._act()
            self._settling_at = len(self.stage.journal.board.steps)
            self.stage.scheduler.takes_faults = bool(self._case.faults_in)
            settling.settle(self.stage, buyers_persist=self._case.persists, is_unsettled=self._needs_a_day)
        except Hung as hung:
            self._hung = hung.actors
        self.stage.recorder.finish()

    def _needs_a_day(self) -> bool:
        is_unsettled = invariants.is_unsettled(self.history())
        self._took_a_day |= is_unsettled
        return is_unsettled

    def trace(self) -> Trace:
        scheduler, history = self.stage.scheduler, self.history()
        trace = reduction.described(
            scheduler.follower.end(), scheduler.taken, history.steps, self._observer, self._reduction
        )
        return background.described(trace, scheduler.taken, history, self._sleepers(history, trace.written))

    def _sleepers(self, history: History, written: frozenset[str]) -> tuple[str, ...]:
        """Where requests already meet each other, a poller is left to meet them in the simpler cases."""
        if self._case.crowd > 1:
            return ()
        return background.sleepers(self.stage.scheduler.taken, history.steps, written, self._jobs)

    def history(self) -> History:
        stage = self.stage
        journal, observe = stage.journal, stage.workshop.target.spec.observe
        effects = tuple(map(_rule, observe.effects))
        steps = (
            replace(step, tables=statements.tables(step.label, self._observer.tables))
            if step.kind in (Kind.STATEMENT, Kind.RESUME)
            else step
            for step in journal.board.steps
        )
        provider = stage.workshop.provider.name
        return History(
            rules=Rules(provider, observe.paid, observe.failed, observe.refunded, effects, self._measure),
            steps=tuple(steps),
            buyers=tuple(history.Buyer(b.name, b.has_approved and self._case.persists) for b in stage.buyers),
            payments=stage.workshop.provider.payments(),
            calls=tuple(journal.calls),
            snapshots=tuple(stage.recorder.snapshots),
            touches=tuple(stage.recorder.touches()),
            effects=stage.recorder.effects({buyer.email: buyer.name for buyer in stage.buyers}),
            removed=tuple(sorted(stage.recorder.removed)),
            answers=tuple(journal.answers),
            deliveries=tuple(journal.deliveries),
            refund_requests=tuple(journal.refund_requests),
            flows=tuple(journal.flows),
            settling_at=self._settling_at,
            took_a_day=self._took_a_day,
            hung=self._hung,
            assumptions=tuple(journal.board.assumptions),
            gaps=tuple(journal.board.gaps),
            missed=tuple(dict.fromkeys(stage.missed)),
        )

    def _open(self) -> None:
        """One buyer at a time. Runs that the search adds hurry through this: the fixed runs have held its steps."""
        stage = self.stage
        hurries = self._schedule != self._case.schedule and self._reduction is not Reduction.NONE
        if hurries:
            stage.note("The cart was filled, and a payment begun")
        with stage.scheduler.hurrying():
            stage.scheduler.realign(leaves_due=any(pause.wakes for pause in self._schedule.pauses))
        with stage.scheduler.hurrying() if hurries else nullcontext():
            for buyer in stage.buyers:
                self._lead_up(buyer)
        if stage.captures():
            raise ShopBroken("flow.begin took the money, where nothing is searched. Move that request to flow.pay.")
        stage.recorder.look()
        stage.scheduler.is_following = True

    def _lead_up(self, buyer: Buyer) -> None:
        stage = self.stage
        change = [("change", buyer.change_cart)] if self._case.changes_cart_first else []
        for role, flow in (("cart", buyer.fill_cart), *change, ("begin", buyer.begin)):
            stage.callers.run(Caller(role, flow))
            if not buyer.problem or role == "change":
                continue
            # The shop sold to the first buyer, and sells the target's own cart, so its refusal is its own choice.
            may_refuse = buyer is not stage.buyers[0] or self._case.changes_cart_first
            if not (may_refuse and stage.journal.flows[-1].is_refused):
                raise ShopBroken(f"{buyer.problem.rstrip('.')}.{stage.journal.refusals}")
            buyer.was_turned_away = True
            return

    def _act(self) -> None:
        stage, scheduler = self.stage, self.stage.scheduler
        try:
            for number, group in enumerate(self._case.groups):
                scheduler.takes_faults = number in self._case.faults_in
                acting.act(stage, group)
                if any(action.verb is Verb.PAY for action in group):
                    stage.wait_for(
                        lambda: self._mishaps.has_begun, "The shop made no call for the case's fault to strike."
                    )
        finally:
            self._mishaps.stop()


def _rule(effect: schema.Effect) -> EffectRule:
    guarantee = Guarantee(effect.guarantee or (Guarantee.EXACTLY_ONCE if effect.table else Guarantee.EITHER))
    return EffectRule(effect.name, effect.per_order, guarantee, effect.http.host if effect.http else "")
