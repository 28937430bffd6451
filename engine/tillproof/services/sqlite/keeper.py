"""A program that does all that the engine needs done to a shop's SQLite file. It runs in a sandbox of its own.

The shop can write the file and its folder. A link there, or a journal that names another file, could lead SQLite
anywhere, so the engine never opens it. Questions and answers are lines of JSON.
"""

import json
import socket
import sqlite3
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

_QUERY_SECONDS = 30
_MOST_WRITES = 5000
_OWN = "tillproof_"
_LOG = """
    create table tillproof_log (id integer primary key, relation, effect, order_id, was, became, is_removal);
    create table tillproof_sizes (effect integer primary key, size);
"""


class Refused(Exception):
    """A mistake of the shop's, or of its target's."""


class Locked(Exception):
    pass


def _name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _connect(file: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(file, timeout=0, isolation_level=None)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.execute("pragma synchronous = off")
    return connection


def _copy(source: sqlite3.Connection, into: sqlite3.Connection) -> None:
    """Page by page and under SQLite's own locks, so the shop's open connections see the change."""

    def progress(status: int, _left: int, _pages: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise Locked

    source.backup(into, progress=progress)


def _is_lock(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


@contextmanager
def _blaming(what: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise Locked if _is_lock(error) else Refused(f"{what} failed in SQLite: {error}.") from None


class Keeper:
    """Each public method is a question."""

    def __init__(self, live: Path, kept: Path) -> None:
        """The shop cannot see the folder `kept`."""
        self._live, self._kept = live, kept
        self._connection: sqlite3.Connection | None = None
        self._inode = self._seen = 0
        self._version: object = None
        self._schema: list[Any] = []
        self._deadline = 0.0

    def answer(self, question: str, arguments: Sequence[Any]) -> dict[str, Any]:
        self._deadline = time.monotonic() + _QUERY_SECONDS
        try:
            with _blaming("Reading the shop's database"):
                return {"answer": getattr(self, question)(*arguments)}
        except Locked:
            return {"locked": True}
        except Refused as why:
            return {"refused": str(why)}

    def version(self) -> str:
        return sqlite3.sqlite_version

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def run_script(self, name: str, text: str) -> None:
        with _blaming(f"The shop's setup in {name}"), closing(_connect(self._live)) as connection:
            connection.executescript(text)

    def keep(self, name: str) -> None:
        (self._kept / name).unlink(missing_ok=True)
        with closing(_connect(self._live)) as live, closing(_connect(self._kept / name)) as kept:
            _copy(live, kept)

    def spread_ids(self, name: str) -> None:
        with closing(_connect(self._kept / name)) as kept:
            counting = "select name from sqlite_master where type = 'table' and sql like '%autoincrement%' order by 1"
            for number, (table,) in enumerate(kept.execute(counting).fetchall()):
                _count_from(kept, table, _counters(kept).get(table, 0) + 1000 * (11 + number))

    def begin(self, effects: Sequence[dict[str, Any]]) -> None:
        """What the file holds now, with our triggers, is what `roll_back` returns to."""
        self.close()
        self._connection = _connect(self._live)
        self._connection.set_progress_handler(lambda: time.monotonic() > self._deadline, 100_000)
        self._inode = self._live.lstat().st_ino
        tables = self._tables()
        self._db.executescript(f"begin immediate; {_LOG}")
        for number, table in enumerate(tables):
            for verb in ("insert", "update", "delete"):
                noting = f"insert into tillproof_log (relation) values ({_text(table)})"
                self._trigger(f"{verb}_{number}", f"after {verb}", table, noting)
        for number, effect in enumerate(effects):
            with _blaming(f"observe.effects `{effect['name']}`"):
                self._watch(number, effect, tables)
        self._db.execute("commit")
        self._schema, self._seen, self._version = self._definitions(), 0, None
        self.keep("warm")

    def roll_back(self) -> None:
        # Ids that came round again would meet whatever the shop has cached under them.
        counters = _counters(self._db)
        with closing(_connect(self._kept / "warm")) as warm:
            _copy(warm, self._db)
        if counters and self._rows("select 1 from sqlite_master where name = 'sqlite_sequence'"):
            self._db.execute("begin immediate")
            for table in counters.keys() & self._tables():
                _count_from(self._db, table, counters[table])
            self._db.execute("commit")
        self._seen, self._version = 0, self._rows("pragma data_version")

    def news(self) -> dict[str, Any]:
        """Whether the shop holds a lock that would make a writer wait, and what it has committed since last time."""
        if not self._live.exists() or self._live.lstat().st_ino != self._inode:
            return {"is_tampered": True}
        found: dict[str, Any] = {"is_locked": self._is_locked()}
        if (version := self._rows("pragma data_version")) != self._version:
            schema = self._definitions()
            if _ours(schema) != _ours(self._schema):
                return {"is_tampered": True}
            log = self._rows("select * from tillproof_log where id > ? order by id", self._seen)
            self._version, self._seen = version, log[-1][0] if log else self._seen
            found["commit"] = {
                "tables": sorted({row[1] for row in log if row[1]}),
                "effects": [row[2:] for row in log if not row[1]],
                "is_redefined": schema != self._schema,
            }
        return found

    def select(self, key: str, query: str, most: int) -> tuple[list[str], list[Any]]:
        """The target's own SQL."""
        self._db.execute("pragma query_only = on")
        try:
            with _blaming(key), closing(self._db.execute(query)) as cursor:
                if cursor.description is None:
                    raise Refused(f"{key} must be a query, such as a SELECT.")
                return [column[0] for column in cursor.description], cursor.fetchmany(most)
        finally:
            self._db.execute("pragma query_only = off")

    def leave_one(self, table: str, column: str, level: float, worth: float) -> bool:
        """It is no effect, so it is taken out of the log."""
        ((before,),) = self._rows("select coalesce(max(id), 0) from tillproof_log")
        change = f"update {_name(table)} set {_name(column)} = ? where cast({_name(column)} as real) = ?"
        try:
            changed = self._db.execute(change, [int(worth) if worth == int(worth) else worth, level]).rowcount
        except sqlite3.IntegrityError:
            return False
        self._db.execute("delete from tillproof_log where id > ?", [before])
        return changed > 0

    def writes(self) -> list[dict[str, Any]]:
        """How each written table differs from the start."""
        found = []
        with closing(_connect(self._kept / "warm")) as warm:
            for (table,) in self._rows("select distinct relation from tillproof_log where relation not null"):
                columns = self._rows("select name, type, pk from pragma_table_info(?)", table)
                key = self._key(table)
                query = f"select {', '.join((*key, *(_name(column[0]) for column in columns)))} from {_name(table)}"
                old, new = (
                    {row[: len(key)]: row[len(key) :] for row in side.execute(query)} for side in (warm, self._db)
                )
                rows = [(old.get(one), new.get(one)) for one in {**old, **new} if old.get(one) != new.get(one)]
                refers_to = dict(self._rows('select "from", "table" from pragma_foreign_key_list(?)', table))
                found.append({"table": table, "columns": columns, "refers_to": refers_to, "rows": rows[:_MOST_WRITES]})
        return found

    @property
    def _db(self) -> sqlite3.Connection:
        assert self._connection, "nothing is being observed"
        return self._connection

    def _rows(self, query: str, *values: object) -> list[Any]:
        return self._db.execute(query, values).fetchall()

    def _definitions(self) -> list[Any]:
        # ANALYZE makes tables of SQLite's own, and changes nothing for the shop.
        return self._rows("select name, sql from sqlite_master where name not like 'sqlite_stat_' order by name")

    def _is_locked(self) -> bool:
        try:
            self._db.executescript("begin exclusive; rollback")
        except sqlite3.OperationalError as error:
            if not _is_lock(error):
                raise
            return True
        return False

    def _tables(self) -> list[str]:
        """The shop's own. A virtual table can have no trigger, and the tables behind it must have none."""
        found = self._rows("select name, rootpage from sqlite_master where type = 'table' order by name")
        hidden = ("sqlite_", _OWN, *(f"{name}_" for name, page in found if not page))
        return [name for name, page in found if page and not name.startswith(hidden)]

    def _key(self, table: str) -> list[str]:
        try:
            self._rows(f"select _rowid_ from {_name(table)} limit 0")
        except sqlite3.OperationalError:  # WITHOUT ROWID
            return [_name(name) for (name,) in self._rows("select name from pragma_table_info(?) where pk", table)]
        return ["_rowid_"]

    def _trigger(self, name: str, firing: str, table: str, action: str, when: str = "1") -> None:
        self._db.execute(f"create trigger {_OWN}{name} {firing} on {_name(table)} when {when} begin {action}; end")

    def _watch(self, number: int, effect: dict[str, Any], tables: Sequence[str]) -> None:
        table = next((name for name in tables if name.lower() == effect["table"].strip('"').lower()), None)
        if table is None:
            missing = f"observe.effects `{effect['name']}`: the shop has no table named {effect['table']!r}"
            raise Refused(f"{missing}. On SQLite it must be there once the shop has started.")
        order, source = f"cast(({effect['order'] or 'null'}\n) as text)", _name(table)
        column = f"{source}.{_name(effect['column'])}" if effect["column"] else "null"
        # A trigger is compiled only when it fires, and a mistake in it would then fail the shop's own statement.
        self._rows(f"select {order}, {column} from {source} where ({effect['where']}\n) limit 0")

        def noting(row: str, values: str) -> str:
            this = " and ".join(f"{source}.{key} = {row}.{key}" for key in self._key(table))
            return (
                f"insert into tillproof_log (effect, order_id, was, became, is_removal) "
                f"select {number}, {order}, {values} from {source} where {this} and ({effect['where']}\n)"
            )

        if effect["column"]:
            old, new = (f"{row}.{_name(effect['column'])}" for row in ("old", "new"))
            self._trigger(
                f"change_{number}", "after update", table, noting("new", f"{old}, {new}, 0"), f"{old} is not {new}"
            )
            return
        # INSERT OR REPLACE fires as an insert even where it only rewrites a row, and then the table does not grow.
        size, own = f"(select count(*) from {source})", f"where effect = {number}"
        self._db.execute("insert into tillproof_sizes values (?, 0)", [number])
        self._trigger(f"size_{number}", "before insert", table, f"update tillproof_sizes set size = {size} {own}")
        has_grown = f"{size} > (select size from tillproof_sizes {own})"
        self._trigger(f"effect_{number}", "after insert", table, noting("new", "null, null, 0"), has_grown)
        self._trigger(f"removal_{number}", "before delete", table, noting("old", "null, null, 1"))


def _ours(schema: Sequence[Any]) -> list[str]:
    return [name for name, _ in schema if name.startswith(_OWN)]


def _counters(connection: sqlite3.Connection) -> dict[str, int]:
    """Of the tables with AUTOINCREMENT."""
    if not connection.execute("select 1 from sqlite_master where name = 'sqlite_sequence'").fetchall():
        return {}
    return dict(connection.execute("select name, cast(seq as integer) from sqlite_sequence").fetchall())


def _count_from(connection: sqlite3.Connection, table: str, last: int) -> None:
    connection.execute("delete from sqlite_sequence where name = ?", [table])
    connection.execute("insert into sqlite_sequence values (?, ?)", [table, last])


def main(address: str, live: str, kept: str) -> None:
    keeper = Keeper(Path(live), Path(kept))
    with socket.socket(socket.AF_UNIX) as engine:
        engine.connect(address)
        for line in engine.makefile("rb"):
            question, *arguments = json.loads(line)
            engine.sendall(json.dumps(keeper.answer(question, arguments), default=bytes.hex).encode() + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
