"""When a statement with no tag can be put down to the actor that moved last."""

from types import SimpleNamespace

import pytest

from tillproof.core.actors import Actor
from tillproof.core.steps import WAITS_FOR_A_LOCK, Kind, Step
from tillproof.steps.app import Timer
from tillproof.steps.attribution import Attribution
from tillproof.steps.queue import StepQueue

FIRST, SECOND = Actor("pay#1"), Actor("pay#2")


class Shop:
    """Two requests are in it, and the first has a statement waiting."""

    def __init__(self, replicas=1):
        self.queue, self.clock, self.timers = StepQueue(), SimpleNamespace(now=0), []
        app = SimpleNamespace(shares_processes=True, timers=lambda: self.timers)
        clients = SimpleNamespace(running=lambda: [FIRST, SECOND], replica_of=lambda actor: int(actor[-1]) % replicas)
        self.check = Attribution(app, self.queue, self.clock, clients).check
        self.queue.put_down_to(FIRST)
        self.waiting = self.untagged()

    def untagged(self, only_reads=False):
        return self.queue.hold(self.queue.inferred_tag(), Kind.STATEMENT, "sql", lambda _: None, only_reads=only_reads)

    def second_calls(self):
        self.queue.hold(self.queue.tag_for(SECOND), Kind.CALL, "call", lambda _: None)
        self.check()

    def first_moves(self, statements=1, **keys):
        self.check()
        self.queue.release(self.waiting)
        steps = [self.untagged(**keys).step for _ in range(statements)]
        self.check()
        return steps

    @property
    def is_in_doubt(self):
        return bool(self.queue.log.gaps)


def test_it_is_sure_while_every_other_request_is_held():
    shop = Shop()
    shop.second_calls()
    (step,) = shop.first_moves()
    assert (step.actor, step.is_inferred, shop.is_in_doubt) == (FIRST, True, False)


@pytest.mark.parametrize(
    ("replicas", "outcome", "is_in_doubt"), [(1, "", True), (2, "", False), (1, WAITS_FOR_A_LOCK, False)]
)
def test_a_request_that_waits_unseen_in_the_same_process_could_have_sent_it(replicas, outcome, is_in_doubt):
    shop = Shop(replicas)
    shop.queue.record(Step(SECOND, Kind.STATEMENT, "sql", outcome=outcome))
    shop.first_moves()
    shop.second_calls()
    assert shop.is_in_doubt is is_in_doubt


@pytest.mark.parametrize(
    ("after", "woken_at", "is_in_doubt"), [(Kind.REPLY, 500, False), (Kind.REPLY, 1, True), (Kind.REQUEST, 500, True)]
)
def test_one_that_slept_between_two_tries_of_a_call_could_not(after, woken_at, is_in_doubt):
    shop = Shop()
    shop.queue.record(Step(SECOND, after, "call"))
    shop.timers.append(Timer(0, 0, 0, 500, SECOND, "a library", ()))
    shop.first_moves()
    shop.clock.now = woken_at
    shop.second_calls()
    assert shop.is_in_doubt is is_in_doubt


@pytest.mark.parametrize(
    ("replicas", "only_reads", "is_in_doubt"), [(1, False, True), (1, True, False), (2, False, False)]
)
def test_of_two_statements_at_once_one_may_be_what_another_request_left_waiting(replicas, only_reads, is_in_doubt):
    shop = Shop(replicas)
    shop.second_calls()
    shop.first_moves(2, only_reads=only_reads)
    assert shop.is_in_doubt is is_in_doubt
