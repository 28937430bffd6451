"""What became of a payment, in the terms that invariants judge."""

from dataclasses import replace

from tillproof.core import subscriptions
from tillproof.core.history import Capture, Payment, Refund
from tillproof.core.money import Money
from tillproof.providers.stripe import currencies
from tillproof.providers.stripe.billing.invoices import CHANGE
from tillproof.providers.stripe.records import Account, Charge, Intent, Invoice, Owner, Subscription


def payments(account: Account) -> tuple[Payment, ...]:
    begun = {one.payment: one for one in account.every(Subscription)}
    first = min((one.made.time for one in begun.values()), default=0)
    return tuple(
        _subscribed(owner, begun[owner.payment], first, account.now) if owner.payment in begun else _once(owner)
        for owner in account.payments()
    )


def _once(owner: Owner) -> Payment:
    if not isinstance(owner, Intent):
        return Payment(owner.payment, owner.made.buyer, Money(0, "USD"), owner.status)
    session, amount = owner.session, currencies.money(owner.amount, owner.currency)
    payment = Payment(
        owner.payment,
        owner.made.buyer,
        amount,
        f"{session.status}, {owner.status}" if session else owner.status,
        other_ids=(owner.id,),
        expired_at=owner.expired.at if owner.expired else None,
    )
    if session and session.given_away:
        gift = Capture(session.id, amount, session.given_away.at)
        return replace(payment, status="complete, no_payment_required", captures=(gift,))
    return _with_charges(payment, owner.charges, owner.currency)


def _subscribed(owner: Owner, subscription: Subscription, first: int, now: int) -> Payment:
    """Minutes count from `first`."""

    def money(amount: int) -> Money:
        return currencies.money(amount, subscription.currency)

    def minute(time: int) -> int:
        return (time // 1000 - first // 1000) // 60

    def of_invoice(one: Invoice) -> subscriptions.Invoice:
        what = money(one.due), money(one.price), one.status, one.reason == CHANGE
        made = subscriptions.Invoice(*what, one.made.at, minute(one.made.time), minute(one.until * 1000))
        is_paid = one.ended and one.status == "paid"
        return (
            replace(made, paid_at=one.ended.at, paid_minute=minute(one.ended.time)) if one.ended and is_paid else made
        )

    invoices, setup = subscription.invoices, subscription.setup
    standings = tuple(
        subscriptions.Standing(one.status, money(one.price), one.is_ending, one.since.at, minute(one.since.time))
        for one in subscription.standings
    )
    awaits_card = bool(setup and setup.is_shown and setup.status != "succeeded" and len(invoices) == 1)
    intents = [invoice.intent for invoice in invoices if invoice.intent]
    lapsed = (
        subscription.ended if subscription.status == "incomplete_expired" and not subscription.canceled_at else None
    )
    payment = Payment(
        owner.payment,
        owner.made.buyer,
        money(invoices[0].due),
        subscription.status,
        tuple(Capture(one.id, money(0), one.ended.at) for one in invoices if one.ended and not one.intent),
        other_ids=(subscription.id, subscription.customer, *(one.id for one in invoices), *(one.id for one in intents)),
        expired_at=lapsed.at if lapsed else None,
        subscription=subscriptions.Subscription(
            subscription.id, standings, tuple(map(of_invoice, invoices)), minute(now), awaits_card
        ),
    )
    return _with_charges(payment, [charge for intent in intents for charge in intent.charges], subscription.currency)


def _with_charges(payment: Payment, charges: list[Charge], currency: str) -> Payment:
    def refunds(*statuses: str) -> tuple[Refund, ...]:
        every = (refund for charge in charges for refund in charge.refunds if refund.status in statuses)
        return tuple(Refund(one.id, currencies.money(one.amount, currency), one.made.at) for one in every)

    taken = (Capture(c.id, currencies.money(c.captured, currency), c.completed.at) for c in charges if c.completed)
    disputes = (charge.dispute for charge in charges if charge.dispute and charge.dispute.status == "lost")
    return replace(
        payment,
        captures=tuple(sorted((*payment.captures, *taken), key=lambda capture: capture.at)),
        refunds=refunds("pending", "succeeded"),
        other_ids=(*payment.other_ids, *(charge.id for charge in charges)),
        failed_refunds=refunds("failed"),
        charged_back_at=next((dispute.ended.at for dispute in disputes if dispute.ended), None),
    )
