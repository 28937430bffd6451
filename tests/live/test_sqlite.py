"""Shops on SQLite, whose statements are no steps."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from support import QUICK, SHOPS, Lab, only, saved_runs, tillproof
from tillproof.services.sqlite.keeper import Keeper

UPDATE = "SET status = 'paid' WHERE payment = ?"
ONLY_ONCE = f"{UPDATE} AND status = 'open'"


@pytest.fixture
def shop(tmp_path):
    return Lab(shutil.copytree(SHOPS / "sqlite", tmp_path / "shop"))


def test_a_race_around_a_call_is_found_and_its_fix_is_proven(shop):
    patch = shop.diff("server.php", UPDATE, ONLY_ONCE)
    ran = tillproof("prove", shop.folder, "--patch", patch, *QUICK, *only("race"), "--out", shop.out)
    assert ran.code == 0, ran.stdout + ran.stderr
    said = " ".join(ran.stdout.split())
    assert all(words in said for words in ("PROVEN", "race/I2", "race/I12", "on SQLite, SQL not ordered"))


@pytest.mark.full
@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_crash_after_the_capture_is_found_and_its_test_fails(shop, journal):
    shop.env(JOURNAL=journal)
    shop.edit('    $order = paypal("/$payment', CLAIM + '    $order = paypal("/$payment', "server.php")
    ran = tillproof("scan", shop.folder, "--seeds", "1", *only("happy-path"), "--json", "--out", shop.out)
    assert "happy-path/I4+crash" in ran.ids
    exported = tillproof("export", next((shop.out / "findings").glob("*.json")), "--out", shop.out.parent / "test")
    assert "failed 10 times in 10 without the fix" in " ".join(exported.stdout.split())


CLAIM = """if (!query("UPDATE orders SET status = 'busy' WHERE payment = ? AND status = 'open'", $payment)) {
    return 200;
}
"""


@pytest.mark.full
def test_a_lock_that_is_kept_across_a_call_gives_unknown(shop):
    shop.edit("    query('BEGIN IMMEDIATE');\n", "", "server.php")
    shop.edit("function pay($payment)\n{\n", "function pay($payment)\n{\n    query('BEGIN IMMEDIATE');\n", "server.php")
    ran = shop.scan("race")
    assert (ran.json["verdict"], ran.json["findings"]) == ("UNKNOWN", [])
    assert "keeps its SQLite file locked across an outside call" in ran.json["unknown"][0]["why"]


@pytest.mark.full
def test_a_limit_is_never_said_to_hold(shop):
    shop.edit(UPDATE, ONLY_ONCE, "server.php")
    ran = shop.scan("last-item")
    (limits,) = (check for check in ran.json["checks"] if check["invariant"] == "I11")
    assert (limits["status"], limits["why"].partition(",")[0]) == ("not-exercised", "SQL was not ordered")
    assert any(run.case.is_last_item for run in saved_runs(shop.out))


@pytest.mark.full
def test_a_link_in_place_of_the_file_leads_nowhere(shop, tmp_path):
    outside = tmp_path / "outside.sqlite3"
    with closing(sqlite3.connect(outside)) as other:
        other.executescript((shop.folder / "schema.sql").read_text())
    before = outside.read_bytes()
    shop.edit('["schema.sql"]', f'["ln -sf {outside} {{db.path}}"]')
    ran = shop.scan()
    assert ran.code == 2
    assert "unable to open database file" in ran.stdout + ran.stderr
    assert outside.read_bytes() == before


def test_a_placeholder_of_a_server_is_refused(shop):
    shop.env(HOST="{db.host}")
    ran = shop.scan()
    assert ran.code == 2
    assert "{db.host}" in ran.stdout + ran.stderr


@pytest.fixture(params=["delete", "wal"])
def watched(request, tmp_path):
    """A keeper, and the shop's own connection."""
    with closing(sqlite3.connect(tmp_path / "live", isolation_level=None)) as own:
        own.executescript(f"pragma journal_mode = {request.param}; {(SHOPS / 'sqlite' / 'schema.sql').read_text()}")
        with closing(Keeper(tmp_path / "live", tmp_path)) as keeper:
            effects = [
                {"name": "order", "table": "orders", "where": "payment <> 'none'", "order": "id", "column": None},
                {"name": "stock", "table": "books", "where": "true", "order": None, "column": "stock"},
            ]
            assert keeper.answer("begin", [effects]) == {"answer": None}
            keeper.roll_back()
            yield keeper, own


def test_each_committed_row_counts_once_though_it_is_replaced_or_deleted(watched):
    keeper, own = watched
    own.executescript("""
        insert into orders (id, payment) values (1, 'a'), (2, 'none');
        insert or replace into orders (id, payment) values (1, 'a');
        begin; insert into orders (payment) values ('b'); rollback;
        update books set stock = 49; update books set stock = 49; update books set stock = 47;
        delete from orders;
    """)
    assert keeper.news()["commit"]["effects"] == [
        (0, "1", None, None, 0),
        (1, None, 50, 49, 0),
        (1, None, 49, 47, 0),
        (0, "1", None, None, 1),
    ]
    assert keeper.news() == {"is_locked": False}


def test_a_reset_shows_in_an_open_connection_and_gives_no_id_again(watched):
    keeper, own = watched
    own.executescript("insert into orders (payment) values ('a'); update books set stock = 1; create table later (a)")
    assert keeper.news()["commit"]["is_redefined"]
    assert {one["table"]: one["rows"] for one in keeper.writes()} == {
        "orders": [(None, (1, "a", "open"))],
        "books": [(("atlas", 50), ("atlas", 1))],
    }
    keeper.roll_back()
    assert own.execute("select stock, (select count(*) from orders) from books").fetchall() == [(50, 0)]
    assert own.execute("insert into orders (payment) values ('a')").lastrowid == 2
    assert not keeper.news()["commit"]["is_redefined"]


def test_a_lock_and_a_dropped_trigger_are_seen(watched):
    keeper, own = watched
    own.executescript("begin; update books set stock = 0")
    assert keeper.news() == {"is_locked": True}
    assert keeper.answer("roll_back", []) == {"locked": True}
    own.executescript("drop trigger tillproof_effect_0")
    own.commit()
    assert keeper.news() == {"is_tampered": True}


def test_the_targets_queries_cannot_write(watched):
    keeper, _ = watched
    refused = keeper.answer("select", ["observe.orders", "delete from books returning sku", 9])["refused"]
    assert refused == "observe.orders failed in SQLite: attempt to write a readonly database."
