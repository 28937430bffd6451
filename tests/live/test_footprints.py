"""Which statements commute, and what a run has changed, by the catalog and the undo log of a real Postgres."""

import pytest

from support import SMALL
from tillproof.core.actors import Actor
from tillproof.execution import environment
from tillproof.services.postgres import server, statements
from tillproof.services.postgres.observer import observing
from tillproof.services.sql.statement import Statement
from tillproof.services.sql.watchlist import Watchlist
from tillproof.targets import load

TABLES = """
    create table "order" (id serial primary key, payment text unique, status text, number int unique);
    create table lines (id serial primary key, parent int references "order" on delete cascade, note text);
    create table stock (sku text primary key, left_over int);
    create table sales (sku text);
    create table audit (what text);
    create table anything (n int);
    create view unpaid as select * from "order" where status = 'open';
    create function take_one() returns void language sql as 'update stock set left_over = left_over - 1';
    create function sold() returns trigger language plpgsql as 'begin perform take_one(); return null; end';
    create trigger sold after insert on sales for each row execute function sold();
    create function built() returns trigger language plpgsql as $$ begin execute 'select 1'; return null; end $$;
    create trigger built after insert on anything for each row execute function built();
    insert into "order" (payment, status) values ('a', 'open'), ('b', 'open');
    insert into stock values ('mug', 5)
"""
PAY_A = """update "order" set status = 'paid' where payment = 'a'"""


@pytest.fixture(scope="module")
def database():
    with environment.opened(load.load(str(SMALL / "outbox.toml"))) as shop:
        shop.database.server.empty()
        with shop.database.server.connect(server.SHOP) as own:
            own.execute(TABLES)
            with observing(shop.database.server, Watchlist('select id, payment, status from "order"')) as observer:
                observer.install()
                yield own, observer


def footprints(database, *texts):
    own, observer = database
    answered = []
    for at, sql in enumerate(texts):
        outcome, is_idle = own.execute(sql).statusmessage, own.info.transaction_status == 0
        label = statements.normalised(sql)
        answered.append(Statement(Actor("pay#1"), 1, sql, label, frozenset(), (outcome,), at, at, is_idle))
    found = observer.footprints(answered)
    observer.reset()
    return [found[at] for at in range(len(texts))]


@pytest.mark.parametrize(
    ("one", "other", "commute"),
    [
        (PAY_A, """select * from "order" where payment = 'a'""", False),
        (PAY_A, """select * from "order" where payment = 'b' and status = 'open'""", True),
        (PAY_A, """select * from "order" where payment = 'b' or status = 'paid'""", False),
        (PAY_A, """select * from "order" where id = 2""", False),
        (PAY_A, """select (select count(*) from "order") from "order" where payment = 'b'""", False),
        (PAY_A, """update "order" set status = 'paid' where payment = 'b'""", True),
        (PAY_A, "select * from stock order by sku", True),
        (PAY_A, "select * from unpaid", False),
        ('update "order" set number = 1 where id = 1', 'update "order" set number = 1 where id = 2', False),
        ('update "order" set status = null where id = 1', """select * from "order" where id = '01'""", False),
        ("""update "order" set status = 'x' where status = 'paid'""", 'select * from "order"', True),
        ("""update "order" set status = 'x' where status = 'paid'""", PAY_A, False),
        ('delete from "order"', "select * from lines", False),
        ("insert into lines (parent) values (1)", 'select * from "order" for update', False),
        ("insert into sales values ('mug')", "select * from stock", False),
        ("insert into sales values ('mug')", "select * from audit", True),
        ("insert into anything values (1)", "select * from audit", False),
        ("select pg_advisory_xact_lock(1)", "select pg_try_advisory_xact_lock(1)", False),
    ],
)
def test_two_statements_commute_only_if_neither_can_tell(database, one, other, commute):
    (first,), (second,) = footprints(database, one), footprints(database, other)
    assert (first.commutes_with(second), second.commutes_with(first)) == (commute, commute)


def test_a_write_meets_a_writer_at_once_and_a_reader_at_its_commit(database):
    own = footprints(database, "begin", "select * from audit", PAY_A, "commit")
    (reader,), (writer,) = footprints(database, 'select * from "order"'), footprints(database, PAY_A)
    assert [step.commutes_with(reader) for step in own] == [True, True, True, False]
    # The first query may fix a snapshot.
    assert [step.commutes_with(writer) for step in own] == [True, False, False, False]


def test_only_what_differs_from_the_start_is_a_change(database):
    own, observer = database
    own.execute("update stock set left_over = 4; update stock set left_over = 5")
    own.execute("""insert into lines (parent, note) values (1, 'x'); update lines set note = e'a, "b" \\\\ \\n'""")
    (change,) = observer.net_changes()
    assert (change.table, dict(change.cells)) == ("lines", {"id": "set", "parent": "set", "note": 'a, "b" \\ \n'})
    own.execute("truncate audit")
    assert observer.net_changes() is None
    observer.reset()
