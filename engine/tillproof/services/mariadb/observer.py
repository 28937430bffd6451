"""Reads the shop's orders and effects straight from MariaDB, and puts the database back between runs."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import pymysql
from pymysql.constants import ER

from tillproof.core.history import Order
from tillproof.core.measure import Stock
from tillproof.core.steps import WRITES
from tillproof.errors import ShopBroken, Undecided
from tillproof.services.interface import Change, Write
from tillproof.services.mariadb import catalog, statements
from tillproof.services.mariadb.effects import Effect
from tillproof.services.mariadb.journal import Journal
from tillproof.services.mariadb.server import OBSERVER, Client, MariaDB
from tillproof.services.mariadb.undoing import Start, without_triggers
from tillproof.services.sql.statement import Statement
from tillproof.services.sql.watchlist import Insert, Watchlist, orders_in, shown

_LOST_CONNECTION = range(2000, 3000)
_DEFINITIONS = """
    select sum(variable_value), sum(if(variable_name = 'COM_TRUNCATE', variable_value, 0)),
           sum(if(variable_name = 'COM_DROP_TRIGGER', variable_value, 0))
    from information_schema.global_status
    where variable_name rlike '^COM_(CREATE|ALTER|DROP|RENAME|TRUNCATE)' and variable_name not like '%TEMPORARY%'
"""
"""The server counts these commands however they come, from a procedure too."""


class _Locked(Exception):
    """A held step has a table locked, with LOCK TABLES or DDL."""


class Observer:
    def __init__(self, admin: Client, reader: Client, watchlist: Watchlist) -> None:
        """The database as it is now becomes what `reset` returns to."""
        self.shows_refunds = False
        self.is_changed = False
        """In this run, the shop has changed its tables in a way that the journal does not tell."""
        self._admin, self._reader = admin, reader
        self._query, self._rules = watchlist.orders.strip().rstrip(";"), watchlist.rules
        session = "lock_wait_timeout = 5, innodb_lock_wait_timeout = 5, foreign_key_checks = 0"
        admin.rows(f"set sql_mode = 'NO_AUTO_VALUE_ON_ZERO', {session}; create database {OBSERVER}")
        admin.rows("set session transaction isolation level read committed")
        reader.rows("set lock_wait_timeout = 0; set session transaction read only")
        self.catalog = catalog.Catalog(admin)
        self.tables = self.catalog.names
        self._order_tables = self.catalog.read_by(self._query)
        try:
            with _blaming("observing its tables"):
                self._start = Start(admin, self.catalog)
                self._journal = Journal(admin, self.catalog)
            self._effects = []
            for watched in watchlist.tables:
                with _blaming(f"observe.effects `{watched.name}`"):
                    self._effects.append(Effect(watched, self.catalog, reader))
        except _Locked:
            raise Undecided("The shop keeps a table locked while it is idle, so it cannot be observed.") from None
        admin.rows("set lock_wait_timeout = 0")
        self._shape: object = catalog.shape(admin)
        self._definitions = admin.rows(_DEFINITIONS)[0]
        self._begin_run()
        self._starting: frozenset[Order] = frozenset()
        self._starting = frozenset(self.orders() or ())
        for name, row in (self.broken_rules() or {}).items():
            raise ShopBroken(f"observe.rules `{name}` returns a row before anybody has bought: {row}")

    def _begin_run(self) -> None:
        self._inserts: list[Insert] = []
        self._entries_read = self._looks = 0
        self._lost: set[str] = set()
        for effect in self._effects:
            effect.begin_run()

    def orders(self) -> tuple[Order, ...] | None:
        with suppress(_Locked), _blaming("observe.orders"):
            rows = self._read(self._query)
            self.shows_refunds = "refunded" in self._reader.columns
            return orders_in(self._reader.columns, rows, self._starting)
        return None

    def broken_rules(self) -> dict[str, str] | None:
        broken = {}
        with suppress(_Locked):
            for name, query in self._rules.items():
                with _blaming(f"observe.rules `{name}`"):
                    rows = self._read(query)
                if not self._reader.columns:
                    raise ShopBroken(f"observe.rules `{name}`: `never` must be a query, such as a SELECT.")
                if rows:
                    broken[name] = shown(self._reader.columns, rows[0])
            return broken
        return None

    def only_reads(self, label: str) -> bool:
        return statements.only_reads(label) and self.catalog.opaque.isdisjoint(statements.names(label))

    def names_orders(self, sql: str) -> bool:
        return not self._order_tables.isdisjoint(statements.names(sql))

    def literals(self, sql: str) -> frozenset[str]:
        return statements.literals(sql)

    def could_have_made(self, statement: Statement, insert: Insert) -> bool:
        has_written = any(outcome.startswith(WRITES) for outcome in statement.outcomes)
        return has_written and insert.query in statements.names(statement.label)

    def writes(self) -> int:
        """Where the journal cannot tell, any commit may have written."""
        try:
            with _blaming("observing its tables"):
                self._journal.catch_up()
        except _Locked:
            self._looks += 1
        self._looks += self.is_changed
        return len(self._journal.entries) + self._looks

    def inserts(self) -> list[Insert]:
        with suppress(_Locked):
            for entry in self._journal.entries[self._entries_read :]:
                own = self._effects if entry.backend != self._admin.id else []
                found: list[Insert] = []
                for effect in own:
                    with _blaming(f"observe.effects `{effect.name}`"):
                        if insert := effect.in_entry(entry, len(self._inserts) + len(found)):
                            found.append(insert)
                self._inserts += found
                self._entries_read += 1
            self._note_lost_rows()
        return self._inserts

    def _note_lost_rows(self) -> None:
        for effect in self._effects:
            is_unsure = self.is_changed or effect.table.name.lower() in self._journal.cascaded
            with _blaming(f"observe.effects `{effect.name}`"):
                if is_unsure and effect.name not in self._lost and effect.has_lost_rows():
                    self._lost.add(effect.name)
                    self._inserts.append(Insert(len(self._inserts), effect.name, None, 0, "", 0, is_removal=True))

    def check_definitions(self) -> str:
        """After a statement that may have been DDL. Gives why the run is no evidence, if so."""
        before, self._definitions = self._definitions, self._admin.rows(_DEFINITIONS)[0]
        if before == self._definitions:
            return ""
        # CREATE TABLE IF NOT EXISTS is counted too, and changes nothing.
        self.is_changed |= before[1:] != self._definitions[1:] or catalog.shape(self._admin) != self._shape
        if before[2] != self._definitions[2] or catalog.our_triggers(self._admin) != self._journal.triggers:
            return "The shop dropped a trigger or a table during a run, so what it wrote cannot be observed."
        return ""

    def written(self) -> frozenset[str]:
        self.writes()
        noted = frozenset(entry.table.name.lower() for entry in self._journal.entries)
        return self.tables if self.is_changed else noted | self._journal.cascaded

    def net_changes(self) -> list[Change] | None:
        return None if self.is_changed or self._looks else self._journal.net_changes()

    def rows_written(self) -> list[Write]:
        self.writes()
        return list(self._journal.writes())

    def lowered(self) -> Iterator[Stock]:
        for effect in self._effects:
            yield from effect.lowered()

    def leave_one(self, item: Stock) -> bool:
        effect = next((effect for effect in self._effects if effect.name == item.effect), None)
        if effect is None:
            return False
        before = self.writes()
        with without_triggers(self._admin, [effect.table]), suppress(pymysql.IntegrityError, pymysql.OperationalError):
            self._admin.rows(f"set @noted = 1; {effect.leaving_one(item)}")
        self._admin.rows("set @noted = null")
        self._definitions = self._admin.rows(_DEFINITIONS)[0]
        return self.writes() > before

    def reset(self) -> None:
        """Raises if the shop has changed its tables, since only a fresh database undoes that."""
        if self.is_changed:
            raise Undecided("An earlier run altered the shop's tables, so they cannot be put back.")
        self._admin.rows("set lock_wait_timeout = 5")
        journal = self._journal
        journal.catch_up()
        self._start.put_back(journal.entries, journal.cascaded)
        if any(table.triggers for table in self.catalog.tables.values()):
            self._definitions = self._admin.rows(_DEFINITIONS)[0]
        journal.clear()
        self._admin.rows("set lock_wait_timeout = 0")
        self._begin_run()

    def _read(self, query: str) -> list[Sequence[Any]]:
        return [[_as_text(cell) for cell in row] for row in self._reader.rows(query)]


@contextmanager
def observing(server: MariaDB, watchlist: Watchlist) -> Iterator[Observer]:
    with closing(server.connect()) as admin, closing(server.connect(OBSERVER)) as reader:
        yield Observer(admin, reader, watchlist)


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except pymysql.DatabaseError as error:
        if error.args[0] in _LOST_CONNECTION:
            raise
        if error.args[0] == ER.LOCK_WAIT_TIMEOUT:
            raise _Locked from None
        raise ShopBroken(f"{key} failed in MariaDB: {error.args[-1]}.") from None


def _as_text(cell: object) -> object:
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell
