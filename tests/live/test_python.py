"""What only the Python adapter has: many drivers and servers, and a fork server."""

import re

import pytest

from support import SHOPS, case_named, labelled, passing_steps, prepared
from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault, Kind

FLASK = "flask --app threaded run --port {port}"
CRASH = Schedule(strikes=(Strike(Point("pay#1", "reply POST .*/capture", regex=True), Fault.CRASH),))


@pytest.fixture(scope="module")
def started():
    with prepared(SHOPS / "lab-python") as start:
        yield start


@pytest.mark.parametrize("start", [FLASK, "uvicorn --loop asyncio --port {port} evented:app"])
def test_sqlalchemy_keeps_each_request_apart_on_every_driver_with_a_pool_of_one(started, start):
    with started(env={"EXPERIMENT": "drivers"}, start=start) as runner:
        steps, warm = (passing_steps(runner, case_named("race", "2 calls, webhook last")) for _ in range(2))
    assert [(step.actor, step.name[:20]) for step in warm] == [(step.actor, step.name[:20]) for step in steps]
    presses = [(step.actor, re.search(r"press_\d+", step.label)[0]) for step in labelled(steps, "press_")]
    assert sorted(actor for actor, _ in presses) == ["pay#1", "pay#1", "pay#2", "pay#2"]
    assert len(set(presses)) == len({press for _, press in presses}) == 2
    assert sorted(step.actor for step in labelled(steps, "COMMIT")) == ["pay#1", "pay#1", "pay#2", "pay#2"]
    assert all(step.stack for step in labelled(steps, "press_"))


@pytest.mark.parametrize(
    "start",
    [
        "gunicorn --workers 3 --bind :{port} threaded:app",
        "uvicorn --workers 2 --port {port} evented:app",
        "flask --app threaded --debug run --port {port}",
    ],
)
def test_servers_of_several_processes_survive_jumps_in_time_and_a_crash(started, start):
    with started(env={"EXPERIMENT": "selfCalls"}, start=start) as runner:
        for steps in (passing_steps(runner), passing_steps(runner, schedule=CRASH)):
            assert [step.actor for step in labelled(steps, "inner_call")[:2]] == ["pay#1/http#1", "pay#1/http#2"]


def test_mail_is_a_step_of_its_sender(started):
    with started(env={"EXPERIMENT": "mail"}) as runner:
        (mail,) = (step for step in passing_steps(runner) if step.kind is Kind.MAIL)
    assert (mail.actor, mail.stack[0].file) == ("pay#1", "threaded.py")


def test_a_wait_for_notifications_times_out_on_virtual_time(started):
    with started(env={"EXPERIMENT": "listening"}) as runner:
        assert labelled(passing_steps(runner), "heard_nothing")


def test_so_do_waits_for_a_lock_and_polls(started):
    with started(env={"EXPERIMENT": "patient"}) as runner:
        assert labelled(passing_steps(runner), "waited_500")


def test_a_restart_resumes_from_the_fork_server(started):
    with started(start=f"{FLASK} 2>/dev/null") as runner:
        played = [runner.play(case_named("happy-path", "one buyer pays once"), 1, CRASH) for _ in range(2)]
    assert [sum(step.kind is Kind.RESTART for step in one.run.history.steps) for one in played] == [1, 1]
    assert [one.run.outcome for one in played] == ["PASS", "PASS"]
    assert played[-1].log.count("loading the shop") == 1


@pytest.mark.parametrize(("experiment", "word"), [("memory", "process_"), ("note", "remembers_")])
def test_but_not_with_what_a_real_start_would_have_drawn_or_read_afresh(started, experiment, word):
    with started(env={"EXPERIMENT": experiment}, start=FLASK) as runner:
        before, after = labelled(passing_steps(runner, schedule=CRASH), word)
    assert before.label != after.label
