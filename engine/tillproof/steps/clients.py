"""Actors outside the shop, such as buyers and webhook senders. To send a request is a step, and so is to hear back."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

from tillproof.core.actors import Actor
from tillproof.core.cases import Placement
from tillproof.core.steps import Fault, Kind
from tillproof.net.messages import Request, Response
from tillproof.steps.app import App
from tillproof.steps.queue import StepQueue
from tillproof.steps.routing import Router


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
class Overheard:
    """A request and its reply in full, which no history keeps."""

    actor: Actor
    ask: Ask
    response: Response | None
    printed: str
    """By the shop, in between."""


@dataclass(frozen=True)
class Act:
    """A step that an actor takes outside the shop."""

    label: str
    do: Callable[[], None]


Script = Generator[Ask | Act, Heard, None]
"""Yields what it does next, and is sent what came of that."""


@dataclass(frozen=True)
class Client:
    role: str
    script: Callable[[Actor], Script]
    """Is given the actor's name."""
    actor: str = ""
    """By default, the next number in its role."""
    when: Callable[[], bool] = lambda: True
    """It starts as soon as this holds, if that is before the others end."""


class Clients:
    def __init__(
        self, app: App, queue: StepQueue, placement: Placement = Placement.SPREAD, reserved: Iterable[str] = ()
    ) -> None:
        """`reserved` are names that the case gives to actors of its own."""
        self.overheard: list[Overheard] = []
        self._app, self._queue = app, queue
        self._router = Router(placement)
        self._routes: dict[Actor, int] = {}
        self._names = set(reserved)
        self._waiting: list[tuple[Actor, Client]] = []
        self._running: list[Actor] = []

    def new_name(self, role: str) -> Actor:
        name = next(name for number in count(1) if (name := f"{role}#{number}") not in self._names)
        self._names.add(name)
        return Actor(name)

    def replica_of(self, actor: Actor) -> int:
        return (actor.replica or self._routes.get(actor.root, 0)) % self._app.replica_count

    def add(self, clients: Sequence[Client]) -> list[Actor]:
        """They start together."""
        actors = [Actor(client.actor) or self.new_name(client.role) for client in clients]
        self._routes.update(zip(actors, self._router.replicas_for([client.role for client in clients]), strict=True))
        self._waiting += zip(actors, clients, strict=True)
        return actors

    def start_those_due(self) -> None:
        for actor, client in [(actor, client) for actor, client in self._waiting if client.when()]:
            self._waiting.remove((actor, client))
            self._running.append(actor)
            self._resume(actor, client.script(actor), None)

    def running(self) -> list[Actor]:
        return list(self._running)

    def drop_unstarted(self, among: Sequence[Actor]) -> None:
        self._waiting = [(actor, client) for actor, client in self._waiting if actor not in among]

    def _resume(self, actor: Actor, script: Script, heard: Heard | None) -> None:
        try:
            move = script.send(heard) if heard else next(script)
        except StopIteration:
            self._running.remove(actor)
            return
        tag = self._queue.tag_for(actor)
        if isinstance(move, Act):
            self._queue.hold(tag, Kind.ACT, move.label, partial(self._act, actor, script, move))
        else:
            self._queue.hold(tag, Kind.REQUEST, move.label, partial(self._send, actor, script, move))

    def _act(self, actor: Actor, script: Script, act: Act, at: int) -> None:
        act.do()
        self._resume(actor, script, Heard(None, at, at))

    def _send(self, actor: Actor, script: Script, ask: Ask, asked_at: int) -> None:
        log = self._queue.log

        def arrived(response: Response | None) -> None:
            self._queue.hold(self._queue.tag_for(actor), Kind.ANSWER, ask.label, partial(hear, response))

        def hear(sent: Response | None, at: int) -> None:
            response = None if log.fault_at(at) is Fault.CRASH else sent
            log.conclude(at, self._app.outcome(response))
            self.overheard.append(Overheard(actor, ask, response, self._app.news()))
            self._resume(actor, script, Heard(response, asked_at, at))

        self._app.news()  # what came before is not this request's
        if log.fault_at(asked_at) is Fault.CRASH:
            arrived(None)
        else:
            self._app.send(actor, self.replica_of(actor), ask.request, arrived)
            self._queue.put_down_to(actor)  # a dead replica may have been started first
