"""What a failure means to the people it happens to: how bad it is, in one plain sentence, and its usual remedy."""

from dataclasses import dataclass
from enum import StrEnum

from tillproof.core import ids, invariants
from tillproof.core.history import History, Payment
from tillproof.core.invariants import fulfilment
from tillproof.core.invariants.evidence import accepted_cancels
from tillproof.core.money import Money
from tillproof.core.runs import Run
from tillproof.core.verdicts import Verdict
from tillproof.core.wording import times


class Severity(StrEnum):
    """The worst first."""

    CRITICAL = "critical"
    """A buyer is charged wrongly, or goods go out with no money or twice."""
    MAJOR = "major"
    """A buyer has paid and is not served, or is told something false."""
    MINOR = "minor"
    """Only the shop's records are wrong."""

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


@dataclass(frozen=True)
class Harm:
    severity: Severity
    headline: str
    remedy: str = ""


_CRITICAL, _MAJOR, _MINOR = Severity

_ONE_CHARGE = (
    "Give each capture an idempotency key that stays the same for the order, and ask the provider what became of an "
    "earlier payment before you begin another."
)
_CANCEL_IN_TURN = (
    "Let a cancel and a capture take turns under one lock. Reopen the cart only once the provider has said that "
    "nothing was taken, and capture nothing after that."
)
_ONCE = "Mark the order fulfilled with one conditional UPDATE, or under a lock, and go on only if that changed the row."
_FINISH = (
    "Record the payment before you capture it, and let the webhook or a job finish any order whose money was taken. "
    "Acknowledge an event only when its work is done."
)
_CHECK_STATUS = "Act only when the payment's own status says that the money was taken."
_CHECK_AMOUNT = "Compare the payment's amount and currency with the order's before you capture or fulfil."
_ASK_AGAIN = "On each event, ask the provider how things stand now, and store that. Events come late and out of order."
_VERIFY = "Check each webhook's signature over its raw body, and refuse the event if the check fails or cannot be made."
_NOT_KNOWN = (
    'Say "not paid" only after a decline. After any other error, ask the provider, or say that it is not known yet.'
)
_ONE_ORDER = "Put a unique index on the payment's id, and reuse the order that has it."
_LIMIT = "Check a limit and use it up in one statement, such as UPDATE ... WHERE stock > 0."
_REFUND_ONCE = "Give each refund an idempotency key, and book it once under the provider's id for it."
_IN_PLACE = "Change the number in one statement, as in SET stock = stock - 1, in the transaction that marks the order."
_LOCKS = "Take locks in one order, free them on every path, and never wait for a second connection while you hold one."

_BY_TOPIC = {
    "the wrong amount": Harm(_CRITICAL, "The buyer was charged another amount than the order's.", _CHECK_AMOUNT),
    "charged for another buyer's change": Harm(
        _CRITICAL, "The buyer paid for a change to somebody else's cart.", "Keep each buyer's cart apart."
    ),
    "two live subscriptions": Harm(_CRITICAL, "The buyer has two subscriptions, and pays for both.", _ONE_CHARGE),
    "billed after cancelling": Harm(
        _CRITICAL,
        "The buyer was billed after cancelling.",
        "Tell the buyer that it is cancelled only once the provider has said so.",
    ),
    "access after the end": Harm(_CRITICAL, "The buyer keeps access without paying for it.", _ASK_AGAIN),
    "no access": Harm(_MAJOR, "The buyer pays for a subscription, and has no access.", _ASK_AGAIN),
    "a forged payment": Harm(_CRITICAL, "Anyone can decide an order's fate by forging a webhook.", _VERIFY),
    "a forged cancellation": Harm(_MAJOR, "Anyone can end a buyer's access by forging a webhook.", _VERIFY),
    "a forged refund": Harm(_MINOR, "Anyone can have a refund booked by forging a webhook.", _VERIFY),
    "too many orders": Harm(_MINOR, "One payment is in the shop's books as several orders.", _ONE_ORDER),
    "an order is missing": Harm(_MAJOR, "The buyer paid, and the shop has no order for it.", _FINISH),
    "no order is paid": Harm(_MAJOR, "The buyer paid, and the shop does not know it.", _FINISH),
    "not marked refunded": Harm(_MINOR, "The money went back, and the order still counts as paid.", _ASK_AGAIN),
    "paid after a lost dispute": Harm(_MINOR, "A dispute took the money, and the order counts as paid.", _ASK_AGAIN),
    'a false "paid"': Harm(_MAJOR, 'The buyer was told "paid", and no money had been taken.', _CHECK_STATUS),
    'a false "not paid"': Harm(_MAJOR, "The buyer was charged, and was told that the payment failed.", _NOT_KNOWN),
    "the buyer never paid": Harm(
        _MAJOR, "A willing buyer could not pay.", "Let a buyer start again after a payment has failed."
    ),
    "the buyer cannot buy again": Harm(
        _MAJOR, "A returning buyer could not pay.", "Use a new idempotency key and invoice id for each order."
    ),
    "sold beyond its limit": Harm(_CRITICAL, "Buyers who came at once were sold more than there was.", _LIMIT),
    "a discount beyond its limit": Harm(_CRITICAL, "Buyers who came at once overused a discount.", _LIMIT),
    "refunded another amount": Harm(_CRITICAL, "The buyer got back another amount than was meant.", _REFUND_ONCE),
    "refunded unasked": Harm(
        _CRITICAL, "The buyer got the goods, and the money back.", "Refund only what was not delivered."
    ),
    "booked another amount": Harm(_MINOR, "The shop's books show another refund than was made.", _REFUND_ONCE),
}


def of(run: Run, verdict: Verdict) -> Harm:
    """The worst of the ways in which the run breaks that invariant."""
    history, name = run.history, verdict.invariant
    # A task has no buyers. And today's rules may see nothing in a run that was stored long ago.
    topics = [] if history.ledger else invariants.topics(invariants.INVARIANTS[name], history)
    harms = (_of_topic(history, name, topic) for topic in topics)
    return min(harms, key=lambda harm: harm.severity.rank, default=Harm(_MAJOR, verdict.summary))


def _of_topic(history: History, invariant: str, topic: str) -> Harm:
    """The topics of the first few are names that the target gave."""
    match invariant, topic:
        case ids.SHOP_RULES, _:
            return Harm(_MINOR, f'The shop breaks its own rule "{topic}".')
        case ids.NO_HANG, _:
            return Harm(_MAJOR, "A request never gets an answer.", _LOCKS)
        case ids.GRANT_BACKED, _:
            return Harm(_CRITICAL, f"An order was fulfilled with no money for it (`{topic}`).", _CHECK_STATUS)
        case ids.GRANT_ONCE, _ if topic.startswith("too much "):
            return Harm(_CRITICAL, "The buyer got more than was paid for.", _CHECK_AMOUNT)
        case ids.GRANT_ONCE, _:
            return _too_often(history, topic)
        case ids.PAID_FULFILLED, _ if topic not in _BY_TOPIC:
            return _not_fulfilled(history, topic)
        case ids.REFUNDS_ADD_UP, _ if topic not in _BY_TOPIC:
            return Harm(_CRITICAL, f"An order was fulfilled after it had been refunded (`{topic}`).", _ASK_AGAIN)
        case _, "charged twice":
            return Harm(
                _CRITICAL, _charged_twice(history), _CANCEL_IN_TURN if accepted_cancels(history) else _ONE_CHARGE
            )
        case _, "not marked paid":
            if all(_was_served(history, payment) for payment in history.payments if payment.is_kept):
                return Harm(_MINOR, "The buyer paid and was served, but an order is not marked paid.", _FINISH)
            return Harm(_MAJOR, "The buyer paid, and the shop's order is not marked paid.", _FINISH)
        case _, "marked paid with no money":
            # Where the target names no effect, the mark is all that goods can wait for.
            severity = _MINOR if history.rules.effects and not history.grants else _CRITICAL
            return Harm(severity, "An order counts as paid, and no money was taken.", _CHECK_STATUS)
    return _BY_TOPIC[topic]


def _charged_twice(history: History) -> str:
    kept = [payment for payment in history.payments if payment.is_kept]
    own = max(([one for one in kept if one.buyer == buyer.name] for buyer in history.buyers), key=len, default=[])
    if len(own) < 2 or own[0].subscription:
        return "The buyer was charged twice for one period."
    total = Money(sum(payment.taken.minor for payment in own), own[0].taken.currency)
    return f"The buyer was charged {times(len(own))}: {total} for an order of {own[-1].taken}."


def _too_often(history: History, effect: str) -> Harm:
    count = max(map(len, fulfilment.by_order(history, effect)), default=0)
    if any(one.name == effect and one.size for one in history.effects):
        return Harm(_CRITICAL, f"One purchase changed `{effect}` {times(count)}.", _ONCE)
    return Harm(_CRITICAL, f"The buyer paid for one order, and got `{effect}` {times(count)}.", _ONCE)


def _not_fulfilled(history: History, effect: str) -> Harm:
    is_lowered = any(one.effect == effect and (one.size or 0) < 0 for one in history.rules.measure.portions)
    is_served = all(_was_served(history, payment) for payment in history.payments if payment.is_due)
    if is_lowered and (is_served or len(history.rules.effects) == 1) and _are_marked_paid(history):
        how = (
            f"A sale's change to `{effect}` was lost" if len(history.captured) > 1 else f"A sale left `{effect}` alone"
        )
        return Harm(_MINOR, f"{how}, so the shop counts more than it has.", _IN_PLACE)
    return Harm(_MAJOR, f"The buyer paid, and did not get `{effect}`.", _FINISH)


def _was_served(history: History, payment: Payment) -> bool:
    return any(payment in history.payments_behind(effect) for effect in history.grants if not effect.size)


def _are_marked_paid(history: History) -> bool:
    return all(
        any(order.status in history.rules.paid for order in history.orders_of(payment)) for payment in history.captured
    )
