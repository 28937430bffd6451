"""That the benchmark measures what it says. No test here asks for a speed."""

import json
import subprocess
import sys

import pytest

from support import tillproof
from tillproof.commands.bench import caught, frontrun, subjects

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
