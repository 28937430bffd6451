"""Whole shops that keep their locks and their jobs in Redis."""

import os
import shutil
import subprocess

import pytest

from support import SHOPS, Lab, header, labelled, passing_steps, prepared, tillproof
from tillproof.commands import scan
from tillproof.core import story
from tillproof.core.schedules import Point, Schedule, Strike
from tillproof.core.steps import Fault
from tillproof.errors import ShopBroken
from tillproof.execution import build, environment
from tillproof.scanning.options import Options
from tillproof.scenarios.catalogue import PURCHASE
from tillproof.targets import load

NODE, PYTHON = SHOPS / "queued-node", SHOPS / "queued-python"
MUTANTS = sorted(SHOPS.glob("queued-*/mutants/*.diff"))
USUAL = {"lock-expires-under-its-holder"}
# It can also lose its task, which is found sooner.
NOT_FOUND_FIRST = {"task-runs-twice"}


def mutated(mutant, folder):
    shop = shutil.copytree(mutant.parents[1], folder / "shop")
    subprocess.run(["git", "apply", mutant], cwd=shop, check=True, env={**os.environ, "GIT_DIR": "none"})
    return shop / header(mutant, "Target")


@pytest.mark.parametrize(
    "mutant", [pytest.param(one, marks=() if one.stem in USUAL else pytest.mark.full, id=one.stem) for one in MUTANTS]
)
def test_a_mutant_is_caught_for_the_right_reason(mutant, tmp_path):
    expected = header(mutant, "Finding")
    options = Options(
        seeds=1,
        scenarios=(expected.partition("/")[0],),
        stops_at_first=mutant.stem not in NOT_FOUND_FIRST,
        shrinks=False,
    )
    findings = {one.id: one for one in scan.scan(load.load(str(mutated(mutant, tmp_path))), options).findings}
    assert expected in findings
    assert story.locations(findings[expected])


@pytest.mark.full
@pytest.mark.parametrize(
    ("target", "scenario"),
    [
        (NODE / "locked.toml", "happy-path"),
        (NODE / "locked.toml", "race"),
        (NODE / "queued.toml", "happy-path"),
        (PYTHON / "tillproof.toml", "happy-path"),
    ],
    ids=["lock", "lock in a race", "BullMQ", "Celery"],
)
def test_the_right_form_passes(target, scenario):
    ran = tillproof("scan", target, "--seeds", "1", "--scenario", scenario, "--json")
    assert (ran.json["verdict"], ran.json["unknown"], ran.json["bound"]["finished"]) == ("PASS", [], True)


@pytest.mark.full
def test_a_lock_that_is_given_an_expiry_is_proven(tmp_path):
    target = mutated(NODE / "mutants" / "lock-is-never-freed.diff", tmp_path)
    fix = Lab(target.parent).diff("locked.js", "'NX'", "'NX', 'EX', '300'")
    claim = "--scenario", "happy-path", "--fixes", "happy-path/*"
    assert tillproof("prove", target, "--patch", fix, "--seeds", "1", *claim, "--json").json["status"] == "PROVEN"


@pytest.mark.parametrize(
    "mutant",
    [
        pytest.param(NODE / "mutants" / "job-runs-twice.diff", id="BullMQ"),
        pytest.param(PYTHON / "mutants" / "task-runs-twice.diff", id="Celery", marks=pytest.mark.full),
    ],
)
def test_a_job_runs_again_after_its_worker_is_killed(mutant, tmp_path):
    with prepared(mutated(mutant, tmp_path)) as started, started() as runner:
        steps = passing_steps(runner, schedule=Schedule(()))
        granted = next(at for at, step in enumerate(steps) if "grants" in step.label)
        finishing = next(step for step in steps[granted + 1 :] if step.actor == "worker:1" and step.is_for_redis)
        crash = Strike(Point("worker:1", finishing.name), Fault.CRASH)
        run = runner.play(PURCHASE, 1, Schedule((), strikes=(crash,))).run
    assert list(run.failures) == ["I2"]
    assert [run.history.steps[effect.by].actor for effect in run.history.effects] == ["worker:1", "worker:1"]


def test_celery_takes_the_same_steps_warm_and_cold():
    with prepared(PYTHON) as started, started() as runner:
        cold, warm = ([step for step in passing_steps(runner) if step.lasting and step.stack] for _ in range(2))
    assert cold == warm
    assert [(step.actor, step.label) for step in cold if step.is_for_redis or step.actor.is_background] == [
        ("pay#1", "redis LPUSH celery"),
        ("worker:1", "COMMIT"),
        ("webhook#1", "redis LPUSH celery"),
    ]


@pytest.mark.full
def test_two_jobs_for_one_order_are_not_taken_for_one_purchases_worth(tmp_path):
    target = mutated(NODE / "mutants" / "job-runs-twice.diff", tmp_path)
    Lab(target.parent).edit("jobId: payment, ", "", "queued.js")
    assert "happy-path/I2" in tillproof("scan", target, "--depth", "quick", "--scenario", "happy-path", "--json").ids


PHP_QUEUE = r"""<?php
function ask($redis, ...$words)
{
    $bulks = array_map(fn ($word) => '$' . strlen($word) . "\r\n$word\r\n", $words);
    $sent = '*' . count($words) . "\r\n" . implode($bulks);
    getenv('IS_HIDDEN') ? stream_socket_sendto($redis, $sent) : fwrite($redis, $sent);
    return fread($redis, 1000);
}
$redis = fsockopen('127.0.0.1', 6379);
PHP_SAPI === 'cli' || ask($redis, 'LPUSH', 'jobs', 'one');
while (PHP_SAPI === 'cli') {
    str_contains(ask($redis, 'BRPOP', 'jobs', '5'), 'one') && ask($redis, 'INCR', 'done');
}
"""


@pytest.mark.full
@pytest.mark.parametrize("is_hidden", ["", "yes"], ids=["tagged", "a client that no adapter knows"])
def test_a_php_request_queues_a_job_and_a_php_worker_takes_it(is_hidden, tmp_path):
    shop = Lab(shutil.copytree(SHOPS / "lab-php", tmp_path / "shop"))
    (shop.folder / "queue.php").write_text(PHP_QUEUE)
    shop.edit("case '/pay':", "case '/pay':\n        require 'queue.php';", "server.php")
    shop.edit("[shop]\n", '[services]\nredis = true\n\n[shop]\nworkers = ["php queue.php"]\n')
    with prepared(shop.folder) as started, started(env={"IS_HIDDEN": is_hidden}) as runner:
        for _ in ("cold", "warm"):
            steps = [step for step in passing_steps(runner) if step.is_for_redis]
            assert [(step.actor, step.label) for step in steps] == [
                ("pay#1", "redis LPUSH jobs"),
                ("worker:1", "redis BRPOP jobs"),
                ("worker:1", "redis INCR done"),
            ]
            assert {(step.is_inferred, not step.stack) for step in steps} == {(bool(is_hidden), bool(is_hidden))}


@pytest.mark.full
def test_redis_pys_asyncio_client_is_tagged(tmp_path):
    shop = Lab(shutil.copytree(PYTHON, tmp_path / "shop"))
    counting = (
        "async def count():\n    async with redis.asyncio.Redis() as client:\n        await client.incr('paid')\n"
    )
    shop.edit("def book(payment):\n", f"{counting}def book(payment):\n    asyncio.run(count())\n", "shop.py")
    shop.edit("import os\n", "import asyncio, os, redis.asyncio\n", "shop.py")
    with prepared(shop.folder) as started, started(workers=()) as runner:
        steps = labelled(runner.play(PURCHASE, 1).run.history.steps, "redis INCRBY paid")
    assert [(step.actor, step.stack[0].file) for step in steps] == [("pay#1", "shop.py"), ("webhook#1", "shop.py")]


def test_setup_leaves_the_starting_state_and_the_cache_keeps_it(tmp_path):
    shop = Lab(shutil.copytree(NODE, tmp_path / "shop"))
    (shop.folder / "seed.js").write_text(
        f"// {tmp_path}\n"
        "const redis = new (require('ioredis'))();\n"
        "redis.set('seeded', require('crypto').randomUUID()).then(() => redis.quit());\n"
    )
    shop.edit('"node lib.js"', '"node lib.js", "node seed.js"', "locked.toml")
    seen = []
    for _ in range(2):
        with environment.opened(load.load(str(shop.folder / "locked.toml"))) as opened:
            build.ready(opened, build.copy(opened))
            opened.redis.empty()
            opened.redis.restore_starting_state()
            seen.append(opened.redis.keyspace.contents[0, b"seeded"])
    assert seen[0] == seen[1]


def test_a_worker_that_does_not_keep_running_is_named():
    named = pytest.raises(ShopBroken, match="`exit 3` exited with code 3")
    with prepared(NODE / "locked.toml") as started, started(workers=("exit 3",)) as runner, named:
        passing_steps(runner)


def test_a_placeholder_for_redis_needs_the_service(lab):
    lab.env(CACHE="{redis.url}")
    ran = tillproof("scan", lab.folder)
    assert (ran.code, "{redis.url} needs `redis = true`" in ran.stderr) == (2, True)
