"""Puts the shop's rows back as they were at the start, from copies of its tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tillproof.services.mariadb.catalog import Catalog, Table, quoted
from tillproof.services.mariadb.journal import Entry, literal
from tillproof.services.mariadb.server import OBSERVER, Client

_FEW_ROWS = 100


class Start:
    def __init__(self, admin: Client, catalog: Catalog) -> None:
        self._admin, self._catalog = admin, catalog
        self._copies: dict[str, str] = {}
        """Of the tables that had rows."""
        for number, table in enumerate(catalog.tables.values()):
            name = quoted(table.name)
            if count := len(admin.rows(f"select 1 from {name} limit {_FEW_ROWS}")):
                copy = self._copies[table.name] = f"{OBSERVER}.start_{number}"
                is_indexed = count == _FEW_ROWS and _has_plain_key(table)
                # A table of InnoDB's takes longer to make, but can have any key that the shop's has.
                kind = f"(key ({_listed(table.key)})) engine = InnoDB" if is_indexed else "engine = MyISAM"
                admin.rows(f"create table {copy} {kind} select {_stored(table)} from {name}")

    def put_back(self, entries: Iterable[Entry], whole: Iterable[str]) -> None:
        """The rows of those entries, and all of those tables. Ids are not rewound: the shop may have cached them."""
        keys: dict[str, set[str]] = defaultdict(set)
        conditions = dict.fromkeys(whole, "true")
        for entry in entries:
            table = entry.table
            if not _has_plain_key(table):
                conditions[table.name.lower()] = "true"
                continue
            for row in filter(None, (entry.before, entry.after)):
                parts = (f"{quoted(name)} = {literal(table.columns[name], row[name])}" for name in table.key)
                keys[table.name.lower()].add(f"({' and '.join(parts)})")
        conditions = {name: " or ".join(sorted(own)) for name, own in keys.items()} | conditions
        tables = [self._catalog.tables[name] for name in conditions]
        if tables:
            undoing = (self._undoing(table, where) for table, where in zip(tables, conditions.values(), strict=True))
            with without_triggers(self._admin, tables):
                self._admin.rows(";".join(["begin", *undoing, "commit"]))

    def _undoing(self, table: Table, where: str) -> str:
        name, columns = quoted(table.name), _stored(table)
        deletion = f"delete from {name} where {where}"
        if copy := self._copies.get(table.name):
            return f"{deletion}; insert into {name} ({columns}) select {columns} from {copy} where {where}"
        return deletion


@contextmanager
def without_triggers(admin: Client, tables: Iterable[Table]) -> Iterator[None]:
    """The shop's own. MariaDB cannot switch them off, so they are dropped and made again."""
    triggers = [admin.rows(f"show create trigger {quoted(name)}")[0] for table in tables for name in table.triggers]
    for name, *_ in triggers:
        admin.rows(f"drop trigger {quoted(name)}")
    try:
        yield
    finally:
        for _, mode, definition, *_ in triggers:
            admin.rows("set @mode = @@sql_mode, sql_mode = %s", [mode])
            admin.rows(definition)
            admin.rows("set sql_mode = @mode")


def _has_plain_key(table: Table) -> bool:
    """Its values find the row again, once they have been text."""
    columns = [table.columns[name] for name in table.key]
    is_plain = (c.is_integer or c.type in ("char", "varchar", "uuid", "binary", "varbinary") for c in columns)
    return bool(columns) and all(is_plain)


def _stored(table: Table) -> str:
    return _listed(column.name for column in table.columns.values() if not column.is_generated)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))
