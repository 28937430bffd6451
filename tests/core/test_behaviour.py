"""What a patch may change in a purchase with no fault."""

from histories import PRICE, Tale, run_of
from tillproof.core import history as h
from tillproof.core.behaviour import changed_ending


def declined_beside_a_sale():
    return Tale(willing=False).second_sale()


def changes(before, after):
    old, new = (run_of(tale, "two-buyers", "one is declined") for tale in (before, after))
    assert old.outcome == "PASS"
    return list(changed_ending(old, new))


def test_a_fix_may_complete_the_sale_of_one_buyer_of_two():
    assert changes(declined_beside_a_sale(), Tale().sale().second_sale()) == []


def test_but_may_not_charge_the_other_again_or_lose_that_sale():
    again = h.Payment("P3", "other", PRICE, "COMPLETED", (h.Capture("C3", PRICE, 0),))
    assert changes(declined_beside_a_sale(), declined_beside_a_sale().add(payments=again))
    assert changes(declined_beside_a_sale(), Tale(willing=False))
