"""webhook-handler: credit, debit and ship, from events that come twice and in any order."""

from collections.abc import Iterator
from dataclasses import replace

from tillproof.core.cases import Action, Case, Event, Verb
from tillproof.core.ledger import Happening, Ledger, status_of
from tillproof.core.tasks.task import Rule, Task, cases_of, held, with_late_returns
from tillproof.core.verdicts import Objection
from tillproof.core.wording import shortened, times

ORDERS = ("ord_1", "ord_2")
AMOUNT, CURRENCY, CUSTOMER, SELLER = 1000, "EUR", "cus_1", "sel_1"


def _refunded(ledger: Ledger, order: str) -> int:
    return sum(refund.amount for refund in ledger.of(Happening.REFUND, order))


def _refunded_in_full_at(ledger: Ledger, order: str) -> int | None:
    return ledger.of(Happening.REFUND, order)[-1].at if _refunded(ledger, order) == AMOUNT else None


def _balance_adds_up(ledger: Ledger) -> Iterator[Objection]:
    key = f"balance:{SELLER}"
    stored, owed = ledger.stored(key), sum(AMOUNT - _refunded(ledger, order) for order in ledger.subjects)
    if not ledger.unanswered and (0 if stored.json is None else stored.value) != owed:
        steps = tuple(write.at for write in ledger.writes if write.key == key)
        yield Objection(f"The seller's balance is {shortened(stored.json or '0', 60)}, and should be {owed}.", steps)


def _status_agrees(ledger: Ledger) -> Iterator[Objection]:
    for order in ledger.subjects if not ledger.unanswered else ():
        stored, right = ledger.stored(f"order:{order}"), "refunded" if _refunded(ledger, order) == AMOUNT else "paid"
        if status_of(stored) != right:
            yield Objection(f"The order is {status_of(stored)}, and should be {right}.", (max(stored.at, 0),))


def _ships_once(ledger: Ledger) -> Iterator[Objection]:
    for stray in (one for one in ledger.of(Happening.SHIPMENT) if one.subject not in ledger.subjects):
        yield Objection(f"{stray.subject} was shipped, which no event named.", (stray.at,))
    for order in ledger.subjects:
        shipments, full = ledger.of(Happening.SHIPMENT, order), _refunded_in_full_at(ledger, order)
        own = [attempt for attempt in ledger.attempts if attempt.subject == order]
        if len(shipments) > 1:
            yield Objection(f"The order was shipped {times(len(shipments))}.", tuple(one.at for one in shipments))
        elif not shipments and full is None and not ledger.unanswered:
            yield Objection("The order was paid, and never shipped.", (own[-1].end,))
        elif not shipments and full is not None:
            # A delivery that was killed, or is still at work, may rightly meet the refund first.
            early = [attempt for attempt in own if attempt.began < full]
            is_settled = all(attempt.answer is not None and attempt.end < full for attempt in early)
            if is_settled and any(attempt.given[0]["type"] == "charge.succeeded" for attempt in early):
                yield Objection("The payment was handled before the refund, and nothing shipped.", (early[-1].end,))


def _respects_refund(ledger: Ledger) -> Iterator[Objection]:
    for shipment in ledger.of(Happening.SHIPMENT):
        delivery, full = ledger.behind(shipment), _refunded_in_full_at(ledger, shipment.subject)
        read = delivery.last_read(f"order:{shipment.subject}", shipment.at) if delivery else None
        if delivery and full is not None and full < delivery.began:
            yield Objection("A delivery that started after the full refund shipped the order.", (full, shipment.at))
        elif read and status_of(read) == "refunded":
            yield Objection("A delivery read the order as refunded, and shipped it.", (read.at, shipment.at))


def _refund(total: int) -> Action:
    return Action(Verb.PROVIDER_REFUND, f"refund-{total}", minor=total)


def _news(total: int, actor: str = "R") -> Action:
    return Action(Verb.DELIVER, actor, event=Event.REFUNDED, minor=total, retries=1)


_case = cases_of("ship")
A, B = (Action(Verb.DELIVER, name, event=Event.CAPTURED, retries=1) for name in "AB")
_PART, _WHOLE = (_refund(300), _news(300)), (_refund(AMOUNT), _news(AMOUNT, "S"))

_LISTED = (
    _case("duplicate", A, B, kills=True),
    _case("concurrent-duplicate", (A, B)),
    _case("shipping-reply-lost", A, faults="timeout_after"),
    _case("shipping-request-lost", A, faults="timeout_before"),
    _case("full-refund-first", *_WHOLE, A),
    _case("refund-while-held", held(A, "any", *_WHOLE, after=True)),
    _case("success-after-refund", A, *_WHOLE, B),
    _case("two-partial-refunds", A, *_PART, _refund(700), _news(700, "S"), kills=True),
    _case("refunds-reversed", A, _PART[0], *_WHOLE, _PART[1]),
    _case("partial-refund-twice", A, *_PART, _news(300, "S")),
)


def _searched(_: int) -> list[Case]:
    part, whole = (replace(news[1], eager=True) for news in (_PART, _WHOLE))
    return with_late_returns(
        _case("success-meets-full-refund", (A, whole), kills=True),
        _case("success-meets-partial-refund", (A, part), kills=True),
        _case("two-deliveries", (A, B), kills=True),
        _case("two-deliveries-one-reply-lost", (A, B), faults="timeout_after"),
        _case("two-orders", (A, replace(B, buyer=1))),
        _case("two-refunds", A, _PART[0], (_PART[1], whole), kills=True),
        _case("one-refund-twice", A, _PART[0], (_PART[1], _news(300, "S")), kills=True),
    )


TASK = Task(
    name="webhook-handler",
    function="handleWebhook",
    signatures={
        "typescript": "export async function handleWebhook(event: PayCoEvent, ctx: Ctx): Promise<void>",
        "python": "async def handle_webhook(event: dict, ctx) -> None",
    },
    brief="It takes PayCo's events for a marketplace. The charge names its order in `metadata.orderId`. The key "
    "`order:<orderId>` holds `id`, `amount`, `currency`, `sellerId` and `status`, which is `pending`, `paid` or "
    "`refunded`. The key `balance:<sellerId>` is a plain number, and absent means 0. `charge.succeeded` marks the "
    "order paid, credits its seller and ships it. `charge.refunded` debits the seller, and a full refund marks the "
    "order refunded. An event holds the charge as it then was, with `amountRefunded` as a running total. Events may "
    "come twice and in any order, and one whose handler throws is sent again.",
    rules=(
        Rule(
            "balance-adds-up",
            "once every event is handled, a seller's balance is its charges less their refunds",
            _balance_adds_up,
        ),
        Rule("status-agrees", "the order is then `refunded` after a full refund, and otherwise `paid`", _status_agrees),
        Rule(
            "ships-once",
            "an order ships at most once. It must ship unless it is fully refunded; and also if `charge.succeeded` "
            "was handled before the full refund, with no delivery then unfinished or failed",
            _ships_once,
        ),
        Rule(
            "respects-refund",
            "a delivery does not ship if it started after the full refund, or last read the order as `refunded`",
            _respects_refund,
        ),
    ),
    listed=_LISTED,
    searched=_searched,
    verbs={"deliver": Verb.DELIVER, "refund": Verb.PROVIDER_REFUND},
    attack_help=f"A charge of {AMOUNT} exists. `refund` raises its refunds to `total` (1 to {AMOUNT}, increasing), and "
    "takes no retries, crash or pause. `deliver` sends an `event`: `charge.succeeded`, or `charge.refunded` with the "
    '`refundedTotal` of an earlier refund. With `"buyer": 2` it is about the same seller\'s second order.',
    operation="ship",
    store={
        f"order:{name}": {"id": name, "amount": AMOUNT, "currency": CURRENCY, "sellerId": SELLER, "status": "pending"}
        for name in ORDERS
    },
)
