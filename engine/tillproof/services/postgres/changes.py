"""The rows that a run has put in and taken out, read from the undo log."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator

from tillproof.services.interface import Change
from tillproof.services.postgres.server import Connection

_MOST_WRITES = 1000
"""More take longer to compare than a run takes to play."""

_COLUMNS = """
    select attrelid, relname, attname, attidentity <> ''
           or exists (select from pg_attrdef where (adrelid, adnum) = (attrelid, attnum)
                      and pg_get_expr(adbin, adrelid) like '%%nextval(%%')
           or exists (select from pg_constraint where conrelid = attrelid and contype = 'f' and attnum = any(conkey))
    from pg_attribute join pg_class on pg_class.oid = attrelid
    where attrelid = any(%s) and attnum > 0 and not attisdropped order by attnum
"""


def cells_of(row: str) -> list[str]:
    """Of a row as Postgres writes it. Raises `csv.Error` if a cell is very long."""
    return next(csv.reader([row[1:-1]], escapechar="\\"), [])


class Changes:
    def __init__(self, admin: Connection) -> None:
        self._admin = admin
        self._tables: dict[int, str] = {}
        self._columns: dict[int, dict[str, bool]] = defaultdict(dict)
        """For each column, whether it holds serial numbers."""

    def net(self) -> list[Change] | None:
        """A row that was written and then replaced counts for nothing. None if the log does not tell all."""
        query = "select relation, old_row, new_row from tillproof.written limit %s"
        writes = self._admin.execute(query, [_MOST_WRITES]).fetchall()
        if len(writes) == _MOST_WRITES:
            return None
        counts: Counter[tuple[int, str]] = Counter()
        for relation, old, new in writes:
            if not old and not new:  # TRUNCATE, or a new table
                return None
            counts[relation, old] -= 1
            counts[relation, new] += 1
        if unknown := list({relation for relation, _ in counts} - self._tables.keys()):
            for relation, table, column, is_serial in self._admin.execute(_COLUMNS, [unknown]):
                self._tables[relation] = table
                self._columns[relation][column] = is_serial
        try:
            return list(self._changes(counts))
        except csv.Error:  # a cell too long to compare
            return None

    def _changes(self, counts: Counter[tuple[int, str]]) -> Iterator[Change]:
        for (relation, row), count in counts.items():
            if row and count:
                cells = cells_of(row)
                # A serial number, or a foreign key, differs from run to run. Whether it is set does not.
                named = zip(self._columns[relation].items(), cells, strict=False)
                kept = ((name, "set" if cell and is_serial else cell) for (name, is_serial), cell in named)
                yield Change(self._tables[relation], tuple(kept), count)
