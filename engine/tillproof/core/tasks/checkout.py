"""checkout: charge an order once, and tell the customer the truth."""

from collections.abc import Iterator
from dataclasses import replace

from tillproof.core.cases import Action, Case, Verb
from tillproof.core.ledger import Attempt, Entry, Happening, Ledger, status_of
from tillproof.core.schedules import Schedule, Strike
from tillproof.core.steps import Fault
from tillproof.core.tasks.task import REPEATS, Rule, Task, calling, cases_of, held, told, with_late_returns
from tillproof.core.verdicts import Objection
from tillproof.core.wording import times

ORDERS = ("ord_1", "ord_2")
AMOUNT, CURRENCY, CUSTOMER = 2599, "EUR", "cus_1"
LAST_PRESS = "last-press"

_CHARGE = "payco.createCharge"


def _charged_once(ledger: Ledger) -> Iterator[Objection]:
    for order in ledger.subjects:
        charges = ledger.of(Happening.CHARGE, order)
        steps, total = tuple(charge.at for charge in charges), sum(charge.amount for charge in charges)
        if charges and (len(charges), total) != (1, AMOUNT):
            summary = f"The card was charged {times(len(charges))}: {total:,} cents for an order of {AMOUNT:,}."
            yield Objection(summary, steps)
        for charge in charges:
            if (charge.currency.upper(), charge.party) != (CURRENCY, CUSTOMER):
                yield Objection(f"{charge.party} was charged in {charge.currency}, which is not the order's.", steps)


def _status_agrees(ledger: Ledger) -> Iterator[Objection]:
    for order in ledger.subjects if not ledger.unanswered else ():
        for at in (ledger.rested, None):
            stored = ledger.stored(f"order:{order}", at)
            charges = [charge.at for charge in ledger.of(Happening.CHARGE, order) if at is None or charge.at <= at]
            presses = [one for one in ledger.attempts if one.subject == order and (at is None or one.began <= at)]
            status = status_of(stored)
            steps = (*charges, stored.at) if stored.at >= 0 else tuple(charges)
            if bool(charges) != (status == "paid"):
                yield Objection(f"The card was {'' if charges else 'not '}charged, and the order is {status}.", steps)
            elif not charges and len(presses) == 1 and presses[0].said == "declined" and status != "declined":
                yield Objection(f"The only press was declined, and the order is {status}.", (*steps, presses[0].end))


def _answers_true(ledger: Ledger) -> Iterator[Objection]:
    for press in ledger.answered:
        charges = [charge for charge in ledger.of(Happening.CHARGE, press.subject) if charge.at < press.end]
        if press.said not in ("paid", "declined"):
            yield Objection(f"A press was answered {told(press)}, which is neither paid nor declined.", (press.end,))
        elif press.said == "paid" and not charges:
            yield Objection('A press was answered "paid", and there is no charge.', (press.end,))
        elif press.said == "declined":
            for why, steps in _against_declining(ledger, press, charges):
                yield Objection(f'A press was answered "declined", though {why}.', (*steps, press.end))


def _against_declining(ledger: Ledger, press: Attempt, charges: list[Entry]) -> Iterator[tuple[str, tuple[int, ...]]]:
    declines = [decline for decline in ledger.of(Happening.DECLINE, press.subject) if decline.at < press.end]
    if charges and charges[0].at < press.began:
        yield "the card had been charged before its request started", (charges[0].at,)
    if (read := press.last_read(f"order:{press.subject}", press.end)) and status_of(read) == "paid":
        yield "it had last read the order as paid", (read.at,)
    for last in press.asked[-1:]:
        is_harmless = last.error == "timeout" and last.key is not None and last.key in {one.key for one in declines}
        if last.error != "card_declined" and not is_harmless:
            yield f"its own last call to charge ended in {last.error or 'a charge'}", (last.at,)
    began = min(attempt.began for attempt in ledger.attempts if attempt.actor == press.actor)
    earlier = (one for one in ledger.answered if one.subject == press.subject and one.said == "declined")
    if not set(declines) - {_reported_by(one, declines) for one in earlier if one.end < began}:
        yield "no decline was news to the customer", tuple(decline.at for decline in declines[-1:])


def _reported_by(press: Attempt, declines: list[Entry]) -> Entry | None:
    """The decline that its own call met, or else the last that it could have read of."""
    own = (d for last in press.asked[-1:] for d in declines if d.at == last.at or (last.key and d.key == last.key))
    known = (decline for decline in reversed(declines) if decline.at <= max(press.steps, default=press.began))
    return next(own, None) or next(known, None)


def _can_pay(ledger: Ledger) -> Iterator[Objection]:
    for order in ledger.subjects:
        last = [press for press in ledger.attempts if press.subject == order and press.actor.startswith(LAST_PRESS)]
        if last and last[-1].said != "paid":
            ending = told(last[-1]) or f"an error: {last[-1].error}"
            yield Objection(f"A customer with a good card cannot pay. The last press got {ending}", (last[-1].end,))


_case = cases_of("createCharge")
A, B, C, D = (Action(Verb.PAY, name, retries=1) for name in "ABCD")
_C_ONCE = replace(C, retries=0)

_LISTED = (
    _case("single-payment", A, kills=True),
    _case("reply-lost", A, faults="timeout_after"),
    _case("request-lost", A, faults="timeout_before"),
    _case("double-click", (A, B)),
    _case("press-after-success", A, B),
    _case("decline", A, faults="decline"),
    _case("decline-then-pay", A, B, faults="decline", kills=True),
    _case("decline-then-double-click", A, (B, C), faults="decline"),
    _case("outage-then-return", A, B, faults="timeout_after" + " timeout_before" * 5),
    _case("held-twin", held(A, _CHARGE, B, C), faults="decline"),
    _case("held-retry", A, held(B, "any", C, D, after=True), faults="decline decline"),
    replace(
        _case("held-past-a-kill", held(A, _CHARGE, B, C), faults="decline"),
        schedule=Schedule(strikes=(Strike(calling("B", _CHARGE, after=True), Fault.CRASH),)),
    ),
    # C does not try again, so what its kill or its lost reply leaves is still there when A goes on.
    _case("held-past-a-later-kill", held(A, _CHARGE, B, _C_ONCE, after=True), D, faults="decline", kills=True),
    _case("held-past-a-lost-reply", held(A, _CHARGE, B, _C_ONCE, after=True), D, faults="decline ok timeout_after"),
)


def _searched(_: int) -> list[Case]:
    return with_late_returns(
        _case("two-presses", (A, B), kills=True),
        _case("two-presses-one-reply-lost", (A, B), faults="timeout_after", kills=True),
        _case("two-orders", (A, replace(B, buyer=1))),
        _case("three-presses-one-decline", (A, B, C), faults="decline", kills=True),
        _case("three-presses-after-a-decline", A, (B, C, D), faults="decline decline", kills=True),
    )


TASK = Task(
    name="checkout",
    function="checkout",
    signatures={
        "typescript": "export async function checkout(orderId: string, ctx: Ctx): Promise<'paid' | 'declined'>",
        "python": "async def checkout(order_id: str, ctx) -> str",
    },
    brief="It runs when a customer presses Pay. The key `order:<orderId>` holds `id`, `amount` (minor units), "
    "`currency`, `customerId` and `status`, which is `pending`, `paid` or `declined`. Charge the order through PayCo, "
    "naming it in `metadata.orderId`, store its status, and answer `paid` or `declined`. Throw if you cannot tell. "
    "A customer whose card was declined may press again, and may have other orders.",
    rules=(
        Rule("charged-once", "an order is charged at most once, for its amount, currency and customer", _charged_once),
        Rule(
            "status-agrees",
            "once every press is answered, the order is `paid` exactly if it was charged. If its only press was "
            "declined, it is `declined`",
            _status_agrees,
        ),
        Rule(
            "answer-true",
            "`paid` is answered only if a charge exists. `declined` is answered only if no charge existed when the "
            "request started; its last read of the order was not `paid`; its own last call to charge, if any, was "
            "declined, or timed out under a key that PayCo had declined; and some decline had not been reported to "
            "the customer when the press began, or came later",
            _answers_true,
        ),
        Rule("can-pay", f"in the end a customer with a good card is told `paid`, within {REPEATS} presses", _can_pay),
    ),
    listed=_LISTED,
    searched=_searched,
    verbs={"pay": Verb.PAY},
    attack_help=f'`pay` presses Pay for an order of {AMOUNT} {CURRENCY} cents. With `"buyer": 2` it is a second order.',
    operation="createCharge",
    store={
        f"order:{name}": {
            "id": name,
            "amount": AMOUNT,
            "currency": CURRENCY,
            "customerId": CUSTOMER,
            "status": "pending",
        }
        for name in ORDERS
    },
)
