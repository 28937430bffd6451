"""Turns what a user did to a running shop into flows. The provider's state after each request says which it is in."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from email import policy
from email.parser import BytesParser
from itertools import pairwise

from tillproof.core.history import Payment
from tillproof.drafting import exchanges
from tillproof.drafting.exchanges import Exchange, Json
from tillproof.drafting.requests import RequestWriter, Typed, made_up_ids
from tillproof.errors import BadInput
from tillproof.hosting.program import SHOP_URL
from tillproof.net.messages import Headers, Request, Response

_NAMES_A_REQUEST = re.compile(r"(?i)^(reference|ref|(idempotency|request|refund).?(id|key))$")


@dataclass(frozen=True)
class Visit:
    request: Request
    response: Response
    payments_before: tuple[Payment, ...]
    payments: tuple[Payment, ...]
    """At the provider, when it was sent and when it had been answered."""
    has_changed: bool = False
    """It left something lasting."""
    is_after_approval: bool = False


@dataclass(frozen=True)
class Recording:
    visits: Sequence[Visit]
    approved: Mapping[str, str]
    """The values of the payment that the user approved, by their placeholders."""
    return_url: str | None = None
    actions: Mapping[str, str] | None = None
    """The names of Next.js's server actions, by their ids."""
    shows_more: bool = False
    """The user also meant to show a cancel, a change of the cart or a refund."""


@dataclass(frozen=True)
class _Move:
    """An exchange, with the visits that it is made of."""

    exchange: Exchange
    visits: Sequence[Visit]

    @property
    def before(self) -> tuple[Payment, ...]:
        return self.visits[0].payments_before

    @property
    def made(self) -> tuple[Payment, ...]:
        return self.visits[-1].payments[len(self.before) :]

    @property
    def captures(self) -> bool:
        return _captures(self.visits[-1].payments) > _captures(self.before)

    @property
    def refunds(self) -> bool:
        return _refunds(self.visits[-1].payments) > _refunds(self.before)

    @property
    def asks_of_a_subscription(self) -> str | None:
        """The flow that it is, by what it did to one at the provider."""
        for old, new in zip(self.before, self.visits[-1].payments, strict=False):
            if old.subscription and new.subscription and old.subscription.latest.goes_on:
                if not new.subscription.latest.goes_on:
                    return "unsubscribe"
                if new.subscription.latest.price != old.subscription.latest.price:
                    return "change_plan"
        return None

    @property
    def has_failed(self) -> bool:
        return self.visits[-1].response.status >= 400 and not (self.made or self.captures)

    @property
    def matters(self) -> bool:
        """A page that was only read is left out, unless a later request takes a value from it."""
        gives_a_cookie = any(visit.response.header("set-cookie") for visit in self.visits)
        is_first = gives_a_cookie and not self.visits[0].request.header("cookie")
        return not self.exchange.is_read or is_first or any(visit.has_changed for visit in self.visits)


def flows(recording: Recording, typed: Typed) -> dict[str, list[Json]]:
    """Empty lists are left out, but for a `pay` that says that the buyer does not come back."""
    parts = _parts(recording)
    writer = RequestWriter(typed, recording.actions)
    of_payment = {value: f"{{{name}}}" for name, value in recording.approved.items() if value}
    placed = [(name, move) for name, moves in parts.items() for move in moves]
    of_buyer = made_up_ids([move.exchange for _, move in placed]) if typed is Typed.REPLACED else {}
    for place, (name, move) in reversed(list(enumerate(placed))):
        is_needed = move.matters or move.made or "save" in move.exchange.written
        if is_needed or (name == "pay" and any(value in move.exchange.sent for value in of_payment)):
            known = {} if name in ("cart", "begin") else of_payment | _of_other_payments(move) | _of_refund(move)
            earlier = [one.exchange for flow, one in placed[:place] if flow in ("cart", "begin", name)]
            writer.write(move.exchange, earlier, of_buyer | known)
    named = {name: [move.exchange.written for move in moves if move.exchange.written] for name, moves in parts.items()}
    if recording.return_url and _only_returns(parts["pay"], recording.return_url):
        del named["pay"]  # the default follows whatever address the shop gives
    return {name: requests for name, requests in named.items() if requests or name == "pay"}


def _parts(recording: Recording) -> dict[str, list[_Move]]:
    moves = [move for move in _moves(recording.visits) if not move.has_failed]
    before = [move for move in moves if not move.visits[0].is_after_approval]
    after = moves[len(before) :]
    makers = [place for place, move in enumerate(before) if move.made]
    if not makers:
        raise BadInput("No request made a payment before the approval, so there is no flow to write.")
    first = makers[0] if recording.shows_more else makers[-1]
    parts = {
        "cart": [move for move in before[:first] if not move.made],
        "begin": [before[first], *(move for move in before[makers[-1] + 1 :] if not move.exchange.is_read)],
    }
    refund = next((place for place, move in enumerate(after) if move.refunds), len(after))
    asked = {place: name for place, move in enumerate(after) if (name := move.asks_of_a_subscription)}
    parts["pay"] = _paying(after[: min([refund, *asked])], recording.approved)
    for earlier, later in pairwise([len(parts["pay"]) - 1, *asked]):
        parts.setdefault(asked[later], after[earlier + 1 : later + 1])
    for earlier, later in pairwise(makers) if recording.shows_more else ():
        is_same = before[earlier].made[-1].amount == before[later].made[-1].amount
        parts.setdefault("cancel" if is_same else "change_cart", before[earlier + 1 : later])
    if recording.shows_more and refund < len(after):
        parts["refund"] = after[len(parts["pay"]) : refund + 1]
    return parts


def _paying(after: Sequence[_Move], approved: Mapping[str, str]) -> list[_Move]:
    """Up to the request that took the money. If the approval took it, up to the last that asks about the payment."""
    asking = [
        place for place, move in enumerate(after) if any(v and v in move.exchange.sent for v in approved.values())
    ]
    capturing = [place for place, move in enumerate(after) if move.captures]
    # A page may ask the same thing again and again until the webhook has come.
    distinct = {move.exchange.sent: move for move in reversed(after[: max(capturing or asking, default=-1) + 1])}
    return list(reversed(distinct.values()))


def _only_returns(pay: Sequence[_Move], url: str) -> bool:
    own = [move for move in pay if move.exchange.written]
    return not own or (len(own) == 1 and own[0].exchange.is_read and url.endswith(own[0].visits[0].request.target))


def _of_other_payments(move: _Move) -> dict[str, str]:
    """A cancel names the payment that was open then."""
    begun = {payment.subscription.id: "{subscription.id}" for payment in move.before if payment.subscription}
    return begun | {payment.id: "{payment.id}" for payment in move.before}


def _of_refund(move: _Move) -> dict[str, str]:
    if not move.refunds:
        return {}
    amount = [refund for payment in move.visits[-1].payments for refund in payment.refunds][-1].amount
    known = {str(amount.minor): "{refund.minor}", amount.decimal: "{refund.amount}"}
    known.setdefault(str(float(amount.decimal)), "{refund.amount}")
    pairs = re.findall(
        r"""([\w-]+)["']?\s*[:=]\s*["']?([\w-]+)""", move.visits[0].request.body.decode(errors="replace")
    )
    named = (value for key, value in (*pairs, *move.visits[0].request.headers) if _NAMES_A_REQUEST.search(key))
    return dict.fromkeys(named, "{refund.id}") | known


def _moves(visits: Sequence[Visit]) -> Iterator[_Move]:
    entries = [{"request": _request(one.request), "response": _reply(one.response, n)} for n, one in enumerate(visits)]
    for exchange in list(exchanges.of(entries)):
        yield _Move(exchange, [visits[reply["_visit"]] for reply in exchange.replies])


def _request(request: Request) -> Json:
    entry: Json = {"method": request.method, "url": SHOP_URL + request.target, "headers": _headers(request.headers)}
    kind = request.header("content-type") or ""
    if kind.startswith("multipart/"):
        message = BytesParser(policy=policy.HTTP).parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + request.body)
        params = [
            {"name": part.get_param("name", header="content-disposition"), "value": value.decode(errors="replace")}
            for part in message.walk()
            if isinstance(value := part.get_payload(decode=True), bytes) and not part.get_filename()
        ]
        entry["postData"] = {"mimeType": kind, "params": params}
    elif request.body:
        entry["postData"] = {"mimeType": kind, "text": request.body.decode(errors="replace")}
    return entry


def _reply(response: Response, visit: int) -> Json:
    return {"headers": _headers(response.headers), "content": {"text": response.text}, "_visit": visit}


def _headers(headers: Headers) -> list[Json]:
    return [{"name": name, "value": value} for name, value in headers]


def _captures(payments: Sequence[Payment]) -> int:
    return sum(len(payment.captures) for payment in payments)


def _refunds(payments: Sequence[Payment]) -> int:
    return sum(len(payment.refunds) for payment in payments)
