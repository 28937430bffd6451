"""One buyer, running the target's flows."""

import re
import zlib
from collections import ChainMap
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from random import Random
from urllib.parse import urlsplit

from pydantic import JsonValue

from tillproof.core.cases import CallOutcome
from tillproof.core.history import Answer, FlowRun, Payment, RefundRequest
from tillproof.core.money import Money
from tillproof.core.steps import Kind, Step, root
from tillproof.core.wording import shortened
from tillproof.execution import browser
from tillproof.execution.environment import Environment
from tillproof.execution.journal import Journal
from tillproof.net.messages import Response
from tillproof.steps.clients import Ask, Heard, Script
from tillproof.targets import schema

_QUOTED = 300
_ENDINGS = {
    CallOutcome.PENDING: ", and it was left pending",
    **dict.fromkeys((CallOutcome.DECLINE, CallOutcome.DECLINED_CAPTURE), ", and was declined"),
}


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
    def __init__(self, name: str, random: Random, workshop: Environment, journal: Journal) -> None:
        self.name = name
        handle = f"{random.getrandbits(40):010x}"
        self.email = f"buyer-{handle}@example.com"
        self.payment = ""
        self.has_approved = self.was_told_paid = self.has_cancelled = False
        self.was_turned_away = False
        """The shop would not sell to this buyer at all, as when another holds the last item."""
        self.has_strayed = False
        """Has lost the cookies, changed the cart or tried to cancel, so the shop may rightly refuse."""
        self.problem: str | None = None
        """What went wrong in the latest flow, for messages about the target file."""
        self.errors: list[str] = []
        """Each request that failed without saying "not paid"."""
        self.on_error: Callable[[], None] = lambda: None
        self._provider, self._clock, self._journal = workshop.provider, workshop.clock, journal
        self._spec = workshop.target.spec
        self._browser = self._returning = browser.Browser(workshop.clock)
        self._stop = _Stop()
        self._reviewed: str | None = None
        self._saw_it_paid = self._was_refused = self._gave_up_a_payment = False
        self._values: dict[str, JsonValue] = {
            **workshop.settings,
            "buyer.email": self.email,
            "buyer.name": "Test Buyer",
            "buyer.id": handle,
        }

    @property
    def has_pressed(self) -> bool:
        return self._stop.last is not None

    @property
    def comes_back(self) -> bool:
        return bool(self._spec.flow.pay or self._provider.way_back(self.payment).url)

    @property
    def would_pay_again(self) -> bool:
        """A buyer whose money has gone needs a reason: an error, or no word of the payment from anyone."""
        is_in_the_dark = bool(self._spec.answers.paid) and not self._saw_it_paid
        has_reason = self.errors or self._was_refused or is_in_the_dark
        return not self.was_told_paid and bool(has_reason or not any(payment.captures for payment in self.payments))

    @property
    def payments(self) -> list[Payment]:
        return [payment for payment in self._provider.payments() if payment.buyer == self.name]

    def fill_cart(self, actor: str) -> Script:
        yield from self._flow(actor, "cart", self._spec.flow.cart)

    def begin(self, actor: str) -> Script:
        self._returning = self._browser
        earlier = [payment.id for payment in self.payments]
        stop = yield from self._flow(actor, "begin", self._spec.flow.begin)
        own = [payment.id for payment in self.payments]
        # The shop may hand back an earlier payment. One that the buyer gave up must be named, or this is a refusal.
        offered = own[len(earlier) :] if self._gave_up_a_payment else own
        named = [payment for payment in own if payment in stop.seen] or offered
        if not stop.problem and not named and not self._provider.pays_without_beginning:
            self.problem = f"flow.begin did not make the shop create a {self._provider.name} payment"
            if stop.heard:
                self._journal.flows[-1] = replace(self._journal.flows[-1], problem=self.problem)
        elif not stop.problem:
            self.payment = self._values["payment.id"] = "".join(named[-1:])
            self._values.update(self._provider.way_back(self.payment).values)

    def approve(self, outcome: CallOutcome) -> None:
        self.has_approved = True
        deed = f"The buyer {self._provider.approval} at {self._provider.name}{_ENDINGS.get(outcome, '')}"
        self._journal.board.record(Step(self.name, Kind.ACT, deed))
        self._values.update(self._provider.approve(self.payment, self.email, self._journal.moment(), outcome))
        self._saw_it_paid = any(payment.captures for payment in self.payments)

    def forget_cookies(self) -> None:
        """For the way back from the provider only."""
        self._returning, self.has_strayed = browser.Browser(self._clock), True

    @property
    def must_review(self) -> bool:
        return bool(self._spec.flow.review) and self._reviewed != self.payment

    def review(self, actor: str) -> Script:
        if not (yield from self._flow(actor, "review", self._spec.flow.review)).problem:
            self._reviewed = self.payment

    def pay(self, actor: str, *, retries: int = 0) -> Script:
        if self.must_review or not self.comes_back:
            return  # there is no button to press
        url = self._provider.way_back(self.payment).url
        if host := urlsplit(url or "").hostname:
            self._returning.shop_hosts.add(host)
        first = None if self._spec.flow.pay else browser.page(url or "")
        self._stop = yield from self._flow(actor, "pay", self._spec.flow.pay, first)
        for _ in range(retries):
            yield from self.repeat(actor)

    def repeat(self, actor: str) -> Script:
        if not self.was_told_paid:
            self._stop = yield from self._flow(actor, "pay", self._stop.rest, self._stop.last)

    def cancel(self, actor: str) -> Script:
        self.has_strayed = self._gave_up_a_payment = True
        stop = yield from self._flow(actor, "cancel", self._spec.flow.cancel)
        self.has_cancelled = stop.problem is None

    def change_cart(self, actor: str) -> Script:
        self.has_strayed = self._gave_up_a_payment = True
        yield from self._flow(actor, "change_cart", self._spec.flow.change_cart)

    @property
    def refunds_parts(self) -> bool:
        """A flow that names no amount can only refund all that is left."""
        return any({"refund.amount", "refund.minor"} & set(request.placeholders) for request in self._spec.flow.refund)

    def be_refunded(self, actor: str, amount: Money, retries: int) -> Script:
        """The merchant's doing. A request that carries no id is not repeated, since the shop could not tell."""
        flow = self._spec.flow.refund
        name = f"{self._values['buyer.id']}-{actor.replace('#', '-')}"
        own: dict[str, JsonValue] = {"refund.amount": amount.decimal, "refund.minor": amount.minor, "refund.id": name}
        has_id = any("refund.id" in request.placeholders for request in flow)
        self._journal.refund_requests.append(RefundRequest(actor, amount, self.payment, has_id))
        for _ in range(1 + retries * has_id):
            if not (yield from self._flow(actor, "refund", flow, own=own)).problem:
                break

    def _flow(
        self,
        actor: str,
        name: str,
        steps: Sequence[schema.FlowRequest],
        first: Ask | None = None,
        own: dict[str, JsonValue] | None = None,
    ) -> Generator[Ask, Heard, _Stop]:
        """`first` takes the place of the first step's own request. With `own`, what is saved stays with this actor."""
        self._journal.buyers[actor] = self.name
        session = self._returning if name in ("review", "pay") else self._browser
        values = ChainMap(*([own] if own else []), self._values)
        stop, refused = _Stop(), False
        for index, step in enumerate(steps or ([None] if first else [])):
            if step and not (first and index == 0) and not step.is_made(values):
                continue
            ask = first if first and index == 0 else step and browser.compose(step, values)
            assert ask
            hops = yield from session.visit(ask, follow=step is None or step.follow)
            said = self._listen(actor, hops) if name == "pay" else None
            refused = said is False
            problem = _failure(hops) or (step and _save(step, hops, session, values)) or None
            seen = "".join(f"{h.response.text} {h.response.header('location')}" for _, h in hops if h.response)
            problem = problem and f"flow.{name}: {ask.label} {problem}"
            is_answered = stop.is_answered or said is not None or (name == "pay" and self._says_pending(hops))
            stop = _Stop(hops[-1][0], steps[index:], problem, stop.seen + seen, hops[-1][1], is_answered)
            if problem or refused:
                break
        self.problem = stop.problem
        if stop.problem and not refused:
            self.errors.append(stop.problem)
            self.on_error()
        self._record(actor, name, stop)
        return stop

    def _record(self, actor: str, name: str, stop: _Stop) -> None:
        if heard := stop.heard:
            status, wording = (heard.response.status, _wording(heard.response)) if heard.response else (None, "")
            problem = self.problem or ""
            self._journal.flows.append(
                FlowRun(name, actor, self.name, self.payment, heard.at, status, wording, problem, stop.is_answered)
            )

    def _says_pending(self, hops: browser.Hops) -> bool:
        responses = (heard.response for _, heard in hops if heard.response)
        return any(browser.matches(self._spec.answers.pending, response, self._values) for response in responses)

    def _listen(self, actor: str, hops: browser.Hops) -> bool | None:
        """Records each "paid" and "not paid", and gives the last."""
        said = None
        if self._provider.pays_without_beginning:
            made = [call.payment for call in self._journal.calls if root(call.actor) == actor]
            self.payment = self._values["payment.id"] = made[-1] if made else self.payment
            self._reviewed = self.payment
        answers = self._spec.answers
        for _, heard in hops:
            if heard.response:
                paid = browser.matches(answers.paid, heard.response, self._values)
                # A reply that matches both says as little as one that matches neither.
                if paid != browser.matches(answers.not_paid, heard.response, self._values):
                    said = paid
                    self._journal.answers.append(Answer(actor, self.name, self.payment, paid, heard.at))
        self.was_told_paid |= bool(said)
        self._was_refused |= said is False
        return said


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
    text = " ".join(response.text.split()) if response else ""
    return f": {shortened(text, _QUOTED)}" if text else ""
