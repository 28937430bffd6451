"""Actors outside the shop: buyers' requests and webhook deliveries. Sending is a step, and so is hearing back."""

from collections.abc import Callable, Generator, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

from tillproof.core.cases import Action, Groups, Placement
from tillproof.core.steps import Fault, Kind
from tillproof.hosting.app import Shop
from tillproof.net.messages import Request, Response
from tillproof.steps.queue import Board, Tag
from tillproof.steps.routing import Router
from tillproof.steps.scheduler import Scheduler


@dataclass(frozen=True)
class Ask:
    request: Request
    label: str


@dataclass(frozen=True)
class Heard:
    response: Response | None
    """None if the connection closed unanswered."""
    asked_at: int
    at: int


@dataclass(frozen=True)
class Deed:
    """A step that an actor takes outside the shop."""

    label: str
    do: Callable[[], None]


Script = Generator[Ask | Deed, Heard, None]


@dataclass(frozen=True)
class Caller:
    role: str
    script: Callable[[str], Script]
    """Is given the actor's name."""
    actor: str = ""
    """By default, the next number in its role."""
    when: Callable[[], bool] = lambda: True
    """It starts as soon as this holds, if that is before the others end."""


class Callers:
    def __init__(
        self,
        board: Board,
        shop: Shop,
        scheduler: Scheduler,
        reserved: Iterable[str],
        placement: Placement = Placement.SPREAD,
    ) -> None:
        self._router = Router(placement)
        self._board, self._shop, self._scheduler = board, shop, scheduler
        self._names = set(reserved)
        self._running: list[str] = []
        self._waiting: list[Caller] = []
        shop.routes = {}
        scheduler.before_choosing = self._start_those_due

    def name(self, role: str) -> str:
        name = next(name for number in count(1) if (name := f"{role}#{number}") not in self._names)
        self._names.add(name)
        return name

    def run(self, *callers: Caller) -> None:
        """Starts them together, and returns when all are done."""
        named = [replace(caller, actor=caller.actor or self.name(caller.role)) for caller in callers]
        own = [caller.actor for caller in named]
        self._shop.routes |= dict(zip(own, self._router.replicas_for([caller.role for caller in named]), strict=True))
        self._waiting += named
        if self._scheduler.is_following:
            self._scheduler.follower.begin(own)
        self._scheduler.run_until(lambda: [actor for actor in self._running if actor in own])
        self._waiting = [caller for caller in self._waiting if caller.actor not in own]

    def run_holding(self, callers: list[Caller], group: tuple[Action, ...], act: Callable[[Groups], None]) -> None:
        """While one of the group's actors is at its hold, `act` is given what happens meanwhile."""
        holds = {action.hold.at: partial(act, action.hold.meanwhile) for action in group if action.hold}
        self._scheduler.holds.update(holds)
        self.run(*callers)
        for point in holds:
            if never_came := self._scheduler.holds.pop(point, None):
                never_came()

    def _start_those_due(self) -> None:
        for caller in [caller for caller in self._waiting if caller.when()]:
            self._waiting.remove(caller)
            self._running.append(caller.actor)
            self._resume(caller.actor, caller.script(caller.actor), None)

    def _resume(self, actor: str, script: Script, heard: Heard | None) -> None:
        try:
            ask = script.send(heard) if heard else next(script)
        except StopIteration:
            self._running.remove(actor)
            return
        tag = Tag(self._board.wire_name(actor))

        if isinstance(ask, Deed):
            deed = ask

            def do(at: int) -> None:
                deed.do()
                self._resume(actor, script, Heard(None, at, at))

            self._board.hold(tag, Kind.ACT, deed.label, do)
            return

        def send(asked_at: int) -> None:
            def arrived(sent: Response | None) -> None:
                def hear(at: int) -> None:
                    response = None if self._board.fault_at(at) is Fault.CRASH else sent
                    self._board.conclude(at, self._shop.outcome(response))
                    self._resume(actor, script, Heard(response, asked_at, at))

                self._board.hold(tag, Kind.ANSWER, ask.label, hear)

            if self._board.fault_at(asked_at) is Fault.CRASH:
                arrived(None)
            else:
                self._scheduler.send(actor, ask.request, arrived)

        self._board.hold(tag, Kind.REQUEST, ask.label, send)
