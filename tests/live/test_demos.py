"""One shop in three languages: the same defects must give the same findings."""

import pytest

from support import DEMOS, QUICK, only, tillproof

BROKEN = {"race/I3", "race/I4", "lost-reply/I4", "lost-reply/I7", "duplicate-webhook/I2"}


def prove(demo, *flags):
    ran = tillproof("prove", demo.name, "--patch", demo / "patches" / "fix.diff", *flags, "--json")
    assert (ran.code, ran.json["status"], ran.json["remaining"]) == (0, "PROVEN", []), ran.stdout
    assert set(ran.json["fixed"]) >= BROKEN
    return {name.partition("/")[2].partition("+")[0] for name in ran.json["fixed"]}


@pytest.mark.full
@pytest.mark.parametrize("demo", DEMOS[1:], ids=lambda demo: demo.name)
def test_the_fix_is_proven_on_the_matrix(demo):
    assert prove(demo, *QUICK, *only("race", "lost-reply", "duplicate-webhook")) == {"I2", "I3", "I4", "I7"}


@pytest.mark.full
def test_all_three_break_the_same_invariants_and_each_fix_is_proven_at_standard():
    node, python, php = map(prove, DEMOS)
    assert node == python == php
