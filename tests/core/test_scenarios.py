from support import FOR_SUBSCRIBERS
from tillproof.core.cases import Event, FlowName
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import SCENARIOS

EVERYTHING = Abilities(
    *(True, frozenset(Event), frozenset(FlowName), True, True),
    **dict.fromkeys(("names_payment", "has_stock", "has_strangers", "hears_disputes", "subscribes", "has_trial"), True),
    lifetime=180,
)


def test_the_matrix_has_eleven_cases():
    cases = [case for scenario in SCENARIOS.values() for case in scenario.cases(EVERYTHING)]
    assert sum(case.in_matrix for case in cases) == 11
    assert len({(case.scenario, case.name) for case in cases}) == len(cases)


def test_a_scenario_either_has_cases_or_says_what_is_lacking():
    assert [name for name, scenario in SCENARIOS.items() if scenario.why_not(EVERYTHING)] == []
    lacking = {name for name, scenario in SCENARIOS.items() if scenario.why_not(Abilities())}
    assert lacking == {
        *FOR_SUBSCRIBERS,
        "duplicate-webhook",
        "forged-webhook",
        "cart-changed",
        "cancel-race",
        "refund-race",
        "late-event",
        "last-item",
        "swapped-payment",
        "foreign-event",
        "expiry",
        "refund-fails",
        "dispute",
    }
