"""One run at a time: the scheduler takes the steps that a schedule names, and no others."""

from dataclasses import replace

import pytest

from memory import shops
from memory.hosting import runner_of
from tillproof.core.cases import Hold
from tillproof.core.schedules import Pause, Point, Schedule, Strike
from tillproof.core.steps import Fault, Kind
from tillproof.execution.shop_run import RunSettings
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import PURCHASE
from tillproof.scenarios.plans import APPROVE, PAY, Plan, together

TWO_PRESSES = Plan("two presses", (APPROVE, together(PAY, PAY))).case_for("race", Abilities())
BEFORE_THE_WRITE = Point("pay#1", "statement write orders licences")


def play(shop, case, schedule=None, seed=1, replicas=1):
    return runner_of(shop, RunSettings(replicas)).play(case, seed, schedule)


def presses(result):
    """Who took each step, as the digits of pay#1 and pay#2."""
    steps = result.run.history.steps[: result.run.history.settling_at]
    return "".join(step.actor[-1] for step in steps if step.actor.role == "pay")


@pytest.mark.parametrize(("first", "second"), ["12", "21"])
def test_in_a_serial_order_each_actor_runs_to_its_end(first, second):
    result = play(shops.Correct, TWO_PRESSES, Schedule((f"pay#{first}", f"pay#{second}")))
    assert presses(result) == first * 8 + second * 8


def test_a_pause_stops_an_actor_at_its_point_and_nowhere_else():
    result = play(shops.ChecksThenActs, TWO_PRESSES, Schedule(("pay#1", "pay#2"), (Pause(BEFORE_THE_WRITE, "pay#2"),)))
    assert presses(result) == "1" * 7 + "2" * 9 + "1" * 2
    assert [step.preempts for step in result.run.history.steps if step.preempts] == [("pay#1",)]
    assert list(result.run.failures) == ["I2"]


def test_with_no_order_actors_take_turns_as_the_seed_says():
    first, again, other = (presses(play(shops.Correct, TWO_PRESSES, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert all(sorted(first[at : at + 2]) == ["1", "2"] for at in range(0, 16, 2))


def test_a_hold_keeps_its_actor_until_the_others_have_ended():
    approve, (first, second) = TWO_PRESSES.groups
    held = replace(first, hold=Hold(BEFORE_THE_WRITE, ((second,),)))
    result = play(shops.ChecksThenActs, replace(TWO_PRESSES, groups=(approve, (held,))))
    assert presses(result) == "1" * 7 + "2" * 9 + "1" * 2


@pytest.mark.parametrize(("replicas", "killed"), [(1, ("pay#1",)), (2, ())])
def test_a_crash_ends_the_work_on_its_own_replica(replicas, killed):
    crash = Strike(Point("pay#2", "statement read settings"), Fault.CRASH)
    schedule = Schedule(("pay#1", "pay#2"), (Pause(BEFORE_THE_WRITE, "pay#2"),), (crash,))
    run = play(shops.Correct, TWO_PRESSES, schedule, replicas=replicas).run
    assert [step.kills for step in run.history.steps if step.fault] == [killed]
    assert [step.kind for step in run.history.steps].count(Kind.RESTART) == 1
    assert run.outcome == "PASS"


def test_a_fault_that_a_step_cannot_have_does_not_strike():
    result = play(shops.Correct, PURCHASE, Schedule((), (), (Strike(BEFORE_THE_WRITE, Fault.LOST_REPLY),)))
    assert (result.run.history.faults, result.trace.unreached) == (0, (BEFORE_THE_WRITE,))


def test_a_request_that_waits_for_nothing_hangs():
    run = play(shops.Deadlocks, PURCHASE).run
    assert (run.history.hung, list(run.failures)) == (("pay#1",), ["I10"])


def test_a_poller_fires_only_when_no_request_can_move():
    steps = play(shops.Polls, PURCHASE).run.history.steps
    first_timer = next(at for at, step in enumerate(steps) if step.kind is Kind.TIMER)
    assert any(step.actor == "pay#1" and step.kind is Kind.ANSWER for step in steps[:first_timer])
    assert [step.actor for step in steps if step.label == "write licences"] == ["worker:poller"]
