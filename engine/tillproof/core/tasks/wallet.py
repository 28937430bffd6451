"""wallet-withdraw: pay a balance out, and neither make nor lose money."""

from collections.abc import Iterator

from tillproof.core.cases import Action, Case, Verb
from tillproof.core.ledger import Attempt, Happening, Ledger
from tillproof.core.tasks.task import Rule, Task, cases_of, told, with_late_returns
from tillproof.core.verdicts import Objection
from tillproof.core.wording import shortened, times

BALANCE, CURRENCY, USER = 10_000, "EUR", "usr_1"
KEY = f"wallet:{USER}"


def is_balance(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and value >= 0


def _adds_up(ledger: Ledger) -> Iterator[Objection]:
    writes = [write for write in ledger.writes if write.key == KEY and write.at >= 0]
    for write in (write for write in writes if not is_balance(write.value)):
        yield Objection(f"The wallet was set to {shortened(write.json or 'nothing', 60)}.", (write.at,))
    gone = [*ledger.of(Happening.PAYOUT), *ledger.of(Happening.SPEND)]
    left, total = ledger.stored(KEY).value, sum(entry.amount for entry in gone)
    if is_balance(left) and left + total != BALANCE and not ledger.unanswered:
        steps = (*(write.at for write in writes), *(entry.at for entry in gone))
        yield Objection(f"Of {BALANCE:,} cents, {total:,} left the wallet, and it holds {left:,}.", steps)


def _paid_once(ledger: Ledger) -> Iterator[Objection]:
    for request, amount in _amounts(ledger.attempts).items():
        payouts = ledger.of(Happening.PAYOUT, request)
        if len(payouts) > 1:
            yield Objection(f"One request was paid out {times(len(payouts))}.", tuple(one.at for one in payouts))
        for one in payouts:
            if (one.amount, one.currency.upper(), one.party) != (amount, CURRENCY, USER):
                yield Objection(f"{one.amount} {one.currency} went to {one.party}, which was not asked.", (one.at,))


def _amounts(attempts: tuple[Attempt, ...]) -> dict[str, int]:
    return {attempt.subject: attempt.given[0]["amount"] for attempt in attempts}


def _answers_true(ledger: Ledger) -> Iterator[Objection]:
    for attempt in ledger.answered:
        if why := _against(ledger, attempt):
            yield Objection(f"A request was answered {told(attempt)}, {why}.", (*attempt.steps[-1:], attempt.end))


def _against(ledger: Ledger, attempt: Attempt) -> str | None:
    payouts = [one.at for one in ledger.of(Happening.PAYOUT, attempt.subject) if one.at < attempt.end]
    if attempt.said not in ("paid_out", "insufficient_funds", "rejected"):
        return "which is none of the three answers"
    if attempt.said == "paid_out":
        return None if payouts else "and nothing was paid out"
    if payouts and (payouts[0] < attempt.began or payouts[0] in attempt.steps):
        return "though it had been paid out"
    if attempt.said == "rejected":
        was_rejected = any(one.at < attempt.end for one in ledger.of(Happening.DECLINE, attempt.subject))
        return None if was_rejected else "though the bank had not rejected it"
    return None if _least_free(ledger, attempt) < attempt.given[0]["amount"] else "though the wallet had enough"


def _least_free(ledger: Ledger, attempt: Attempt) -> int:
    """The balance, if every other request that could have held money at the time did."""
    first = min(one.began for one in ledger.attempts if one.subject == attempt.subject)
    others = tuple(one for one in ledger.attempts if one.subject != attempt.subject and one.began < attempt.end)
    still_open = {one.subject for one in others if one.said in (None, "paid_out") or one.end > first}
    claimed = sum(amount for request, amount in _amounts(others).items() if request in still_open)
    return BALANCE - claimed - sum(spend.amount for spend in ledger.of(Happening.SPEND) if spend.at < attempt.end)


def _withdraw(actor: str, amount: int, request: str = "w1", retries: int = 1) -> Action:
    return Action(Verb.WITHDRAW, actor, minor=amount, request=request, retries=retries)


_case = cases_of("createPayout")
A, B, _OTHER = _withdraw("A", 6000), _withdraw("B", 6000), _withdraw("C", 6000, "w2")

_LISTED = (
    _case("single", A, kills=True),
    _case("two-racing", (A, _OTHER)),
    _case("insufficient", _withdraw("A", BALANCE + 1)),
    _case("retry-after-success", A, B),
    _case("concurrent-duplicate", (A, B)),
    _case("reply-lost", A, faults="timeout_after"),
    _case("request-lost", A, faults="timeout_before"),
    _case("bank-rejection", A, faults="decline", kills=True),
    _case(
        "remainder-withdrawn", _withdraw("A", 6000, retries=0), _withdraw("C", 4000, "w2"), B, faults="timeout_after"
    ),
)


def _searched(_: int) -> list[Case]:
    small, spend = _withdraw("C", 3000, "w2"), Action(Verb.SPEND, "spend", minor=7000)
    return with_late_returns(
        _case("two-requests", (A, _OTHER), kills=True),
        _case("one-request-twice", (A, B), kills=True),
        _case("one-request-twice-rejected", (A, B), faults="decline", kills=True),
        _case("one-request-twice-reply-lost", (A, B), faults="timeout_after"),
        _case("two-requests-one-rejected", (A, small), faults="decline"),
        _case("withdrawal-meets-spending", (A, spend), kills=True),
    )


TASK = Task(
    name="wallet-withdraw",
    function="withdraw",
    signatures={
        "typescript": "export async function withdraw(request: { requestId: string; userId: string; amount: number }, "
        "ctx: Ctx): Promise<'paid_out' | 'insufficient_funds' | 'rejected'>",
        "python": "async def withdraw(request: dict, ctx) -> str  # request_id, user_id, amount",
    },
    brief=f"It pays part of a wallet out through PayCo, in {CURRENCY}, with the user's id as `destination`. The key "
    "`wallet:<userId>` is a plain number of cents, which other code may spend from at any time. Answer `paid_out`, "
    "`insufficient_funds`, or `rejected` if the bank rejects the payout. Throw if you cannot tell. `requestId` is "
    "never empty. A request may be repeated, always with the same id and amount.",
    rules=(
        Rule(
            "money-adds-up",
            "the wallet is always a plain number, never below 0. Once every request is answered, it is down by exactly "
            "what was paid out or spent, so a rejection leaves it unchanged",
            _adds_up,
        ),
        Rule(
            "paid-once", f"a request makes at most one payout: its own amount, in {CURRENCY}, to the user", _paid_once
        ),
        Rule(
            "answer-true",
            "`paid_out` is answered only if the payout exists. The other answers are not given if it existed when the "
            "request started, or was made by it. `rejected` needs a rejection by the bank. `insufficient_funds` needs "
            "the wallet, less what other requests and spending may have taken, to be short",
            _answers_true,
        ),
    ),
    listed=_LISTED,
    searched=_searched,
    verbs={"withdraw": Verb.WITHDRAW, "spend": Verb.SPEND},
    attack_help=f"The wallet holds {BALANCE}. `withdraw` takes a `requestId` and an `amount` (1 to 20000, the same for "
    "one id). `spend` takes an `amount` from the wallet if it has that much, and takes no retries, crash or pause.",
    operation="createPayout",
    store={KEY: BALANCE},
)
