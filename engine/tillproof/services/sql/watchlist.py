"""What a target asks to have observed in its database, and how the rows that come back are read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation

from tillproof.core.history import Order
from tillproof.core.wording import shortened
from tillproof.errors import ShopBroken

_REQUIRED = ("id", "payment", "status")


@dataclass(frozen=True)
class WatchedTable:
    name: str
    table: str
    where: str
    order: str | None
    column: str | None = None
    """If given, changes to it are watched instead of inserts."""


@dataclass(frozen=True)
class Watchlist:
    """What the target asks to have observed."""

    orders: str
    tables: Sequence[WatchedTable] = ()
    rules: Mapping[str, str] = field(default_factory=dict)
    """By name, queries that must return no row."""


@dataclass(frozen=True)
class Insert:
    """A committed row, or change of a column, in a watched table."""

    id: int
    effect: str
    order: str | None
    backend: int
    query: str
    """What its observer knows the statement by."""
    direction: int
    """1 if a column rose, -1 if it fell."""
    size: float | None = None
    """By how much, if the column holds a number."""
    is_removal: bool = False
    """The row was deleted, and not inserted."""


def orders_in(
    columns: Sequence[str], rows: Iterable[Sequence[object]], starting: frozenset[Order]
) -> tuple[Order, ...]:
    """Of the result of `observe.orders`, those that are new or changed since the start."""
    if missing := [name for name in _REQUIRED if name not in columns]:
        raise ShopBroken(f"observe.orders has no column named `{missing[0]}`. It needs id, payment and status.")
    found = [_order(dict(zip(columns, row, strict=True))) for row in rows]
    new = (order for order in found if order not in starting)
    return tuple(sorted(new, key=lambda order: (len(order.id), order.id, repr(order))))


def shown(columns: Sequence[str], row: Sequence[object]) -> str:
    """A row that breaks one of the target's rules."""
    cells = (f"{column} = {cell}" for column, cell in zip(columns, row, strict=True))
    return shortened(" ".join(", ".join(cells).split()), 200)


def _order(row: Mapping[str, object]) -> Order:
    def text(name: str) -> str | None:
        value = row.get(name)
        if isinstance(value, bool):
            return str(value).lower()
        return None if value is None else str(value).strip()

    refunded = _minor(text("refunded") or "0") if "refunded" in row else None
    amount = _minor(text("amount"))
    return Order(text("id") or "", text("payment") or None, text("status"), amount, text("currency"), refunded)


def _minor(amount: str | None) -> int | None:
    try:
        if amount is None or Decimal(amount) == int(Decimal(amount)):
            return None if amount is None else int(Decimal(amount))
    except (InvalidOperation, ValueError, OverflowError):
        pass
    raise ShopBroken(f"observe.orders gave the amount {amount}. It must be in minor units: try round(amount * 100).")
