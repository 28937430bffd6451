"""Whatever a shop does, it gets a verdict or a clear UNKNOWN, and the engine goes on to the next one."""

import gc
from dataclasses import replace

import pytest

from support import labelled, only, passing_steps, saved_runs, tillproof
from tillproof.execution import build, environment
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import PURCHASE, SCENARIOS
from tillproof.storage import files, format1
from tillproof.targets import load


@pytest.fixture(scope="module")
def started(shared_unruly):
    """Starts the shop with an experiment, and with these [limits]. One Postgres serves them all."""
    with environment.opened(load.load(str(shared_unruly.folder))) as shop:
        code = build.copy(shop)
        build.set_up(shop, code)

        def start(experiment, **limits):
            gc.collect()  # or the last experiment's buffers would make room for this one's
            spec = shop.target.spec
            own = spec.shop.model_copy(update={"env": spec.shop.env | {"EXPERIMENT": experiment}})
            spec = spec.model_copy(update={"shop": own, "limits": spec.limits.model_copy(update=limits)})
            return replace(shop, target=replace(shop.target, spec=spec)).runner(code.tree)

        yield start


def limited(lab, limits):
    lab.edit("[webhook]", f"[limits]\n{limits}\n\n[webhook]")


@pytest.mark.parametrize(
    ("experiment", "statement"),
    [("copy", "TO STDOUT"), ("listen", "NOTIFY"), ("savepoints", "ROLLBACK TO"), ("advisoryLocks", "advisory_unlock")],
)
def test_a_correct_shop_passes_whatever_it_asks_of_postgres(started, experiment, statement):
    race = next(case for case in SCENARIOS["race"].cases(Abilities()) if case.crowd == 2)
    with started(experiment) as runner:
        assert len(labelled(passing_steps(runner), statement)) == 1
        assert len(labelled(passing_steps(runner, race), statement)) >= 2


@pytest.mark.parametrize(
    "experiment",
    [
        *("manyRows", "oneHugeValue", "hugeReply", "hugeCall", "hugeMail", "longLog", "deepFolders"),
        *("garbageToTheGate", "garbageToTheSimulator", "garbageToTheMailSink"),
    ],
)
def test_bulk_and_garbage_within_the_limits_change_no_verdict(started, experiment, tmp_path):
    with started(experiment) as runner:
        played = runner.play(PURCHASE, 1)
    assert (played.run.outcome, played.failures) == ("PASS", ()), (played.run.history.gaps, played.error, played.log)
    files.write_record(tmp_path / "run.json", format1.Run, played.run)
    assert (tmp_path / "run.json").stat().st_size < 1 << 20


@pytest.mark.parametrize(
    ("experiment", "limits", "words"),
    [
        ("sleep", {"watchdog_seconds": 2}, "(limits.watchdog_seconds): `sleep 60`"),
        ("endlessLog", {"watchdog_seconds": 2}, "did not come to rest within 2 seconds"),
        ("endlessStatement", {"watchdog_seconds": 2}, "a statement is still running"),
        ("fork", {"watchdog_seconds": 2, "processes": 400}, "did not come to rest within 2 seconds"),
        ("eatMemory", {"memory_mb": 600}, "more than 600 MB of memory (limits.memory_mb)"),
        ("fillTree", {"disk_mb": 64}, "more than 64 MB of disk (limits.disk_mb)"),
        ("fillShared", {"disk_mb": 64}, "more than 64 MB of disk"),
        ("fillDeleted", {"disk_mb": 64}, "more than 64 MB of disk"),
        ("neverRead", {"memory_mb": 600}, "had to hold more than 150 MB"),
        ("endlessConnections", {}, "too many connections"),
    ],
)
def test_a_shop_that_breaks_a_limit_is_unknown_and_told_which(started, experiment, limits, words):
    with started(experiment, **limits) as runner:
        run = runner.play(PURCHASE, 1).run
    assert {verdict.outcome for verdict in run.verdicts} == {"UNKNOWN"}
    assert words in run.verdicts[0].summary


def test_a_shop_that_fills_its_database_is_unknown(unruly):
    unruly.env(EXPERIMENT="fillDatabase")
    limited(unruly, "disk_mb = 64")
    ran = unruly.scan()
    assert ran.code == 3
    assert "its database took more than 64 MB of disk" in ran.json["unknown"][0]["why"]


def test_a_shop_that_spins_in_some_runs_ends_the_search_after_three(unruly):
    unruly.env(EXPERIMENT="spinOnceItIsPaid")
    limited(unruly, "watchdog_seconds = 2")
    ran = tillproof("scan", unruly.folder, *only("happy-path", "race"), "--json", "--out", unruly.out, "-v")
    assert (ran.code, ran.json["bound"]["finished"]) == (3, False)
    assert "did not come to rest in 3 runs" in ran.json["unknown"][0]["why"]
    spun = [run for run in saved_runs(unruly.out) if run.history.gaps]
    assert len(spun) == 3
    assert all("`node server.js` keeps running" in run.history.gaps[0] for run in spun)
    assert ran.stderr.count("Starting the shop") == 4  # once more after a trial, and none was played twice


def test_a_setup_that_leaves_a_flood_of_log_behind_still_ends(unruly):
    unruly.edit('"node migrate.js"', '"node migrate.js; (timeout 60 yes; touch starved) &", "test ! -e starved"')
    assert unruly.scan().code == 0
