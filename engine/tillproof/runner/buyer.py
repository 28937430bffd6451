"""One buyer, running the target's flows."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from random import Random
from urllib.parse import urlsplit

from pydantic import JsonValue

from tillproof.core.history import Answer
from tillproof.core.steps import Kind, Step
from tillproof.errors import ShopBroken
from tillproof.runner import browser
from tillproof.runner.callers import Ask, Heard, Script
from tillproof.runner.journal import Journal
from tillproof.runner.workshop import Workshop
from tillproof.targets import schema

_QUOTED = 300


@dataclass(frozen=True)
class _Stop:
    """Where a flow ended."""

    last: Ask | None = None
    rest: Sequence[schema.FlowRequest] = ()
    """The request that `last` belongs to, and those after it."""
    problem: str | None = None
    seen: str = ""


class Buyer:
    def __init__(self, name: str, random: Random, workshop: Workshop, journal: Journal) -> None:
        self.name = name
        handle = f"{random.getrandbits(40):010x}"
        self.email = f"buyer-{handle}@example.com"
        self.payment: str | None = None
        self.is_willing = False
        self.was_told_paid = False
        self.problem: str | None = None
        """What went wrong in the latest flow, for messages about the target file."""
        self.errors: list[str] = []
        """Each request that failed without saying "not paid"."""
        self._workshop, self._journal = workshop, journal
        self._spec = workshop.target.spec
        self._browser = browser.Browser(workshop.clock)
        self._return_url: str | None = None
        self._stop = _Stop()
        self._values: dict[str, JsonValue] = {
            **workshop.settings,
            "buyer.email": self.email,
            "buyer.name": "Test Buyer",
            "buyer.id": handle,
        }

    @property
    def has_pressed(self) -> bool:
        return self._stop.last is not None

    def fill_cart(self, actor: str) -> Script:
        yield from self._flow(actor, "cart", self._spec.flow.cart)

    def begin(self, actor: str) -> Script:
        stop = yield from self._flow(actor, "begin", self._spec.flow.begin)
        own = [payment.id for payment in self._workshop.provider.payments() if payment.buyer == self.name]
        # The shop may hand back an earlier payment.
        named = [payment for payment in own if payment in stop.seen] or own
        if not stop.problem and not named:
            self.problem = f"flow.begin did not make the shop create a {self._workshop.provider.name} payment"
        elif not stop.problem:
            self.payment = self._values["payment.id"] = named[-1]

    def approve(self) -> None:
        assert self.payment
        self.is_willing = True
        self._journal.board.record(Step(self.name, Kind.APPROVE, "the payment"))
        approval = self._workshop.provider.approve(self.payment, self.email, self._journal.moment())
        self._values["payment.payer_id"] = approval.payer
        self._return_url = approval.return_url
        if host := urlsplit(approval.return_url or "").hostname:
            self._browser.shop_hosts.add(host)

    def pay(self, actor: str) -> Script:
        if self._spec.flow.pay:
            self._stop = yield from self._flow(actor, "pay", self._spec.flow.pay)
        elif self._return_url:
            self._stop = yield from self._flow(actor, "pay", (), browser.page(self._return_url))
        else:
            raise ShopBroken(
                f"The shop gave {self._workshop.provider.name} no return URL, so the target needs [[flow.pay]]."
            )

    def repeat(self, actor: str) -> Script:
        self._stop = yield from self._flow(actor, "pay", self._stop.rest, self._stop.last)

    def _flow(
        self, actor: str, name: str, steps: Sequence[schema.FlowRequest], first: Ask | None = None
    ) -> Generator[Ask, Heard, _Stop]:
        """`first` takes the place of the first step's own request."""
        self._journal.buyers[actor] = self.name
        stop, refused = _Stop(), False
        for index, step in enumerate(steps or ([None] if first else [])):
            ask = first if first and index == 0 else step and browser.compose(step, self._values)
            assert ask
            hops = yield from self._browser.visit(ask)
            refused = name == "pay" and self._listen(actor, hops) is False
            problem = _failure(hops) or (step and self._save(step, hops)) or None
            seen = "".join(f"{h.response.text} {h.response.header('location')}" for _, h in hops if h.response)
            stop = _Stop(
                hops[-1][0], steps[index:], problem and f"flow.{name}: {ask.label} {problem}", stop.seen + seen
            )
            if problem or refused:
                break
        self.problem = stop.problem
        if stop.problem and not refused:
            self.errors.append(stop.problem)
        return stop

    def _save(self, step: schema.FlowRequest, hops: browser.Hops) -> str | None:
        for name, save in step.save.items():
            value = browser.find(save, hops, self._browser.cookies)
            if value is None:
                return f"gave a reply with nothing to save as `{name}`{_quote(hops)}"
            self._values[name] = value
        return None

    def _listen(self, actor: str, hops: browser.Hops) -> bool | None:
        """Records each "paid" and "not paid", and gives the last."""
        said = None
        answers = self._spec.answers
        for _, heard in hops:
            if heard.response and self.payment:
                paid = browser.matches(answers.paid, heard.response, self._values)
                # A reply that matches both says as little as one that matches neither.
                if paid != browser.matches(answers.not_paid, heard.response, self._values):
                    said = paid
                    self._journal.answers.append(Answer(actor, self.name, self.payment, paid, heard.at))
        self.was_told_paid |= bool(said)
        return said


def _failure(hops: browser.Hops) -> str | None:
    response = hops[-1][1].response
    if response is None:
        return "got no answer: the shop closed the connection"
    return f"was answered {response.status}{_quote(hops)}" if response.status >= 400 else None


def _quote(hops: browser.Hops) -> str:
    response = hops[-1][1].response
    text = " ".join(response.text.split()) if response else ""
    return f": {text[:_QUOTED]}{'...' if len(text) > _QUOTED else ''}" if text else ""
