"""What became of a payment, in the terms that invariants judge."""

from tillproof.core.history import Capture, Payment, Refund
from tillproof.core.money import Money
from tillproof.providers.stripe import currencies
from tillproof.providers.stripe.records import Intent


def payment_of(intent: Intent) -> Payment:
    def money(amount: int) -> Money:
        return currencies.money(amount, intent.currency)

    def refunds(*statuses: str) -> tuple[Refund, ...]:
        every = (refund for charge in intent.charges for refund in charge.refunds)
        return tuple(Refund(one.id, money(one.amount), one.made.at) for one in every if one.status in statuses)

    session, dispute = intent.session, intent.paid_charge.dispute if intent.paid_charge else None
    captures = tuple(Capture(c.id, money(c.captured), c.completed.at) for c in intent.charges if c.completed)
    status = f"{session.status}, {intent.status}" if session else intent.status
    if session and session.given_away:
        captures, status = (Capture(session.id, money(0), session.given_away.at),), "complete, no_payment_required"
    return Payment(
        intent.payment,
        intent.made.buyer,
        money(intent.amount),
        status,
        captures,
        refunds("pending", "succeeded"),
        other_ids=(intent.id, *(charge.id for charge in intent.charges)),
        failed_refunds=refunds("failed"),
        charged_back_at=dispute.ended.at if dispute and dispute.ended and dispute.status == "lost" else None,
        expired_at=intent.expired.at if intent.expired else None,
    )
