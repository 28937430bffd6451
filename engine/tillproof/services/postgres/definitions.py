"""Knows the shop's tables, with those that it makes during a run, and takes the new ones away again."""

from collections.abc import Iterable

from tillproof.errors import Undecided
from tillproof.services.postgres.reach import Reach
from tillproof.services.postgres.server import Connection

_OWN = "in (select oid from tillproof.shop_schemas)"
_TABLES = f"select relname from pg_class where relkind in ('r', 'p', 'v') and relnamespace {_OWN}"
_OPAQUE = (
    f"{_TABLES} and (relkind <> 'r' or relhassubclass) union select proname from pg_proc where pronamespace {_OWN}"
)
_MADE = "select identity from tillproof.made"
_NEW_TABLES = """
    select relname, (select relname from pg_class where oid = inhparent)
    from pg_class left join pg_inherits on inhrelid = oid
    where relkind in ('r', 'p') and oid in (select object from tillproof.made) order by oid
"""
_MISSES_AN_OBJECT = ("ERROR 42", "ERROR 3F", "ERROR 23514")
"""No such table, function or type; no such schema; no partition for a row."""


class Definitions:
    def __init__(self, admin: Connection) -> None:
        self._admin = admin
        self._starting_shape = self._shape()
        self._dropped: set[str] = set()
        self._is_altered = False
        self._begin_run()
        self.reach = Reach(admin, self.tables, self.opaque)
        """As it was at the start."""

    @property
    def is_changed(self) -> bool:
        """In this run."""
        return bool(self._commands)

    def _begin_run(self) -> None:
        self._commands = 0
        self.tables, self.opaque = self._names(_TABLES), self._names(_OPAQUE)
        """The second has views, parent tables and the shop's functions: names that hide which tables are touched."""
        self.made: frozenset[str] = frozenset()
        """Every object that this run has created."""
        self.new_tables: dict[str, str | None] = {}
        """The tables among them, each with its parent."""

    def catch_up(self, commands: int) -> None:
        """Given how many DDL commands the run has committed. Its earlier steps may name what it has dropped since."""
        if commands != self._commands:
            self._commands = commands
            self.tables |= self._names(_TABLES)
            self.opaque |= self._names(_OPAQUE)
            self.made |= self._names(_MADE)
            self.new_tables.update(self._admin.execute(_NEW_TABLES).fetchall())

    def with_partitions(self, tables: frozenset[str]) -> frozenset[str]:
        for name, parent in self.new_tables.items():
            if parent in tables:
                tables |= {name}
        return tables

    def reset(self) -> None:
        """Raises if the shop has altered what it started with, since only a fresh database undoes that."""
        if not self._commands:
            return
        self._dropped |= self._names(_MADE)
        self._admin.execute("call tillproof.drop_what_was_made(); delete from tillproof.redefinitions")
        self._begin_run()
        self._is_altered = self._shape() != self._starting_shape
        if self._is_altered:
            raise Undecided("An earlier run altered the shop's tables or functions, so they cannot be put back.")

    def may_differ_from_cold(self, outcomes: Iterable[str]) -> bool:
        """A shop that makes a table once in a process's life cannot know that `reset` took it away."""
        if self._is_altered or not self._dropped <= self.made:
            return True
        # One replica may have made it again, after another had missed it.
        return bool(self._dropped) and any(outcome.startswith(_MISSES_AN_OBJECT) for outcome in outcomes)

    def _shape(self) -> str:
        return str(self._admin.execute("table tillproof.shape").fetchall()[0][0])

    def _names(self, query: str) -> frozenset[str]:
        return frozenset(row[0] for row in self._admin.execute(query))
