"""PayPal as the runner sees it: the API, and what buyers and forgers can do around it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from random import Random
from urllib.parse import urlencode

from tillproof.core import history
from tillproof.core.scenarios import Event, Forgery
from tillproof.net.authority import Authority
from tillproof.net.messages import Headers, Request
from tillproof.providers.interface import Applied, Approval, Moment, Notice
from tillproof.providers.paypal import api, signing, webhooks
from tillproof.providers.paypal.errors import Json
from tillproof.providers.paypal.orders import Orders
from tillproof.providers.paypal.records import Order
from tillproof.providers.paypal.signing import Signer

EVENT_TYPES = {kind: name for name, (kind, _, _) in webhooks.TYPES.items() if kind}

_SENDER = (("Content-Type", "application/json"), ("User-Agent", "PayPal/AUHD-214.0-58544216"))


class PayPal:
    name = "PayPal"
    hosts = tuple(f"{host}{mode}.paypal.com" for host in ("api-m", "api", "www") for mode in ("", ".sandbox"))
    event_types = EVENT_TYPES

    def __init__(self, authority: Authority) -> None:
        key = signing.key_of("PayPal")
        self._signer = Signer(key, authority.certify(key.public_key(), [signing.SIGNER_NAME]))
        self.begin_run(Random(0))

    @property
    def settings(self) -> Mapping[str, str]:
        return {
            "paypal.client_id": api.CLIENT_ID,
            "paypal.client_secret": api.CLIENT_SECRET,
            "paypal.webhook_id": webhooks.WEBHOOK_ID,
        }

    def begin_run(self, random: Random) -> None:
        self._random = random
        self._api = api.Api(random, self._signer)

    def is_housekeeping(self, request: Request) -> bool:
        return request.path.endswith(api.TOKEN_PATH) or request.path.startswith(api.CERTIFICATE_PATH)

    def apply(self, request: Request, moment: Moment) -> Applied:
        return self._api.apply(request, moment)

    def approve(self, payment: str, email: str, moment: Moment) -> Approval:
        order = self._api.orders.find(payment)
        self._api.orders.approve(order, email, moment)
        assert order.payer
        url = str(order.context.get("return_url", "")).partition("#")[0]
        query = urlencode({"token": order.id, "PayerID": order.payer["payer_id"]})
        return Approval(order.payer["payer_id"], f"{url}{'&' if '?' in url else '?'}{query}" if url else None)

    def payments(self) -> tuple[history.Payment, ...]:
        return tuple(map(_payment, self._api.orders.all.values()))

    def notices(self) -> Sequence[Notice]:
        return self._api.webhooks.notices

    def delivery(self, notice: Notice, path: str, time: int) -> Request:
        sandbox = self._api.orders.find(notice.payment).sandbox
        return Request("POST", path, (*_SENDER, *self._api.webhooks.signature(notice.body, sandbox, time)), notice.body)

    def forgery(self, payment: str, kind: Event, how: Forgery, path: str, time: int) -> tuple[Notice, Request]:
        order = self._api.orders.find(payment)
        notice = self._imagined(order, kind, time)
        sign = self._api.webhooks.signature
        headers: Headers = ()
        if how is Forgery.WRONG_KEY:
            headers = sign(notice.body, order.sandbox, time, Signer(signing.key_of("a forger")))
        elif how is Forgery.ALTERED:
            # PayPal really signed this event, but for another order.
            headers = sign(notice.body.replace(order.id.encode(), order.id[::-1].encode()), order.sandbox, time)
        return notice, Request("POST", path, (*_SENDER, *headers), notice.body)

    def _imagined(self, order: Order, kind: Event, time: int) -> Notice:
        """The event that PayPal would send if the order were paid."""
        notices: list[Notice] = []

        def emit(event_type: str, about: Order, resource: Json, when: int) -> None:
            notices.append(self._api.webhooks.compose(event_type, about, resource, when))

        orders = Orders(self._random, emit)
        unpaid = replace(deepcopy(order), intent="CAPTURE", payer=None, captures=[], captures_on_approval=True)
        orders.approve(unpaid, "forger@example.com", Moment(time, -1))
        return next(notice for notice in notices if notice.kind is kind)


def _payment(order: Order) -> history.Payment:
    completed = (capture for capture in order.captures if capture.status == "COMPLETED")
    captures = tuple(history.Capture(capture.id, capture.amount, capture.made.at) for capture in completed)
    return history.Payment(order.id, order.made.buyer, order.amount, order.status, captures)
