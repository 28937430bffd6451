"""MySQL's packets, replies and statements, with no server."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymysql.constants import COMMAND

from fuzz.mysql import framed, mysql_framing, mysql_text
from tillproof.services.mariadb import commands, packets, statements
from tillproof.services.mariadb.packets import Packet
from tillproof.services.mariadb.replies import Reply, Result

PACKETS = st.lists(st.builds(Packet, st.binary(max_size=300), st.integers(0, 255)), max_size=6)
CELLS = st.none() | st.text("ab é\0", max_size=40)
MORE_RESULTS = 8


def with_length(cell):
    return b"\xfb" if cell is None else b"\xfc" + len(cell.encode()).to_bytes(2, "little") + cell.encode()


@given(PACKETS, st.integers(1, 50))
def test_packets_are_the_same_wherever_the_bytes_are_cut(sent, size):
    assert framed(b"".join(packet.raw for packet in sent), size) == sent


@pytest.mark.parametrize("extra", [-1, 0, 1])
def test_a_payload_of_16_megabytes_goes_on_in_the_next_packet(extra):
    sent = [Packet(b"x" * (packets.LONGEST + extra), 255), Packet(b"next")]
    assert len(sent[0].raw) == packets.LONGEST + extra + (4 if extra < 0 else 8)
    assert framed(b"".join(packet.raw for packet in sent), 1 << 20) == sent


@given(st.lists(st.lists(st.tuples(CELLS, CELLS), max_size=4), min_size=1, max_size=3))
def test_a_reply_ends_with_its_last_result_and_no_sooner(results):
    payloads = []
    for number, rows in enumerate(results, 1):
        end = b"\xfe\0\0" + bytes([MORE_RESULTS if number < len(results) else 1, 0])
        payloads += [b"\2", b"column", b"column", end, *(b"".join(map(with_length, row)) for row in rows), end]
    reply = Reply(COMMAND.COM_QUERY, keeps_values=True)
    for payload in payloads:
        assert not reply.is_complete
        reply.feed(payload)
    assert (reply.is_complete, reply.status) == (True, 1)
    assert reply.results == [Result(len(rows), has_rows=True) for rows in results]
    assert reply.values == {cell for rows in results for row in rows for cell in row if cell}


@given(st.binary(max_size=200))
def test_any_bytes_are_read_or_refused(data):
    mysql_framing(data)
    mysql_text(data)


def test_a_prepared_statement_keeps_its_text_and_its_types():
    asked = commands.Commands("shop")
    asked.note_prepared("select ?, ?", 5, 2)
    head, values = b"\x17\5\0\0\0\0\1\0\0\0", b"\7\0\0\0\2ab"
    first, again = (asked.read(Packet(head + b"\0" + types + values)) for types in (b"\1\3\0\xfd\0", b"\0"))
    assert (first.sql, first.parameters, again.parameters) == ("select ?, ?", ("7", "ab"), ("7", "ab"))


@given(st.text(max_size=30), st.integers(0, 10**12))
def test_a_label_holds_no_value(text, number):
    escaped = text.replace("\\", "\\\\").replace("'", "\\'")
    sql = f"UPDATE `t 1`\n  SET a2 = '{escaped}' /* {number} */ WHERE id = {number} # note"
    assert statements.normalised(sql) == "UPDATE `t 1` SET a2 = ? WHERE id = ?"


def test_a_backslash_is_plain_where_the_session_says_so():
    assert statements.normalised(r"select '\' from t where a = 'b'", backslashes=False) == "select ? from t where a = ?"


@pytest.mark.parametrize(
    ("sql", "only_reads"),
    [
        ("(select 1 from t) union (select 2)", True),
        ("select * from t for update", False),
        ("select * from t lock in share mode", False),
        ("select * from t /*!50000 for update */", False),
        ("select get_lock('a', 5)", False),
        ("select next value for s", False),
        ("select 1; delete from t", False),
    ],
)
def test_a_plain_read_is_told_from_one_with_effects(sql, only_reads):
    assert statements.only_reads(statements.normalised(sql)) is only_reads


def test_turning_autocommit_on_is_a_step_where_it_commits():
    assert statements.is_housekeeping("SET AUTOCOMMIT = ?", is_idle=True)
    assert not statements.is_housekeeping("SET AUTOCOMMIT = ?", is_idle=False)
    assert not statements.is_housekeeping("SET @n = (SELECT stock FROM books)", is_idle=True)
