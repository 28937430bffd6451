"""Finds the statements in what a shop sends to its database or to Redis, without I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tillproof.services.redis.commands import Command

MOVED_NOW = "payment_test.now()"
_NOW = re.compile(r"(?i)(?<![\w.'\"])(current_timestamp\b(\(\d\))?|(now|(clock|statement|transaction)_timestamp)\(\))")
_ENCRYPTION_REQUESTS = (bytes.fromhex("0000000804d2162f"), bytes.fromhex("0000000804d21630"))
_TIMEOUT = "DO $$ BEGIN RAISE 'canceling statement due to statement timeout' USING ERRCODE = '57014'; END $$"
_OFFERS_TLS = 0x08
_QUERY, _PING, _PREPARE, _EXECUTE = 3, 14, 22, 23


@dataclass(frozen=True)
class Piece:
    raw: bytes
    """What goes to the server."""
    statement: str = ""
    reply: bytes = b""
    """What goes straight back to the shop."""


class Wire:
    """One connection's. It is kept from using TLS, which would hide its statements."""

    def __init__(self) -> None:
        self._unread = b""

    def from_shop(self, data: bytes) -> Iterator[Piece]:
        self._unread += data
        return self._pieces()

    def from_server(self, data: bytes) -> bytes:
        return data

    def failing(self, piece: Piece) -> bytes:
        """What to send in its place, for the shop to get a timeout."""
        raise NotImplementedError

    def _pieces(self) -> Iterator[Piece]:
        raise NotImplementedError

    def _take(self, size: int) -> bytes:
        taken, self._unread = self._unread[:size], self._unread[size:]
        return taken


def with_moved_clock(sql: str) -> str:
    """The test cannot set the clock of somebody else's Postgres."""
    return _NOW.sub(MOVED_NOW, sql)


class Postgres(Wire):
    def __init__(self, moves_clock: bool) -> None:
        super().__init__()
        self._moves_clock, self._has_started = moves_clock, False
        self._prepared: dict[bytes, bytes] = {}
        self._batch = self._sql = b""

    def failing(self, piece: Piece) -> bytes:
        ending = "ROLLBACK; " if piece.statement.lower().startswith(("commit", "end")) else ""
        return _message(b"Q", f"{ending}{_TIMEOUT}\0".encode())

    def _pieces(self) -> Iterator[Piece]:
        while not self._has_started and len(self._unread) >= max(size := int.from_bytes(self._unread[:4]), 8):
            self._has_started = (first := self._take(size)) not in _ENCRYPTION_REQUESTS
            yield Piece(first) if self._has_started else Piece(b"", reply=b"N")
        while self._has_started and len(self._unread) >= max(size := 1 + int.from_bytes(self._unread[1:5]), 5):
            kind, body = self._unread[:1], self._take(size)[5:]
            self._batch += _message(kind, self._noted(kind, body))
            if kind not in b"PBDECH" or (kind == b"H" and not self._unread):
                batch, sql, self._batch, self._sql = self._batch, self._sql, b"", b""
                yield Piece(batch, sql.decode(errors="replace"))

    def _noted(self, kind: bytes, body: bytes) -> bytes:
        parts = body.split(b"\0", 2)
        if kind == b"B":
            self._sql = self._prepared.get(parts[1], b"")
        elif kind == b"P":
            self._prepared[parts[0]] = parts[1]
        elif kind == b"Q":
            self._sql = parts[0]
        if self._moves_clock and kind in b"QP":
            place = int(kind == b"P")
            parts[place] = with_moved_clock(parts[place].decode("latin-1")).encode("latin-1")
        return b"\0".join(parts)


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body


class MariaDB(Wire):
    def __init__(self) -> None:
        super().__init__()
        self._has_greeted = self._is_preparing = self._is_failing = False
        self._prepared: dict[bytes, bytes] = {}
        self._last = b""

    def from_server(self, data: bytes) -> bytes:
        if not self._has_greeted:
            self._has_greeted, greeting = True, bytearray(data)
            greeting[greeting.index(0, 4) + 15] &= ~_OFFERS_TLS
            return bytes(greeting)
        if self._is_preparing:
            self._is_preparing, self._prepared[data[5:9]] = False, self._last
        if self._is_failing:
            self._is_failing = False
            return _packet(1, b"\xff" + (1969).to_bytes(2, "little") + b"#70100Query execution was interrupted")
        return data

    def failing(self, piece: Piece) -> bytes:
        """Its answer is replaced. A commit that fails ends the transaction, and any other statement does not."""
        self._is_failing = True
        return _packet(0, bytes([_QUERY]) + b"ROLLBACK" if piece.statement.lower() == "commit" else bytes([_PING]))

    def _pieces(self) -> Iterator[Piece]:
        while len(self._unread) >= (size := 4 + int.from_bytes(self._unread[:3], "little")):
            raw = self._take(size)
            code, body = (raw[4], raw[5:]) if size > 4 and raw[3] == 0 else (None, b"")
            if code == _PREPARE:
                self._is_preparing, self._last = True, body
            sql = body if code == _QUERY else self._prepared.get(body[:4], self._last) if code == _EXECUTE else b""
            yield Piece(raw, sql.decode(errors="replace"))


def _packet(number: int, body: bytes) -> bytes:
    return len(body).to_bytes(3, "little") + bytes([number]) + body


class Redis(Wire):
    def __init__(self) -> None:
        super().__init__()
        self._is_in_block = False

    def _pieces(self) -> Iterator[Piece]:
        while command := self._command():
            raw, words = command
            name, was_in_block = words[0].upper(), self._is_in_block
            self._is_in_block = name == b"MULTI" or (was_in_block and name not in (b"EXEC", b"DISCARD"))
            label = Command(tuple(words)).label(words[3:4] if name.startswith((b"EVAL", b"FCALL")) else words[1:2])
            yield Piece(raw, "" if was_in_block else f"redis {label}")

    def _command(self) -> tuple[bytes, list[bytes]] | None:
        """Clients send each as an array of strings with their lengths."""
        header = re.compile(rb"[*$](\d+)\r\n")
        if not (count := header.match(self._unread)):
            return None
        words, at = [], count.end()
        for _ in range(int(count[1])):
            if not (size := header.match(self._unread, at)) or len(self._unread) < size.end() + int(size[1]) + 2:
                return None
            at = size.end() + int(size[1]) + 2
            words.append(self._unread[size.end() : at - 2])
        return self._take(at), words
