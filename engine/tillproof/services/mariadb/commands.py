"""What a client asks of the server, with the text of each statement that it has prepared. No I/O."""

from contextlib import suppress
from dataclasses import dataclass, field

from pymysql.constants import COMMAND

from tillproof.services.mariadb import cells
from tillproof.services.mariadb.packets import Garbage, Packet, Reader

TAG = 0x7E
"""A command of our own, by which an adapter names the next statement. The gate takes it out."""
RESET_CONNECTION = 0x1F
_UNANSWERED = (COMMAND.COM_STMT_CLOSE, COMMAND.COM_STMT_SEND_LONG_DATA)
_LAST_PREPARED = 0xFFFFFFFF


@dataclass(frozen=True)
class Command:
    packet: Packet
    sql: str = ""
    parameters: tuple[str | None, ...] = ()

    @property
    def code(self) -> int:
        return self.packet.payload[0]

    @property
    def is_statement(self) -> bool:
        return self.code in (COMMAND.COM_QUERY, COMMAND.COM_STMT_EXECUTE)

    @property
    def is_answered(self) -> bool:
        return self.code not in _UNANSWERED


PING = Command(Packet(bytes([COMMAND.COM_PING])))
RESET = Command(Packet(bytes([RESET_CONNECTION])))
ROLLBACK = Command(Packet(bytes([COMMAND.COM_QUERY]) + b"ROLLBACK"), "ROLLBACK")


@dataclass
class _Prepared:
    sql: str
    count: int
    types: list[cells.Type] = field(default_factory=list)
    """A client may send them with the first execution only."""
    has_long_data: bool = False


class Commands:
    """One serves one connection. It is given each command when its turn has come."""

    def __init__(self, database: str) -> None:
        self._database = database
        self._prepared: dict[int, _Prepared] = {}

    def read(self, packet: Packet) -> Command:
        reader = Reader(packet.payload)
        match reader.number(1):
            case COMMAND.COM_QUERY | COMMAND.COM_STMT_PREPARE:
                return Command(packet, reader.rest().decode(errors="replace"))
            case COMMAND.COM_STMT_EXECUTE if prepared := self._prepared.get(reader.number(4)):
                return Command(packet, prepared.sql, _parameters(reader, prepared))
            case COMMAND.COM_STMT_SEND_LONG_DATA if prepared := self._prepared.get(reader.number(4)):
                prepared.has_long_data = True
            case COMMAND.COM_STMT_CLOSE:
                self._prepared.pop(reader.number(4), None)
            case COMMAND.COM_INIT_DB:
                return Command(Packet(packet.payload[:1] + self._database.encode()))
            case COMMAND.COM_CHANGE_USER:  # there is only one, and pools send this to clean a connection
                return RESET
        return Command(packet)

    def note_prepared(self, sql: str, number: int, parameters: int) -> None:
        self._prepared[number] = self._prepared[_LAST_PREPARED] = _Prepared(sql, parameters)


def _parameters(reader: Reader, prepared: _Prepared) -> tuple[str | None, ...]:
    """Empty if they cannot be read. The server will say so, if they are wrong."""
    had_long_data, prepared.has_long_data = prepared.has_long_data, False
    with suppress(Garbage):
        reader.take(5)
        nulls = reader.number((prepared.count + 7) // 8)
        if prepared.count and reader.number(1):
            prepared.types = [cells.Type(reader.number(1), reader.number(1) > 0) for _ in range(prepared.count)]
        if not had_long_data:  # such a value is left out here, which shifts the others
            return tuple(cells.binary(reader, prepared.types, nulls))
    return ()
