"""What makes a search fast must change nothing that it finds."""

from dataclasses import replace
from random import Random

import pytest

from support import SMALL, prepared
from tillproof.commands import scan
from tillproof.commands.bench import subjects
from tillproof.execution import environment
from tillproof.scanning.options import Options
from tillproof.scenarios.catalogue import PURCHASE
from tillproof.services.postgres import server
from tillproof.services.postgres.observer import observing
from tillproof.services.sql.watchlist import Watchlist
from tillproof.targets import load

TABLES = """
    create table items (
        id int generated always as identity primary key, n int not null, twice int generated always as (2 * n) stored
    );
    create table orders (id int primary key, payment text, status text, item int references items on delete cascade);
    create table notes (note text);
    insert into items (n) select generate_series(1, 300);
    insert into orders select id, 'old-' || id, 'paid', id from items;
    insert into notes select 'the same' from generate_series(1, 200)
"""
WRITES = (
    "update items set n = n + 1 where id % 7 = {n}",
    "delete from items where id % 11 = {n}",
    "insert into items (n) values ({n})",
    "insert into orders values ({n}, 'new', 'new') on conflict (id) do update set status = 'changed'",
    "delete from notes where ctid in (select ctid from notes limit {n})",
    "insert into notes select 'the same' from generate_series(1, {n})",
    "begin; delete from orders where id > {n}; rollback",
    "begin; update orders set status = 'a' where id = {n}; savepoint s; delete from orders; rollback to s; commit",
    *("truncate notes", "vacuum items", "vacuum full orders", "cluster items using items_pkey"),
)


@pytest.fixture(scope="module")
def shop():
    with environment.opened(load.load(str(SMALL / "outbox.toml"))) as opened:
        yield opened


def test_a_reset_brings_back_every_row_whatever_was_written(shop):
    shop.database.server.empty()
    with shop.database.server.connect(server.SHOP) as own:
        own.execute(TABLES)

        def rows():
            return [sorted(own.execute(f"select t::text from {name} t")) for name in ("items", "orders", "notes")]

        with observing(shop.database.server, Watchlist("select id, payment, status from orders")) as observer:
            observer.install()
            start, random = rows(), Random(0)
            for _ in range(60):
                for write in random.choices(WRITES, k=random.randint(1, 6)):
                    own.execute(write.format(n=random.randint(1, 6)))
                changed = own.execute("select id::text from orders where status <> 'paid'").fetchall()
                assert {order.id for order in observer.orders()} == {number for (number,) in changed}
                observer.reset()
                assert rows() == start


@pytest.mark.parametrize(("experiment", "is_reused"), [("leaveATrace", True), ("askForTheBackend", False)])
def test_a_backend_is_used_again_only_where_the_shop_cannot_tell(lab, experiment, is_reused):
    lab.env(EXPERIMENT=experiment)
    with prepared(lab.folder) as started, started() as runner:
        backends = []
        for seed in range(4):
            played = runner.play(PURCHASE, seed)
            assert (played.run.outcome, played.failures) == ("PASS", ()), played.log
            backends += {
                statement.backend for statement in runner.services.store.gate.statements if "probe" in statement.sql
            }
    assert (len(backends), len(set(backends)) < 4) == (4, is_reused)


@pytest.mark.full
def test_the_search_finds_in_a_small_shop_all_that_it_would_without_shortcuts():
    target = load.load(str(SMALL / "confirmations.toml"))
    options = Options(seeds=1, scenarios=("happy-path",), shrinks=False)
    reduced, whole = (scan.scan(target, replace(options, reduces=reduces)) for reduces in (True, False))
    assert (reduced.bound.finished, whole.bound.finished) == (True, True)
    assert len(whole.runs) > len(reduced.runs)
    assert {finding.id for finding in reduced.findings} >= {finding.id for finding in whole.findings} != set()


@pytest.mark.full
@pytest.mark.parametrize("mutant", subjects.mutants(), ids=lambda mutant: mutant.name)
def test_the_search_finds_in_a_mutant_all_that_it_would_without_shortcuts(mutant):
    options = Options(seeds=1, scenarios=(mutant.scenario,), shrinks=False)
    with environment.opened(load.bundled(mutant.demo)) as shop:
        reduced, whole = (
            scan.search(shop, subjects.corrected(shop, mutant.demo, mutant), replace(options, reduces=reduces))
            for reduces in (True, False)
        )
    found, all_found = ({finding.id for finding in search.findings} for search in (reduced, whole))
    print(mutant.name, "runs:", len(reduced.runs), len(whole.runs), "ids:", len(found), "lost:", all_found - found)
    assert (reduced.bound.finished, whole.bound.finished) == (True, True)
    assert len(whole.runs) >= len(reduced.runs)
    assert found >= all_found != set()
