"""What only the Node adapter has, and the gate, on real Node, `pg` and Postgres."""

from itertools import pairwise

from support import SHOPS, case_named, labelled, passing_steps, prepared, saved_runs
from tillproof.core import story
from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault, Kind, Location


def test_a_source_map_is_followed_from_a_file_and_from_memory(lab):
    steps = labelled(lab.steps("sourceMap"), "mapped")
    assert [step.stack[0] for step in steps[:2]] == [Location("src/original.ts", 42)] * 2


def test_the_line_that_captures_is_named_under_five_wrappers(lab):
    layers = pairwise(("globalThis.fetch", "timed", "logged", "retried", "fetch"))
    wrappers = "".join(f"const {outer} = (...given) => {inner}(...given);\n" for inner, outer in layers)
    lab.edit("async function paypal(", f"{wrappers}async function paypal(", "lib.js")
    capture = labelled(lab.steps("none"), "/capture")[0]
    line = story.line_of(capture, next(run.history for run in saved_runs(lab.out) if capture in run.history.steps))
    assert "/capture" in (lab.folder / line.file).read_text().splitlines()[line.line - 1]


def test_child_processes_are_controlled_even_with_an_environment_of_their_own(lab):
    assert [step.actor for step in labelled(lab.steps("children"), "from_child")] == ["pay#1/child#1", "pay#1/child#2"]


def test_a_notification_is_a_step_and_wakes_background_work(lab):
    steps = lab.steps("notification")
    (notice,) = [step for step in steps if step.kind is Kind.NOTIFY]
    (woken,) = labelled(steps, "woken")
    assert (notice.label, woken.actor) == ("news", "worker:server")
    assert steps.index(notice) < steps.index(woken)


def test_a_lock_waiter_resumes_only_after_the_holder_commits(lab):
    steps = lab.steps("rowLock", "race", "2 calls, webhook last")
    holder, waiter, resumed = labelled(steps, "UPDATE counters")
    assert (holder.outcome, waiter.outcome) == ("UPDATE 1", "waits for a lock")
    assert (resumed.kind, resumed.actor, resumed.outcome) == (Kind.RESUME, waiter.actor, "UPDATE 1")
    commit = next(step for step in steps if step.label == "COMMIT" and step.actor == holder.actor)
    assert steps.index(waiter) < steps.index(commit) < steps.index(resumed)


def test_postgres_breaks_a_deadlock(lab):
    steps = lab.steps("deadlock", "race", "2 calls, webhook last")
    assert [step.outcome for step in steps].count("ERROR 40P01") == 1


def test_math_random_repeats_after_a_cold_start_but_not_between_replicas():
    def draws():
        with started(2, {"EXPERIMENT": "jitter"}) as runner:
            steps = passing_steps(runner, case_named("race", "2 calls, webhook last"))
        return [step.label for step in labelled(steps, "drew_")]

    with prepared(SHOPS / "lab-node") as started:
        first, second = draws(), draws()
    assert first == second
    assert len(set(first)) == 2


def test_the_gate_speaks_tls(lab):
    assert labelled(lab.steps("encrypted"), "over_tls")[0].actor == "pay#1"


def test_a_shop_that_dies_is_restarted_and_the_buyer_tries_again(lab):
    steps = lab.steps("dieOnTheSecondPress", "lost-reply")
    answers = [step.outcome for step in labelled(steps, "POST /pay") if step.kind is Kind.ANSWER]
    assert answers == ["500", "a closed connection", "200"]
    assert sum(step.kind is Kind.RESTART for step in steps) == 1


def test_a_request_to_a_shop_that_is_being_killed_is_lost_and_does_not_hang(lab):
    crash = Schedule(strikes=(Strike(Point("pay#1", "request POST /pay", regex=True), Fault.CRASH),))
    with prepared(lab.folder) as started, started() as runner:
        steps = passing_steps(runner, schedule=crash)
    answers = [step.outcome for step in labelled(steps, "POST /pay") if step.kind is Kind.ANSWER]
    assert answers == ["a closed connection", "200"]


def test_the_shop_cannot_touch_the_records(lab):
    steps = lab.steps("tamper")
    attempts = [step for word in ("DISABLE", "tillproof.effects", "DROP") for step in labelled(steps, word)]
    assert [step.outcome[:5] for step in attempts] == ["ERROR"] * 3
    assert len(saved_runs(lab.out)[0].history.effects) == 1
