"""Writes small histories, one step for each call."""

from dataclasses import replace

from tillproof.core import history as h
from tillproof.core.actors import Actor
from tillproof.core.cases import Case
from tillproof.core.invariants import judge
from tillproof.core.measure import Measure
from tillproof.core.money import Money
from tillproof.core.results import Bound, Search
from tillproof.core.runs import Run
from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault, Kind, Location, Step

PRICE = Money(2599, "USD")


class Tale:
    """One buyer, and one payment, P."""

    def __init__(self, guarantee=h.Guarantee.EXACTLY_ONCE, willing=True):
        rules = h.Rules("PayPal", ("paid",), ("failed",), ("refunded",), (h.EffectRule("licence", 1, guarantee),))
        payment = h.Payment("P", "buyer", PRICE, "APPROVED")
        self.history = h.History(rules, buyers=(h.Buyer("buyer", willing),), payments=(payment,))

    def add(self, **records):
        grown = {name: (*getattr(self.history, name), record) for name, record in records.items()}
        self.history = replace(self.history, **grown)
        return self

    def having(self, **rules):
        self.history = replace(self.history, rules=replace(self.history.rules, **rules))
        return self

    def measured(self, **measure):
        return self.having(measure=Measure(**measure))

    def then(self, *arguments, **details):
        self.step(*arguments, **details)
        return self

    def step(self, actor, kind=Kind.STATEMENT, fault=None, label="", **details):
        self.add(steps=Step(Actor(actor), kind, label, fault=fault, **details))
        return len(self.history.steps) - 1

    def change_payment(self, **changes):
        self.history = replace(self.history, payments=(replace(self.history.payments[0], **changes),))

    def capture(self, actor="A", lost=False, price=PRICE):
        at = self.step(actor, Kind.CALL)
        first = not self.history.payments[0].captures
        if first:
            self.change_payment(captures=(h.Capture("C", price, at),))
        replied = self.step(actor, Kind.REPLY, Fault.LOST_REPLY if lost else None)
        return self.add(calls=h.Call(Actor(actor), "P", at, first, True, replied_at=None if lost else replied))

    def declined(self, actor, outcome="422"):
        at = self.step(actor, Kind.CALL, outcome=outcome)
        return self.add(calls=h.Call(Actor(actor), "P", at, replied_at=self.step(actor, Kind.REPLY)))

    def crash(self, actor="A"):
        self.step(actor, fault=Fault.CRASH)
        return self

    def refund(self, minor=PRICE.minor, actor="outside"):
        refund = h.Refund("R", Money(minor, "USD"), self.step(actor, Kind.CALL))
        self.change_payment(refunds=(*self.history.payments[0].refunds, refund))
        return self

    def failed_refund(self, minor=PRICE.minor):
        self.change_payment(failed_refunds=(h.Refund("R", Money(minor, "USD"), self.step("outside", Kind.CALL)),))
        return self

    def lost_dispute(self):
        self.change_payment(charged_back_at=self.step("outside", Kind.ACT))
        return self

    def expired(self, settling_at):
        self.change_payment(expired_at=self.step("outside", Kind.ACT))
        self.history = replace(self.history, settling_at=settling_at)
        return self.flow("begin", 409)

    def second_sale(self, price=PRICE, refunded=False):
        """To another buyer."""
        at = self.step("B", Kind.CALL)
        refunds = (h.Refund("R2", price, at),) * refunded
        payment = h.Payment("P2", "other", price, "COMPLETED", (h.Capture("C2", price, at),), refunds)
        self.add(buyers=h.Buyer("other", True), payments=payment)
        return self if refunded else self.order("paid", "B", "2", "P2").grant("B", "2")

    def comes_again(self, providers_reply=None):
        """And is refused at `begin`."""
        if providers_reply:
            self.step("again", Kind.CALL, label="POST /orders", outcome=providers_reply)
        refusal = h.FlowRun("begin", Actor("again"), "again", "", self.step("again", Kind.ANSWER), 409, problem="no")
        return self.add(buyers=h.Buyer("again", False, is_repeat=True), flows=refusal)

    def second_payment(self, refunded=False):
        at = self.step("A", Kind.CALL)
        refunds = (h.Refund("R2", PRICE, at),) * refunded
        return self.add(payments=h.Payment("P2", "buyer", PRICE, "COMPLETED", (h.Capture("C2", PRICE, at),), refunds))

    def after_a_change_by(self, buyer):
        """The payment is given up, and a dearer one is paid."""
        self.add(flows=h.FlowRun("change_cart", Actor("C"), buyer, "", self.step("C", Kind.ANSWER), 204))
        price = Money(3 * PRICE.minor, "USD")
        capture = h.Capture("C2", price, self.step("A", Kind.CALL))
        self.add(payments=h.Payment("P2", "buyer", price, "COMPLETED", (capture,)))
        return self.order("paid", payment="P2", amount=price.minor).grant()

    def order(self, status, actor="A", id="1", payment="P", **columns):
        at = self.step(actor)
        others = tuple(order for order in self.history.orders if order.id != id)
        return self.add(snapshots=h.Snapshot(at, at, (*others, h.Order(id, payment, status, **columns))))

    def read(self, actor):
        return self.add(touches=h.Touch(Actor(actor), "1", self.step(actor)))

    def grant(self, actor="A", order="1", name="licence", line=1, **details):
        at = self.step(actor, stack=(Location("shop.js", line),))
        return self.add(effects=h.Effect(name, at, at, order, **details))

    def flow(self, name, status=200, actor="A", wording="", is_answered=False):
        at, problem = self.step(actor, Kind.ANSWER), f"was answered {status}" if status >= 400 else ""
        return self.add(flows=h.FlowRun(name, actor, "buyer", "P", at, status, wording, problem, is_answered))

    def delivered(self, actor="W"):
        return self.add(deliveries=h.Delivery(actor, "E", "PAID", "P", self.step(actor, Kind.REQUEST), 200))

    def answer(self, actor, paid):
        return self.add(answers=h.Answer(actor, "buyer", "P", paid, self.step(actor, Kind.ANSWER)))

    def forged(self):
        return self.add(deliveries=h.Delivery("F", "E", "PAID", "P", self.step("F", Kind.REQUEST), 200, "unsigned"))

    def sale(self):
        return self.capture().order("paid").grant()

    def verdicts(self):
        """Those that are not PASS."""
        return {verdict.invariant: verdict.outcome for verdict in judge(self.history) if verdict.outcome != "PASS"}


def run_of(tale, scenario, name, schedule=None):
    return Run(Case(scenario, name, ()), 1, schedule or Schedule(), tale.history, judge(tale.history))


def searched(*tales, finished=True, crashed=(), trials=()):
    """The tales are of the cases race a, race b and lost-reply. Those `crashed` are race a with a crash added."""
    cases = [("race", "a"), ("race", "b"), ("lost-reply", "c")]
    runs = [run_of(tale, *case) for case, tale in zip(cases, tales, strict=False)]
    crash = Schedule((), (), (Strike(Point("A", "commit"), Fault.CRASH),))
    runs += [run_of(tale, *cases[0], crash) for tale in crashed]
    tried = tuple(run_of(tale, "happy-path", f"trial {number}") for number, tale in enumerate(trials))
    return Search(Bound("quick", 1, ("race", "lost-reply"), finished), tuple(runs), trials=tried)
