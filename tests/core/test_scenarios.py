from random import Random

from tillproof.core.scenarios import SCENARIOS, Abilities, Event
from tillproof.core.strategies import TakeTurns


def test_the_matrix_has_eleven_cases():
    cases = [case for scenario in SCENARIOS.values() for case in scenario.cases(Abilities(True, frozenset(Event)))]
    assert sum(case.in_matrix for case in cases) == 11
    assert len({(case.scenario, case.name) for case in cases}) == len(cases)


def turns(seed):
    strategy = TakeTurns(Random(seed))
    strategy.begin(["c", "a", "b"])
    return "".join(strategy.pick(["a", "b", "c"]) for _ in range(30))


def test_actors_take_turns_in_start_order_and_then_in_seeded_order():
    assert turns(1).startswith("cabcab")
    assert all(sorted(turns(1)[at : at + 3]) == list("abc") for at in range(0, 30, 3))
    assert turns(1) == turns(1) != turns(2)
