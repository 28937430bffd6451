"""Finds the order: the row that holds the payment's id, and its status, which changes with the money."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation

from pglast.keywords import RESERVED_KEYWORDS

from tillproof.core.money import PLACES, Money
from tillproof.core.subscriptions import SERVED
from tillproof.drafting.watched import AFTER_AN_ID, Row, Sales, Watched
from tillproof.services.interface import Table

_STATUS = re.compile(r"(?i)stat|paid|complete|confirm|captur|settle")
_PAYMENT_STATUS = re.compile(r"(?i)pay|paid")
_AMOUNT = re.compile(r"(?i)grand|total|amount|cents|minor")
_ORDERS = re.compile(r"(?i)order|purchase|booking|sale|donation|subscription|membership")
_NAMES_AN_ORDER = re.compile(r"(?i)order|reference|custom_id|invoice|booking")
_NAMES_A_BUYER = re.compile(r"(?i)user|customer|email")
_STILL_OPEN = re.compile(r"(?i)pend|process|wait|attente|open|unpaid|creat|new|draft")
_NAMES_AN_END = re.compile(r"(?i)end|until|expir|valid")
_ROW_IS_THERE = "paid"


@dataclass(frozen=True)
class Place:
    """Where a purchase is kept."""

    table: Table
    payment: str
    """The column that holds the payment's id."""
    link: str = ""
    parent: Table | None = None
    """Where the payment has a table of its own, with no status: its foreign key, and the table that this leads to."""

    @property
    def main(self) -> Table:
        return self.parent or self.table

    def rows(self, run: Watched, *, every_version: bool = False) -> list[Row]:
        """Of the main table."""
        read = run.versions if every_version else run.left
        key = self.link or next(iter(self.table.key), self.payment)
        own = {row[key] for row in run.versions(self.table.name) if run.names_payment(row[self.payment])}
        return [row for row in read(self.main.name) if row[self.id] in own]

    @property
    def id(self) -> str:
        return next(iter(self.main.key), self.payment)


@dataclass(frozen=True)
class Orders:
    place: Place
    query: str
    paid: list[str]
    failed: list[str]
    refunded: list[str]
    has_amount: bool
    status: str | None
    """None if there is no such column, so that to have a row is to be paid."""
    is_stuck: bool
    """The row is there before the money, and nothing in it changes."""
    reference: str | None = None
    """What the row holds in place of the payment's id."""
    outlasts: bool = False
    """The row is as it was when its subscription has long ended."""

    def is_unpaid_in(self, run: Watched) -> bool:
        return any(_shown(self.place.main, self.status, row) not in self.paid for row in self.place.rows(run))


def of(sales: Sales) -> Orders | None:
    """None if no row holds the payment's id, or anything else by which the shop's call named its order."""
    by_id = _likeliest(sales)
    if by_id and by_id.status and not by_id.is_stuck:
        return by_id
    names = [name for name in sales.paid.references if _differs_each_time(name, sales)]
    for name in sorted(names, key=lambda name: (not _NAMES_AN_ORDER.search(name), bool(_NAMES_A_BUYER.search(name)))):
        if (found := _likeliest(sales.by_reference(name))) and found.status and not found.is_stuck:
            return replace(found, reference=name)
    return by_id


def _differs_each_time(name: str, sales: Sales) -> bool:
    values = [run.references.get(name) for run in sales.every_paid]
    return all(values) and len(set(values)) == len(values) > 1


def _likeliest(sales: Sales) -> Orders | None:
    found = [_read(place, sales) for place in _places(sales.paid) if place.rows(sales.paid)]

    def likeness(orders: Orders) -> tuple[bool, ...]:
        is_named_so = bool(_ORDERS.search(orders.place.main.name))
        return not orders.is_stuck and bool(orders.status), is_named_so, orders.has_amount, not orders.place.parent

    return max(found, key=likeness, default=None)


def _places(paid: Watched) -> Iterator[Place]:
    assert paid.payment
    for table in paid.tables.values():
        rows = paid.left(table.name)
        # The payment's own id is there from the start, where a capture's comes only with the money.
        # A subscription's id is better still, since a customer's stands for all that the customer ever had.
        best = (paid.payment.subscription.id,) if paid.payment.subscription else ()
        columns = [
            name for one in (*best, paid.payment.id) for name in table.columns if any(row[name] == one for row in rows)
        ]
        columns += [name for name in table.columns if any(paid.names_payment(row[name]) for row in rows)]
        for column in columns[:1]:
            yield Place(table, column)
            for link, other in table.refers_to.items():
                if other in paid.tables and paid.added(other) and len(paid.tables[other].key) == 1:
                    yield Place(table, column, link, paid.tables[other])


def _read(place: Place, sales: Sales) -> Orders:
    assert sales.paid.payment
    main, row, sold = place.main, place.rows(sales.paid)[0], sales.paid.payment
    taken = sold.subscription.latest.price if sold.subscription else sold.taken
    status, changes = _status(place, sales)

    def column(name: str, table: Table = main) -> str:
        return (f"{'o' if table is main else 'p'}." if place.parent else "") + sql_name(name, table)

    def statuses(*runs: Watched, every_version: bool = False) -> list[str]:
        rows = (one for run in runs for one in place.rows(run, every_version=every_version))
        return list(dict.fromkeys(_shown(main, status, one) for one in rows))

    chosen = {"id": column(place.id), "payment": column(place.payment, place.table)}
    if any(AFTER_AN_ID in one[place.payment] for one in sales.paid.versions(place.table.name)):
        chosen["payment"] = f"split_part({chosen['payment']}, '{AFTER_AN_ID}', 1)"
    chosen["status"] = column(status) if status else f"'{_ROW_IS_THERE}'"
    if status and main.columns[status] == "time":
        chosen["status"] = f"({column(status)} is not null)"
    paid = statuses(*sales.every_paid, *filter(None, [sales.renewed]))
    # The provider's own words, of which a purchase shows only one or two.
    paid = list(SERVED) if sales.ended and set(paid) <= set(SERVED) else paid
    outlasts = sales.ended is not None and any(one in paid for one in statuses(sales.ended))
    if outlasts and (end := _end_of_access(place, sales)):
        chosen["status"], paid, outlasts, changes = f"coalesce({column(end)} > now(), false)", ["true"], False, True
    if amount := _holding(main, row, taken):
        chosen["amount"] = _in_minor_units(column(amount), main.columns[amount], row[amount], taken)
    if currency := next((name for name, value in row.items() if value.upper() == taken.currency), None):
        chosen["currency"] = column(currency)
    for later, payment in ((one, sales.part_refunded.payment) for one in place.rows(sales.part_refunded)[:1]):
        if payment and payment.refunds and (name := _holding(main, later, payment.refunded)):
            chosen["refunded"] = _in_minor_units(column(name), main.columns[name], later[name], payment.refunded)
    source = main.name
    if place.parent:
        source += f" o left join {place.table.name} p on {column(place.link, place.table)} = {column(place.id)}"
    parts = (role if text == role else f"{text} as {role}" for role, text in chosen.items())

    on_the_way = [*paid, *statuses(*sales.every_paid, every_version=True)]
    failed = [one for one in statuses(*sales.unpaid) if one not in on_the_way and not _STILL_OPEN.search(one)]
    refunded = [one for one in statuses(sales.refunded) if one not in on_the_way]
    is_stuck = not changes and bool(place.rows(sales.abandoned))
    query = f"select {', '.join(parts)} from {source}"
    return Orders(place, query, paid, failed, refunded, bool(amount), status, is_stuck, outlasts=outlasts)


def _end_of_access(place: Place, sales: Sales) -> str | None:
    """A time that a renewal moves on."""
    rows = place.rows(sales.renewed, every_version=True) if sales.renewed else []
    times = (name for name, kind in place.main.columns.items() if kind == "time" and _NAMES_AN_END.search(name))
    return next((name for name in times if len({row[name] for row in rows} - {""}) > 1), None)


def _status(place: Place, sales: Sales) -> tuple[str | None, bool]:
    """The column, and whether it was seen to change with the money."""
    table = place.main
    runs = (sales.paid, *sales.unpaid, *filter(None, [sales.ended]))
    others = [row for run in runs for row in place.rows(run, every_version=True)]
    paid = [row for run in sales.every_paid for row in place.rows(run)]
    changing, named = [], []
    for name, kind in table.columns.items():
        values = {_shown(table, name, row) for row in paid}
        is_word = len(values) == 1 and all(re.fullmatch(r"[\w -]{1,30}", value) for value in values)
        if not is_word or name in table.refers_to or not (_STATUS.search(name) or kind in ("text", "flag")):
            continue
        # A text that is merely filled in with the money, such as a name, is no status.
        before = {_shown(table, name, row) for row in others} - values
        if before - {""} or (before and _STATUS.search(name)):
            changing.append(name)
        elif re.search(r"(?i)status$", name):
            named.append(name)

    def likeness(name: str) -> tuple[bool, ...]:
        is_status = bool(_STATUS.search(name))
        return is_status, table.columns[name] != "time", is_status and bool(_PAYMENT_STATUS.search(name))

    return max(changing or named, key=likeness, default=None), bool(changing)


def _shown(table: Table, status: str | None, row: Row) -> str:
    """As the query would give it."""
    if status is None:
        return _ROW_IS_THERE
    if table.columns[status] in ("time", "flag"):
        return "false" if row[status] in ("", "f") else "true"
    return row[status].strip()


def _holding(table: Table, row: Row, money: Money) -> str | None:
    kinds = table.columns.items()
    numbers = (name for name, kind in kinds if (kind == "number" or _AMOUNT.search(name)) and name not in table.key)
    holding = [name for name in numbers if number(row[name]) in (money.minor, Decimal(money.decimal))]
    # Where there is no tax or shipping, a subtotal is the same as the total.
    fitting = [name for name in holding if name not in table.refers_to and "sub" not in name.lower()]
    return max(fitting, key=lambda name: len(_AMOUNT.findall(name)), default=None)


def _in_minor_units(column: str, kind: str, value: str, money: Money) -> str:
    if "$" in value or kind != "number":  # `$` is in Postgres's own type for money
        column = f"cast({column} as decimal(20, 4))"
    return column if number(value) == money.minor else f"round({column} * {10 ** PLACES.get(money.currency, 2)})"


def number(text: str) -> Decimal | None:
    with suppress(InvalidOperation):
        return value if (value := Decimal(re.sub(r"[$,]", "", text))).is_finite() else None
    return None


def sql_name(name: str, table: Table) -> str:
    is_plain = re.fullmatch(r"[a-z_][a-z0-9_]*", name) and name not in RESERVED_KEYWORDS and name != "key"
    return name if is_plain else table.quote + name.replace(table.quote, table.quote * 2) + table.quote
