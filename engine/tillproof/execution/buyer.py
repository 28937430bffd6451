"""One buyer, running the target's flows."""

import re
import zlib
from collections import ChainMap
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from urllib.parse import urlsplit

from pydantic import JsonValue

from tillproof.core import flows
from tillproof.core.actors import Actor
from tillproof.core.cases import CallOutcome, FlowName
from tillproof.core.flows import Flow
from tillproof.core.history import Answer, FlowRun, Payment, RefundRequest
from tillproof.core.money import Money
from tillproof.execution import browser, swapping, troubles
from tillproof.execution.services import Services
from tillproof.execution.transcript import Transcript
from tillproof.hosting.program import SHOP_HOST
from tillproof.net.messages import Response
from tillproof.steps.clients import Ask, Heard, Script
from tillproof.targets import schema
from tillproof.targets.schema import TargetFile
from tillproof.targets.templates import Values


@dataclass(frozen=True)
class _Stop:
    """Where a flow ended."""

    last: Ask | None = None
    rest: Sequence[schema.FlowRequest] = ()
    """The request that `last` belongs to, and those after it."""
    problem: str | None = None
    seen: str = ""
    heard: Heard | None = None
    is_answered: bool = False


class Buyer:
    def __init__(
        self,
        name: Actor,
        random: Random,
        spec: TargetFile,
        services: Services,
        transcript: Transcript,
        variant: str,
    ) -> None:
        self.name = name
        self.handle = handle = f"{random.getrandbits(40):010x}"
        self.email = f"buyer-{handle}@example.com"
        self.payment = ""
        self.has_cart = self.has_begun = self.has_named_payment = False
        self.has_approved = self.was_told_paid = self.has_cancelled = False
        self.was_turned_away = False
        """The shop would not sell to this buyer at all, as when another holds the last item."""
        self.has_strayed = False
        """Has lost the cookies, changed the cart or tried to cancel, or is late, so the shop may rightly refuse."""
        self.has_moved_on = False
        """Has subscribed, and things have happened since, so does not go back to that checkout unasked."""
        self.was_away = False
        """For so long that a login may have run out."""
        self.was_heard = False
        """The shop accepted the latest request about the subscription."""
        self.problem: str | None = None
        """What went wrong in the latest flow, for messages about the target file."""
        self.errors: list[str] = []
        """Each request that failed without saying "not paid"."""
        self._flows, self._answers = spec.flow, spec.answers
        self._provider, self._outside, self._clock = services.provider, services.outside, services.clock
        self._transcript = transcript
        self._browser = self._returning = browser.Browser(services.clock)
        self._stop = _Stop()
        self._reviewed: str | None = None
        self._saw_it_paid = self._was_refused = self._gave_up_a_payment = self._is_shown_payments = False
        self._returns_elsewhere = False
        """The return URL names another origin. A shop may also just be wrong about its own."""
        self._earlier_self: Buyer | None = None
        self._swap: dict[str, str] = {}
        self._values: dict[str, JsonValue] = {
            **spec.values_of(variant),
            **services.placeholders,
            "buyer.email": self.email,
            "buyer.name": "Test Buyer",
            "buyer.id": handle,
        }

    @property
    def situation(self) -> object:
        """All that decides what this buyer does next, without the values that differ from run to run."""
        stop = self._stop
        return (
            (self.has_approved, self.was_told_paid, self.has_cancelled, self.was_turned_away, self.has_strayed),
            (bool(self.errors), self._saw_it_paid, self._was_refused, self._gave_up_a_payment, self.must_review),
            (self.has_moved_on, self.was_away, self.was_heard),
            (self.has_cart, self.has_begun, self.is_repeat, bool(self._swap)),
            (stop.last and stop.last.label, len(stop.rest)),
            (sorted(self._browser.cookies), sorted(self._returning.cookies), sorted(self._values)),
        )

    @property
    def is_repeat(self) -> bool:
        return self._earlier_self is not None

    @property
    def can_sign_in(self) -> bool:
        return bool(self._flows.sign_in)

    @property
    def has_pressed(self) -> bool:
        return self._stop.last is not None

    @property
    def comes_back(self) -> bool:
        return bool(self._flows.pay or self._provider.way_back(self.payment).url) and not self._flows.never_returns

    @property
    def would_pay_again(self) -> bool:
        """A buyer whose money has gone needs a reason: an error, or no word of the payment from anyone."""
        is_in_the_dark = bool(self._answers.paid) and not self._saw_it_paid
        has_reason = self.errors or self._was_refused or is_in_the_dark
        return not self.was_told_paid and bool(has_reason or not self.has_paid)

    @property
    def payments(self) -> list[Payment]:
        return [payment for payment in self._provider.payments() if payment.buyer == self.name]

    @property
    def has_paid(self) -> bool:
        return any(payment.captures for payment in self.payments)

    def become(self, earlier: "Buyer") -> None:
        """The same person, for another purchase."""
        self._earlier_self, self.email, self._browser = earlier, earlier.email, earlier._browser
        self._values["buyer.email"] = earlier.email
        # In `begin` the id may be all that names the cart, and this is another cart.
        if not any("buyer.id" in request.placeholders for request in self._flows.begin):
            self._values["buyer.id"] = earlier.handle

    def borrow_payment(self, other: "Buyer") -> None:
        """From now on the way back to the shop names the other's payment, and still this buyer's own order."""
        own, theirs = (self._provider.way_back(buyer.payment).values for buyer in (self, other))
        self._swap = {self.payment: other.payment} | {own[name]: theirs[name] for name in own}
        self.has_strayed = True

    def move_on(self, *, is_away: bool = False) -> None:
        self.has_moved_on |= self.has_paid
        self.was_away |= is_away

    def want_more(self) -> None:
        """A second subscription, which the shop may rightly refuse."""
        self.has_strayed = self._gave_up_a_payment = True
        self.was_told_paid = False

    def take_up(self, payment: str) -> None:
        self.has_begun = True
        self.payment = self._values["payment.id"] = payment
        self._values.update(self._provider.way_back(payment).values)

    def fill_cart(self, actor: Actor) -> Script:
        self.has_cart = not (yield from self._flow(actor, flows.CART)).problem

    def follow(self, flow: Flow, actor: Actor) -> Script:
        """For a flow that is no more than its requests."""
        if flow.gives_up_payment:
            self.has_strayed = self._gave_up_a_payment = True
        if flow.name in flows.OF_A_SUBSCRIBER:
            self.was_heard = False
            self.move_on()
            begun = [payment.subscription.id for payment in self.payments if payment.subscription and payment.captures]
            self._values["subscription.id"] = "".join(begun[-1:])
        stop = yield from self._flow(actor, flow)
        self.was_heard |= flow.name in flows.OF_A_SUBSCRIBER and stop.problem is None
        if flow is flows.CANCEL:
            self.has_cancelled = stop.problem is None

    def begin(self, actor: Actor) -> Script:
        self._returning = self._browser
        earlier = [payment.id for payment in self.payments]
        stop = yield from self._flow(actor, flows.BEGIN)
        own = [payment.id for payment in self.payments]
        # The shop may hand back an earlier payment. One that the buyer gave up must be named, or this is a refusal.
        offered = own[len(earlier) :] if self._gave_up_a_payment else own
        shown = [payment for payment in own if payment in stop.seen]
        # A shop that has shown its payments may answer 200 with an error instead. Nobody can pay what is kept back.
        self._is_shown_payments |= bool(shown)
        named = shown if self._is_shown_payments else offered
        if not stop.problem and not named and not self._provider.pays_without_beginning:
            self.problem = f"flow.begin did not make the shop create a {self._provider.name} payment"
            if stop.heard:
                self._transcript.flows[-1] = replace(self._transcript.flows[-1], problem=self.problem)
        elif not stop.problem:
            self.take_up("".join(named[-1:]))

    def approve(self, outcome: CallOutcome) -> None:
        self.has_approved = True
        self._values.update(self._provider.approve(self.payment, self.email, self._outside.moment(), outcome))
        self._saw_it_paid = self.has_paid

    def forget_cookies(self) -> None:
        """For the way back from the provider only."""
        self._returning, self.has_strayed = browser.Browser(self._clock), True

    @property
    def must_review(self) -> bool:
        return bool(self._flows.review) and self._reviewed != self.payment

    def review(self, actor: Actor) -> Script:
        if not (yield from self._flow(actor, flows.REVIEW)).problem:
            self._reviewed = self.payment

    def pay(self, actor: Actor, *, retries: int = 0) -> Script:
        if self.must_review or not self.comes_back:
            return  # there is no button to press
        url = self._provider.way_back(self.payment).url
        if host := urlsplit(url or "").hostname:
            self._returning.shop_hosts.add(host)
        first = None if self._flows.pay else browser.page(url or "")
        self._returns_elsewhere = bool(first) and urlsplit(url or "").netloc != SHOP_HOST
        self._stop = yield from self._flow(actor, flows.PAY, _Stop(first, self._flows.pay))
        for _ in range(retries):
            yield from self.repeat(actor)

    def repeat(self, actor: Actor) -> Script:
        if not self.was_told_paid:
            self._stop = yield from self._flow(actor, flows.PAY, self._stop)

    @property
    def refunds_parts(self) -> bool:
        """A flow that names no amount can only refund all that is left."""
        return any({"refund.amount", "refund.minor"} & set(request.placeholders) for request in self._flows.refund)

    def be_refunded(self, actor: Actor, amount: Money, retries: int) -> Script:
        """The merchant's doing. A request that carries no id is not repeated, since the shop could not tell."""
        name = f"{self._values['buyer.id']}-{actor.replace('#', '-')}"
        own: dict[str, JsonValue] = {"refund.amount": amount.decimal, "refund.minor": amount.minor, "refund.id": name}
        has_id = any("refund.id" in request.placeholders for request in self._flows.refund)
        self._transcript.refund_requests.append(RefundRequest(actor, amount, self.payment, has_id))
        for _ in range(1 + retries if has_id else 1):
            if not (yield from self._flow(actor, flows.REFUND, own=own)).problem:
                break

    def _flow(
        self, actor: Actor, flow: Flow, resumes: _Stop | None = None, own: dict[str, JsonValue] | None = None
    ) -> Generator[Ask, Heard, _Stop]:
        """With `own`, what is saved stays with this actor."""
        self._outside.attribute(actor, self.name)
        is_way_back = flow in (flows.REVIEW, flows.PAY)
        session = self._returning if is_way_back else self._browser
        values = ChainMap(own, self._values) if own else ChainMap(self._values)
        resumes = resumes or _Stop(rest=getattr(self._flows, flow.name))
        stop, said = _Stop(), None
        for ask, rest in _requests(resumes, values):
            request = rest[0] if rest else None
            self.has_named_payment |= is_way_back and swapping.carries(ask.request, self.payment)
            sent = replace(ask, request=swapping.swapped(ask.request, self._swap)) if is_way_back else ask
            hops = yield from session.visit(sent, follow=request is None or request.follow)
            if flow is flows.PAY and self._returns_elsewhere and _has_no_such_page(hops):
                return _Stop()  # it is a front end's page, so this server never hears of the return
            # A reply about somebody else's payment tells this buyer nothing.
            said = self._listen(actor, hops) if flow is flows.PAY and not self._swap else None
            problem = _failure(hops) or (_save(request, hops, session, values) if request else None)
            if problem and flow is flows.CART and len(rest) > 1 and self._has_signed_up(rest[0]):
                continue
            is_pending = flow is flows.PAY and (bool(self._swap) or self._says_pending(hops))
            stop = _Stop(
                last=hops[-1][0],
                rest=rest,
                problem=f"{flow.key}: {ask.label} {problem}" if problem else None,
                seen=stop.seen + _seen(hops),
                heard=hops[-1][1],
                is_answered=stop.is_answered or said is not None or is_pending,
            )
            if problem or said is False:
                break
        self.problem = stop.problem
        if stop.problem and said is not False:
            self.errors.append(stop.problem)
        self._record(actor, flow.name, stop)
        return stop

    def _has_signed_up(self, refused: schema.FlowRequest) -> bool:
        """A shop refuses to make the same account twice. The buyer goes on with what that gave the first time."""
        earlier = self._earlier_self
        if earlier is None or {"buyer.email", "buyer.id"}.isdisjoint(refused.placeholders):
            return False
        self._values.update({name: earlier._values[name] for name in refused.save if name in earlier._values})
        return True

    def _record(self, actor: Actor, name: FlowName, stop: _Stop) -> None:
        if heard := stop.heard:
            status, wording = (heard.response.status, _wording(heard.response)) if heard.response else (None, "")
            problem = self.problem or ""
            self._transcript.flows.append(
                FlowRun(name, actor, self.name, self.payment, heard.at, status, wording, problem, stop.is_answered)
            )

    def _says_pending(self, hops: browser.Hops) -> bool:
        responses = (heard.response for _, heard in hops if heard.response)
        return any(browser.matches(self._answers.pending, response, self._values) for response in responses)

    def _listen(self, actor: Actor, hops: browser.Hops) -> bool | None:
        """Records each "paid" and "not paid", and gives the last."""
        said = None
        if self._provider.pays_without_beginning:
            made = [call.payment for call in self._outside.calls if call.actor.root == actor]
            self.payment = self._values["payment.id"] = made[-1] if made else self.payment
            self._reviewed = self.payment
        for _, heard in hops:
            if heard.response:
                paid = browser.matches(self._answers.paid, heard.response, self._values)
                # A reply that matches both says as little as one that matches neither.
                if paid != browser.matches(self._answers.not_paid, heard.response, self._values):
                    said = paid
                    self._transcript.answers.append(Answer(actor, self.name, self.payment, paid, heard.at))
        self.was_told_paid |= bool(said)
        self._was_refused |= said is False
        return said


def _requests(start: _Stop, values: Values) -> Iterator[tuple[Ask, Sequence[schema.FlowRequest]]]:
    """Each with the rest of the flow from it on. One is composed only when those before it have saved their values."""
    if start.last:
        yield start.last, start.rest
    for index in range(1 if start.last else 0, len(start.rest)):
        if start.rest[index].is_made(values):
            yield browser.compose(start.rest[index], values), start.rest[index:]


def _has_no_such_page(hops: browser.Hops) -> bool:
    response = hops[0][1].response
    return response is not None and response.status == 404


def _seen(hops: browser.Hops) -> str:
    responses = (heard.response for _, heard in hops if heard.response)
    return "".join(f"{response.text} {response.header('location')}" for response in responses)


def _save(
    step: schema.FlowRequest, hops: browser.Hops, session: browser.Browser, values: ChainMap[str, JsonValue]
) -> str | None:
    for name, save in step.save.items():
        value = browser.find(save, hops, session.cookies)
        if value is None:
            return f"gave a reply with nothing to save as `{name}`{_quote(hops)}"
        values[name] = value
    return None


def _wording(response: Response) -> str:
    """Words with a digit in them are ids, tokens, prices and dates, which differ from run to run."""
    words = [word for word in re.findall(r"\w+", response.text) if word.isalpha()]
    return f"{zlib.crc32(' '.join(words).encode(errors='replace')):08x}" if words else ""


def _failure(hops: browser.Hops) -> str | None:
    response = hops[-1][1].response
    if response is None:
        return "got no answer: the shop closed the connection"
    return f"was answered {response.status}{_quote(hops)}" if response.status >= 400 else None


def _quote(hops: browser.Hops) -> str:
    response = hops[-1][1].response
    return troubles.quoted(response) if response else ""
