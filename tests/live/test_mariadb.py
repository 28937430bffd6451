"""Whole shops on MariaDB, through each of MySQL's clients."""

import shutil

import pytest

from support import FIXTURES, QUICK, SHOPS, Lab, only, passing_steps, prepared, tillproof
from tillproof.core.steps import Kind
from tillproof.machine import programs

SNAPSHOT = SHOPS / "snapshot"
HEADERS = programs.Program("MariaDB's headers", "mariadb_config", "libmariadb-dev pkg-config", None)


@pytest.fixture
def shop(tmp_path):
    return Lab(shutil.copytree(SNAPSHOT, tmp_path / "shop"))


def raced(shop, *flags):
    return tillproof("scan", shop.folder, "--seeds", "1", *only("race"), "--first", "--json", "--out", shop.out, *flags)


def lines_of(steps):
    statements = [step for step in steps if step.kind is Kind.STATEMENT]
    assert {step.actor.role for step in statements} == {"begin", "pay"}
    return [(SNAPSHOT / step.stack[0].file).read_text().splitlines()[step.stack[0].line - 1] for step in statements]


def test_a_stale_snapshot_is_found_on_mariadb(shop):
    ran = raced(shop)
    assert (ran.code, ran.ids) == (1, {"race/I2"}), ran.stdout + ran.stderr
    assert ran.json["bound"]["database"].startswith("MariaDB 1")
    assert any(at["file"] == "server.py" for at in ran.json["findings"][0]["locations"])


@pytest.mark.full
def test_the_same_code_passes_on_postgres(shop):
    shop.edit('"mariadb"', '"postgres"')
    shop.edit('"pymysql"', '"psycopg"')
    ran = raced(shop)
    assert (ran.code, ran.json["bound"]["database"][:8]) == (0, "Postgres"), ran.stdout + ran.stderr


@pytest.mark.full
def test_it_passes_on_mariadb_once_the_lock_comes_first(shop):
    shop.env(LOCKS_FIRST="1")
    ran = raced(shop)
    assert ran.code == 0, ran.stdout + ran.stderr


@pytest.mark.full
@pytest.mark.usefixtures("docker_engine")
def test_the_snapshot_is_found_under_docker(shop):
    ran = raced(shop, "--sandbox", "docker")
    assert (ran.code, ran.ids) == (1, {"race/I2"}), ran.stdout + ran.stderr


@pytest.mark.full
def test_mysqlclient_names_each_statements_line(shop):
    programs.need(HEADERS)
    shop.edit("PyMySQL==1.2.4 psycopg[binary]==3.3.11", "mysqlclient==2.*")
    with prepared(shop.folder) as start, start(env={"CLIENT": "MySQLdb"}) as runner:
        assert all("cursor.execute(" in line or "commit()" in line for line in lines_of(passing_steps(runner)))


def test_each_of_phps_clients_names_each_statements_line(shop):
    shop.edit('adapter = "python"', 'adapter = "php"')
    shop.edit('install = ["pip install -q PyMySQL==1.2.4 psycopg[binary]==3.3.11"]\n', "")
    shop.edit('start = "python server.py"', 'router = "server.php"')
    with prepared(shop.folder) as start:
        for client, call in (("PDO", "->execute("), ("new mysqli", "->prepare("), ("mysqli_connect", "mysqli_query(")):
            with start(env={"CLIENT": client}) as runner:
                assert all(call in line for line in lines_of(passing_steps(runner)))


@pytest.mark.full
@pytest.mark.parametrize("language", ["node", "php"])
def test_a_demo_has_the_findings_that_it_has_on_postgres(language):
    here, there = (tillproof("scan", f"demo-{language}{suffix}", *QUICK, "--json") for suffix in ("-mariadb", ""))
    assert (here.code, here.ids) == (1, there.ids)


@pytest.mark.full
@pytest.mark.parametrize("demo", ["demo-node-mariadb", "demo-php-mariadb"])
def test_a_demos_fix_is_proven(demo):
    ran = tillproof("prove", demo, "--patch", FIXTURES / demo / "patches" / "fix.diff", "--json")
    assert (ran.code, ran.json["status"], ran.json["remaining"]) == (0, "PROVEN", []), ran.stdout
