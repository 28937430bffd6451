"""Events, and the header that signs a delivery."""

import hashlib
import hmac
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from tillproof.core.cases import Event
from tillproof.providers.interface import Json, Notice
from tillproof.providers.stripe import objects
from tillproof.providers.stripe.billing import shapes
from tillproof.providers.stripe.records import Account, Entry, Owner, Record
from tillproof.services.http.interface import Moment

SECRET = "whsec_simulatedEndpointSecret0123456789"
OLD_SECRET = "whsec_simulatedFormerSecret0123456789ab"

_FIRST_SENT = {"refund": objects.REFUND_EVENTS_FROM, "invoice_payment": shapes.BASIL}
_WEIGHTIEST = (Event.ENDED, Event.CAPTURED, Event.DENIED, *Event)


def signature(body: bytes, time: int, secrets: Sequence[str]) -> str:
    signed = b"%d.%s" % (time // 1000, body)
    digests = (hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest() for secret in secrets)
    return ",".join([f"t={time // 1000}", *(f"v1={digest}" for digest in digests)])


def encoded(event: Json) -> bytes:
    """Indented, as Stripe's are, so that a shop that signs its own re-encoding of the body fails here too."""
    return json.dumps(event, indent=2).encode()


class Events:
    def __init__(self, account: Account) -> None:
        self.notices: list[Notice] = []
        self.request: Json = {"id": None, "idempotency_key": None}
        """The call being served."""
        self._account = account

    def emit(
        self, kind: Event | None, owner: Owner, moment: Moment, about: dict[str, Record | None], was: Json | None = None
    ) -> None:
        """One happening, told in an event for each object that it changed. Each is a snapshot, never expanded."""
        version, batch = self.version, len(self.notices)
        for name, record in about.items():
            if record is None or version < _FIRST_SENT.get(name.partition(".")[0], ""):
                continue
            fields = {
                "object": "event",
                "api_version": version,
                "created": moment.time // 1000,
                "data": {"object": objects.show(record, version), **({"previous_attributes": was} if was else {})},
                "livemode": False,
                "pending_webhooks": 1,
                "request": self.request,
                "type": name,
            }
            event = self._account.add(Entry(self._account.new_id("evt"), fields))
            body, holds_up = encoded({"id": event.id, **fields}), name == "invoice.created" and kind is Event.CHANGED
            self.notices.append(Notice(event.id, name, kind, owner.payment, body, batch, holds_up))

    @contextmanager
    def as_one(self) -> Iterator[None]:
        """All that is emitted inside this tells of one happening, which is of the weightiest kind among them."""
        first = len(self.notices)
        try:
            yield
        finally:
            told = self.notices[first:]
            kind = min((notice.kind for notice in told if notice.kind), key=_WEIGHTIEST.index, default=None)
            self.notices[first:] = [replace(notice, kind=kind, batch=first) for notice in told]

    @property
    def version(self) -> str:
        """An endpoint that the shop made may have its own."""
        endpoints = (entry.fields for entry in reversed(self._account.entries("webhook_endpoint")))
        versions = (fields["api_version"] for fields in endpoints if fields["status"] == "enabled")
        return next(versions, None) or self._account.settings.api_version
