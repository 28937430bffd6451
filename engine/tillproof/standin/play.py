"""Plays one script against the shop, and judges its history."""

import os
import sys
import tempfile
from contextlib import ExitStack, closing, nullcontext
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, cast

from tillproof.core import invariants
from tillproof.core.cases import Action, Case, Verb
from tillproof.core.history import History
from tillproof.core.verdicts import Outcome, Verdict
from tillproof.errors import Undecided
from tillproof.execution.cast import Cast
from tillproof.execution.scripted_faults import ScriptedFaults
from tillproof.execution.services import Services, supplier_endpoints
from tillproof.net.authority import Authority
from tillproof.net.loop import Loop
from tillproof.services.interface import Store
from tillproof.standin import databases, redirection, traps
from tillproof.standin.books import Books
from tillproof.standin.clock import MovableClock
from tillproof.standin.conductor import Conductor
from tillproof.standin.doors import Doors
from tillproof.standin.script import Mishap, Script
from tillproof.standin.shop import Shop
from tillproof.steps.app import App
from tillproof.steps.clients import Clients
from tillproof.steps.pace import Hung
from tillproof.steps.queue import StepQueue

_MOST_PLACES = 25


@dataclass(frozen=True)
class _Stage:
    services: Services
    books: Books
    shop: Shop
    clock: MovableClock
    loop: Loop


@dataclass(frozen=True)
class _Played:
    history: History
    verdicts: tuple[Verdict, ...]
    unmet: list[Mishap]

    @property
    def failures(self) -> list[str]:
        return [verdict.summary for verdict in self.verdicts if verdict.outcome is Outcome.FAIL]


def problems(settings: Any, script: Script, beside: Path) -> list[str]:
    """`beside` is the test's own folder, in the shop's root."""
    with ExitStack() as stack:
        stage = _stage(settings, beside, stack)
        played = _play(stage, script, is_first=True)
        if failures := played.failures:
            return failures
        for verdict in (verdict for verdict in played.verdicts if verdict.outcome is Outcome.UNKNOWN):
            raise Undecided(verdict.summary)
        return _with_a_mishap_moved(stage, script, played) or _in_a_plain_purchase(stage, script)


def _with_a_mishap_moved(stage: _Stage, script: Script, played: _Played) -> list[str]:
    """A change may reword the step that a mishap names, and leave the bug."""
    for unmet in played.unmet[:1]:
        print(f"No step was like `{unmet.at.step}`, so each write of {unmet.at.actor} is tried.", file=sys.stderr)
        for moved in islice(traps.elsewhere(unmet, played.history.steps), _MOST_PLACES):
            mishaps = tuple(moved if one is unmet else one for one in script.mishaps)
            if failures := _play(stage, replace(script, mishaps=mishaps)).failures:
                return failures
    return []


def _in_a_plain_purchase(stage: _Stage, script: Script) -> list[str]:
    """A shop that gives every payment back breaks no rule."""
    measure = stage.shop.settings.measured()
    if measure.gives_away or measure.is_limited or script.case.is_last_item:
        return []
    purchase = Case("", "", tuple((Action(verb),) for verb in (Verb.APPROVE, Verb.PAY, Verb.DELIVER_ALL)))
    played = _play(stage, Script(purchase, (), script.checks), waits_for_workers=False)
    return [] if any(payment.is_kept for payment in played.history.payments) else ["A plain purchase no longer sells."]


def _play(stage: _Stage, script: Script, *, is_first: bool = False, waits_for_workers: bool = True) -> _Played:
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
        _wait_for_workers(players, conductor, script, settings.seconds_for_workers if waits_for_workers else 0)
    except Hung as hung:
        players.hung = hung.actors
    stage.books.finish()
    for step in queue.log.steps if os.environ.get("PAYMENT_TEST_VERBOSE") else ():
        print(step.actor, step.name[:120], step.outcome, step.fault or "", file=sys.stderr)
    unmet = [mishap for mishap in script.mishaps if not conductor.traps.has_sprung(mishap.at)]
    return _Played(players.history(), _verdicts(players, script), unmet)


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
    may_mend = invariants.INVARIANTS[script.checks[0]].after_settling
    for _ in range(seconds):
        if any(verdict.outcome is Outcome.FAIL for verdict in _verdicts(players, script)) != may_mend:
            return
        conductor.wait_until(lambda: False, 1)
        players.provider.deliver_waiting()
        conductor.fire_timers(0)


def _verdicts(players: Cast, script: Script) -> tuple[Verdict, ...]:
    return invariants.judge(players.history(), {name: invariants.INVARIANTS[name] for name in script.checks})
