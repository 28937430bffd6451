"""Database clients other than plain `pg`, and one that the adapter does not know."""

import re
import shutil

import pytest

from support import QUICK, SHOPS, Lab, labelled, only, passing_steps, prepared, saved_runs, tillproof
from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault, Kind
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import SCENARIOS

CLIENTS = SHOPS / "clients"
CROWD = max(SCENARIOS["race"].cases(Abilities()), key=lambda case: case.crowd)


@pytest.fixture
def shop(tmp_path):
    return Lab(shutil.copytree(CLIENTS, tmp_path / "shop"))


@pytest.fixture(scope="module")
def started():
    with prepared(CLIENTS) as start:
        yield start


def line_of(step):
    return (CLIENTS / step.stack[0].file).read_text().splitlines()[step.stack[0].line - 1]


def full(*values):
    return pytest.param(*values, marks=pytest.mark.full)


@pytest.mark.parametrize("client", ["postgres.js 3", full("postgres.js 4"), "unhooked"])
def test_a_race_is_found_and_its_correction_passes(shop, client):
    shop.env(CLIENT=client)
    ran = tillproof("scan", shop.folder, *QUICK, *only("race"), "--first", "--json", "--out", shop.out)
    assert (ran.code, ran.ids) == (1, {"race/I2"}), ran.stdout + ran.stderr
    is_hooked = client != "unhooked"
    assert any(at["file"] == "stores.js" for at in ran.json["findings"][0]["locations"]) is is_hooked
    assert ("Source lines are missing" not in ran.stdout) is is_hooked
    statements = [step for run in saved_runs(shop.out) for step in run.history.steps if step.kind is Kind.STATEMENT]
    assert {step.actor.role for step in statements} == {"begin", "pay"}
    shop.env(LOCK="1")
    ran = shop.scan("race")
    assert (ran.code, ran.json["unknown"]) == (0, []), ran.stdout


@pytest.mark.full
def test_a_statement_that_either_of_two_requests_could_have_sent_is_no_pass_and_no_finding(shop):
    shop.env(CLIENT="unhooked", POOL="1")
    ran = shop.scan("race")
    assert (ran.code, ran.json["findings"], "two requests could have sent it" in ran.stdout) == (3, [], True)


@pytest.mark.full
def test_an_unhooked_statement_after_a_restart_is_the_requests(started):
    crash = Schedule(strikes=(Strike(Point("pay#1", "statement commit", regex=True), Fault.CRASH),))
    with started(env={"CLIENT": "unhooked"}) as runner:
        steps = passing_steps(runner, schedule=crash)
    assert [step.actor for step in labelled(steps, "insert into grants")] == ["pay#1", "pay#2"]


@pytest.mark.full
@pytest.mark.parametrize("client", ["postgres.js 3", "postgres.js 4", "Drizzle on postgres.js", "Drizzle on pg"])
def test_each_statement_has_its_line_and_a_warm_pool_changes_no_step(started, client):
    with started(env={"CLIENT": client}) as runner:
        cold, warm = passing_steps(runner), passing_steps(runner)
    assert [(step.actor, step.name, step.stack) for step in cold] == [(s.actor, s.name, s.stack) for s in warm]
    statements = [step for step in cold if step.kind is Kind.STATEMENT]
    assert [step.actor for step in statements] == ["begin#1", *["pay#1"] * 5]
    for step in (step for step in statements if step.tables):
        assert step.label.split()[0] in line_of(step) and step.tables[0] in line_of(step)


@pytest.mark.full
@pytest.mark.parametrize("ssl", [{}, {"SSL": "require"}], ids=["plain", "TLS"])
@pytest.mark.parametrize("client", ["postgres.js 3", "postgres.js 4"])
def test_pipelined_statements_keep_their_requests_on_one_connection(started, client, ssl):
    with started(env={"CLIENT": client, "POOL": "1", "PIPELINE": "1", **ssl}) as runner:
        steps = passing_steps(runner, CROWD)
    presses = {(step.actor, re.search(r"press_\d+", step.label)[0]) for step in labelled(steps, "press_")}
    assert len(presses) == len(dict(presses)) == len({press for _, press in presses}) > 1
    assert not any(step.is_inferred for step in steps)
