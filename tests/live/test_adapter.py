"""The Node adapter and the gate, on real Node, `pg` and Postgres."""

import re

from support import saved_runs
from tillproof.core.steps import Kind, Location


def labelled(steps, word):
    found = [step for step in steps if word in step.label]
    assert found, [step.label for step in steps]
    return found


def test_each_statement_keeps_its_request_with_a_pool_of_one(lab):
    lab.env(POOL="1")
    steps = lab.steps("attribution", "race", "4 calls, webhook last")
    presses = {}
    for step in labelled(steps, "press_"):
        presses.setdefault(step.actor, []).append(re.search(r"press_\d+", step.label)[0])
    assert sorted(presses) == ["pay#1", "pay#2", "pay#3", "pay#4"]
    assert [(len(own), len(set(own))) for own in presses.values()] == [(7, 1)] * 4
    assert len({own[0] for own in presses.values()}) == 4
    assert sorted(step.actor for step in labelled(steps, "prepared")) == sorted(presses)


def test_a_step_knows_the_shops_own_line(lab):
    steps = lab.steps("sourceMap")
    lines = (lab.folder / "server.js").read_text().splitlines()
    (insert,) = labelled(steps, "INSERT INTO orders")
    assert insert.stack[0].file == "server.js"
    assert "INSERT INTO orders" in lines[insert.stack[0].line - 1]
    helper, caller = labelled(steps, "/capture")[0].stack[:2]
    assert (helper.file, caller.file) == ("lib.js", "server.js")
    assert "/capture" in lines[caller.line - 1]
    assert labelled(steps, "mapped")[0].stack[0] == Location("src/original.ts", 42)


def test_calls_to_itself_are_named_for_their_caller(lab):
    steps = lab.steps("selfCalls")
    assert [step.actor for step in labelled(steps, "inner_call")] == ["pay#1/http#1", "pay#1/http#2"]
    assert labelled(steps, "afterwards")[0].actor == "pay#1"


def test_child_processes_are_controlled_even_with_an_environment_of_their_own(lab):
    assert [step.actor for step in labelled(lab.steps("children"), "from_child")] == ["pay#1/child#1", "pay#1/child#2"]


def test_one_virtual_clock_drives_the_shop_and_postgres(lab):
    steps = lab.steps("timers")
    assert labelled(steps, "clocks_agree")[0].actor == "pay#1"
    assert sum(step.kind is Kind.TIMER for step in steps) == 2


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


def test_the_gate_speaks_tls(lab):
    assert labelled(lab.steps("encrypted"), "over_tls")[0].actor == "pay#1"


def test_a_shop_that_dies_is_restarted_and_the_buyer_tries_again(lab):
    steps = lab.steps("dieOnTheSecondPress", "lost-reply")
    answers = [step.outcome for step in labelled(steps, "POST /pay") if step.kind is Kind.ANSWER]
    assert answers == ["500", "a closed connection", "200"]
    assert sum(step.kind is Kind.RESTART for step in steps) == 1


def test_jobs_run_while_settling(lab):
    lab.edit('start = "node', 'jobs = ["node worker.js"]\nstart = "node')
    assert labelled(lab.steps("none"), "from_child")[0].actor == "job#1"


def test_the_shop_cannot_touch_the_records(lab):
    steps = lab.steps("tamper")
    attempts = [step for word in ("DISABLE", "tillproof.effects", "DROP") for step in labelled(steps, word)]
    assert [step.outcome[:5] for step in attempts] == ["ERROR"] * 3
    assert len(saved_runs(lab.out)[0].history.effects) == 1
