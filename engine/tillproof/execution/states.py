"""The state of a run: all that the engine can see and that could change how the run goes on, as one digest."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from tillproof.core.history import Payment
from tillproof.core.steps import Fault, Kind
from tillproof.core.subscriptions import Subscription
from tillproof.execution.blurring import WEEKS, Blur
from tillproof.execution.buyer import Buyer
from tillproof.execution.services import Services
from tillproof.execution.transcript import Transcript
from tillproof.search.traces import digest
from tillproof.services.interface import Change
from tillproof.steps.clock import MINUTE


class States:
    """One serves one run."""

    def __init__(
        self, services: Services, buyers: Sequence[Buyer], transcript: Transcript, rest: Callable[[], object]
    ) -> None:
        """`rest` gives whatever else belongs in a state."""
        self._services, self._buyers, self._transcript, self._rest = services, buyers, transcript, rest
        self._began = services.clock.now
        self._rows: dict[tuple[Change, bool], str] = {}

    def now(self) -> int | None:
        """None if a service cannot tell what it holds."""
        services = self._services
        changes = services.net_changes()
        if changes is None:
            return None
        payments, billing = services.provider.payments(), services.provider.billing
        names = self._names(payments)
        outside = (step for step in services.queue.log.steps if step.lasting and step.kind in (Kind.CALL, Kind.MAIL))
        return digest(
            (services.clock.now - self._began) // MINUTE,
            self._stored(changes, Blur(self._began, names, is_old=services.clock.now > self._began + WEEKS)),
            self._observed(names),
            [_without_ids(payment) for payment in payments],
            sorted((step.label, step.outcome) for step in outside),
            # A provider may keep such an error, and give it again.
            [step.label for step in services.queue.log.steps if step.fault is Fault.ERROR_REPLY],
            [(notice.type, names.get(notice.payment)) for notice in services.provider.notices()],
            [billing.lacks_card(buyer.name) for buyer in self._buyers] if billing else None,
            [(names.get(buyer.payment), buyer.situation) for buyer in self._buyers],
            self._heard(names),
            self._rest(),
        )

    def _names(self, payments: Sequence[Payment]) -> dict[str, str]:
        names = {buyer.handle: str(buyer.name) for buyer in self._buyers}
        for number, payment in enumerate(payments):
            own = [payment.id, *payment.other_ids, *(capture.id for capture in payment.captures)]
            own += [refund.id for refund in (*payment.refunds, *payment.failed_refunds)]
            names.update(dict.fromkeys(own, f"payment {number}"))
        names.update((notice.id, f"event {n}") for n, notice in enumerate(self._services.provider.notices()))
        names.pop("", None)
        return names

    def _stored(self, changes: Sequence[Change], blur: Blur) -> list[tuple[str, int]]:
        counts: Counter[str] = Counter()
        for change in changes:
            key = replace(change, count=1), blur.is_old
            if key not in self._rows:
                self._rows[key] = repr((change.table, [blur.cell(column, text) for column, text in change.cells]))
            counts[self._rows[key]] += change.count
        return sorted((row, count) for row, count in counts.items() if count)

    def _observed(self, names: dict[str, str]) -> object:
        """What the invariants read is taken as it is, so that no blurring can hide it."""
        records = self._services.store.records()
        orders = records.snapshots[-1].orders if records.snapshots else ()
        emails = {buyer.email: str(buyer.name) for buyer in self._buyers}
        effects = [effect for service in self._services.all for effect in service.effects(emails)]
        return (
            sorted(repr(replace(order, id="", payment=names.get(order.payment or ""))) for order in orders),
            sorted(repr((effect.name, effect.buyer, effect.size)) for effect in effects),
            len({effect.order for effect in effects}),
            records.removed,
            sorted(records.taken_back),
            [breach.rule for breach in records.breaches],
        )

    def _heard(self, names: dict[str, str]) -> object:
        transcript = self._transcript
        acknowledged = (one for one in transcript.deliveries if one.acknowledged and not one.forgery)
        return (
            sorted({names.get(delivery.event, "") for delivery in acknowledged}),
            any(delivery.forgery for delivery in transcript.deliveries),
            sorted({(flow.flow, flow.buyer) for flow in transcript.flows if not flow.problem}),
            [request.amount for request in transcript.refund_requests],
        )


def _without_ids(payment: Payment) -> object:
    moved = [[one.amount for one in kind] for kind in (payment.captures, payment.refunds, payment.failed_refunds)]
    endings = payment.charged_back_at is None, payment.expired_at is None
    life = _life(payment.subscription) if payment.subscription else None
    return payment.buyer, payment.amount, payment.status, moved, endings, len(payment.other_ids), life


def _life(subscription: Subscription) -> object:
    standings = [(one.status, one.price, one.is_ending, one.minute) for one in subscription.standings]
    return standings, [(one.status, one.amount, one.until) for one in subscription.invoices], subscription.awaits_card
