"""Two buyers who do the same: which of their preemptions are played, on traces that are built here."""

from dataclasses import replace
from random import Random

import pytest

from tillproof.core.schedules import Point
from tillproof.search.departures import Subject
from tillproof.search.exploration import Explorer, Sweep
from tillproof.search.traces import Trace, Turn

WORKER = "worker:queue"
PEERS = Subject([[("pay#1", "first"), ("pay#2", "second")]], has_peers=True)


def trace_of(order, steps_of):
    """The worker is ready all along, and goes last."""
    actors = [*order, WORKER]
    turns = [
        Turn(Point(actor, step), tuple(Point(other, steps_of(other)[0]) for other in actors[place + 1 :]), number > 0)
        for place, actor in enumerate(actors)
        for number, step in enumerate(steps_of(actor))
    ]
    return Trace(tuple(turns))


def alike(actor):
    return ["statement claim"] if actor == WORKER else ["statement read", "statement write"]


def preemptions(subjects, steps_of=alike, *, passes=lambda attempt: True):
    explorer, played = Explorer(subjects, Random(0), goes_deep=False), []
    for sweep in (Sweep.SERIAL, Sweep.PREEMPTIONS):
        for attempt in explorer.attempts(sweep):
            attempt.trace, attempt.stands_for_others = trace_of(attempt.schedule.order, steps_of), passes(attempt)
            played += [(attempt.subject, pause.at.actor, pause.behind) for pause in attempt.schedule.pauses]
    return played


def test_peers_who_only_change_places_are_preempted_in_one_order():
    assert [one for one in preemptions([PEERS]) if one[2] != WORKER] == [(0, "pay#1", "pay#2")]


@pytest.mark.parametrize(
    "unlike",
    [
        {"steps_of": lambda actor: [*alike(actor), *(["statement more"] if actor == "pay#2" else [])]},
        {"passes": lambda attempt: attempt.schedule.order[0] == "pay#1"},
    ],
    ids=["other steps", "one order fails"],
)
def test_peers_who_differ_are_preempted_in_both(unlike):
    assert {(0, "pay#1", "pay#2"), (0, "pay#2", "pay#1")} <= set(preemptions([PEERS], **unlike))


def test_a_meeting_with_a_worker_is_played_once_if_it_passes_and_everywhere_if_it_fails():
    fails = preemptions([PEERS, PEERS], passes=lambda attempt: not attempt.schedule.pauses)
    assert [sum(one[2] == WORKER for one in played) for played in (preemptions([PEERS, PEERS]), fails)] == [2, 4]


def test_a_meeting_that_is_harmless_with_stock_to_spare_is_played_again_for_the_last_item():
    played = preemptions([PEERS, replace(PEERS, setting="last item")])
    assert {subject for subject, _, behind in played if behind == WORKER} == {0, 1}
