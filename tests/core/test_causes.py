from dataclasses import replace

from histories import Tale, run_of
from tillproof.core.cases import Case
from tillproof.core.causes import by_cause
from tillproof.core.invariants import judge
from tillproof.core.runs import Failure, Run
from tillproof.core.schedules import Schedule
from tillproof.core.steps import Kind, Location
from tillproof.scenarios.plans import PAY


def no_order(presses, lost):
    history = Tale().capture(lost=lost).history
    run = Run(Case("race", "", ((replace(PAY, actor="pay"),) * presses,)), 1, Schedule(), history, judge(history))
    return Failure("race/I3", run, run.failures["I3"])


def test_what_fails_with_no_fault_explains_the_same_failure_with_one():
    assert len(by_cause([no_order(1, lost=False), no_order(1, lost=True), no_order(2, lost=True)])) == 1


def test_but_a_race_does_not_explain_what_a_fault_does_to_a_lone_request():
    assert len(by_cause([no_order(2, lost=False), no_order(1, lost=True)])) == 2


def failures(tale):
    run = run_of(tale, "happy-path", "")
    return [Failure(f"happy-path/{name}", run, verdict) for name, verdict in run.failures.items()]


def granted_again(actor, last_write):
    tale = Tale().sale().then(actor, label=last_write, lasting=True)
    return failures(tale.crash(actor).grant())


def test_faults_in_one_kind_of_request_that_do_the_same_harm_are_one_cause():
    assert len(by_cause([*granted_again("pay#1", "UPDATE orders"), *granted_again("pay#2", "INSERT notes")])) == 1
    assert len(by_cause([*granted_again("pay#1", "UPDATE orders"), *granted_again("webhook#1", "INSERT notes")])) == 2


def stopped_half_way(route, *writes):
    """The buyer's own act took the money, as with Stripe, so no line of the shop is blamed."""
    tale = Tale().capture("outside").then("pay#1", Kind.REQUEST, label=route)
    for write in writes:
        tale.step("pay#1", label=write, lasting=True)
    tale.crash("pay#1")
    tale.history = replace(tale.history, steps=tuple(replace(step, stack=()) for step in tale.history.steps))
    return failures(tale)


def test_writes_that_one_route_makes_apart_are_one_cause_though_no_line_is_blamed():
    first = stopped_half_way("/confirm", "UPDATE carts")
    assert len(by_cause([*first, *stopped_half_way("/confirm", "UPDATE carts", "INSERT notes")])) == 1
    assert len(by_cause([*first, *stopped_half_way("/other", "INSERT notes")])) == 2
    assert len(by_cause([*first, *stopped_half_way("/confirm")])) == 2


def test_a_missing_signature_check_is_one_cause_whatever_comes_of_it():
    tales = (Tale(willing=False).forged().order(status, "F") for status in ("paid", "failed"))
    found = [one for tale in (*tales, Tale(willing=False).order("new").forged().grant("F")) for one in failures(tale)]
    assert ({one.verdict.invariant for one in found}, len(by_cause(found))) == ({"I1", "I4", "I9"}, 1)


def stored(event, tale, status, **columns):
    """One statement, for that event, leaves the order so."""
    tale.step("W", Kind.REQUEST, label=event)
    tale.order(status, "W", **columns)
    *before, write = tale.history.steps
    tale.history = replace(tale.history, steps=(*before, replace(write, stack=(Location("hook.js", 7),))))
    return failures(tale)


def test_one_handlers_write_is_one_cause_whatever_it_gets_wrong():
    undone = stored("updated", Tale().sale(), "failed")
    assert len(by_cause([*undone, *stored("updated", Tale().sale(), "paid", amount=1)])) == 1
    assert len(by_cause([*undone, *stored("created", Tale().sale(), "paid", amount=1)])) == 2


def unbacked(tale, scenario, case=""):
    run = run_of(tale, scenario, case)
    return Failure(f"{scenario}/I1", run, run.failures["I1"])


def test_goods_given_without_money_are_one_cause_whether_or_not_it_comes_later():
    early = unbacked(Tale().order("paid").grant().capture(), "pending-capture")
    never = [unbacked(Tale().order("paid").grant(), scenario) for scenario in ("pending-capture", "unpaid-return")]
    assert [len(by_cause([early, one])) for one in never] == [1, 2]


def test_a_fault_that_only_rewords_what_its_case_does_anyway_is_no_new_cause():
    plain = unbacked(Tale().order("paid").grant().capture(), "happy-path", "one")
    struck = [unbacked(Tale().order("paid").grant().crash(), "happy-path", case) for case in ("one", "other")]
    assert [len(by_cause([plain, *struck[:count]])) for count in (1, 2)] == [1, 2]
