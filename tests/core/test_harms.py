"""How bad each failure is, and which of a cause's failures heads it."""

import re
from dataclasses import replace

import pytest

from histories import PRICE, Tale
from support import ROOT
from tillproof.core import harms
from tillproof.core import history as h
from tillproof.core.cases import Case
from tillproof.core.invariants import judge
from tillproof.core.measure import Portion
from tillproof.core.results import Bound, Confirmation, Search
from tillproof.core.runs import Run
from tillproof.core.schedules import Schedule


def run_of(tale, scenario="race"):
    return Run(Case(scenario, "", ()), 1, Schedule(), tale.history, judge(tale.history))


def harm(tale, invariant):
    run = run_of(tale)
    return harms.of(run, run.failures[invariant])


def charged_twice():
    tale = Tale().capture().order("paid").grant()
    return tale.add(payments=h.Payment("P2", "buyer", PRICE, "COMPLETED", (h.Capture("C2", PRICE, tale.step("A")),)))


@pytest.mark.parametrize(
    ("tale", "invariant", "severity"),
    [
        (charged_twice(), "I5", "critical"),
        (Tale().capture().order("paid").grant().grant(), "I2", "critical"),
        (Tale().order("open").grant(), "I1", "critical"),
        (Tale().order("paid").having(effects=()), "I4", "critical"),
        (Tale().order("paid"), "I4", "minor"),
        (Tale().capture().order("open"), "I4", "major"),
        (Tale().capture().order("open").grant(), "I4", "minor"),
        (Tale().capture().order("paid"), "I6", "major"),
        (Tale().capture(), "I3", "major"),
    ],
)
def test_severity_goes_by_what_was_seen(tale, invariant, severity):
    assert harm(tale, invariant).severity == severity


def test_a_double_charge_is_told_in_money():
    assert harm(charged_twice(), "I5").headline == "The buyer was charged twice: 51.98 USD for an order of 25.99 USD."


def test_stock_that_was_not_lowered_is_no_buyer_left_unserved():
    tale = Tale().capture().order("paid").grant()
    stock = h.EffectRule("stock", 1, h.Guarantee.EXACTLY_ONCE)
    tale.having(effects=(*tale.history.rules.effects, stock)).measured(portions=(Portion("stock", 2599, 1, 1, -1),))
    found = harm(tale, "I6")
    assert (found.severity, "counts more than it has" in found.headline) == ("minor", True)


def test_every_topic_that_an_invariant_names_has_its_words():
    source = "".join(file.read_text() for file in (ROOT / "engine/tillproof/core/invariants").glob("*.py"))
    topics = {found[1] for found in re.findall(r"""topic=(["'])(.*?)\1[,)]""", source)}
    assert len(topics) > 15
    assert all(harms._of_topic(Tale().history, "I4", topic).remedy for topic in topics)


def test_a_cause_is_headed_by_the_worst_failure_that_a_cold_start_bore_out():
    mild, bad = run_of(Tale().capture().order("open"), "lost-reply"), run_of(charged_twice().order("open"), "pay-again")
    search = Search(Bound("quick", 1, ("lost-reply", "pay-again"), True), [mild, bad])
    assert (search.causes[0].id, search.causes[0].harm.severity) == ("pay-again/I5", "critical")
    (group,) = (group for group in search.groups if group.failures[0].id == "pay-again/I5")
    milder = replace(bad, verdicts=tuple(one for one in bad.verdicts if one.invariant != "I5"))
    doubted = replace(search, confirmations=(Confirmation(group.key, milder),))
    assert "pay-again/I5" not in [cause.id for cause in doubted.causes]
