"""currency-split: exact arithmetic in minor units."""

import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from random import Random
from typing import Any

from tillproof.core.cases import Case, Verb
from tillproof.core.ledger import Ledger
from tillproof.core.money import PLACES, Money
from tillproof.core.tasks.task import Rule, Task, example, told
from tillproof.core.verdicts import Objection

_BY_PLACES = [[code for code in PLACES if PLACES[code] == places] for places in sorted(set(PLACES.values()))]
_MOST_MINOR_UNITS = 2**53
"""Beyond it, a JavaScript number cannot hold the answer."""
_EXAMPLES_A_SEED = 40


def is_fair(order: dict[str, Any]) -> bool:
    """The task allows it."""
    texts = [order["discount"], *(line["amount"] for line in order["lines"])]
    if not all(re.fullmatch(r"\d{1,9}(\.\d{1,9})?", text) for text in texts):
        return False
    discount, *lines = amounts = [Money.of(Decimal(text), order["currency"]) for text in texts]
    is_exact = all(len(text) <= len(money.decimal) for text, money in zip(texts, amounts, strict=True))
    is_named = all(isinstance(line["sellerId"], str) for line in order["lines"])
    is_covered = min(lines).minor > 0 and discount.minor <= sum(line.minor for line in lines) <= _MOST_MINOR_UNITS
    return order["currency"] in PLACES and is_exact and is_named and is_covered


def expected(order: dict[str, Any]) -> tuple[int, dict[str, int]]:
    lines = [Money.of(Decimal(line["amount"]), order["currency"]).minor for line in order["lines"]]
    discount, total = Money.of(Decimal(order["discount"]), order["currency"]).minor, sum(lines)
    shares = [discount * line // total for line in lines]
    for index in sorted(range(len(lines)), key=lambda n: -(discount * lines[n] % total))[: discount - sum(shares)]:
        shares[index] += 1
    fees = [((line - share) * 29 + 500) // 1000 for line, share in zip(lines, shares, strict=True)]
    payouts: Counter[str] = Counter()
    for given, line, share, fee in zip(order["lines"], lines, shares, fees, strict=True):
        payouts[given["sellerId"]] += line - share - fee
    return sum(fees), dict(+payouts)


def _split(said: Any) -> tuple[object, dict[str, object]] | None:
    """Payouts may be a map or a list, and a seller who gets nothing may be left out."""
    try:
        given = said["payouts"]
        pairs = (
            given.items()
            if isinstance(given, dict)
            else [(p.get("sellerId") or p["seller_id"], p["amount"]) for p in given]
        )
        payouts = {seller: amount for seller, amount in pairs if amount != 0}
        return said.get("platformFee", said.get("platform_fee")), payouts if len(dict(pairs)) == len(pairs) else {}
    except (TypeError, LookupError, AttributeError):
        return None


def _exact(ledger: Ledger) -> Iterator[Objection]:
    for attempt in ledger.attempts:
        fee, payouts = right = expected(attempt.given[0])
        if _split(attempt.said) != right:
            how = "is wrong" if attempt.answer else "throws"
            detail = (
                f"{attempt.arguments} gave {told(attempt) or attempt.error}; the fee is {fee}, the payouts {payouts}"
            )
            yield Objection(f"The split {how}:\n{detail}", (attempt.end,))


def _order(scenario: str, name: str, currency: str, discount: str, *lines: str) -> Case:
    """A line is a seller's letter and an amount."""
    parts = [{"sellerId": line[0], "amount": line[1:]} for line in lines]
    return example(scenario, name, {"currency": currency, "lines": parts, "discount": discount})


_LISTED = tuple(
    _order(name, name.replace("-", " "), *order.split())
    for name, order in {
        "awkward-floats": "USD 0.58 a19.99 b4.35 a1.15 c8.20",
        "yen": "JPY 100 a1500 b2500 c333",
        "krona": "ISK 250 a4990 b1290",
        "shilling": "UGX 1000 a35000 b12500 a500",
        "kuwaiti-dinar": "KWD 1.005 a12.345 b0.500",
        "tunisian-dinar": "TND 0 a45.900 b7.5",
        "iraqi-dinar": "IQD 10 a2500.250 b1000",
        "tie": "EUR 0.02 a10.00 b10.00 c10.00",
    }.items()
)


def _every_currency() -> Iterator[Case]:
    """Whole amounts give no hint of the places. Amounts that use them all show any that are cut off."""
    for code in sorted(PLACES):
        discount, first, second = (Money(minor, code).decimal for minor in (1003, 1234567, 76543))
        yield _order("every-currency", f"whole {code}", code, "10", "a1500", "b333")
        if PLACES[code]:
            yield _order("every-currency", f"fractions of {code}", code, discount, f"a{first}", f"b{second}")


def _searched(seeds: int) -> list[Case]:
    """The small ones come first, so that the first failure is easy to read."""
    cases = []
    for number in range(_EXAMPLES_A_SEED * seeds):
        random = Random(number)
        currency, count = random.choice(random.choice(_BY_PLACES)), 1 + min(number // 8, random.randrange(6))
        # Equal lines make ties, and odd multiples of 500 make fees that end in a half.
        pool = (
            random.randint(1, 10 ** random.randint(1, 6)),
            random.randint(1, 5000),
            random.randrange(500, 90_000, 1000),
        )
        amounts = random.choices(pool, k=count)
        discount = random.choice(
            (0, sum(amounts), min(count, sum(amounts)) - 1, *random.choices(range(sum(amounts)), k=4))
        )
        lines = (random.choice("abc") + Money(amount, currency).decimal for amount in amounts)
        cases.append(
            _order("random-orders", f"order {number + 1}", currency, Money(discount, currency).decimal, *lines)
        )
    return cases


TASK = Task(
    name="currency-split",
    function="splitOrder",
    signatures={
        "typescript": "export function splitOrder(order: { currency: string; lines: { sellerId: string; "
        "amount: string }[]; discount: string }): "
        "{ platformFee: number; payouts: Record<string, number> }",
        "python": "def split_order(order: dict) -> dict  # currency, lines (seller_id, amount), discount; "
        "gives platform_fee, payouts",
    },
    brief="It splits a marketplace order between the platform and its sellers. Amounts are decimal strings in any ISO "
    "4217 currency, with at most that currency's places. Each line is above 0, the discount is at most their sum, and "
    "one seller may have several lines. Give `platformFee`, and `payouts` from each seller's id to its amount.",
    rules=(
        Rule(
            "exact",
            "results are whole numbers of the currency's ISO 4217 minor unit. The discount is spread over the lines in "
            "proportion, by largest remainder, with ties to the earlier line. The fee is 2.9% of each net line, "
            "rounded half up, and the seller gets the rest",
            _exact,
        ),
    ),
    listed=(*_LISTED, *_every_currency()),
    searched=_searched,
    verbs={"call": Verb.CALL},
)
