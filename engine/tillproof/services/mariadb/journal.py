"""Every row that a run has written and committed, as triggers note it in a table that the shop cannot touch."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pymysql.converters import escape_string

from tillproof.services.interface import Change, Write
from tillproof.services.mariadb.catalog import OUR_TRIGGERS, Catalog, Column, Table, quoted
from tillproof.services.mariadb.server import OBSERVER, Client

Row = Mapping[str, str | None]
"""By column. Bytes are in hexadecimal."""

_MOST_COMPARED = 1000
"""More writes take longer to compare than a run takes to play."""
_BOOKS = {True: f"{OBSERVER}.journal", False: f"{OBSERVER}.journal_at_once"}
"""By whether a rollback undoes the write, and must therefore undo the note."""
# The id is no AUTO_INCREMENT, whose lock would make the shop's transactions wait for each other.
_COLUMNS = "(id bigint unsigned primary key, relation int, backend bigint, old_row longtext, new_row longtext)"


@dataclass(frozen=True)
class Entry:
    id: int
    table: Table
    backend: int
    before: Row | None
    after: Row | None


class Journal:
    def __init__(self, admin: Client, catalog: Catalog) -> None:
        """What `admin` writes is noted only while it has set @noted."""
        self.entries: list[Entry] = []
        self.cascaded: set[str] = set()
        """Tables that foreign keys may have changed, which no trigger tells."""
        self.triggers: set[str] = set()
        self._admin, self._catalog = admin, catalog
        self._tables = list(catalog.tables.values())
        is_all_transactional = all(table.is_transactional for table in self._tables)
        self._books = [_BOOKS[True]] if is_all_transactional else list(_BOOKS.values())
        admin.rows(f"create table {_BOOKS[True]} {_COLUMNS} engine = InnoDB")
        admin.rows(f"create table {_BOOKS[False]} {_COLUMNS} engine = MyISAM")
        for number, table in enumerate(self._tables):
            admin.rows(";".join(self._triggers(number, table)))

    def catch_up(self) -> None:
        """Transactions commit in another order than they write, so an entry's id does not tell that it is new."""
        seen = ", ".join(["0", *(str(entry.id) for entry in self.entries)])
        unseen = " union all ".join(f"select * from {book} where id not in ({seen})" for book in self._books)
        for number, relation, backend, old, new in self._admin.rows(f"{unseen} order by id"):
            table = self._tables[int(relation)]
            entry = Entry(int(number), table, int(backend), _row(table, old), _row(table, new))
            self.entries.append(entry)
            self.cascaded |= self._cascades(entry)

    def clear(self) -> None:
        self._admin.rows(";".join(f"delete from {book}" for book in self._books))
        self.entries, self.cascaded = [], set()

    def net_changes(self) -> list[Change] | None:
        """A row that was written and then replaced counts for nothing. None if the journal does not tell all."""
        if self.cascaded or len(self.entries) > _MOST_COMPARED:
            return None
        counts: Counter[tuple[str, tuple[tuple[str, str | None], ...]]] = Counter()
        for entry in self.entries:
            for row, count in ((entry.before, -1), (entry.after, 1)):
                if row:
                    counts[entry.table.name.lower(), tuple(row.items())] += count
        return [Change(table, self._comparable(table, row), count) for (table, row), count in counts.items() if count]

    def writes(self) -> Iterator[Write]:
        for entry in self.entries:
            before, after = (_named(entry.table, row or {}) for row in (entry.before, entry.after))
            yield Write(self._catalog.described(entry.table), before or None, after or None)

    def _comparable(self, table: str, row: tuple[tuple[str, str | None], ...]) -> tuple[tuple[str, str], ...]:
        """A serial number, or a foreign key, differs from run to run. Whether it is set does not."""
        serial = {name for name, column in self._catalog.tables[table].columns.items() if column.is_serial}
        serial |= {key.column for key in self._catalog.foreign_keys if key.child == table}
        return tuple((name, "set" if cell and name in serial else cell or "") for name, cell in row)

    def _cascades(self, entry: Entry) -> frozenset[str]:
        if entry.before is None:
            return frozenset()
        own = [key for key in self._catalog.foreign_keys if key.parent == entry.table.name.lower()]
        if entry.after is None:
            return self._catalog.cascading_from(key.child for key in own if key.follows_delete)
        changed = {name for name, cell in entry.after.items() if cell != entry.before[name]}
        return self._catalog.cascading_from(k.child for k in own if k.follows_update and k.parents_column in changed)

    def _triggers(self, number: int, table: Table) -> Iterator[str]:
        old, new = (_cells(table, side) for side in ("old", "new"))
        for event, rows in (("insert", f"null, {new}"), ("update", f"{old}, {new}"), ("delete", f"{old}, null")):
            self.triggers.add(name := f"{OUR_TRIGGERS}{number}_{event}")
            yield f"""
                create trigger {name} after {event} on {quoted(table.name)} for each row
                if connection_id() <> {self._admin.id} or @noted then
                    insert into {_BOOKS[table.is_transactional]}
                    values (uuid_short(), {number}, connection_id(), {rows});
                end if
            """


def literal(column: Column, cell: str | None) -> str:
    """SQL for the value that a cell of the journal stands for."""
    if cell is None:
        return "null"
    if column.is_binary:
        return f"0x{cell or '00'}" if column.type == "bit" else f"x'{cell}'"
    text = f"'{escape_string(cell)}'"
    if column.collation:
        return f"convert({text} using {column.collation.partition('_')[0]}) collate {column.collation}"
    return cell if column.is_number else text


def _cells(table: Table, side: str) -> str:
    """In hexadecimal, so that no value needs escaping and no two collations meet."""
    values = ((column, f"{side}.{quoted(column.name)}") for column in table.columns.values())
    texts = (value if column.is_binary else f"convert({value} using utf8mb4)" for column, value in values)
    return "concat_ws(',', {})".format(", ".join(f"ifnull(hex({text}), '-')" for text in texts))


def _row(table: Table, noted: str | None) -> Row | None:
    if noted is None:
        return None
    return {
        name: None if cell == "-" else cell if column.is_binary else bytes.fromhex(cell).decode(errors="replace")
        for (name, column), cell in zip(table.columns.items(), noted.split(","), strict=True)
    }


def _named(table: Table, row: Row) -> dict[str, str]:
    return {table.columns[name].name: cell or "" for name, cell in row.items()}
