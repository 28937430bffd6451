"""What MariaDB's catalog says of the shop's tables. A table is known by its name in lower case."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from tillproof.services.interface import Table as Description
from tillproof.services.mariadb import statements
from tillproof.services.mariadb.server import Client

OUR_TRIGGERS = "tillproof_"

_INTEGERS = ("tinyint", "smallint", "mediumint", "int", "bigint")
_NUMBERS = (*_INTEGERS, "decimal", "float", "double")
_TIMES = ("date", "datetime", "timestamp", "time", "year")
_TEXTS = ("uuid", "inet4", "inet6")
"""Beside those with a collation."""

_TABLES = "select table_name, table_type, engine from information_schema.tables where table_schema = database()"
_COLUMNS = """
    select table_name, column_name, data_type, column_type, collation_name, extra, is_generated
    from information_schema.columns where table_schema = database() order by table_name, ordinal_position
"""
_INDEXES = """
    select table_name, index_name, column_name, sub_part from information_schema.statistics
    where table_schema = database() and non_unique = 0 order by table_name, index_name, seq_in_index
"""
_FOREIGN_KEYS = """
    select table_name, constraint_name, column_name, referenced_table_name, referenced_column_name
    from information_schema.key_column_usage where table_schema = database() and referenced_table_name is not null
"""
_CASCADES = """
    select constraint_name, delete_rule in ('CASCADE', 'SET NULL'), update_rule in ('CASCADE', 'SET NULL')
    from information_schema.referential_constraints where constraint_schema = database()
"""
_TRIGGERS = """
    select event_object_table, trigger_name from information_schema.triggers
    where trigger_schema = database() order by action_order, trigger_name
"""
_ROUTINES = "select routine_name, routine_definition from information_schema.routines where routine_schema = database()"
_VIEWS = "select table_name, view_definition from information_schema.views where table_schema = database()"


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    whole_type: str
    collation: str | None
    is_serial: bool
    is_generated: bool

    @property
    def is_integer(self) -> bool:
        return self.type in _INTEGERS

    @property
    def is_number(self) -> bool:
        return self.type in _NUMBERS

    @property
    def is_binary(self) -> bool:
        return not (self.collation or self.type in (*_NUMBERS, *_TIMES, *_TEXTS))

    @property
    def kind(self) -> str:
        if self.whole_type == "tinyint(1)":
            return "flag"
        if self.is_number or self.type in _TIMES:
            return "number" if self.is_number else "time"
        return "text" if self.collation else "other"


@dataclass(frozen=True)
class Table:
    name: str
    columns: Mapping[str, Column]
    """By name in lower case, as the other fields have them."""
    is_transactional: bool
    key: tuple[str, ...]
    unique: frozenset[str]
    """The columns by which two writes to different rows could still collide."""
    keys: frozenset[str]
    """Those of them that name a row by themselves."""
    triggers: tuple[str, ...]
    """The shop's own, in the order in which they fire."""


@dataclass(frozen=True)
class ForeignKey:
    child: str
    column: str
    parent: str
    parents_column: str
    follows_delete: bool
    follows_update: bool


class Catalog:
    def __init__(self, admin: Client) -> None:
        kinds = admin.rows(_TABLES)
        columns, indexes, triggers = (_by_table(admin.rows(query)) for query in (_COLUMNS, _INDEXES, _TRIGGERS))
        self.tables = {
            name.lower(): _table(name, engine, columns[name], indexes[name], triggers[name])
            for name, kind, engine in kinds
            if kind in ("BASE TABLE", "SYSTEM VERSIONED")
        }
        self.names = frozenset(name.lower() for name, _, _ in kinds)
        self._views = {name.lower(): text for name, text in admin.rows(_VIEWS)}
        routines = {name.lower(): set(statements.names(text or "")) for name, text in admin.rows(_ROUTINES)}
        writing = {"insert", "replace", "update", "delete", "execute"}
        while new := {name for name, words in routines.items() if words & writing} - writing:
            writing |= new
        self.writing_routines = frozenset(writing & routines.keys())
        """Those that write, or call one that does."""
        self.opaque = frozenset(routines) | (self.names - self.tables.keys())
        """Views, sequences and routines: names that hide which tables are touched."""
        rules = {name: (on_delete == "1", on_update == "1") for name, on_delete, on_update in admin.rows(_CASCADES)}
        self.foreign_keys = [
            ForeignKey(child.lower(), column.lower(), parent.lower(), other.lower(), *rules[name])
            for child, name, column, parent, other in admin.rows(_FOREIGN_KEYS)
        ]

    def read_by(self, sql: str) -> frozenset[str]:
        """Through views too."""
        named = frozenset(statements.tables(sql, self.names))
        found: set[str] = set()
        while new := named - found:
            found |= new
            named = frozenset(name for view in new for name in statements.tables(self._views.get(view, ""), self.names))
        return frozenset(found)

    def parents_of(self, tables: frozenset[str]) -> frozenset[str]:
        return frozenset(key.parent for key in self.foreign_keys if key.child in tables)

    def children_of(self, tables: frozenset[str]) -> frozenset[str]:
        return frozenset(key.child for key in self.foreign_keys if key.parent in tables)

    def cascading_from(self, tables: Iterable[str]) -> frozenset[str]:
        """With themselves, all that a change to them can change by foreign keys. No trigger fires for that."""
        found = set(tables)
        cascading = [key for key in self.foreign_keys if key.follows_delete or key.follows_update]
        while new := {key.child for key in cascading if key.parent in found} - found:
            found |= new
        return frozenset(found)

    def described(self, table: Table) -> Description:
        own = (key for key in self.foreign_keys if key.child == table.name.lower() and key.parent in self.tables)
        return Description(
            _as_written(table.name),
            {column.name: column.kind for column in table.columns.values()},
            tuple(table.columns[name].name for name in table.key),
            {table.columns[key.column].name: _as_written(self.tables[key.parent].name) for key in own},
            "`",
        )


def shape(admin: Client) -> object:
    """Differs once the shop has made, dropped or altered something."""
    return [sorted(admin.rows(query), key=repr) for query in (_COLUMNS, _INDEXES, _FOREIGN_KEYS, _TRIGGERS, _ROUTINES)]


def our_triggers(admin: Client) -> set[str]:
    return {name for _, name in admin.rows(_TRIGGERS) if name.startswith(OUR_TRIGGERS)}


def _as_written(name: str) -> str:
    return name if name.isidentifier() and name.lower() not in ("order", "group", "key", "keys") else quoted(name)


def _by_table(rows: Iterable[tuple[str, ...]]) -> dict[str, list[list[str]]]:
    found = defaultdict(list)
    for table, *rest in rows:
        found[table].append(rest)
    return found


def _table(
    name: str, engine: str, columns: list[list[str]], indexes: list[list[str]], triggers: list[list[str]]
) -> Table:
    unique = defaultdict(list)
    for index, column, _ in indexes:
        unique[index].append(column.lower())
    prefixed = {index for index, _, prefix in indexes if prefix}
    return Table(
        name,
        {
            column.lower(): Column(column, kind, whole, collation, "auto_increment" in extra, generated != "NEVER")
            for column, kind, whole, collation, extra, generated in columns
        },
        engine == "InnoDB",
        tuple(unique.get("PRIMARY", ())),
        frozenset(column for own in unique.values() for column in own),
        frozenset(own[0] for index, own in unique.items() if len(own) == 1 and index not in prefixed),
        tuple(trigger for (trigger,) in triggers),
    )
