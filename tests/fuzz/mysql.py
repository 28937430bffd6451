"""What must hold of the parsers of MySQL's protocol and statements, whatever they are given."""

from contextlib import suppress

from pymysql.constants import COMMAND

from tillproof.services.mariadb import catalog, commands, packets, replies, rows, statements
from tillproof.services.mariadb.packets import Packet

_ID = catalog.Column("id", "int", "int(11)", None, is_serial=True, is_generated=False)
_TABLE = catalog.Table("t", {"id": _ID}, True, ("id",), frozenset({"id"}), frozenset({"id"}), ())
_ASKED = (COMMAND.COM_QUERY, COMMAND.COM_STMT_EXECUTE, COMMAND.COM_STMT_PREPARE, COMMAND.COM_STMT_FETCH)


def framed(data: bytes, size: int) -> list[Packet]:
    framer = packets.Framer()
    return [packet for at in range(0, len(data), size) for packet in framer.feed(data[at : at + size])]


def mysql_framing(data: bytes) -> None:
    whole = framed(data, len(data) or 1)
    assert whole == framed(data, 1 + sum(data) % 13)
    assert data.startswith(b"".join(packet.raw for packet in whole))

    # Few mutations leave a length right, so the same bytes are also read as one packet a line.
    lines = data.split(b"\n")
    asked = commands.Commands("shop")
    asked.note_prepared("select ?, ?, ?", 1, 3)
    for line in lines:
        with suppress(packets.Garbage):
            command = asked.read(Packet(line))
            assert command.packet.payload == line or line[0] in (COMMAND.COM_INIT_DB, COMMAND.COM_CHANGE_USER)
        with suppress(packets.Garbage):
            assert packets.logging_in_as("shop", Packet(line)).payload[32:].startswith(b"shop\0\0shop\0")
        assert len(packets.plain_greeting(Packet(line))[0].payload) == len(line)
    for code in _ASKED:
        reply = replies.Reply(code, keeps_values=True)
        with suppress(packets.Garbage):
            for line in lines:
                reply.feed(line)
        assert not any(result.error for result in reply.results[:-1])


def mysql_text(data: bytes) -> None:
    sql = data.decode(errors="replace")
    assert ";".join(statements.split(sql)) == sql
    for backslashes in (True, False):
        label = statements.normalised(sql, backslashes=backslashes)
        assert label == label.strip()
        assert not (statements.only_reads(label) and statements.changes_rows(label))
        assert len(statements.outcomes(label, [replies.Result(), replies.Result(error=1)])) == 2
    if row := rows.row_of(sql, ["7"], _TABLE):
        assert row.key == "id"
        assert {"where", "id"} <= set(statements.names(sql))
