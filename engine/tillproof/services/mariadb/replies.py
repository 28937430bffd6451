"""Follows the server's reply to one command, to tell where it ends and what it said. No I/O."""

import re
from collections.abc import Generator
from dataclasses import dataclass

from pymysql.constants import COMMAND, FLAG
from pymysql.constants import SERVER_STATUS as STATUS

from tillproof.services.mariadb import cells
from tillproof.services.mariadb.packets import Garbage, Reader

_Reading = Generator[None, bytes, None]
_MOST_ROWS_READ = 100


@dataclass(frozen=True)
class Result:
    """Of one statement."""

    rows: int = 0
    """Given or affected. For an UPDATE, those matched, since whether a row changed can hang on the clock."""
    has_rows: bool = False
    error: int = 0


class _Failed(Exception):
    pass


class Reply:
    def __init__(self, command: int, *, keeps_values: bool = False) -> None:
        self.is_complete = False
        self.results: list[Result] = []
        self.values: set[str] = set()
        self.status: int | None = None
        """None after an error, which does not say whether a transaction is open."""
        self.prepared: tuple[int, int] | None = None
        """A new statement's id, and how many parameters it takes."""
        self._command, self._keeps_values = command, keeps_values
        self._reading = self._whole()
        next(self._reading)

    def feed(self, payload: bytes) -> None:
        if self.is_complete or not payload:
            raise Garbage
        try:
            self._reading.send(payload)
        except StopIteration:
            self.is_complete = True

    def _whole(self) -> _Reading:
        try:
            if self._command in (COMMAND.COM_QUERY, COMMAND.COM_STMT_EXECUTE):
                yield from self._result()
                while (self.status or 0) & STATUS.SERVER_MORE_RESULTS_EXISTS:
                    yield from self._result()
            elif self._command == COMMAND.COM_STMT_PREPARE:
                yield from self._preparation()
            elif self._command in (COMMAND.COM_STMT_FETCH, COMMAND.COM_FIELD_LIST):
                yield from self._list(0)
            elif self._command == COMMAND.COM_PROCESS_INFO:
                yield from self._result()
            elif (only := (yield from self._next()))[0] == 0:
                self._ok(only)
        except _Failed:
            self.status = None

    def _next(self) -> Generator[None, bytes, bytes]:
        payload = yield
        if payload[0] == 0xFF:
            self.results.append(Result(error=Reader(payload, 1).number(2)))
            raise _Failed
        return payload

    def _list(self, most: int = 1 << 16) -> Generator[None, bytes, tuple[list[bytes], int]]:
        """The first of the packets up to an end marker, and how many there were."""
        kept, count = [], 0
        while not ((payload := (yield from self._next()))[0] == 0xFE and len(payload) < 9):
            count += 1
            if count <= most:
                kept.append(payload)
        self.status = Reader(payload, 3).number(2)
        return kept, count

    def _result(self) -> _Reading:
        first = yield from self._next()
        if first[0] == 0:
            self._ok(first)
            return
        columns, _ = yield from self._list()
        is_binary = self._command == COMMAND.COM_STMT_EXECUTE
        if is_binary and (self.status or 0) & STATUS.SERVER_STATUS_CURSOR_EXISTS:
            self.results.append(Result(has_rows=True))  # the client fetches them later
            return
        rows, count = yield from self._list(_MOST_ROWS_READ if self._keeps_values else 0)
        self.results.append(Result(count, has_rows=True))
        types = [_type_of(column) for column in columns] if is_binary else []
        for row in rows:
            values = cells.of_binary_row(row, types) if is_binary else cells.of_text_row(row, len(columns))
            self.values.update(filter(None, values))

    def _preparation(self) -> _Reading:
        reader = Reader((yield from self._next()), 1)
        number, columns, parameters = reader.number(4), reader.number(2), reader.number(2)
        for count in (parameters, columns):
            if count:
                yield from self._list(0)
        self.prepared = number, parameters

    def _ok(self, payload: bytes) -> None:
        reader = Reader(payload, 1)
        affected, new_id = reader.length() or 0, reader.length()
        self.status = reader.number(2)
        matched = re.search(rb"Rows matched: (\d{1,18})", reader.rest())
        self.results.append(Result(int(matched[1]) if matched else affected))
        if new_id:
            self.values.add(str(new_id))


def _type_of(column: bytes) -> cells.Type:
    reader = Reader(column[-6:])
    return cells.Type(reader.number(1), bool(reader.number(2) & FLAG.UNSIGNED))
