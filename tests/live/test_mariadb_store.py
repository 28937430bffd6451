"""The gate and the observer against a real MariaDB, with clients of the test's own and no shop."""

import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import pymysql
import pytest

from tillproof.core.measure import Stock
from tillproof.core.steps import WAITS_FOR_A_LOCK, Fault, Kind
from tillproof.errors import ShopBroken, Undecided
from tillproof.hosting.clock import SharedClock
from tillproof.machine import paths
from tillproof.net.loop import Loop, Network
from tillproof.sandbox import choice
from tillproof.services.mariadb import database
from tillproof.services.sql.watchlist import WatchedTable, Watchlist
from tillproof.steps.queue import StepQueue

SCHEMA = """
CREATE DATABASE IF NOT EXISTS `my_shop`; USE my_shop;
create table orders (id int primary key auto_increment, payment varchar(20) unique, status text, note blob,
                     twice int as (length(status) * 2) virtual);
create table licences (id binary(4) primary key, order_id int, kind char(9) character set latin1 collate latin1_bin,
                       foreign key (order_id) references orders (id) on delete cascade);
create table books (sku varchar(9) primary key, stock int, rate double, flags bit(3));
create table audit (what text) engine = MyISAM;
create table counted (n int primary key);
insert into orders (payment, status, note) values ('old', 'paid; really', x'00ff');
insert into licences values (x'00000001', 1, 'é');
insert into books values ('a', 5, 0.1, b'101'), ('b', 9, 1e-30, 0);
DELIMITER $$
CREATE DEFINER=`root`@`localhost` TRIGGER noting AFTER INSERT ON counted FOR EACH ROW BEGIN
  insert into audit values ('counted');
END$$
CREATE PROCEDURE restock() update books set stock = 9$$
CREATE PROCEDURE tidy() call restock()$$
CREATE PROCEDURE glance() select 1$$
DELIMITER ;
insert into counted values (1);
"""
TABLES = "orders, licences, books, audit, counted"
WATCHED = Watchlist(
    "select id, payment, status from orders",
    [
        WatchedTable("licence", "licences", "kind = 'é'", "(select payment from orders where id = order_id)"),
        WatchedTable("stock", "books", "true", None, "stock"),
    ],
    {"no debt": "select sku from books where stock < 0"},
)


class Bench:
    def __init__(self, mariadb, stack, watchlist=WATCHED):
        self.server, self.queue = mariadb.server, StepQueue()
        self.store = mariadb.store(self.queue, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), watchlist)
        self.pool = stack.enter_context(ThreadPoolExecutor(3))
        self.store.restore()
        stack.callback(self.store.stop)
        self.loop = stack.enter_context(closing(Loop()))
        self.store.start(Network(self.loop, []))  # only the socket file is used
        self.store.begin_observing(takes_shortcuts=True)
        self.clients = []

    def begin_run(self):
        for client in self.clients:
            client.close()
        self.clients.clear()
        self.until(lambda: not self.loop.turn(0.01) and not self.store.busy_with)
        self.store.roll_back()
        self.queue.begin_run()
        self.store.reset()

    def until(self, is_done, fault=None):
        deadline = time.monotonic() + 60
        while not is_done():
            assert time.monotonic() < deadline
            self.loop.turn(0.001)
            if self.queue.held and (not self.store.busy_with or self.store.is_blocked()):
                self.queue.release(self.queue.held[0], fault)

    def connect(self):
        login = {"user": "root", "password": "the author's", "database": "my_shop", "autocommit": True}
        connecting = self.pool.submit(pymysql.connect, unix_socket=str(self.server.door), **login)
        self.until(connecting.done)
        self.clients.append(connecting.result())
        return self.clients[-1]

    def send(self, client, sql):
        def ask():
            with client.cursor() as cursor:
                cursor.execute(sql)
                return cursor.fetchall()

        return self.pool.submit(ask)

    def run(self, client, *statements, fault=None):
        for sql in statements:
            asking = self.send(client, sql)
            self.until(lambda: asking.done() and (not self.store.busy_with or self.store.is_blocked()), fault)  # noqa: B023
            self.store.observe()
            rows = asking.result()
        return rows

    def block(self, client, sql):
        steps, asking = len(self.steps), self.send(client, sql)
        self.until(lambda: len(self.steps) > steps and self.store.is_blocked() and self.steps[-1].outcome)
        assert self.steps[-1].outcome == WAITS_FOR_A_LOCK
        return asking

    @property
    def steps(self):
        return self.queue.log.steps

    @property
    def effects(self):
        return [(effect.name, effect.order, effect.size) for effect in self.store.effects({})]

    def contents(self):
        with closing(self.server.connect()) as admin:
            return [admin.rows(f"select * from {table}") for table in TABLES.split(", ")]

    def commute(self, *runs):
        """Whether the first step of one client and the last of another could change places."""
        ends = []
        for statements in runs:
            ends.append(len(self.steps))
            self.run(self.connect(), *statements)
        one, other = (self.store._footprint(at) for at in (ends[0] + (len(runs[0]) > 1), len(self.steps) - 1))
        return one.commutes_with(other)


@pytest.fixture(scope="module")
def mariadb():
    with ExitStack() as stack:
        scratch = stack.enter_context(paths.scratch())
        sandbox = stack.enter_context(choice.opened("auto", scratch))
        clock = stack.enter_context(closing(SharedClock(scratch)))
        opened = stack.enter_context(database.opened(sandbox, scratch / "db", clock.for_database, 1000))
        opened.empty()
        opened.run_script("schema.sql", SCHEMA)
        opened.keep_as_starting_state()
        opened.clock = clock
        yield opened


@contextmanager
def started(mariadb, **options):
    with ExitStack() as stack:
        yield Bench(mariadb, stack, **options)


@pytest.fixture(scope="class")
def warm(mariadb):
    with started(mariadb) as bench:
        yield bench


class TestOneStart:
    @pytest.fixture
    def bench(self, warm):
        warm.begin_run()
        return warm

    def test_only_what_is_committed_is_seen(self, bench):
        shop = bench.connect()
        bench.run(shop, "begin", "insert into orders (id, payment, status) values (7, 'p', 'paid')")
        bench.run(shop, "insert into licences values ('good', 7, 'é'), ('othr', 7, 'É')", "savepoint s")
        bench.run(shop, "insert into licences values ('gone', 7, 'é')", "rollback to s")
        bench.run(shop, "update books set stock = stock - 2 where sku = 'a'")
        assert (bench.effects, bench.store.records().snapshots, bench.store.open_transactions) == ([], (), 1)
        bench.run(shop, "commit")
        assert bench.effects == [("licence", "p", None), ("stock", None, -2)]
        assert [order.payment for order in bench.store.records().snapshots[-1].orders] == ["p"]
        assert [step.outcome for step in bench.steps[:3]] == ["BEGIN", "INSERT 0 1", "INSERT 0 2"]
        assert (bench.store.written(), bench.store.lowered()) == (
            {"orders", "licences", "books"},
            (Stock("stock", 5, 2),),
        )
        bench.run(shop, "update books set stock = -1")
        assert [breach.rule for breach in bench.store.records().breaches] == ["no debt"]

    def test_a_run_is_undone_with_its_cascades_and_without_the_shops_triggers(self, bench):
        before = bench.contents()
        shop = bench.connect()
        bench.run(shop, "update books set sku = 'c', rate = 2, flags = 1 where sku = 'a'", "delete from orders")
        assert (bench.store.net_changes(), bench.store.records().removed) == (None, ("licence",))
        bench.run(shop, "update counted set n = 2", "begin", "insert into counted values (3)", "rollback")
        assert bench.contents()[3] == [("counted",), ("counted",)]
        bench.begin_run()
        assert bench.contents() == before
        bench.run(bench.connect(), "insert into counted values (4)")
        assert (len(bench.contents()[3]), bench.queue.log.gaps) == (2, [])

    def test_the_last_item_is_no_effect_and_is_undone(self, bench):
        assert bench.store.leave_one(Stock("stock", 5, 1))
        bench.store.look()
        assert (bench.run(bench.connect(), "select stock from books"), bench.effects) == (((1,), (9,)), [])
        bench.begin_run()
        assert bench.run(bench.connect(), "select stock from books") == ((5,), (9,))

    @pytest.mark.parametrize(
        ("taking", "waiting", "freeing"),
        [
            ("select * from books for update", "update books set stock = 1", "commit"),
            (
                "select * from orders where payment = 'x' for update",
                "insert into orders (payment) values ('y')",
                "commit",
            ),
            ("select get_lock('a', 500)", "select get_lock('a', 500)", "select release_lock('a')"),
            ("lock tables books write", "select * from books", "unlock tables"),
        ],
        ids=["row", "gap", "named", "table"],
    )
    def test_the_result_of_a_wait_is_a_later_step(self, bench, taking, waiting, freeing):
        holder, waiter = bench.connect(), bench.connect()
        bench.run(holder, "begin", taking)
        asking = bench.block(waiter, waiting)
        bench.run(holder, freeing)
        bench.until(asking.done)
        assert (bench.steps[-1].kind, asking.exception()) == (Kind.RESUME, None)

    def test_a_named_lock_times_out_by_the_virtual_clock(self, bench, mariadb):
        bench.run(bench.connect(), "select get_lock('a', 0)")
        asking = bench.block(bench.connect(), "select get_lock('a', 600)")
        mariadb.clock.advance_to(mariadb.clock.now + 3_600_000)
        assert not bench.store.is_blocked()
        bench.until(asking.done)
        assert asking.result() == ((0,),)

    def test_a_deadlock_ends_its_victims_transaction(self, bench):
        one, other = bench.connect(), bench.connect()
        for client, sku in ((one, "a"), (other, "b")):
            bench.run(client, "begin", f"update books set stock = 0 where sku = '{sku}'")
        asking = bench.block(one, "update books set stock = 0 where sku = 'b'")
        with pytest.raises(pymysql.OperationalError, match="Deadlock"):
            bench.run(other, "update books set stock = 0 where sku = 'a'")
        bench.until(asking.done)
        assert bench.store.open_transactions == 1

    def test_a_client_that_dies_has_freed_its_locks_when_the_gate_is_still(self, bench):
        holder = bench.connect()
        bench.run(holder, "begin", "update books set stock = 0")
        holder._sock.shutdown(socket.SHUT_RDWR)
        bench.until(lambda: not bench.store.open_transactions)
        assert bench.run(bench.connect(), "select stock from books for update nowait") == ((5,), (9,))

    def test_a_failed_statement_leaves_its_transaction_and_a_failed_commit_ends_it(self, bench):
        shop = bench.connect()
        bench.run(shop, "begin", "update books set stock = 0 where sku = 'a'")
        for sql, stock, still_open in (("update books set stock = 1", ((0,), (9,)), 1), ("commit", ((5,), (9,)), 0)):
            with pytest.raises(pymysql.OperationalError, match="interrupted"):
                bench.run(shop, sql, fault=Fault.FAILED_STATEMENT)
            assert (bench.run(shop, "select stock from books"), bench.store.open_transactions) == (stock, still_open)

    def test_a_procedure_that_writes_keeps_a_run_from_passing(self, bench):
        bench.run(bench.connect(), "call glance()")
        assert bench.queue.log.missed == []
        bench.run(bench.connect(), "call tidy()")
        assert "cannot come between" in bench.queue.log.missed[0]

    @pytest.mark.parametrize(
        ("statements", "why"),
        [
            (["lock tables books write", "update books set stock = 1"], "under LOCK TABLES"),
            (["select * from my_shop.books"], "names another database"),
            (["use my_shop"], "names another database"),
        ],
    )
    def test_an_error_that_production_would_not_give_is_no_evidence(self, bench, statements, why):
        with pytest.raises(pymysql.OperationalError):
            bench.run(bench.connect(), *statements)
        assert why in bench.queue.log.gaps[0]

    def test_the_shop_can_reach_neither_the_records_nor_a_file(self, bench):
        for sql in ("delete from tillproof.journal", "select 1 into outfile '/tmp/x'", "set global general_log = 1"):
            with pytest.raises(pymysql.OperationalError, match="denied"):
                bench.run(bench.connect(), sql)

    @pytest.mark.parametrize(
        ("one", "other", "commute"),
        [
            (["update books set stock = 1 where sku = 'a'"], ["update books set stock = 2 where sku = 'b'"], True),
            (["update books set stock = 1 where sku = 'a'"], ["select * from books where books.sku = 'b'"], True),
            (["update books set stock = 1 where sku = 'a'"], ["select * from books where sku = 'A '"], False),
            (["update books set stock = 1 where sku = 'a'"], ["select * from books where sku = 0"], False),
            (["update books set stock = 1 where sku = 'a'"], ["select 1 from books where sku = 'b' or 1"], False),
            (["update books set sku = 'c' where sku = 'a'"], ["select * from books where sku = 'c'"], False),
            (["update books set stock = 1"], ["select * from orders"], True),
            (["delete from orders"], ["select * from licences"], False),
            (["insert into counted values (2)"], ["select * from audit"], False),
            (
                ["select * from books where sku = 'c' for update"],
                ["select * from books where sku = 'd' for update"],
                False,
            ),
            # The first read fixes what the later one sees.
            (["begin", "select * from orders", "select * from books", "commit"], ["update books set stock = 1"], False),
        ],
    )
    def test_steps_commute_only_if_their_order_cannot_matter(self, bench, one, other, commute):
        assert bench.commute(one, other) is commute


def test_a_shop_that_drops_our_trigger_gives_no_evidence(mariadb):
    with started(mariadb) as bench:
        bench.begin_run()
        shop = bench.connect()
        bench.run(shop, "create table if not exists books (n int)")
        assert (bench.store.net_changes(), bench.queue.log.gaps) == ([], [])
        bench.run(shop, "truncate audit")
        assert (bench.store.net_changes(), bench.queue.log.gaps) == (None, [])
        bench.run(shop, "execute immediate 'drop trigger tillproof_0_insert'")
        assert "dropped a trigger" in bench.queue.log.gaps[0]
        with pytest.raises(Undecided, match="altered"):
            bench.begin_run()
        assert bench.store.may_differ_from_cold()


def test_a_mistake_in_the_targets_sql_is_named(mariadb):
    starting = partial(started, mariadb, watchlist=Watchlist("select id, paymnt from orders"))
    with pytest.raises(ShopBroken, match=r"observe\.orders failed in MariaDB: Unknown column 'paymnt'"), starting():
        pass
