"""Hosts a shop that is written as Python coroutines, in place of a sandbox and Postgres.

All else is the engine's own: the scheduler, the buyers, the PayPal simulator, the search and the proof.
"""

import json
import types
from collections import defaultdict
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import count
from pathlib import Path

from tillproof.core.actors import Actor
from tillproof.core.history import Effect, Order, Snapshot
from tillproof.core.measure import Stock
from tillproof.core.steps import Fault, Kind, Location, Step
from tillproof.execution.runner import ShopRunner
from tillproof.execution.services import Services
from tillproof.execution.shop_run import RunSettings
from tillproof.net.authority import Authority
from tillproof.net.messages import TAG_HEADER, Request, Response
from tillproof.providers.paypal import api
from tillproof.search.traces import Footprint
from tillproof.services.interface import Change, OrderRecords, Store
from tillproof.steps.app import Timer
from tillproof.steps.clock import Clock
from tillproof.steps.queue import StepQueue
from tillproof.steps.tags import Tag
from tillproof.targets import load, simulators

SPEC = load.load(str(Path(__file__).parent)).spec
STOCK = 10


class Failed(Exception):
    """A statement failed, or a call got no reply."""


@types.coroutine
def _wait(method, *arguments):
    return (yield method, arguments)


def read(table, query):
    """One statement. `query` is given all the tables."""
    return _wait("statement", f"read {table}", Footprint(reads=frozenset([table])), query)


def write(tables, change):
    """One statement, which commits at once. `tables` are separated by spaces."""
    return _wait("statement", f"write {tables}", Footprint(writes=frozenset(tables.split())), change)


async def paypal(method, path, body=None):
    response = await _wait("call", method, path, body)
    return response.status, json.loads(response.body)


def sleep(milliseconds):
    return _wait("sleep", milliseconds)


def lock():
    """Held, in this replica's memory, until the request ends."""
    return _wait("lock")


class MemoryStore(Store):
    """Its `orders` are dicts with `payment` and `status`. Each of its `licences` is an order's payment."""

    server = ""
    shows_refunds = False
    open_transactions = 0

    def __init__(self, queue):
        self._queue = queue
        self.roll_back()

    def roll_back(self):
        self.tables = defaultdict(list, stock=[STOCK])
        self._snapshots, self._effects, self._written = [], [], set()
        self._level, self._falls = STOCK, []

    restore = roll_back

    def begin_observing(self, *, takes_shortcuts):
        pass

    def checked(self):
        return nullcontext()

    def execute(self, query, footprint, at):
        before = repr(self.tables)
        result = query(self.tables)
        if footprint.writes and repr(self.tables) != before:
            self._written |= footprint.writes
            self._queue.log.mark_lasting(at)
            self.look()
        return result

    def look(self):
        now = self._queue.log.now
        orders = tuple(
            Order(row["payment"], row["payment"], row["status"], row.get("cents", 2599), "USD")
            for row in self.tables["orders"]
        )
        if orders != (self._snapshots[-1].orders if self._snapshots else ()):
            self._snapshots.append(Snapshot(now, now, orders))
        self._effects += [Effect("licence", now, now, order) for order in self.tables["licences"][len(self._effects) :]]
        if (level := self.tables["stock"][0]) < self._level:
            self._falls.append(Effect("stock", now, now, size=level - self._level))
        self._level = level

    finish = look

    @property
    def changes(self):
        return len(self._snapshots) + len(self._effects)

    def effects(self, buyers):
        return [*self._effects, *self._falls]

    def records(self):
        return OrderRecords(tuple(self._snapshots), ())

    def touches(self):
        return ()

    def written(self):
        return frozenset(self._written)

    def net_changes(self):
        return [Change(table, (("row", str(row)),)) for table, rows in self.tables.items() for row in rows]

    def lowered(self):
        return (Stock("stock", STOCK, STOCK - self.tables["stock"][0]),) if self.tables["stock"][0] < STOCK else ()

    def leave_one(self, stock):
        self.tables["stock"][0] = self._level = stock.worth
        return True

    def tables_of(self, step):
        return tuple(step.label.split()[1:]) if step.kind is Kind.STATEMENT else ()


@dataclass(eq=False)
class Task:
    """One coroutine of the shop's, with what it is waiting for. For a call, it is also the shop's end."""

    actor: Actor
    replica: int
    coroutine: object
    arrived: object = None
    held: object = None
    timer: Timer | None = None
    resume: object = None
    on_close: object = field(default=lambda: None)

    @property
    def stack(self):
        frames, awaited = [], self.coroutine
        while getattr(awaited, "cr_frame", None):
            frames.append(Location(Path(awaited.cr_code.co_filename).name, awaited.cr_frame.f_lineno))
            awaited = awaited.cr_await
        return tuple(frame for frame in reversed(frames) if frame.file != "hosting.py")

    def respond(self, response):
        self.resume(response)

    def hang_up(self):
        self.resume(Failed("no reply"))


class MemoryApp:
    """Each replica is an instance of the shop's class. A request for `/pay` runs its method `pay`."""

    shares_processes = True
    news = staticmethod(str)
    log = ""

    def __init__(self, shop_class, services, replica_count):
        self.replica_count = replica_count
        self._shop_class, self._services, self._queue = shop_class, services, services.queue
        self._shops, self._tasks, self._numbers = {}, [], count(1)
        self._lock_queues = defaultdict(list)
        for replica in range(replica_count):
            self._boot(replica)

    def await_stillness(self):
        """A coroutine runs as soon as it can, so the shop is always still."""

    def stirs(self):
        return False

    def goes_on_later(self, place, has_moved):
        return False

    def send(self, actor, replica, request, arrived):
        self.revive()
        handler = getattr(self._shops[replica], request.path.strip("/"))
        self._spawn(Task(actor, replica, handler(json.loads(request.body or "{}")), arrived))

    def outcome(self, response):
        return str(response.status) if response else "a closed connection"

    def timers(self):
        return [task.timer for task in self._tasks if task.timer]

    def fire(self, timer):
        next(task for task in self._tasks if task.timer and task.timer.id == timer.id).resume(None)

    def crash(self, actor, replica):
        del self._shops[replica]
        self._lock_queues[replica].clear()
        for task in [task for task in self._tasks if task.replica == replica]:
            self._queue.withdraw(task.held)
            task.on_close()
            task.coroutine.close()
            self._end(task, None)

    def revive(self):
        for replica in sorted(set(range(self.replica_count)) - set(self._shops)):
            self._queue.record(Step(Actor("worker:supervisor").on_replica(replica), Kind.RESTART, "restart"))
            self._boot(replica)

    def _boot(self, replica):
        shop = self._shops[replica] = self._shop_class()
        if hasattr(shop, "poll"):
            self._spawn(Task(Actor("worker:poller").on_replica(replica), replica, shop.poll()))

    def _spawn(self, task):
        self._tasks.append(task)
        task.resume = partial(self._resume, task)
        task.resume(None)

    def _resume(self, task, value):
        task.held = task.timer = None
        try:
            method, arguments = task.coroutine.throw(value) if isinstance(value, Failed) else task.coroutine.send(value)
        except StopIteration as returned:
            status, text = returned.value
            self._end(task, Response(status, body=text.encode()))
        except Failed:
            self._end(task, Response(500))
        else:
            getattr(self, f"_{method}")(task, *arguments)

    def _end(self, task, response):
        self._tasks.remove(task)
        if task.arrived:
            task.arrived(response)
        waiting = self._lock_queues[task.replica]
        if task in waiting:
            waiting.remove(task)
            if waiting:
                waiting[0].resume(None)

    def _tag(self, task):
        return Tag(self._queue.tag_for(task.actor).actor, task.stack, next(self._numbers))

    def _statement(self, task, label, footprint, query):
        def release(at):
            fails = self._queue.log.fault_at(at) is Fault.FAILED_STATEMENT
            task.resume(Failed(label) if fails else self._services.store.execute(query, footprint, at))

        faults = (Fault.FAILED_STATEMENT,)
        task.held = self._queue.hold(
            self._tag(task), Kind.STATEMENT, label, release, footprint=lambda _: footprint, faults=faults
        )

    def _call(self, task, method, path, body):
        tag = self._tag(task)
        sent = {"actor": tag.actor, "stack": [vars(frame) for frame in tag.stack], "serial": tag.serial}
        headers = (
            ("Host", "api-m.sandbox.paypal.com"),
            ("Authorization", f"Bearer {api.TOKEN}"),
            (TAG_HEADER, json.dumps(sent)),
        )
        self._services.outside.receive(task, Request(method, path, headers, json.dumps(body).encode() if body else b""))

    def _sleep(self, task, milliseconds):
        due = self._services.clock.now + milliseconds
        task.timer = Timer(task.replica, 0, next(self._numbers), due, task.actor, str(task.stack[0]), task.stack)

    def _lock(self, task):
        self._lock_queues[task.replica].append(task)
        if len(self._lock_queues[task.replica]) == 1:
            task.resume(None)


@cache
def _simulator():
    """Its keys are slow to make."""
    return simulators.provider_for(SPEC, Authority())


def runner_of(shop_class, settings=None, spec=SPEC):
    queue = StepQueue()
    services = Services.of(spec, queue, Clock(), None, _simulator(), MemoryStore(queue))
    return ShopRunner(
        spec,
        services,
        lambda replicas: nullcontext(MemoryApp(shop_class, services, replicas)),
        settings or RunSettings(),
    )
