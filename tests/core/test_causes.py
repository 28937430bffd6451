from dataclasses import replace

from histories import Tale
from tillproof.core.cases import Case
from tillproof.core.causes import by_cause
from tillproof.core.invariants import judge
from tillproof.core.runs import Failure, Run
from tillproof.core.schedules import Schedule
from tillproof.scenarios.plans import PAY


def no_order(presses, lost):
    history = Tale().capture(lost=lost).history
    run = Run(Case("race", "", ((replace(PAY, actor="pay"),) * presses,)), 1, Schedule(), history, judge(history))
    return Failure("race/I3", run, run.failures["I3"])


def test_what_fails_with_no_fault_explains_the_same_failure_with_one():
    assert len(by_cause([no_order(1, lost=False), no_order(1, lost=True), no_order(2, lost=True)])) == 1


def test_but_a_race_does_not_explain_what_a_fault_does_to_a_lone_request():
    assert len(by_cause([no_order(2, lost=False), no_order(1, lost=True)])) == 2
