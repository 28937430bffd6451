"""What a store behind a gate asks of the part that reads its database."""

from collections.abc import Iterable
from typing import Protocol

from tillproof.core.history import Order
from tillproof.core.measure import Stock
from tillproof.services.interface import Change, Write
from tillproof.services.sql.statement import Statement
from tillproof.services.sql.watchlist import Insert


class Observer(Protocol):
    shows_refunds: bool

    def orders(self) -> tuple[Order, ...] | None:
        """Those that are new or changed since the start. None while a held step has the table locked."""

    def broken_rules(self) -> dict[str, str] | None:
        """Each with its first row. None while a held step has a table locked."""

    def writes(self) -> int:
        """Catches up with the run's commits. The number grows whenever one has written."""

    def inserts(self) -> Iterable[Insert]:
        """All of this run."""

    def written(self) -> frozenset[str]:
        """The tables written in this run, by triggers and cascades too."""

    def net_changes(self) -> list[Change] | None: ...

    def rows_written(self) -> list[Write]: ...

    def lowered(self) -> Iterable[Stock]: ...

    def leave_one(self, item: Stock) -> bool: ...

    def reset(self) -> None: ...

    def only_reads(self, label: str) -> bool: ...

    def names_orders(self, sql: str) -> bool: ...

    def literals(self, sql: str) -> frozenset[str]: ...

    def could_have_made(self, statement: Statement, insert: Insert) -> bool:
        """Asked of the statements of the connection that did."""
