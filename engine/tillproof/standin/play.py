"""Plays one script against the shop, and judges its history."""

import os
import sys
import tempfile
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import count
from pathlib import Path
from random import Random
from typing import Any, cast

from tillproof.core import invariants
from tillproof.core.verdicts import Outcome, Verdict
from tillproof.execution.cast import Cast
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.services import Services, supplier_endpoints
from tillproof.net.authority import Authority
from tillproof.net.loop import Loop
from tillproof.services.interface import Store
from tillproof.standin import databases, judging, redirection
from tillproof.standin.books import Books
from tillproof.standin.clock import MovableClock
from tillproof.standin.conductor import Conductor
from tillproof.standin.doors import Doors
from tillproof.standin.judging import Played
from tillproof.standin.script import Script
from tillproof.standin.shop import Shop
from tillproof.steps.app import App
from tillproof.steps.clients import Clients
from tillproof.steps.pace import Hung
from tillproof.steps.queue import StepQueue


@dataclass(frozen=True)
class _Stage:
    services: Services
    books: Books
    shop: Shop
    clock: MovableClock
    loop: Loop


def problems(settings: Any, script: Script, beside: Path) -> list[str]:
    """`beside` is the test's own folder, in the shop's root."""
    with ExitStack() as stack:
        stage = _stage(settings, beside, stack)
        plays = count()

        def play(one: Script) -> Played:
            return _play(stage, one, is_first=next(plays) == 0)

        measure = settings.measured()
        sells_again = not (measure.gives_away or measure.is_limited or script.case.is_last_item)
        return judging.of_script(play, script) or (judging.of_a_plain_purchase(play, script) if sells_again else [])


def _play(stage: _Stage, script: Script, *, is_first: bool) -> Played:
    """Each play has new buyers, and the same shop."""
    services, shop, case, settings = stage.services, stage.shop, script.case, stage.shop.settings
    queue, faults = services.queue, ScriptedFaults(case, services.provider)
    clients = Clients(cast(App, shop), queue, case.placement, [action.actor for action in case.actions])
    conductor = Conductor(script, shop, stage.books, clients, queue, stage.loop, stage.clock, faults.fault_for)
    shop.actor_on, shop.wait_until, queue.leases = conductor.actor_on, conductor.wait_until, conductor
    if is_first:
        with conductor.hurrying():
            shop.set_up()
    queue.begin_run()
    services.provider.begin_run(Random())
    for service in services.all:
        service.reset()
    stage.books.begin()

    players = Cast(case, settings, settings.measured(), services, conductor, faults, Random())
    try:
        with conductor.hurrying() if settings.hurries else nullcontext():
            players.checkout.lead_up()
        stage.books.look()
        for group in case.groups:
            players.act(group)
        faults.stop()
        players.settle()
        _wait_for_workers(players, conductor, script, settings.seconds_for_workers if script.checks else 0)
    except Hung as hung:
        players.hung = hung.actors
    stage.books.finish()
    for step in queue.log.steps if os.environ.get("PAYMENT_TEST_VERBOSE") else ():
        print(step.actor, step.name[:120], step.outcome, step.fault or "", file=sys.stderr)
    unmet = [mishap for mishap in script.mishaps if not conductor.traps.has_sprung(mishap.at)]
    return Played(players.history(), _verdicts(players, script), unmet)


def _stage(settings: Any, beside: Path, stack: ExitStack) -> _Stage:
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    loop, queue, authority = stack.enter_context(closing(Loop())), StepQueue(), Authority()
    module, _, function = settings.simulator.rpartition(".")
    provider = getattr(import_module(module), function)(settings.provider, authority)
    hosts = [*provider.hosts, *(endpoint.host for endpoint in supplier_endpoints(settings)), "localhost", "127.0.0.1"]
    tls = authority.server_context(hosts, scratch)
    (scratch / redirection.AUTHORITY).write_bytes(authority.pem)
    stack.enter_context(redirection.trusted_by_bundles(beside.parent, settings.trust_stores, authority.pem))

    database = stack.enter_context(closing(_database(settings, scratch)))
    clock = MovableClock(scratch, settings.moves_clock, database.set_ahead)
    books = Books(database, settings.observe, queue)
    services = Services.of(settings, queue, clock, tls, provider, cast(Store, books))
    doors = Doors(loop, services, books, database, str(scratch / "redis") if settings.redis else None, tls)
    shop = stack.enter_context(closing(Shop(settings, doors, beside, scratch)))
    return _Stage(replace(services, url=shop.url), books, shop, clock, loop)


def _database(settings: Any, scratch: Path) -> databases.Database:
    if settings.database == "sqlite":
        return databases.SQLite(scratch)
    return databases.MariaDB() if settings.database == "mariadb" else databases.Postgres(settings.moves_clock)


def _wait_for_workers(players: Cast, conductor: Conductor, script: Script, seconds: int) -> None:
    """They keep real time. The wait ends early once more of it could not change the verdict."""
    for _ in range(seconds):
        may_mend = invariants.INVARIANTS[script.checks[0]].after_settling
        if any(verdict.outcome is Outcome.FAIL for verdict in _verdicts(players, script)) != may_mend:
            return
        conductor.wait_until(lambda: False, 1)
        players.provider.deliver_waiting()
        conductor.fire_timers(0)


def _verdicts(players: Cast, script: Script) -> tuple[Verdict, ...]:
    return invariants.judge(players.history(), {name: invariants.INVARIANTS[name] for name in script.checks})
