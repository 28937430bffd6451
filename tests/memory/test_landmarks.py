"""The narrow search that a target with a very long checkout may ask for."""

import pytest

from memory import shops
from memory.hosting import SPEC, runner_of
from memory.searches import ids, scan
from tillproof.report.results import described
from tillproof.scanning import searching
from tillproof.scanning.options import Options

NARROW = SPEC.model_copy(update={"limits": SPEC.limits.model_copy(update={"landmarks_only": True})})


def at_landmarks(shop, scenario, **more):
    options = Options("standard", 1, (scenario,), **more)
    return searching.search(runner_of(shop, searching.settings_for(NARROW, options), NARROW), options)


@pytest.mark.parametrize(
    ("shop", "scenario", "found"),
    [(shops.ReadsMuch, "race", "race/I2"), (shops.CommitsTwice, "happy-path", "happy-path/I6+fault")],
)
def test_it_finds_what_is_next_to_a_landmark_in_fewer_runs_and_says_so(shop, scenario, found):
    search = at_landmarks(shop, scenario)
    assert found in ids(search)
    assert len(search.runs) < len(scan(shop, scenario).runs)
    assert "at landmarks only" in described(search.bound)


def test_an_exhaustive_search_is_never_narrowed():
    assert not at_landmarks(shops.Correct, "happy-path", reduces=False).bound.landmarks_only
