"""Finds a target's effects among the journal's entries.

Their `where` and `order` are worked out here, after the commit. In a trigger, a subquery would take locks that the
shop never asked for, and so could hide a race.
"""

import re
from collections.abc import Iterator

from tillproof.core.measure import Stock
from tillproof.errors import ShopBroken
from tillproof.services.mariadb.catalog import Catalog, quoted
from tillproof.services.mariadb.journal import Entry, Row, literal
from tillproof.services.mariadb.server import SHOP, Client
from tillproof.services.sql import stock
from tillproof.services.sql.watchlist import Insert, WatchedTable


class Effect:
    def __init__(self, watched: WatchedTable, catalog: Catalog, reader: Client) -> None:
        self.name, self._watched, self._reader = watched.name, watched, reader
        table = catalog.tables.get(watched.table.removeprefix(f"{SHOP}.").strip('`"').lower())
        self._column = (watched.column or "").lower()
        if table is None or (self._column and self._column not in table.columns):
            missing = f"table named {watched.table!r}" + (f" with a column {watched.column!r}" if table else "")
            raise ShopBroken(
                f"observe.effects `{self.name}`: the shop has no {missing} when it has started. "
                "On MariaDB, `migrate` or `setup` must make it."
            )
        self.table = table
        reader.rows(f"select ({watched.order or 'null'}\n) from {quoted(table.name)} where ({watched.where}\n) limit 0")
        self._starting_rows = self._rows()
        self.begin_run()

    def begin_run(self) -> None:
        self._net_rows = 0
        self._falls: list[tuple[float, float]] = []

    def in_entry(self, entry: Entry, number: int) -> Insert | None:
        if entry.table is not self.table:
            return None
        before, after, column = entry.before, entry.after, self._column
        is_change = bool(before and after and column and before[column] != after[column])
        if not (is_change if column else not (before and after)):
            return None
        counts, order = self._judged(after or before or {})
        if not counts:
            return None
        order = order or (self._watched.order and "null")
        direction, size = self._change(before[column], after[column]) if before and after else (0, None)
        self._net_rows += bool(after) - bool(before)
        return Insert(number, self.name, order, entry.backend, self.table.name.lower(), direction, size, not after)

    def has_lost_rows(self) -> bool:
        """Beyond those that the journal tells of, as by a cascade."""
        return not self._column and self._rows() < self._starting_rows + self._net_rows

    def lowered(self) -> Iterator[Stock]:
        return stock.lowered(self.name, self._falls)

    def leaving_one(self, item: Stock) -> str:
        """SQL that sets the rows at that level to one purchase's worth."""
        column = quoted(self._column)
        worth = int(item.worth) if float(item.worth).is_integer() else item.worth
        level = f"{column} = {item.level} and ({self._watched.where}\n)"
        return f"update {quoted(self.table.name)} set {column} = {worth} where {level}"

    def _rows(self) -> int:
        counting = f"select count(*) from {quoted(self.table.name)} where ({self._watched.where}\n)"
        return 0 if self._column else int(self._reader.rows(counting)[0][0])

    def _judged(self, row: Row) -> tuple[bool, str | None]:
        """Whether the row counts, and its order."""
        where, order = self._watched.where, self._watched.order
        if where == "true" and (order is None or order.lower() in row):
            return True, order and row[order.lower()]
        cells = ", ".join(f"{literal(c, row[name])} as {quoted(c.name)}" for name, c in self.table.columns.items())
        query = f"select cast(({order or 'null'}\n) as char) from (select {cells}) as {quoted(self.table.name)}"
        found = self._reader.rows(f"{query} where ({where}\n)")
        return bool(found), found[0][0] if found else None

    def _change(self, was: str | None, became: str | None) -> tuple[int, float | None]:
        """Shops also keep numbers in columns of text."""
        if was is None or became is None:
            return 1, None
        if not all(re.fullmatch(r"-?\d+(\.\d+)?", cell) for cell in (was, became)):
            return -1 if became < was else 1, None
        if float(became) < float(was):
            self._falls.append((float(was), float(became)))
        return -1 if float(became) < float(was) else 1, round(float(became) - float(was), 9)
