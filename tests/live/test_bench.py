"""That the benchmark measures what it says. No test here asks for a speed."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from support import tillproof
from tillproof.commands.bench import caught, frontrun, mutating, mutation, subjects

FEW_ROUNDS = """
from tillproof.cli.main import main
from tillproof.commands.bench import timing
timing._WARM_UP, timing._ROUNDS = 1, 3
main()
"""


def test_it_gives_only_the_figure_asked_for_with_the_times_behind_it():
    command = [sys.executable, "-c", FEW_ROUNDS, "bench", "--only", "overhead.demo", "--json"]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert set(figures) == {"format", "overhead", "details"}
    details = figures["details"]["overhead.demo"]
    times = details["milliseconds"]
    assert figures["overhead"] == {"demo": round(times["searched"] / times["plain"], 2)}
    assert details["requests"] == 5


def test_an_unknown_key_is_refused_with_those_that_exist():
    ran = tillproof("bench", "--only", "sped")
    assert ran.code == 2
    assert "speedup" in ran.stderr


@pytest.mark.full
def test_only_the_search_catches_a_bug_that_takes_a_crash():
    mutant = next(mutant for mutant in subjects.mutants("demo-python") if mutant.file.stem == "fulfils-in-a-thread")
    tried = caught.attempts([mutant])[mutant.name]
    assert {tool: attempt.failed for tool, attempt in tried.items()} == {
        "search": True,
        "matrix": False,
        "stress": False,
    }
    assert tried["matrix"].runs == 33


@pytest.mark.full
def test_the_search_catches_every_mutant_and_stress_blames_no_correct_shop():
    measure = caught.count("auto")
    assert measure.figure["search"] == measure.figure["total"]
    assert measure.figure["stress"] > 0
    assert measure.details["stress_false_alarms"] == []


@pytest.mark.full
def test_it_finds_no_fewer_races_than_frontrun_and_raises_no_false_alarm():
    figure = frontrun.compare().figure
    assert figure["tillproof"]["found"] == figure["mutants"] >= figure["frontrun"]["found"] > 0
    assert figure["tillproof"]["false_alarms"] == 0


def test_each_lock_condition_and_transaction_is_dropped_by_itself():
    code = """with transaction() as db:
        db.execute("SELECT 1 FROM t WHERE id = %s AND state = 'new' FOR UPDATE OF t")"""
    assert set(mutating.dropped_from_sql(code)) == {
        code.replace(" FOR UPDATE OF t", ""),
        code.replace("id = %s", "(id = %s OR true)"),
        code.replace("state = 'new'", "(state = 'new' OR true)"),
        code.replace("as db:", 'as db, db.execute("COMMIT"):'),
    }


@pytest.mark.full
@pytest.mark.parametrize("demo", mutating.DEMOS)
def test_the_sample_has_every_harmless_mutant_and_a_cart_change_with_no_where_is_found(demo):
    sample = mutation.sample(demo, "auto")
    assert len({one.name for one in sample}) == 75
    assert mutation.harmless(demo) <= {one.name for one in sample}
    changes_every_cart = [one for one in sample if "SET quantity" in one.name and "OR true" in one.name]
    (scanned,) = mutation.scan_share(changes_every_cart, replace(mutation.TO_THE_FIRST, scenarios=("cart-changed",)))
    assert (scanned.fate, scanned.why) == (mutation.Fate.FOUND, "cart-changed/I5")
