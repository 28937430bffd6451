"""One run: a cart, the case's actions, and settling."""

from collections.abc import Callable
from functools import partial
from random import Random

from tillproof.core import history, invariants
from tillproof.core.history import EffectRule, Guarantee, History, Rules
from tillproof.core.scenarios import Action, Approve, Case, Deliver, Forge, Pay, Repeat
from tillproof.core.steps import Fault, Kind, Step
from tillproof.core.strategies import TakeTurns
from tillproof.database.observer import Observer
from tillproof.errors import ShopBroken
from tillproof.net.board import Held
from tillproof.runner.buyer import Buyer
from tillproof.runner.callers import Callers, Script
from tillproof.runner.clock import DAY, HOUR, MINUTE, SECOND
from tillproof.runner.courier import Courier
from tillproof.runner.journal import Journal
from tillproof.runner.recorder import Recorder
from tillproof.runner.scheduler import Scheduler
from tillproof.runner.shop import Shop
from tillproof.runner.workshop import Workshop

_EXTRA_ROUNDS = 6
_MOST_DELIVERIES = 50


class Play:
    def __init__(
        self, workshop: Workshop, shop: Shop, journal: Journal, observer: Observer, case: Case, seed: int
    ) -> None:
        def random(use: str) -> Random:
            return Random(f"{use} {seed} {case.scenario} {case.name}")

        self.failed_jobs: list[str] = []
        self._workshop, self._shop, self._journal, self._case = workshop, shop, journal, case
        self._spec = workshop.target.spec
        self._missed: list[str] = []
        self._loses_a_reply = case.loses_capture_reply
        journal.begin_run()
        workshop.provider.begin_run(random("ids"))
        self._recorder = Recorder(observer, journal, self._spec.observe.effects)
        strategy = TakeTurns(random("order"))
        self._scheduler = Scheduler(shop, journal.board, workshop.clock, self._recorder, strategy, self._fault_for)
        self._callers = Callers(journal.board, shop, self._scheduler)
        self._courier = Courier(workshop, journal)
        self.buyer = Buyer("buyer", random("buyer"), workshop, journal)

    def perform(self) -> None:
        for role, flow in (("cart", self.buyer.fill_cart), ("begin", self.buyer.begin)):
            self._callers.run((role, flow))
            if self.buyer.problem:
                raise ShopBroken(f"{self.buyer.problem.rstrip('.')}.{self._journal.refusals}")
        for group in self._case.groups:
            self._callers.run(*filter(None, map(self._prepare, group)))
        self._settle()
        self._recorder.finish()
        if self._loses_a_reply:
            self._missed.append("The shop made no capture call whose reply could be lost.")

    def history(self) -> History:
        journal, observe = self._journal, self._spec.observe
        effects = (EffectRule(e.name, e.per_order, Guarantee(e.guarantee or "exactly-once")) for e in observe.effects)
        return History(
            rules=Rules(self._workshop.provider.name, observe.paid, observe.failed, observe.refunded, tuple(effects)),
            steps=tuple(journal.board.steps),
            buyers=(history.Buyer(self.buyer.name, self.buyer.is_willing),),
            payments=self._workshop.provider.payments(),
            calls=tuple(journal.calls),
            snapshots=tuple(self._recorder.snapshots),
            touches=tuple(self._recorder.touches()),
            effects=self._recorder.effects({self.buyer.email: self.buyer.name}),
            answers=tuple(journal.answers),
            deliveries=tuple(journal.deliveries),
            gaps=tuple(journal.board.gaps),
            missed=tuple(dict.fromkeys(self._missed)),
        )

    def _prepare(self, action: Action) -> tuple[str, Callable[[str], Script]] | None:
        """Does an action that needs no request; otherwise gives its role and script."""
        buyer = self.buyer
        assert buyer.payment
        match action:
            case Approve():
                buyer.approve()
            case Pay():
                return "pay", buyer.pay
            case Repeat() if not buyer.was_told_paid:
                return "pay", buyer.repeat
            case Forge():
                return "forger", partial(self._courier.forge, action, buyer.payment)
            case Deliver(event):
                # A shop may leave the capture to a worker or a job.
                for span in (MINUTE, 10 * MINUTE, HOUR):
                    if self._courier.latest(event, buyer.payment) is None:
                        self._pass(span)
                if (number := self._courier.latest(event, buyer.payment)) is not None:
                    return "webhook", partial(self._courier.deliver, number)
                self._missed.append(f"There was no {event} event to deliver.")
        return None

    def _fault_for(self, held: Held) -> Fault | None:
        if self._loses_a_reply and held.follows_capture:
            self._loses_a_reply = False
            return Fault.LOST_REPLY
        return None

    def _settle(self) -> None:
        """docs/scenarios.md gives these rules to users."""
        self._scheduler.revive()
        self._scheduler.pass_time(SECOND)
        self._round(MINUTE)
        self._round(10 * MINUTE)
        self._persist()
        self._rounds_until_stable(HOUR)
        if invariants.is_unsettled(self.history()):
            self._rounds_until_stable(DAY + HOUR)

    def _persist(self) -> None:
        buyer = self.buyer
        if not buyer.is_willing or buyer.was_told_paid:
            return
        if buyer.has_pressed:
            self._callers.run(("pay", buyer.repeat))
            self._round(MINUTE)
        if not buyer.was_told_paid and not any(payment.captures for payment in self._workshop.provider.payments()):
            self._callers.run(("begin", buyer.begin))
            if not buyer.problem:
                buyer.approve()
                self._callers.run(("pay", buyer.pay))

    def _rounds_until_stable(self, span: int) -> None:
        """The last round must change nothing, after the time has passed that the one before it began."""
        self._round(span)
        for _ in range(_EXTRA_ROUNDS):
            changes = self._recorder.changes
            self._round(MINUTE)
            if self._recorder.changes == changes:
                return
        self._missed.append("The shop was still changing its orders when settling ended.")

    def _round(self, span: int) -> None:
        self._deliver_waiting()
        self._pass(span)

    def _deliver_waiting(self) -> None:
        tried: set[int] = set()
        while (waiting := [n for n in self._courier.waiting() if n not in tried]) and len(tried) < _MOST_DELIVERIES:
            tried.add(waiting[0])
            self._callers.run(("webhook", partial(self._courier.deliver, waiting[0])))

    def _pass(self, span: int) -> None:
        self._scheduler.revive()
        self._scheduler.pass_time(span)
        for command in self._spec.shop.jobs:
            self._run_job(command)

    def _run_job(self, command: str) -> None:
        board, enclosure = self._journal.board, self._shop.enclosure
        actor = self._callers.name("job")
        at = board.record(Step(actor, Kind.JOB, command))
        enclosure.start("job", command, actor=board.wire_name(actor))
        self._scheduler.run_until(lambda: [] if "job" in enclosure.inspect().exits else [f"The job `{command}`"])
        code = enclosure.inspect().exits["job"]
        board.conclude(at, f"exit code {code}")
        if code:
            self.failed_jobs.append(f"the job `{command}` exited with code {code}")
