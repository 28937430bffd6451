"""A throwaway database, reached through the server's own command-line client."""

import json
import os
import re
import shlex
import sqlite3
import subprocess
import uuid
from abc import ABC, abstractmethod
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from urllib.parse import quote

from tillproof.errors import Explained
from tillproof.standin import programs, wires

EFFECTS = "payment_test_effects"
Row = dict[str, Any]
Address = str | tuple[str, int]

_END = "the end of the answer"


class Refused(Explained):
    """The database answered with an error."""


class Database(ABC):
    address: Address | None = None
    """Of its server, to which the shop's connections are passed on."""
    _TEXT, _SERIAL, _QUOTE = "TEXT", "INTEGER PRIMARY KEY", '"'

    @abstractmethod
    def placeholders(self, port: int) -> dict[str, str]: ...

    @abstractmethod
    def loading(self, files: str) -> str:
        """A command that runs those files of SQL."""

    @abstractmethod
    def rows(self, sql: str) -> list[Row]: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _columns(self, table: str) -> list[str]: ...

    def wire(self) -> wires.Wire:
        raise NotImplementedError

    def has_waiter(self) -> bool:
        return False

    def set_ahead(self, seconds: int) -> None:  # noqa: B027
        """Where its clock can be moved."""

    def quoted(self, name: str) -> str:
        return self._QUOTE + name.strip('"`').replace(self._QUOTE, 2 * self._QUOTE) + self._QUOTE

    def table(self, name: str) -> str:
        return ".".join(map(self.quoted, name.split(".")))

    def make_effects_table(self) -> None:
        texts = ", ".join(f"{name} TEXT" for name in ("event", "order_id", "was", "became"))
        self.rows(f"CREATE TABLE {EFFECTS} (id {self._SERIAL}, effect INTEGER, {texts})")

    def watch(self, number: int, effect: Any) -> None:
        """By triggers, since a shop may delete the row again."""
        table, alias = self.table(effect.table), self.quoted(effect.table.split(".")[-1])
        columns = [self.quoted(name) for name in self._columns(table)]
        if not columns:
            raise Refused(f"There is no table {table}.")
        for event in ("UPDATE",) if effect.column else ("INSERT", "DELETE"):
            cells = ", ".join(f"{'OLD' if event == 'DELETE' else 'NEW'}.{name} AS {name}" for name in columns)
            change = [f"{row}.{self.quoted(effect.column)}" if effect.column else "NULL" for row in ("OLD", "NEW")]
            texts = ", ".join(f"CAST(({value}\n) AS {self._TEXT})" for value in (effect.order or "NULL", *change))
            noting = (
                f"INSERT INTO {EFFECTS} (effect, event, order_id, was, became) SELECT {number}, '{event}', {texts} "
                f"FROM (SELECT {cells}) AS {alias} WHERE ({effect.where}\n)"
            )
            self._trigger(f"payment_test_{number}_{event.lower()}", f"AFTER {event} ON {table} FOR EACH ROW", noting)

    def _trigger(self, name: str, when: str, statement: str) -> None:
        self.rows(f"CREATE TRIGGER {name} {when} {statement}")


class _Client:
    """One that stays open, since it is asked after each of the shop's writes."""

    def __init__(self, *argv: str) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            programs.found(argv), stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, errors="replace", process_group=0
        )

    def lines(self, sql: str) -> list[str]:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # it has ended, and has said why
            print(f"{sql.strip().rstrip(';')}\n;\nSELECT '{_END}' AS last;", file=self._process.stdin, flush=True)
        lines = self._answer()
        if error := next((line for line in lines if re.match(r"(psql:\S* )?ERROR[: ]", line)), None):
            raise Refused(f"The database refused `{sql[:200]}`: {error}")
        return lines

    def close(self) -> None:
        self._process.communicate()

    def _answer(self) -> list[str]:
        lines: list[str] = []
        for line in self._process.stdout or ():
            if line == f"{_END}\n":
                return lines
            lines.append(line.removesuffix("\n"))
        raise Explained(f"The database cannot be reached: {' '.join(lines)}")


class _OnAServer(Database):
    _scheme: str
    _user: str
    _password: str

    def __init__(self) -> None:
        self._name = f"payment_test_{uuid.uuid4().hex[:8]}"

    def placeholders(self, port: int) -> dict[str, str]:
        login = ":".join(quote(part, safe="") for part in (self._user, self._password))
        url = f"{self._scheme}://{login}@127.0.0.1:{port}/{self._name}"
        place = {"db.url": url, "db.host": "127.0.0.1", "db.port": str(port), "db.name": self._name}
        return place | {"db.user": self._user, "db.password": self._password}


class Postgres(_OnAServer):
    """In the server that PGHOST, PGPORT, PGUSER and PGPASSWORD name."""

    _SERIAL = "BIGSERIAL"

    def __init__(self, moves_clock: bool) -> None:
        super().__init__()
        host, port = os.environ.get("PGHOST", "127.0.0.1"), os.environ.get("PGPORT", "5432")
        self._scheme, self._user = "postgresql", os.environ.get("PGUSER", "postgres")
        self._password, self._moves_clock = os.environ.get("PGPASSWORD", "unused"), moves_clock
        self.address = f"{host}/.s.PGSQL.{port}" if host.startswith("/") else (host, int(port))
        psql = "psql", "-XqAtw", "-h", host, "-p", port, "-U", self._user
        self._admin = _Client(*psql, "postgres")
        self._admin.lines(f"CREATE DATABASE {self._name}")
        self._client = _Client(*psql, self._name)
        self._client.lines("SET lock_timeout = 100; SET client_min_messages = error")
        if moves_clock:
            self._client.lines(
                "CREATE SCHEMA payment_test; CREATE SEQUENCE payment_test.ahead MINVALUE 0; "
                f"CREATE FUNCTION {wires.MOVED_NOW} RETURNS timestamptz STABLE LANGUAGE sql "
                "AS $$ SELECT now() + make_interval(secs => last_value) FROM payment_test.ahead $$"
            )

    def wire(self) -> wires.Wire:
        return wires.Postgres(self._moves_clock)

    def loading(self, files: str) -> str:
        # Without the lines that would take the client to another database.
        return rf"grep -hv '^\\c' {files} | psql -Xq {{db.url}}"

    def rows(self, sql: str) -> list[Row]:
        sql = wires.with_moved_clock(sql) if self._moves_clock else sql
        if re.match(r"CREATE|UPDATE", sql):
            self._client.lines(sql)
            return []
        lines = self._client.lines(f"SELECT json_agg(found) FROM ({sql.strip().rstrip(';')}\n) AS found")
        return list(json.loads("".join(lines) or "[]", parse_float=Decimal))

    def has_waiter(self) -> bool:
        waits = "datname = current_database() AND wait_event_type = 'Lock'"
        return bool(self.rows(f"SELECT pid FROM pg_stat_activity WHERE {waits}"))

    def set_ahead(self, seconds: int) -> None:
        self._client.lines(f"SELECT setval('payment_test.ahead', {seconds})")

    def close(self) -> None:
        self._client.close()
        self._admin.lines(f"DROP DATABASE {self._name} WITH (FORCE)")
        self._admin.close()

    def _columns(self, table: str) -> list[str]:
        own = f"attrelid = to_regclass($name${table}$name$) AND attnum > 0 AND NOT attisdropped"
        return [row["attname"] for row in self.rows(f"SELECT attname FROM pg_attribute WHERE {own}")]

    def _trigger(self, name: str, when: str, statement: str) -> None:
        body = f"$body$\n#variable_conflict use_column\nBEGIN {statement}; RETURN NULL; END $body$"
        function = f"FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT"
        self.rows(f"CREATE OR REPLACE {function} AS {body}")
        self.rows(f"CREATE OR REPLACE TRIGGER {name} {when} EXECUTE FUNCTION {name}()")


class MariaDB(_OnAServer):
    """In the server that MYSQL_HOST, MYSQL_TCP_PORT, MYSQL_USER and MYSQL_PWD name. The host may be a socket's path."""

    _TEXT, _SERIAL, _QUOTE = "CHAR", "SERIAL", "`"

    def __init__(self) -> None:
        super().__init__()
        host, port = os.environ.get("MYSQL_HOST", "127.0.0.1"), os.environ.get("MYSQL_TCP_PORT", "3306")
        self._scheme, self._user = "mysql", os.environ.get("MYSQL_USER", "root")
        self._password = os.environ.get("MYSQL_PWD", "")
        self.address = host if host.startswith("/") else (host, int(port))
        place = ("-h", "localhost", "-S", host) if host.startswith("/") else ("-h", host, "-P", port)
        self._client = _Client("mariadb", "--no-defaults", "-Bfn", "-u", self._user, *place)
        self.rows(f"CREATE DATABASE {self._name}")
        self.rows(f"USE {self._name}")
        self.rows("SET lock_wait_timeout = 1")

    def wire(self) -> wires.Wire:
        return wires.MariaDB()

    def loading(self, files: str) -> str:
        client = "mariadb --skip-ssl -h {db.host} -P {db.port} -u {db.user} {db.name}"
        return f"grep -hviE '^(use|create database) ' {files} | MYSQL_PWD={shlex.quote(self._password)} {client}"

    def rows(self, sql: str) -> list[Row]:
        # The last line is the heading of the query that marks the end.
        texts = self._client.lines(sql)[:-1]
        lines = [[None if cell == "NULL" else cell for cell in text.split("\t")] for text in texts]
        return [dict(zip(map(str, lines[0]), line, strict=True)) for line in lines[1:]]

    def has_waiter(self) -> bool:
        waits = self.rows("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'")[0]["Value"] != "0"
        return waits or any(row["State"] == "User lock" for row in self.rows("SHOW PROCESSLIST"))

    def set_ahead(self, seconds: int) -> None:
        self.rows(f"SET timestamp = UNIX_TIMESTAMP(SYSDATE()) + {seconds}")

    def close(self) -> None:
        self.rows("SET lock_wait_timeout = 60")
        self.rows(f"DROP DATABASE {self._name}")
        self._client.close()

    def _columns(self, table: str) -> list[str]:
        return [row["Field"] for row in self.rows(f"SHOW COLUMNS FROM {table}")]


class SQLite(Database):
    def __init__(self, folder: Path) -> None:
        self._file = folder / "shop.sqlite3"

    def placeholders(self, port: int) -> dict[str, str]:
        return {"db.path": str(self._file), "db.url": f"sqlite:///{self._file}"}

    def loading(self, files: str) -> str:
        program = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())"
        return f"cat {files} | {programs.python(program, str(self._file))}"

    def rows(self, sql: str) -> list[Row]:
        try:
            with closing(sqlite3.connect(self._file, timeout=0.1, isolation_level=None)) as connection:
                connection.row_factory = sqlite3.Row
                return [dict(row) for row in connection.execute(sql)]
        except sqlite3.Error as error:
            raise Refused(f"The database refused `{sql[:200]}`: {error}") from None

    def close(self) -> None:
        """The file goes with its folder."""

    def _columns(self, table: str) -> list[str]:
        return [row["name"] for row in self.rows(f"PRAGMA table_info({table})")]

    def _trigger(self, name: str, when: str, statement: str) -> None:
        self.rows(f"CREATE TRIGGER IF NOT EXISTS {name} {when} BEGIN {statement}; END")
