"""All who act in one run from outside the shop, and the history of what they and the services saw."""

from dataclasses import replace
from random import Random

from tillproof.core import history, invariants
from tillproof.core.actors import Actor
from tillproof.core.cases import Action, Case, Verb
from tillproof.core.history import Effect, EffectRule, Guarantee, History, Payment, Rules
from tillproof.core.measure import Measure
from tillproof.execution.actions import Actions
from tillproof.execution.buyer import Buyer
from tillproof.execution.checkout import Checkout
from tillproof.execution.provider_side import ProviderSide
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.services import Services
from tillproof.execution.settling import Settling
from tillproof.execution.subscribing import Subscribing
from tillproof.execution.transcript import Transcript
from tillproof.execution.webhooks import WebhookSender
from tillproof.net import fields
from tillproof.steps.pace import Pace
from tillproof.targets import schema


class Cast:
    def __init__(
        self,
        case: Case,
        spec: schema.TargetFile,
        measure: Measure,
        services: Services,
        pace: Pace,
        faults: ScriptedFaults,
        people: Random,
    ) -> None:
        self.transcript = transcript = Transcript()
        self.settling_at: int | None = None
        self.hung: tuple[Actor, ...] = ()
        self._case, self._spec, self._measure, self._services, self._faults = case, spec, measure, services, faults
        self._took_a_day = False

        shared = people, spec, services, transcript, case.variant
        self.buyers = [Buyer(Actor(f"buyer#{n}"), *shared) for n in range(1, case.buyers + 1)]
        webhooks = WebhookSender(spec, services.provider, services.clock, transcript.deliveries)
        self.provider = provider = ProviderSide(services.provider, webhooks, pace, services.queue, services.outside)
        self.checkout = Checkout(case, measure, self.buyers, pace, services, faults, transcript)
        billing = services.provider.billing
        subscribing = Subscribing(billing, services, pace, provider) if billing else None
        self._actions = Actions(pace, services.queue, self.checkout, provider, subscribing, transcript.missed)
        self._settling = Settling(pace, self.checkout, provider, services.changes, transcript.missed)

    def act(self, group: tuple[Action, ...]) -> None:
        self._actions.perform((group,))
        if any(action.verb is Verb.PAY for action in group):
            otherwise = "The shop made no call for the case's fault to strike."
            self._actions.wait_for(lambda: self._faults.has_begun, otherwise)

    def settle(self) -> None:
        """A fault may strike while it does. The shop then gets every chance again."""
        steps = self._services.queue.log.steps
        self.settling_at = len(steps)
        while True:
            began = len(steps)
            self._settling.for_hours(buyers_persist=self._case.persists)
            if invariants.is_unsettled(self.history()):
                self._took_a_day = True
                self._settling.for_a_day()
            if not any(step.fault for step in steps[began:]):
                return

    def history(self) -> History:
        services, transcript, observe = self._services, self.transcript, self._spec.observe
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
            settling_at=self.settling_at,
            took_a_day=self._took_a_day,
            hung=self.hung,
            assumptions=tuple(log.assumptions),
            gaps=tuple(log.gaps),
            missed=tuple(dict.fromkeys([*transcript.missed, *log.missed])),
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
