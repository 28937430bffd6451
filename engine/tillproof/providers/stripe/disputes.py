"""Chargebacks. Inquiries, which take no money and leave a charge refundable, are never opened."""

from tillproof.providers.stripe.events import Events
from tillproof.providers.stripe.records import Account, Dispute, Intent, Record
from tillproof.services.http.interface import Moment

OPENINGS = ("charge.dispute.created", "charge.dispute.funds_withdrawn")
ENDING = "charge.dispute.closed"


class Disputes:
    def __init__(self, account: Account, events: Events) -> None:
        self._account, self._events = account, events

    def open(self, intent: Intent, moment: Moment) -> None:
        charge = intent.paid_charge
        if charge and not charge.dispute:
            charge.dispute = self._account.add(Dispute(self._account.new_id("dp"), moment, charge, {"metadata": {}}))
            self._events.emit(None, intent, moment, dict.fromkeys(OPENINGS, charge.dispute))

    def end(self, intent: Intent, is_won: bool, moment: Moment) -> None:
        dispute = intent.paid_charge.dispute if intent.paid_charge else None
        if dispute and not dispute.ended:
            dispute.status, dispute.ended = "won" if is_won else "lost", moment
            about: dict[str, Record | None] = {
                ENDING: dispute,
                "charge.dispute.funds_reinstated": dispute if is_won else None,
            }
            self._events.emit(None, intent, moment, about)
