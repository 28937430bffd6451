"""The user's own purchase: passes each request to the shop, plays the provider's pages, and keeps what went by."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from html import escape
from importlib.resources import files
from urllib.parse import quote, unquote

import structlog

from tillproof.commands.recording import addresses, calling
from tillproof.commands.recording.addresses import OURS
from tillproof.commands.recording.door import Door
from tillproof.core.history import Payment
from tillproof.drafting.visits import Visit
from tillproof.errors import BadInput
from tillproof.execution.nextjs import flight
from tillproof.execution.nextjs.actions import ServerAction
from tillproof.execution.open_shop import OpenShop
from tillproof.net.messages import Request, Response
from tillproof.providers.definition import Definition

log = structlog.get_logger()

_QUIET_SECONDS, _LAST_SECONDS = 4, 15
"""Once the money has moved: how long the browser must have been quiet, and how long it may go on asking."""
_PAGE = """<!doctype html><html lang="en"><meta charset="utf-8"><title>tillproof</title>
<body style="font: 1.1rem sans-serif; max-width: 30rem; margin: 4rem auto"><h1>{title}</h1><p>{text}</p>{forms}"""
_FORM = '<form method="post" action="{to}"><p><button>{text}</button></p></form>'


class Visitor:
    def __init__(self, shop: OpenShop, provider: Definition, server_actions: Sequence[ServerAction]) -> None:
        self.visits: list[Visit] = []
        self.approved: dict[str, str] = {}
        """The values of the payment that was approved last, by their placeholders."""
        self.return_url: str | None = None
        self._shop, self._provider, self._server_actions = shop, provider, server_actions
        self._is_done = False

    def serve(self, door: Door, *, ends_by_itself: bool) -> None:
        paid_at = None
        while not self._is_done:
            has_served = door.serve_one(self._answer, _QUIET_SECONDS)
            if ends_by_itself and self.approved and any(payment.captures for payment in self._shop.payments):
                paid_at = paid_at or time.monotonic()
                self._is_done |= not has_served or time.monotonic() > paid_at + _LAST_SECONDS

    def _answer(self, request: Request) -> Response:
        host = request.header("host") or ""
        if request.path.startswith(calling.ACTIONS_AT):
            response = self._from_an_action(addresses.inward(request, host))
        elif request.path.startswith(OURS):
            response = self._ours(addresses.inward(request, host))
        elif request.header("upgrade") or "event-stream" in (request.header("accept") or ""):
            response = _page(501, "Not recorded", "A request that stays open cannot be passed to the shop.")
        else:
            response = self._from_the_shop(addresses.inward(request, host))
        return addresses.outward(response, host, self._provider.pages.hosts)

    def _from_the_shop(self, request: Request) -> Response:
        before, response = self._shop.payments, self._shop.ask(request)
        trouble = self._shop.trouble
        if trouble and (trouble.refusal or request.method != "GET" or not response or response.status >= 500):
            log.info("notice", text=f"{trouble.refusal}\n{trouble.details}".strip())
        if response is None:
            return _page(502, "No answer", "The shop closed the connection, or would never have answered.")
        after, has_changed = self._shop.payments, self._shop.has_changed
        self.visits.append(Visit(request, _as_flows_see_it(response), before, after, has_changed, bool(self.approved)))
        return response

    def _from_an_action(self, request: Request) -> Response:
        try:
            response = self._from_the_shop(calling.as_a_page_would(request, self._server_actions))
        except BadInput as error:
            return Response(400, (("Content-Type", "text/plain; charset=utf-8"),), f"{error}\n".encode())
        return _as_flows_see_it(response)

    def _ours(self, request: Request) -> Response:
        pages, asked = self._provider.pages, request.path.removeprefix(OURS)
        if re.search(pages.script_at, asked):
            script = files(__package__).joinpath("approving.js").read_bytes() + pages.script.read_bytes()
            return Response(200, (("Content-Type", "text/javascript; charset=utf-8"),), script)
        if (request.method, asked) == ("POST", "done"):
            self._is_done = True
            return _page(200, "Recorded", "The terminal says what was learnt.")
        payments = self._shop.payments
        named = [payment for payment in payments if any(map(unquote(request.target).__contains__, _ids(payment)))]
        payment = next(reversed(named or payments), None)
        if (request.method, asked) != ("POST", "approve"):
            return self._to_approve(payment)
        if payment is None:
            return _page(409, "Nothing to approve", f"The shop has made no {self._provider.title} payment yet.")
        return self._approve(payment.id, wants_json="json" in (request.header("accept") or ""))

    def _to_approve(self, payment: Payment | None) -> Response:
        done = _FORM.format(to=f"{OURS}done", text="End the recording") if self.approved else ""
        if payment is None or payment.id in self.approved.values():
            return _page(200, "tillproof", "No payment waits for approval.", done)
        approve = _FORM.format(to=f"{OURS}approve?payment={quote(payment.id)}", text="Approve")
        text = f"The shop asks for {payment.amount}. This is a simulator, and no real money moves."
        return _page(200, f"{self._provider.title}, simulated", text, approve + done)

    def _approve(self, payment: str, *, wants_json: bool) -> Response:
        back = self._shop.approve(payment)
        self.approved, self.return_url = {"payment.id": payment, **back.values}, back.url
        if wants_json:
            is_captured = any(one.captures for one in self._shop.payments if one.id == payment)
            told = {"id": payment, "url": back.url, "values": back.values, "isCaptured": is_captured}
            return Response(200, (("Content-Type", "application/json"),), json.dumps(told).encode())
        if back.url:
            return Response(303, (("Location", _at_the_shop(back.url)),))
        return _page(200, "Approved", "The shop gave no address to return to. Go back to its page.")


def _as_flows_see_it(response: Response) -> Response:
    """The reply of a server action has its value, and any redirect, in forms of Next's own."""
    response = flight.with_plain_redirect(response)
    if (value := flight.returned(response.body)) is None:
        return response
    return replace(response, body=json.dumps(value).encode())


def _ids(payment: Payment) -> tuple[str, ...]:
    return payment.id, *payment.other_ids


def _at_the_shop(url: str) -> str:
    """A shop may believe that it is at its real address, where the browser must not go. A front end is on a port."""
    own = url if re.match(r"http://(localhost|127\.0\.0\.1):\d+/", url) else re.sub(r"^\w+://[^/?#]*/*", "/", url)
    return quote(own, safe="/:?&=%+,;@!$'()*[]~#")


def _page(status: int, title: str, text: str, forms: str = "") -> Response:
    page = _PAGE.format(title=escape(title), text=escape(text), forms=forms)
    return Response(status, (("Content-Type", "text/html; charset=utf-8"),), page.encode())
