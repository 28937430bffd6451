"""What every adapter must do, on real runtimes, drivers and Postgres. Each lab shop has the same experiments."""

import re
import shutil

import pytest

from support import SHOPS, Lab, both_cores_busy, case_named, labelled, passing_steps, prepared
from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault, Kind
from tillproof.scenarios.catalogue import PURCHASE

LABS = {
    "node": ("lab-node", {}),
    "python, WSGI": ("lab-python", {}),
    "python, ASGI": ("lab-python", {"start": "uvicorn --port {port} evented:app"}),
    "php": ("lab-php", {}),
}
OTHER_VERSIONS = [
    *(("node", version) for version in ("22", "24")),
    *((name, version) for version in ("3.10", "3.12", "3.13") for name in ("python, WSGI", "python, ASGI")),
    ("php", "8.5"),
]
JOBS = {"lab-node": "node worker.js", "lab-python": "python worker.py", "lab-php": "php worker.php"}
CAPTURE = Point("pay#1", "reply POST .*/capture", regex=True)


class Adapter:
    def __init__(self, name, started):
        self.folder, self.keys = LABS[name]
        self._started = started

    def running(self, experiment, pool="10", **keys):
        return self._started(env={"EXPERIMENT": experiment, "POOL": pool}, **self.keys, **keys)

    def steps(self, experiment, case=PURCHASE, schedule=None, **keys):
        with self.running(experiment, **keys) as runner:
            return passing_steps(runner, case, schedule)


@pytest.fixture(
    scope="module",
    params=[*((name, "") for name in LABS), *(pytest.param(one, marks=pytest.mark.full) for one in OTHER_VERSIONS)],
    ids=lambda param: " ".join(param).strip(),
)
def adapter(request, tmp_path_factory):
    name, version = request.param
    folder = SHOPS / LABS[name][0]
    if version:
        folder = shutil.copytree(folder, tmp_path_factory.mktemp("lab") / "shop")
        Lab(folder).edit("[shop]\n", f'[shop]\n{name.partition(",")[0]} = "{version}"\n')
    if version == "3.10":  # the pinned releases, and one name that the lab uses, are too new for it
        (folder / "requirements.txt").write_text(re.sub("==.*", "", (folder / "requirements.txt").read_text()))
        for file in ("threaded.py", "evented.py"):
            Lab(folder).edit("import UTC, datetime", "import datetime, timezone; UTC = timezone.utc", file)
    with prepared(folder) as started:
        yield Adapter(name, started)


def test_each_statement_keeps_its_request_with_a_pool_of_one(adapter):
    steps = adapter.steps("attribution", case_named("race", "4 calls, webhook last"), pool="1")
    presses = {}
    for step in labelled(steps, "press_"):
        presses.setdefault(step.actor, []).append(re.search(r"press_\d+", step.label)[0])
    assert sorted(presses) == ["pay#1", "pay#2", "pay#3", "pay#4"]
    assert [(len(own), len(set(own))) for own in presses.values()] == [(7, 1)] * 4
    assert len({own[0] for own in presses.values()}) == 4
    assert sorted(step.actor for step in labelled(steps, "prepared")) == sorted(presses)


def test_calls_to_itself_are_named_for_their_caller(adapter):
    steps = adapter.steps("selfCalls")
    assert [step.actor for step in labelled(steps, "inner_call")] == ["pay#1/http#1", "pay#1/http#2"]
    assert labelled(steps, "afterwards")[0].actor == "pay#1"


def test_background_work_is_held_and_named(adapter):
    with adapter.running("background", jobs=(JOBS[adapter.folder],)) as runner:
        steps, again = passing_steps(runner), passing_steps(runner)
    (later,) = labelled(steps, "after_the_answer")
    answer = next(step for step in labelled(steps, "POST /pay") if step.kind is Kind.ANSWER)
    assert later.actor == "pay#1"
    assert steps.index(answer) < steps.index(later)
    assert labelled(steps, "from_child")[0].actor == "job#1"
    if adapter.folder != "lab-php":  # where nothing outlives a script
        assert labelled(steps, "polled")[0].actor.startswith("worker:")
    assert [(step.actor, step.name) for step in again] == [(step.actor, step.name) for step in steps]


def test_a_child_process_is_controlled(adapter):
    assert labelled(adapter.steps("children"), "from_child")[0].actor == "pay#1/child#1"


def test_a_shop_that_computes_is_not_taken_for_idle_under_load(adapter):
    race = case_named("race", "2 calls, webhook last")
    with adapter.running("busy") as runner:
        runs = [passing_steps(runner, race)]
        with both_cores_busy():
            runs.append(passing_steps(runner, race))
    idle, loaded = ([(step.actor, step.name, step.outcome) for step in steps] for steps in runs)
    assert loaded == idle
    assert len(labelled(runs[1], "after_the_work")) == 2


def test_one_virtual_clock_drives_the_shop_and_postgres(adapter):
    steps = adapter.steps("timers")
    assert labelled(steps, "clocks_agree")[0].actor == "pay#1"
    assert sum(step.kind is Kind.TIMER for step in steps) == 2


def test_a_clients_timeout_fires_only_when_the_reply_is_late(adapter):
    with adapter.running("impatient") as runner:
        assert not any("timed_out" in step.label for step in passing_steps(runner))
        late = passing_steps(runner, schedule=Schedule(strikes=(Strike(CAPTURE, Fault.SLOW_REPLY),)))
    assert labelled(late, "timed_out")[0].actor == "pay#1"


def test_a_killed_shop_starts_again_and_remembers_nothing(adapter):
    crash = Schedule(strikes=(Strike(CAPTURE, Fault.CRASH),))
    with adapter.running("memory") as runner:
        runs = [passing_steps(runner, schedule=crash) for _ in range(2)]
    for steps in runs:
        answers = [step.outcome for step in labelled(steps, "POST /pay") if step.kind is Kind.ANSWER]
        assert answers == ["a closed connection", "200"]
        assert sum(step.kind is Kind.RESTART for step in steps) == 1
    assert len({step.label for steps in runs for step in labelled(steps, "process_")}) == 3


def test_a_step_knows_the_shops_own_lines(adapter):
    def lines(step):
        return [(SHOPS / adapter.folder / at.file).read_text().splitlines()[at.line - 1] for at in step.stack]

    steps = adapter.steps("none")
    assert any("INSERT INTO orders" in line for line in lines(labelled(steps, "INSERT INTO orders")[0]))
    helper, caller = lines(labelled(steps, "/capture")[0])[:2]
    assert re.search(r"fetch\(|\.post\(|curl_exec\(", helper)
    assert "/capture" in caller
