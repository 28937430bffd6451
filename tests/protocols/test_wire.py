import struct
import tracemalloc
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tillproof.services.mail import smtp
from tillproof.services.postgres import statements, wire
from tillproof.services.postgres.wire import Message
from tillproof.steps.tags import Tag

STARTUP = Message(b"", struct.pack("!I", 196608) + b"user\0shop\0\0")
PARSE = Message(b"P", b"named\0select $1\0\0\0")
BIND = Message(b"B", b"\0named\0\0\0\0\2\0\0\0\3abc\xff\xff\xff\xff\0\0")
EXECUTE, SYNC, FLUSH = Message(b"E", b"\0\0\0\0\0"), Message(b"S", b""), Message(b"H", b"")
CUTS = st.lists(st.integers(0, 200))


def pieces(data, cuts):
    edges = [0, *sorted(cuts), len(data)]
    return [data[start:end] for start, end in pairwise(edges)]


def batches(*messages):
    batcher = wire.Batcher()
    return [batch for batch in map(batcher.feed, messages) if batch]


@given(CUTS)
def test_framing_does_not_depend_on_where_reads_end(cuts):
    sent = [Message(b"", struct.pack("!I", wire.SSL_REQUEST)), STARTUP, PARSE, BIND, EXECUTE, SYNC]
    framer = wire.Framer(opening=True)
    data = b"".join(message.raw for message in sent)
    assert [message for piece in pieces(data, cuts) for message in framer.feed(piece)] == sent


def test_garbage_is_refused():
    with pytest.raises(wire.Garbage):
        list(wire.Framer(opening=True).feed(b"GET / HTTP/1.1\r\n"))


def test_a_prepared_statement_keeps_its_text_and_takes_the_latest_tag():
    first, second = batches(
        Message(b"~", b"one"), PARSE, BIND, EXECUTE, SYNC, Message(b"~", b"two"), BIND, EXECUTE, SYNC
    )
    assert [(b.sql, b.tag, b.values) for b in (first, second)] == [
        ("select $1", tag, {"abc"}) for tag in (b"one", b"two")
    ]
    assert second.raw == BIND.raw + EXECUTE.raw + SYNC.raw


def test_a_flushed_batch_ends_with_its_last_answer_or_an_error():
    (batch,) = batches(PARSE, BIND, EXECUTE, FLUSH)
    for kinds in (b"12DDs", b"1E"):
        result, seen = wire.Result(batch.answers), []
        for kind in kinds:
            result.feed(Message(bytes([kind]), b"\0\0"))
            seen.append(result.is_complete)
        assert seen == [False] * (len(kinds) - 1) + [True]


def test_labels_lose_their_literals():
    sql = """SELECT "a 1", t2.x /* 9 */ FROM t2\n WHERE b = 'it''s 5' AND c = 42 AND d = $1 -- end"""
    assert statements.normalised(sql) == 'SELECT "a 1", t2.x FROM t2 WHERE b = ? AND c = ? AND d = $1'


@pytest.mark.parametrize(
    ("form", "label"),
    [
        (r"E'\''", "E?"),
        (r"e'\\'", "e?"),
        (r"E'a''\' from wrong'", "E?"),
        ("E'a' -- it's\n  '\\''", "E?"),
        (r"'\'", "?"),
        (r"date'\'", "date?"),
        ("$$it's$$", "?"),
        ('$a1$ $$ " -- $A1$ from wrong $a1$', "?"),
        ("$é$/*$é$", "?"),
        ("a$$b", "a$$b"),
        ("1 /* /* */ it's wrong */", "?"),
        ("1 /*/ ' */", "?"),
        ("1 -- it's\r", "?"),
        (r"U&'\0027'", "U&?"),
        ("B'01', X'ff', N'a'", "B?, X?, N?"),
    ],
)
def test_no_literal_or_comment_hides_a_table_or_passes_for_one(form, label):
    sql = f"select {form} from orders where note = 'x' /* */ -- $$"
    assert statements.normalised(sql) == f"select {label} from orders where note = ?"
    for text in (sql, statements.normalised(sql)):
        assert statements.tables(text, frozenset({"orders", "wrong"})) == ("orders",)
    assert not statements.only_reads(statements.normalised(f"select {form}; delete from orders where note = 'x'"))


@pytest.mark.parametrize(
    ("written", "table"),
    [
        ("Économie", "Économie"),
        ("注文", "注文"),
        ('"two  spaces"', "two  spaces"),
        (r'U&"d\0061t\+000061"', "data"),
        ("u&\"d!0061ta!!\" UESCAPE '!'", "data!"),
        (r'U&"\D83D\DCB6"', "💶"),
        ("A" * 70, "a" * 63),
    ],
)
def test_a_name_is_read_as_the_catalog_has_it(written, table):
    assert statements.tables(statements.normalised(f"select 1 from {written}"), frozenset({table})) == (table,)


@pytest.mark.parametrize("opening", ["DO", "do language plpgsql", "create function f() returns void as"])
def test_a_body_of_code_keeps_its_tables(opening):
    label = statements.normalised(
        f"{opening} $f$ begin update orders set a = $$'$$; end -- it's$f$; delete from grants"
    )
    assert label == f"{opening} $f$ begin update orders set a = ?; end $f$; delete from grants"
    assert statements.tables(label, frozenset({"orders", "grants"})) == ("orders", "grants")


def test_backslashes_escape_in_every_string_once_postgres_says_so():
    said = [b"standard_conforming_strings\0off\0", b"standard_conforming_strings\0on\0", b"is_superuser\0off\0"]
    assert [wire.takes_backslashes(Message(b"S", body)) for body in said] == [True, False, None]
    assert statements.normalised(r"select '\'' from t where a = 'b'", backslashes=True) == "select ? from t where a = ?"


def test_literals_of_every_form_can_name_an_order():
    assert statements.literals("select E'a', $x$b$x$, N'c', 'd', '', 5") == {"a", "b", "c", "d", "5"}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [("SET TIMEZONE TO 'UTC';", True), ("select 1", True), ("SET x = 1; DELETE FROM t", False), ("settle()", False)],
)
def test_housekeeping(sql, expected):
    assert statements.is_housekeeping(statements.normalised(sql)) is expected


@given(st.binary() | st.sampled_from([b'{"stack": 1}', b'{"actor": [], "stack": [{}]}', b"[" * 100_000]))
def test_any_tag_can_be_read(data):
    assert Tag.parse(data) == Tag()


@given(CUTS)
def test_smtp(cuts):
    said = b"EHLO a\r\nAUTH LOGIN\r\nYQ==\r\nYg==\r\nXTAG t\r\nMAIL FROM:<a@b>\r\nRCPT TO:<c@d>\r\nDATA\r\n..x\r\n.\r\n"
    server = smtp.Smtp()
    *replies, mail = [event for piece in pieces(said, cuts) for event in server.feed(piece)]
    assert [reply.line[:3] for reply in replies] == [b"250", b"334", b"334", b"235", b"250", b"250", b"354"]
    assert mail == smtp.Submitted(b"t", ("c@d",), b".x\r\n")


def test_preparing_is_no_step_and_binary_ids_read_as_text():
    batcher = wire.Batcher()
    batcher.feed(Message(b"P", b"s\0SELECT $1, $2\0\0\0"))
    assert batcher.feed(Message(b"S", b"")).only_prepares
    values = struct.pack("!HIqI", 2, 8, 42, 16) + bytes(range(16))
    batcher.feed(Message(b"B", b"\0s\0" + struct.pack("!HH", 1, 1) + values))
    batch = batcher.feed(Message(b"S", b""))
    assert (batch.only_prepares, batch.values) == (False, {"42", "00010203-0405-0607-0809-0a0b0c0d0e0f"})


def test_what_drivers_and_frameworks_vary_is_the_same_or_no_step():
    assert statements.normalised('RELEASE SAVEPOINT "s1401_x7"') == statements.normalised('RELEASE SAVEPOINT "s99_x1"')
    quiet = ["select pg_catalog.version()", "SELECT set_config($1, $2, false)", "SELECT t.oid FROM pg_type t"]
    loud = ["SELECT version(), id FROM orders", "SELECT version FROM orders", "SELECT set_config(?); DELETE FROM a"]
    assert [statements.is_housekeeping(label) for label in quiet + loud] == [True] * 3 + [False] * 3


@pytest.mark.parametrize(
    ("sql", "label"),
    [
        ("select '" + "a''" * 500_000 + "'", "select ?"),
        ("select '" + "a" * 1_000_000, "select '" + "a" * 1_000_000),
        ('select "' + "a" * 1_000_000 + '"', 'select "' + "a" * 1_000_000 + '"'),
    ],
    ids=["literal", "unclosed literal", "name"],
)
def test_a_long_statement_takes_memory_in_proportion_and_is_not_kept(sql, label):
    tracemalloc.start()
    try:
        assert statements.normalised(sql) == label
        assert statements.names(f"{sql} ")[0] == "select"
        kept, most = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < len(sql) / 10
    assert most < len(sql) * 10


def test_statements_that_would_take_quadratic_time():
    assert statements.normalised("/* " * 200_000 + "update t set a = 5").endswith("/* update t set a = ?")
    assert statements.names("/* " * 200_000 + "update t") == ("update", "t")
    assert statements.names("".join(f"$a{n}$ " for n in range(100_000)) + "update t")[-2:] == ("update", "t")
    assert not statements.is_housekeeping("select" + " from pg_type" * 50_000 + "; delete from t")


@pytest.mark.parametrize("piece", ["é,", "+-", "/*", "/**/", "(", "1+", "\0", "\ud800", "'\ud800"])
def test_what_would_stall_or_crash_the_library_gets_a_label_and_hides_no_write(piece):
    label = statements.normalised(f"select {piece * 50_000} 1; delete from t")
    assert label.endswith("?; delete from t")
    assert not statements.only_reads(label)
    assert not statements.is_housekeeping(label)


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select a::varchar(5), interval '1 day', date '2020-01-01' from t where b = E'x' limit 1", True),
        ("select " + "1+" * 50_000 + "1", True),
        ('SAVEPOINT "s1_x2"', True),
        ("select a from t for update", False),
        ("with gone as (delete from t returning a) select a from gone", False),
        ("select from where", False),
        ("select a\0 from t", False),
        ("select " + "(" * 50_000 + "1" + ")" * 50_000, False),
        ("select " + "+-" * 50_000 + "1", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_only_what_parses_and_names_no_write_only_reads(sql, expected):
    assert statements.only_reads(statements.normalised(sql)) is expected


def test_numbers_of_every_form_keep_the_labels_that_findings_hold():
    assert statements.normalised("select .5, 5., 1.5e-10, 0x1F, 12ab, 'c'") == "select .?, ?., ?e-?, ?x1F, ?ab, ?"


def test_a_mail_of_any_size_is_taken_and_only_its_beginning_is_kept():
    server, piece = smtp.Smtp(), b"a" * 65536
    said = [b"RCPT ", *[piece] * 20, b"\r\nDATA\r\nSubject: s\r\n\r\n", *[piece] * 200, b"\r\n.\r\n"]
    *_, mail = [event for data in said for event in server.feed(data)]
    assert mail.content.startswith(b"Subject: s\r\n")
    assert len(mail.content) == smtp.MOST_KEPT


def test_a_mail_has_a_limit_on_recipients():
    *_, last, refused = smtp.Smtp().feed(b"RCPT TO:<a@b>\r\n" * (smtp.MOST_RECIPIENTS + 1))
    assert (last.line[:3], refused.line[:3]) == (b"250", b"452")


def test_any_login_becomes_the_shops_and_keeps_its_other_settings():
    asked = Message(b"", STARTUP.body[:4] + b"user\0rc\0options\0\0user\0postgres\0TimeZone\0UTC\0\0")
    assert wire.logging_in_as("shop", asked).body[4:] == b"user\0shop\0options\0\0TimeZone\0UTC\0database\0shop\0\0"
    cancel = Message(b"", struct.pack("!III", wire.CANCEL_REQUEST, 1, 2))
    assert wire.logging_in_as("shop", cancel) == cancel
