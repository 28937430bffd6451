"""Postgres's wire protocol, as far as the gate needs it, without I/O."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from uuid import UUID

from tillproof.services.postgres import statements

SSL_REQUEST = 80877103
GSS_REQUEST = 80877104
CANCEL_REQUEST = 80877102

TAG = b"~"
"""An adapter's message, naming the statement that follows. Postgres never sees it."""
TERMINATE = b"X"
SYNC = b"S\0\0\0\4"

_PROTOCOL = 3
_LARGEST = 1 << 30
_MOST_VALUES = 2000
_LONGEST_VALUE = 128
_UNHELD = (b"p",)  # passwords. COPY data waits for its end, or Postgres could refuse it while no step is in flight.
_ANSWERED_ONE_BY_ONE = (b"P", b"B", b"C", b"D", b"E")
_PREPARING = (b"P", b"D", b"C")
_ANSWERS = (b"1", b"2", b"3", b"T", b"n", b"C", b"I", b"s")


class Garbage(Exception):
    """The peer is not speaking Postgres."""


@dataclass(frozen=True)
class Message:
    kind: bytes
    """Empty for the packets that open a connection."""
    body: bytes

    @property
    def raw(self) -> bytes:
        return self.kind + struct.pack("!I", len(self.body) + 4) + self.body

    @property
    def code(self) -> int:
        return int.from_bytes(self.body[:4])


def logging_in_as(name: str, packet: Message) -> Message:
    """The packet that opens a connection, with that role and database in place of those that it names."""
    if packet.code >> 16 != _PROTOCOL:
        return packet
    words = packet.body[4:].split(b"\0")
    settings = dict(zip(words[::2], words[1::2], strict=False)) | dict.fromkeys((b"user", b"database"), name.encode())
    pairs = b"".join(b"%s\0%s\0" % pair for pair in settings.items() if pair[0])
    return replace(packet, body=packet.body[:4] + pairs + b"\0")


class Framer:
    def __init__(self, *, opening: bool = False) -> None:
        self._opening = opening
        self._buffer = bytearray()

    def feed(self, data: bytes) -> Iterator[Message]:
        self._buffer += data
        while len(self._buffer) >= (start := 0 if self._opening else 1) + 4:
            length = int.from_bytes(self._buffer[start : start + 4])
            if not 4 <= length <= _LARGEST:
                raise Garbage
            if len(self._buffer) < start + length:
                return
            message = Message(bytes(self._buffer[:start]), bytes(self._buffer[start + 4 : start + length]))
            del self._buffer[: start + length]
            self._opening = self._opening and message.code in (SSL_REQUEST, GSS_REQUEST)
            yield message


@dataclass(frozen=True)
class Batch:
    """One step's worth: a simple Query, or everything up to Sync or Flush."""

    raw: bytes
    sql: str
    values: frozenset[str]
    """Its parameters, as text."""
    tag: bytes
    answers: int | None
    """How many answers end it. None if ReadyForQuery does."""
    only_prepares: bool = False
    """It runs nothing. Drivers prepare a statement once for each connection, so a warm one would not."""
    parameters: tuple[str | None, ...] = ()
    """In order, if they were all sent as text."""
    hides_rollback: bool = False
    """It begins with a ROLLBACK of ours, whose success the client must not hear of."""


class Batcher:
    """Gathers a client's messages into batches."""

    def __init__(self) -> None:
        self._tag = b""
        self._prepared: dict[bytes, str] = {}
        self._messages: list[Message] = []
        self._sql: list[str] = []
        self._values: set[str] = set()
        self._parameters: tuple[str | None, ...] = ()
        self._last_was_simple = False

    def feed(self, message: Message) -> Batch | Message | None:
        """A Message comes back if it is no part of any step."""
        if message.kind == TAG:
            self._tag = message.body
            return None
        if message.kind in (*_UNHELD, TERMINATE):
            return message
        self._messages.append(message)
        first, _, rest = message.body.partition(b"\0")
        second, _, rest = rest.partition(b"\0")
        if message.kind == b"Q":
            self._sql.append(_text(first))
        elif message.kind == b"P":
            self._prepared[first] = _text(second)
        elif message.kind == b"B":
            self._sql.append(self._prepared.get(second, ""))
            formats_end = 2 + 2 * int.from_bytes(rest[:2])
            cells = tuple(_cells(rest[formats_end:]))
            self._values.update(filter(None, cells))
            self._parameters = () if any(rest[2:formats_end]) else cells
        ends_simple_copy = message.kind in (b"c", b"f") and self._last_was_simple
        return self._finish(message.kind) if message.kind in (b"Q", b"S", b"H", b"F") or ends_simple_copy else None

    def _finish(self, last: bytes) -> Batch:
        answers = sum(message.kind in _ANSWERED_ONE_BY_ONE for message in self._messages) if last == b"H" else None
        raw = b"".join(message.raw for message in self._messages)
        kinds = {message.kind for message in self._messages}
        only_prepares = not kinds.isdisjoint(_PREPARING) and kinds <= {*_PREPARING, b"S", b"H"}
        sql, values = "; ".join(self._sql), frozenset(self._values)
        batch = Batch(raw, sql, values, self._tag, answers, only_prepares, self._parameters)
        self._messages, self._sql, self._values, self._parameters = [], [], set(), ()
        self._last_was_simple = last == b"Q"
        return batch


@dataclass
class Result:
    """What the server has said so far to one batch."""

    awaited: int | None
    keeps_values: bool = True
    outcomes: list[str] = field(default_factory=list)
    values: set[str] = field(default_factory=set)
    status: bytes = b""
    """From ReadyForQuery: I outside a transaction, T inside one, E inside a failed one."""
    failed: bool = False
    _copying: bool = False

    @property
    def is_complete(self) -> bool:
        flushed = self.awaited is not None and (self.awaited <= 0 or self.failed)
        return bool(self.status) or self._copying or flushed

    def feed(self, message: Message) -> None:
        if self.awaited is not None and message.kind in _ANSWERS:
            self.awaited -= 1
        match message.kind:
            case b"Z":
                self.status = message.body
            case b"C":
                self.outcomes.append(_text(message.body.rstrip(b"\0")))
            case b"E":
                self.failed = True
                fields = {part[:1]: part[1:] for part in message.body.split(b"\0")}
                self.outcomes.append(f"ERROR {_text(fields.get(b'C', b''))}")
            case b"G":
                self._copying = True
            case b"D" if self.keeps_values and len(self.values) < _MOST_VALUES:
                self.values.update(filter(None, _cells(message.body)))


def takes_backslashes(message: Message) -> bool | None:
    """Whether they escape in every string from now on. None if the server's message is about something else."""
    name, _, value = message.body.partition(b"\0") if message.kind == b"S" else (b"", b"", b"")
    return value == b"off\0" if name == b"standard_conforming_strings" else None


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _cells(data: bytes) -> Iterator[str | None]:
    """A count, then that many values, each behind its length. None stands for one that is null, empty or long."""
    at = 2
    for _ in range(int.from_bytes(data[:2])):
        if at + 4 > len(data):
            return
        size = max(int.from_bytes(data[at : at + 4], signed=True), 0)
        yield _value(data[at + 4 : at + 4 + size]) if 0 < size <= _LONGEST_VALUE else None
        at += 4 + size


def _value(raw: bytes) -> str:
    """Some drivers send numbers and UUIDs in binary. An id in either form should read as the orders query gives it."""
    text = _text(raw)
    if text.isprintable() and "\ufffd" not in text:
        return text
    if len(raw) == 16:
        return str(UUID(bytes=raw))
    return str(int.from_bytes(raw, signed=True)) if len(raw) in (2, 4, 8) else text


def can_fail(batch: Batch, label: str) -> bool:
    return batch.answers is None and statements.can_fail(label)


def failing(batch: Batch) -> Batch:
    """A statement that really fails in its place, so that the transaction is left as a timeout would leave it."""
    error = "DO $$ BEGIN RAISE 'canceling statement due to statement timeout' USING ERRCODE = '57014'; END $$"
    ends = statements.commits(statements.normalised(batch.sql))
    query = Message(b"Q", f"{'ROLLBACK; ' if ends else ''}{error}\0".encode())
    return replace(batch, raw=query.raw, hides_rollback=ends)
