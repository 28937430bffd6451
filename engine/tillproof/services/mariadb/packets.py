"""The packets of MySQL's protocol, and the handshake. No I/O."""

from collections.abc import Iterator
from dataclasses import dataclass

from pymysql.constants import CLIENT

LONGEST = 0xFFFFFF
"""A packet of this length goes on in the next."""
_MOST_BYTES = 1 << 28
_WITHHELD = (
    CLIENT.COMPRESS
    | CLIENT.LOCAL_FILES
    | CLIENT.SSL
    | CLIENT.SESSION_TRACK
    | CLIENT.DEPRECATE_EOF
    | CLIENT.CONNECT_ATTRS
    | 0xFE000000
)
"""Without these, and MariaDB's extended ones, a reply has only one shape."""


class Garbage(Exception):
    """These bytes are not MySQL's protocol."""


@dataclass(frozen=True)
class Packet:
    payload: bytes
    number: int = 0
    """Its place in the exchange. A command is 0."""

    @property
    def raw(self) -> bytes:
        parts = (self.payload[at : at + LONGEST] for at in range(0, len(self.payload) + 1, LONGEST))
        numbered = enumerate(parts, self.number)
        return b"".join(len(part).to_bytes(3, "little") + bytes([number % 256]) + part for number, part in numbered)


class Framer:
    def __init__(self) -> None:
        self._buffer = bytearray()
        self._parts: list[Packet] = []

    def feed(self, data: bytes) -> Iterator[Packet]:
        self._buffer += data
        while len(self._buffer) >= (end := 4 + int.from_bytes(self._buffer[:3], "little")):
            self._parts.append(Packet(bytes(self._buffer[4:end]), self._buffer[3]))
            del self._buffer[:end]
            if end - 4 < LONGEST:
                parts, self._parts = self._parts, []
                yield Packet(b"".join(part.payload for part in parts), parts[0].number)
            elif len(self._parts) * LONGEST > _MOST_BYTES:
                raise Garbage


class Reader:
    """Takes one payload apart. Raises `Garbage` where it runs out."""

    def __init__(self, payload: bytes, at: int = 0) -> None:
        self._payload, self._at = payload, at

    def take(self, count: int) -> bytes:
        if self._at + count > len(self._payload):
            raise Garbage
        self._at += count
        return self._payload[self._at - count : self._at]

    def number(self, size: int, *, signed: bool = False) -> int:
        return int.from_bytes(self.take(size), "little", signed=signed)

    def length(self) -> int | None:
        """A number of varying width. None stands for NULL."""
        first = self.number(1)
        if first == 0xFB:
            return None
        return self.number({0xFC: 2, 0xFD: 3, 0xFE: 8}[first]) if 0xFC <= first <= 0xFE else first

    def string(self) -> bytes | None:
        length = self.length()
        return None if length is None else self.take(length)

    def rest(self) -> bytes:
        return self.take(len(self._payload) - self._at)


def plain_greeting(greeting: Packet) -> tuple[Packet, int]:
    """The server's greeting as the client gets it, and the connection's id. A refusal stays as it is."""
    payload = bytearray(greeting.payload)
    id_at = payload.find(0) + 1
    if payload[:1] != b"\x0a" or len(payload) < id_at + 31:
        return greeting, 0
    low, high, extended = slice(id_at + 13, id_at + 15), slice(id_at + 18, id_at + 20), slice(id_at + 27, id_at + 31)
    offered = (int.from_bytes(payload[low] + payload[high], "little") & ~_WITHHELD).to_bytes(4, "little")
    payload[low], payload[high], payload[extended] = offered[:2], offered[2:], bytes(4)
    return Packet(bytes(payload), greeting.number), int.from_bytes(payload[id_at : id_at + 4], "little")


def logging_in_as(name: str, login: Packet) -> Packet:
    """With that user and database, and no password. A shop may have the login of its author's machine in its code."""
    reader = Reader(login.payload)
    asked, size_and_charset = reader.number(4), reader.take(5)
    if not asked & CLIENT.PROTOCOL_41:
        raise Garbage
    flags = asked & ~_WITHHELD | CLIENT.CONNECT_WITH_DB | CLIENT.SECURE_CONNECTION | CLIENT.PLUGIN_AUTH
    names = f"{name}\0\0{name}\0mysql_native_password\0".encode()
    return Packet(flags.to_bytes(4, "little") + size_and_charset + bytes(23) + names, login.number)


def error(code: int, state: str, message: str) -> Packet:
    return Packet(b"\xff" + code.to_bytes(2, "little") + f"#{state}{message}".encode(), 1)
