"""Whole searches: what they find, what the reductions leave out, and how small the findings are."""

import pytest

from memory import shops
from memory.hosting import runner_of
from memory.searches import ids, scan
from support import FOR_SUBSCRIBERS
from tillproof.commands.replay import replay
from tillproof.core import symptoms
from tillproof.core.steps import Fault

BUGS = [
    (shops.ChecksThenActs, "duplicate-webhook", {"duplicate-webhook/I2"}),
    (shops.CommitsTwice, "happy-path", {"happy-path/I6+crash", "happy-path/I6+fault"}),
    (shops.GivesUpOnALostReply, "happy-path", {"happy-path/I7+fault"}),
    (shops.BlamesThePaymentForItsPage, "happy-path", {"happy-path/I7+fault"}),
    (shops.TakesAnyRefusalForUnpaid, "happy-path", {"happy-path/I7+fault"}),
    (shops.BelievesWebhooks, "forged-webhook", {"forged-webhook/I1", "forged-webhook/I4", "forged-webhook/I9"}),
    (shops.PollersRace, "happy-path", {"happy-path/I2"}),
    (shops.PollerMarksFirst, "happy-path", {"happy-path/I6+crash", "happy-path/I6+fault"}),
]
EACH_BUG = pytest.mark.parametrize(("shop", "scenario", "found"), BUGS, ids=[bug[0].__name__ for bug in BUGS])


def faults_at(search, label):
    return {step.fault for run in search.runs for step in run.history.steps if step.fault and label in step.label}


def harms(search):
    return {symptom.harm for failure in search.failures for symptom in symptoms.of_failure(failure)}


def test_the_correct_shop_passes_every_scenario_that_applies():
    search = scan(shops.Correct, depth="quick")
    assert (search.outcome, search.bound.replicas) == ("PASS", 2)
    assert {entry.scenario for entry in search.not_applicable} == {
        *FOR_SUBSCRIBERS,
        "cart-changed",
        "cancel-race",
        "refund-race",
        "last-item",
        "refund-fails",
        "dispute",
    }


@pytest.mark.parametrize("shop", [shops.Correct, shops.Polls])
def test_a_correct_shop_passes_with_every_fault_and_crash(shop):
    assert scan(shop, "happy-path", "lost-reply").outcome == "PASS"


@EACH_BUG
def test_each_bug_is_found_under_its_ids_and_replays(shop, scenario, found):
    search = scan(shop, scenario)
    assert (ids(search), search.unknown) == (found, ())
    for finding in search.findings:
        again = replay(runner_of(shop), finding.run, finding.verdict.invariant)
        assert (again.outcome, again.divergence) == ("FAIL", None)


@EACH_BUG
def test_the_reductions_save_runs_and_lose_no_harm(shop, scenario, found):
    reduced, whole = scan(shop, scenario), scan(shop, scenario, reduces=False, shrinks=False)
    assert (ids(whole), harms(whole)) == (found, harms(reduced))
    assert len(reduced.runs) < len(whole.runs)


def test_a_read_of_what_nobody_writes_is_neither_failed_nor_preempted():
    search = scan(shops.ChecksThenActs, "duplicate-webhook")
    paused = {pause.at.step for run in search.runs for pause in run.schedule.pauses}
    assert {"statement read orders", "statement write orders licences"} <= paused
    assert "statement read settings" not in paused
    assert Fault.FAILED_STATEMENT in faults_at(search, "read orders") - faults_at(search, "read settings")


def test_a_crash_is_tried_before_the_first_lasting_step_and_after_each():
    search = scan(shops.CommitsTwice, "happy-path")
    steps = (step for run in search.runs for step in run.history.steps if step.actor == "pay#1")
    assert {step.name for step in steps if step.fault is Fault.CRASH} == {
        "call POST /v2/checkout/orders/{id}/capture",
        "reply POST /v2/checkout/orders/{id}/capture",
        "statement write licences",
        "answer POST /pay",
    }


def test_a_crash_is_tried_after_each_answer():
    assert Fault.CRASH_AFTER in faults_at(scan(shops.CommitsTwice, "happy-path"), "POST /pay")


def test_in_a_long_request_the_first_of_the_reads_in_a_row_stands_for_them_all():
    search = scan(shops.ReadsMuch, "happy-path", shrinks=False)
    struck = {
        strike.at for run in search.runs for strike in run.schedule.strikes if strike.fault is Fault.FAILED_STATEMENT
    }
    assert {(point.step, point.occurrence) for point in struck} == {
        ("statement read licences", 1),
        ("statement write orders licences", 1),
    }
    assert any("more than 50 statements" in note for note in search.notes)


def test_a_race_shrinks_to_two_actors_and_one_preemption():
    (cause,) = scan(shops.ChecksThenActs, "race", depth="quick").causes
    assert (cause.run.case.crowd, len(cause.run.schedule.pauses), cause.run.schedule.strikes) == (2, 1, ())
    assert {location.file for location in cause.locations} == {"shops.py"}


def test_a_lock_in_memory_holds_on_one_replica_and_not_on_two():
    one, two = (scan(shops.LocksInMemory, "race", depth="quick", replicas=replicas) for replicas in (1, 2))
    assert (one.outcome, ids(two)) == ("PASS", {"race/I2"})
