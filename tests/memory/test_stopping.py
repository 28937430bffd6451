"""A search that is cut short has tried the likeliest runs, has what it found, and can be resumed."""

from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import nullcontext
from dataclasses import replace
from itertools import count
from random import Random

import pytest
import structlog
from structlog.testing import capture_logs

from memory import shops
from memory.hosting import runner_of
from memory.searches import ids, search
from tillproof.core.steps import Fault, Kind
from tillproof.scanning import calibration
from tillproof.scanning.confirmation import confirmed
from tillproof.scanning.options import DEPTHS, Options
from tillproof.scanning.searching import Interrupted
from tillproof.scanning.sweeping import Sweeper, steadily
from tillproof.storage import ownership
from tillproof.storage.checkpoints import Checkpoints
from tillproof.targets import secrets

OPTIONS = Options("standard", 2, ("happy-path", "lost-reply", "pay-again"), confirms_early=True)


class TwoBugs(shops.GivesUpOnALostReply, shops.CommitsTwice):
    pass


def stopped_at(shop, press):
    """Ctrl-C comes as the shop gets that press of pay, counted over the whole search."""
    presses = count(1)

    class Stopped(shop):
        async def pay(self, body):
            if next(presses) == press:
                raise KeyboardInterrupt
            return await super().pay(body)

    return Stopped


def saved_in(folder, *, resumes=True):
    ownership.begin(folder)
    return {"checkpoint_for": Checkpoints(folder, secrets.redactor(), resumes).of}


def outline(found):
    runs = [(run.key, run.seed, run.schedule, sorted(run.failures)) for run in found.runs]
    return found.bound, runs, [(cause.id, cause.same_cause, cause.verdict.summary) for cause in found.causes]


@pytest.fixture(scope="module")
def left_alone():
    return search(TwoBugs, OPTIONS)


@pytest.fixture
def events():
    structlog.reset_defaults()
    with capture_logs() as captured:
        yield lambda name: [event for event in captured if event["event"] == name]


def test_the_first_faults_tried_are_those_that_lose_the_reply_to_a_capture(left_alone):
    departed = [run for run in left_alone.runs if run.schedule.strikes]
    first = next(step for step in departed[0].history.steps if step.fault)
    assert (first.kind, first.fault, first.label.endswith("/capture")) == (Kind.REPLY, Fault.CRASH, True)
    last_fixed = max(number for number, run in enumerate(left_alone.runs) if run.is_fixed)
    assert list(left_alone.runs).index(departed[0]) < last_fixed


def test_preemptions_and_faults_take_turns():
    found = search(shops.Correct, Options("standard", 1, ("duplicate-webhook",)))
    kinds = "".join("f" if run.schedule.strikes else "p" for run in found.runs if run.added or run.schedule.pauses)
    assert "pfpf" in kinds[:8]


def test_each_cause_is_told_once_and_before_the_search_ends(events):
    found = search(TwoBugs, OPTIONS)
    assert len(events("finding")) == len(found.causes) > 1
    assert outline(found) == outline(search(TwoBugs, replace(OPTIONS, confirms_early=False)))


def test_ctrl_c_keeps_what_was_confirmed(left_alone):
    with pytest.raises(Interrupted) as stop:
        search(stopped_at(TwoBugs, 40), OPTIONS)
    found = stop.value.search
    assert (found.outcome, found.bound.finished, found.bound.stopped) == ("FAIL", False, "it was interrupted")
    assert set() < ids(found) < ids(left_alone)


@pytest.mark.parametrize("seed", range(3))
def test_a_search_that_is_stopped_at_random_and_resumed_ends_as_one_left_alone(seed, left_alone, tmp_path, events):
    random = Random(seed)
    for _ in range(3):
        with pytest.raises(KeyboardInterrupt):
            search(stopped_at(TwoBugs, random.randint(1, 30)), OPTIONS, **saved_in(tmp_path))
    assert outline(search(TwoBugs, OPTIONS, **saved_in(tmp_path))) == outline(left_alone)
    assert len(events("run")) == len(left_alone.runs), "each run is played once"


def test_a_saved_failure_that_is_edited_into_a_pass_is_not_believed(tmp_path):
    options = replace(OPTIONS, depth="quick")
    found = search(TwoBugs, options, **saved_in(tmp_path))
    for file in tmp_path.glob(".tillproof-resume/*/*.json"):
        file.write_text(file.read_text().replace('"FAIL"', '"PASS"'))
    assert ids(search(TwoBugs, options, **saved_in(tmp_path))) == ids(found) != set()


def test_a_damaged_run_is_played_again_and_without_resuming_all_are(tmp_path, events):
    options = replace(OPTIONS, depth="quick")
    runs = len(search(shops.Correct, options, **saved_in(tmp_path)).runs)
    next(tmp_path.glob(".tillproof-resume/*/*.json")).write_text('{"format": 1, "run"')
    assert search(shops.Correct, options, **saved_in(tmp_path)).outcome == "PASS"
    assert len(events("run")) == runs + 1
    search(shops.Correct, options, **saved_in(tmp_path, resumes=False))
    assert len(events("run")) == 2 * runs + 1


def test_a_crash_that_a_buyer_who_leaves_would_pay_for_is_met_in_the_first_tenth_of_the_plan():
    class NeedsTheBuyer(shops.Correct):
        async def hook(self, event):
            return 200, "ok"

    runner = runner_of(NeedsTheBuyer)
    options = Options(stops_at_first=True)
    sweeper = Sweeper(runner, calibration.of_original(runner_of(shops.Correct)).cases(options.scenarios), options)
    sweeper.sweep(DEPTHS["standard"])
    assert (sweeper.runs[-1].added, bool(sweeper.runs[-1].failures)) == ("+crash", True)
    assert len(sweeper.runs) < sweeper.fewest_runs / 10


@pytest.mark.parametrize(
    ("fate", "early"), [("done", False), ("lost", True), pytest.param("done", True, marks=pytest.mark.full)]
)
def test_causes_that_are_left_to_a_worker_end_as_those_confirmed_at_once(fate, early, left_alone, events):
    class Worker:
        def __init__(self, like):
            self.runner = runner_of(TwoBugs, like.settings)

        def play(self, requests, must_depart):
            return steadily(self.runner, requests[0], must_depart)

        def confirm(self, suspect):
            asked.append(future := Future())
            if fate == "done":
                future.set_result(confirmed(self.runner, suspect))
            else:
                future.set_exception(BrokenProcessPool())
            return future

    asked = []
    options = replace(OPTIONS, confirms_early=early)
    found = search(TwoBugs, options, start_workers=lambda like: nullcontext(Worker(like)))
    assert outline(found) == outline(left_alone)
    assert len(asked) >= len(events("finding")) == len(found.causes)
