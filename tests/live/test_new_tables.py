"""Tables that a shop makes after it has started."""

import psycopg
import pytest

from support import SMALL, labelled, prepared
from tillproof.commands import scan
from tillproof.errors import ShopBroken, Undecided
from tillproof.execution import environment
from tillproof.scanning.options import Options
from tillproof.scenarios.catalogue import PURCHASE
from tillproof.services.postgres import server
from tillproof.services.postgres.observer import observing
from tillproof.services.sql.watchlist import WatchedTable, Watchlist
from tillproof.targets import load

START = """
    create table orders (id int primary key, payment text, status text) partition by range (id);
    create table early partition of orders for values from (0) to (10);
    create table notes (id int primary key, note text);
    insert into notes values (1, 'old')
"""
NAMES = "select oid::regclass::text from pg_class where relowner = 'shop'::regrole order by 1"


@pytest.fixture(scope="module")
def postgres():
    with environment.opened(load.load(str(SMALL / "outbox.toml"))) as opened:
        yield opened.database.server


@pytest.fixture
def own(postgres):
    postgres.empty()
    with postgres.connect(server.SHOP) as connection:
        connection.execute(START)
        yield connection


@pytest.fixture
def observer(postgres, own):
    effects = [
        WatchedTable("licence", "licences", "licences.order_id > 0", "order_id"),
        WatchedTable("stock", "public.stock", "true", None, "units"),
    ]
    with observing(postgres, Watchlist("select id, payment, status from orders", effects)) as observer:
        observer.install()
        yield observer


@pytest.mark.parametrize(
    "making",
    [
        "create table late (id serial primary key, note int references notes)",
        "create table late as select 11 as id",
        "select 11 as id into late",
        "create table late partition of orders for values from (10) to (20)",
        "create schema more create table late (id int); set search_path = public, more",
        "do $$ begin execute 'create unlogged table la' || 'te (id int)'; end $$",
        "create type mood as enum ('a'); create table late (id int, m mood); create view recent as table late",
    ],
)
def test_a_new_table_is_watched_and_known_and_gone_after_a_reset(own, observer, making):
    start = own.execute(NAMES).fetchall()
    for _ in range(2):
        own.execute(making)
        assert (observer.written(), "late" in observer.tables) == ({"late"}, True)
        before = observer.writes()
        own.execute("insert into late (id) values (12)")
        assert observer.writes() == before + 1
        assert ("late" in observer.order_tables) == ("partition" in making)
        assert not observer.may_differ_from_cold([])
        observer.reset()
        assert (own.execute(NAMES).fetchall(), observer.tables) == (start, {"orders", "early", "notes"})


def test_new_names_that_hide_a_table_are_no_plain_reads(own, observer):
    own.execute("create table child () inherits (notes); create function f() returns int language sql as 'select 1'")
    observer.writes()
    labels = ("select * from notes", "select f()", "select * from child")
    assert [observer.only_reads(label) for label in labels] == [False, False, True]


def test_a_shop_may_drop_its_new_table_but_not_hide_its_writes(own, observer):
    own.execute("create table late (id int)")
    with pytest.raises(psycopg.Error, match="triggers changed"):
        own.execute("alter table late disable trigger user")
    own.execute("drop trigger tillproof_write on late")
    before = observer.writes()
    own.execute("insert into late values (1); drop table late")
    assert (observer.writes(), observer.written()) == (before + 1, {"late"})


def test_what_changes_no_definition_leaves_the_shop_warm(own, observer):
    own.execute("create table if not exists notes (); alter table notes add column if not exists note text")
    own.execute("create temporary table scratch as table notes")
    assert observer.writes() == 0
    observer.reset()
    assert not observer.may_differ_from_cold([])


@pytest.mark.parametrize(
    "change", ["alter table notes add column n int", "alter table notes add unique (note)", "drop index notes_by_note"]
)
def test_an_altered_table_cannot_be_reset(postgres, own, change):
    own.execute("create index notes_by_note on notes (note)")
    with observing(postgres, Watchlist("select id, payment, status from orders")) as observer:
        observer.install()
        own.execute(change)
        with pytest.raises(Undecided, match="cannot be put back"):
            observer.reset()
        assert observer.may_differ_from_cold([])


def test_effects_are_seen_in_tables_that_come_later(own, observer):
    for _ in range(2):
        with pytest.raises(ShopBroken, match="no table named 'licences'"):
            observer.require_effect_tables()
        own.execute("create table licences (order_id int); insert into licences values (7), (0)")
        own.execute("create table stock as select 1 as id; alter table stock add column units int default 5")
        own.execute("update stock set units = 4")
        observer.require_effect_tables()
        seen = [(insert.effect, insert.order, insert.direction) for insert in observer.inserts()]
        assert seen == [("licence", "7", 0), ("stock", None, -1)]
        observer.reset()
    own.execute("create table licences as select 7 as order_id")
    with pytest.raises(ShopBroken, match="made with rows in it"):
        list(observer.inserts())


@pytest.mark.parametrize(
    ("experiment", "stays_warm"), [("makeATableEachTime", True), ("makeATableOnce", False), ("addAColumn", False)]
)
def test_a_later_run_takes_the_steps_of_the_first(lab, experiment, stays_warm):
    lab.env(EXPERIMENT=experiment)
    with prepared(lab.folder) as started, started() as runner:
        plays = [runner.play(PURCHASE, 1) for _ in range(2)]
    assert [(played.run.outcome, played.failures) for played in plays] == [("PASS", ())] * 2
    first, later = ([(s.name, s.outcome, s.tables) for s in played.run.history.steps] for played in plays)
    assert (later, plays[1].was_cold) == (first, not stays_warm)
    (counting,) = labelled(plays[-1].run.history.steps, "n = n +")
    assert (counting.lasting, len(counting.tables)) == (True, 1)


def test_a_race_in_a_table_that_the_first_request_makes_is_found(lab):
    lab.env(EXPERIMENT="licenseInANewTable")
    lab.edit('"grants"', '"licences"')
    options = Options(seeds=1, scenarios=("race",), stops_at_first=True, shrinks=False)
    (finding,) = scan.scan(load.load(str(lab.folder)), options).findings
    assert finding.id == "race/I2"
    assert labelled(finding.run.history.steps, "SELECT E? FROM")[0].tables == ("licences", "orders")
