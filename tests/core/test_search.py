"""The search against brute force, on small programs that read and write shared variables."""

from dataclasses import replace
from itertools import islice
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault
from tillproof.search import shrinking
from tillproof.search.departures import Subject
from tillproof.search.exploration import Explorer, Sweep, serial_orders
from tillproof.search.strategies import Follower
from tillproof.search.traces import Footprint

OPERATION = st.tuples(st.sampled_from(["read", "write", "write if unseen"]), st.sampled_from("xyz"))
PROGRAMS = st.lists(st.lists(OPERATION, min_size=1, max_size=3), min_size=2, max_size=3)


class Machine:
    """Actors are named 0, 1 and 2. A crash ends its actor."""

    def __init__(self, program):
        self.left = {str(number): list(steps) for number, steps in enumerate(program)}
        self.memory, self.seen = {}, dict.fromkeys(self.left, ())

    def options(self):
        return {actor: " ".join(steps[0]) for actor, steps in self.left.items() if steps}

    def step(self, actor, crash=False):
        verb, variable = self.left[actor].pop(0)
        if crash:
            self.left[actor] = []
        elif verb == "read":
            self.seen[actor] += (self.memory.get(variable),)
        elif verb == "write" or not any(self.seen[actor]):
            self.memory[variable] = (actor, self.seen[actor])

    def ending(self):
        return repr((sorted(self.memory.items()), self.seen))


def footprint_of(step):
    variable = frozenset(step[-1])
    return Footprint(reads=variable) if "read" in step else Footprint(writes=variable)


def run(program, schedule, seed=0):
    machine, follower = Machine(program), Follower(schedule, Random(seed))
    follower.begin(list(machine.left))
    while options := machine.options():
        choice = follower.choose(options)
        machine.step(choice.actor, choice.fault is not None)
    trace = follower.end()
    turns = tuple(replace(turn, footprint=footprint_of(turn.at.step), faults=(Fault.CRASH,)) for turn in trace.turns)
    return machine.ending(), replace(trace, turns=turns, written=frozenset(machine.memory))


def brute_force(program, allowed, taken=()):
    """Every ending within `allowed` pairs of a preemption count and a crash count."""
    machine, preemptions, last = Machine(program), 0, None
    for actor, crash in taken:
        preemptions += last in machine.options() and last != actor
        machine.step(actor, crash)
        last = actor
    crashes = sum(crash for _, crash in taken)
    if not any(preemptions <= most[0] and crashes <= most[1] for most in allowed):
        return set()
    moves = [(actor, crash) for actor in machine.options() for crash in (False, True)]
    return (
        set().union(*(brute_force(program, allowed, (*taken, move)) for move in moves)) if moves else {machine.ending()}
    )


def explorer_of(program, goes_deep=True):
    subject = Subject([[(str(number), number) for number in range(len(program))]])
    return Explorer([subject], Random(0), goes_deep=goes_deep)


def explore(program, explorer, stages):
    endings = set()
    for stage in stages:
        for attempt in islice(explorer.attempts(stage), 300 if stage is Sweep.RANDOM else None):
            ending, attempt.trace = run(program, attempt.schedule)
            assert stage is Sweep.RANDOM or not attempt.trace.unreached
            endings.add(ending)
    return endings


@pytest.mark.parametrize(
    ("stages", "allowed"),
    [
        ([Sweep.SERIAL], [(0, 0)]),
        ([Sweep.SERIAL, Sweep.PREEMPTIONS], [(1, 0)]),
        ([Sweep.SERIAL, Sweep.PREEMPTIONS, Sweep.FAULTS], [(1, 0), (0, 1)]),
        ([Sweep.SERIAL, Sweep.PREEMPTIONS, Sweep.FAULTS, Sweep.PAIRS], [(2, 0), (1, 1)]),
    ],
    ids=["serial", "one preemption", "standard", "deep"],
)
@given(PROGRAMS)
def test_the_search_finds_exactly_what_brute_force_finds_within_the_bound(stages, allowed, program):
    assert explore(program, explorer_of(program, Sweep.PAIRS in stages), stages) == brute_force(program, allowed)


def test_random_priorities_reach_past_the_sweeps():
    program = [[("write", "x"), ("read", "y"), ("write", "x"), ("read", "y")], [("read", "x"), ("write", "y")] * 2]
    explorer = explorer_of(program)
    explore(program, explorer, [Sweep.SERIAL, Sweep.PREEMPTIONS])
    assert explore(program, explorer, [Sweep.RANDOM]) - brute_force(program, [(2, 0)])


def test_actors_of_one_kind_are_not_swapped():
    orders = serial_orders(Subject([[("a1", "a"), ("a2", "a"), ("b", "b")]]))
    assert sorted(orders) == [("a1", "a2", "b"), ("a1", "b", "a2"), ("b", "a1", "a2")]


@given(PROGRAMS, st.integers(0, 9))
def test_any_run_can_be_spelt_out_as_an_order_and_pauses(program, seed):
    ending, trace = run(program, Schedule(), seed)
    again, retrace = run(program, shrinking.spelt_out(trace, Schedule()))
    assert (again, [turn.at for turn in retrace.turns]) == (ending, [turn.at for turn in trace.turns])


def test_a_check_then_write_race_shrinks_to_one_preemption():
    program = [[("read", "z"), ("read", "x"), ("write if unseen", "x"), ("read", "z")]] * 2

    def both_saw_nothing(schedule):
        return "'0': (None, None, None), '1': (None, None, None)" in run(program, schedule)[0]

    tangled = shrinking.spelt_out(run(program, Schedule())[1], Schedule())
    assert both_saw_nothing(tangled)
    assert len(tangled.pauses) > 3
    assert len(shrinking.shrink(tangled, both_saw_nothing).pauses) == 1


def test_taking_turns_starts_in_start_order_and_goes_on_in_seeded_order():
    def turns(seed):
        follower = Follower(Schedule(), Random(seed))
        follower.begin(["c", "a", "b"])
        return "".join(follower.choose(dict.fromkeys("abc", "step")).actor for _ in range(30))

    assert turns(1).startswith("cabcab")
    assert all(sorted(turns(1)[at : at + 3]) == list("abc") for at in range(0, 30, 3))
    assert turns(1) == turns(1) != turns(2)


def test_a_fault_that_could_not_strike_counts_as_unreached():
    point = Point("a", "reply")
    follower = Follower(Schedule(("a",), (), (Strike(point, Fault.LOST_REPLY),)), Random(0))
    assert follower.choose({"a": "reply"}).fault is Fault.LOST_REPLY
    follower.misfired()
    assert follower.end().unreached == (point,)
