"""What runs out of time: open Checkout Sessions, and authorizations. An unpaid PaymentIntent waits for ever."""

from tillproof.providers.stripe.intents import Intents
from tillproof.providers.stripe.records import Account, Intent
from tillproof.providers.stripe.sessions import Sessions
from tillproof.services.http.interface import Moment

_AUTHORIZATION_MS = 7 * 24 * 3600 * 1000


class Expiry:
    def __init__(self, account: Account, intents: Intents, sessions: Sessions) -> None:
        self._account, self._intents, self._sessions = account, intents, sessions

    def catch_up(self, moment: Moment) -> None:
        for intent in self._intents_begun():
            if (deadline := _deadline(intent)) is not None and deadline <= moment.time:
                self._end(intent, moment)

    def force(self, moment: Moment) -> None:
        for intent in self._intents_begun():
            if _deadline(intent) is not None:
                self._end(intent, moment)

    def _intents_begun(self) -> list[Intent]:
        return [owner for owner in self._account.payments() if isinstance(owner, Intent)]

    def _end(self, intent: Intent, moment: Moment) -> None:
        intent.expired = moment
        if intent.session and intent.session.status == "open":
            self._sessions.expire(intent.session, moment)
        else:
            self._intents.lapse(intent, moment)


def _deadline(intent: Intent) -> int | None:
    if intent.session and intent.session.status == "open":
        return int(intent.session.given["expires_at"]) * 1000
    return intent.charges[-1].made.time + _AUTHORIZATION_MS if intent.status == "requires_capture" else None
