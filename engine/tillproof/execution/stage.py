"""The moves that cases and settling are both made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from tillproof.core.steps import OUTSIDE, Kind, Step
from tillproof.errors import ShopBroken
from tillproof.execution.buyer import Buyer
from tillproof.execution.environment import Environment
from tillproof.execution.journal import Journal
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.webhooks import WebhookSender
from tillproof.hosting.app import Shop
from tillproof.hosting.replica import Replica, mark_of
from tillproof.services.postgres.recorder import Recorder
from tillproof.steps.clients import Caller, Callers
from tillproof.steps.clock import HOUR, MINUTE
from tillproof.steps.scheduler import Scheduler

STRETCHES = (MINUTE, 10 * MINUTE, HOUR)
_MOST_DELIVERIES = 50


@dataclass(frozen=True)
class Stage:
    workshop: Environment
    shop: Shop
    journal: Journal
    recorder: Recorder
    scheduler: Scheduler
    callers: Callers
    courier: WebhookSender
    mishaps: ScriptedFaults
    buyers: list[Buyer]
    missed: list[str] = field(default_factory=list)
    failed_jobs: list[str] = field(default_factory=list)

    def note(self, what: str) -> None:
        self.journal.board.record(Step(OUTSIDE, Kind.ACT, what))

    def deliver_waiting(self, *, backwards: bool = False) -> None:
        tried: set[int] = set()
        while (waiting := [n for n in self.courier.waiting() if n not in tried]) and len(tried) < _MOST_DELIVERIES:
            tried.add(number := waiting[-1 if backwards else 0])
            self.callers.run(Caller("webhook", partial(self.courier.deliver, [number])))

    def wait_for(self, has_happened: Callable[[], bool], otherwise: str) -> None:
        """A shop may leave the capture to a webhook, a worker or a job. After an added fault it need never come."""
        for span in STRETCHES:
            for nudge in (self.deliver_waiting, partial(self.pass_time, span)):
                if has_happened() or self.scheduler.follower.has_struck:
                    return
                nudge()
        if not has_happened() and not self.scheduler.follower.has_struck:
            self.missed.append(otherwise)

    def start_again(self, buyer: Buyer) -> None:
        self.callers.run(Caller("begin", buyer.begin))
        if not buyer.problem:
            buyer.approve(self.mishaps.for_approval())
            self.review(buyer)
            self.callers.run(Caller("pay", buyer.pay))

    def review(self, buyer: Buyer) -> None:
        """No money moves here, so it is neither raced nor struck, and its statements are not held."""
        if buyer.must_review:
            self.note("The buyer came back, and confirmed the order")
            captures = self.captures()
            with self.scheduler.hurrying():
                self.callers.run(Caller("review", buyer.review))
            if self.captures() > captures:
                raise ShopBroken(
                    "flow.review took the money, where nothing is searched. Move that request to flow.pay."
                )
            self.recorder.look()
            if buyer.must_review and not self._could_be_refused(buyer):
                self.missed.append("flow.review was refused, so the buyer never got to press pay.")

    def _could_be_refused(self, buyer: Buyer) -> bool:
        own = {payment.id for payment in buyer.payments}
        has_news = any(delivery.payment in own for delivery in self.journal.deliveries)
        has_fault = self.mishaps.has_struck or any(step.fault for step in self.journal.board.steps)
        return not buyer.has_approved or buyer.has_strayed or buyer.has_pressed or has_news or has_fault

    def captures(self) -> int:
        return sum(len(payment.captures) for payment in self.workshop.provider.payments())

    def resolve(self, *, completes: bool) -> None:
        """The note comes first, so that the money moves at a step."""
        if not self.workshop.provider.has_pending():
            return
        self.note(f"The pending capture {'completed' if completes else 'was denied'}")
        self.workshop.provider.resolve(completes, self.journal.moment())

    def pass_time(self, span: int) -> None:
        self.scheduler.revive()
        self.scheduler.pass_time(span)
        for command in self.workshop.target.spec.shop.jobs:
            self._run_job(command)

    def wake_job(self, actor: str) -> None:
        """`cron#2` is the target's second job, started while a request is under way."""
        jobs = {f"cron#{number}": job for number, job in enumerate(self.workshop.target.spec.shop.jobs, 1)}
        if actor in jobs:
            self._start_job(self.shop.enclosure.replicas[0], actor, actor, jobs[actor])

    def _run_job(self, command: str) -> None:
        """Every replica has the same crontab, so each runs it, at the same moment."""
        name = self.callers.name("job")
        replicas = {name + mark_of(replica.number): replica for replica in self.shop.enclosure.replicas}
        self.scheduler.begin_tick()
        starts = {actor: self._start_job(replica, "job", actor, command) for actor, replica in replicas.items()}
        self.scheduler.run_until(lambda: [actor for actor in replicas if "job" not in replicas[actor].inspect().exits])
        codes = {actor: replica.inspect().exits["job"] for actor, replica in replicas.items()}
        for actor, code in codes.items():
            self.journal.board.conclude(starts[actor], f"exit code {code}")
        # One may rightly refuse to run beside the other.
        if all(codes.values()):
            self.failed_jobs.append(f"the job `{command}` exited with code {codes[name]}")

    def _start_job(self, replica: Replica, process: str, actor: str, command: str) -> int:
        at = self.journal.board.record(Step(actor, Kind.JOB, command))
        replica.start(process, command, actor=self.journal.board.wire_name(actor))
        return at
