"""Actors outside the shop: buyers' requests and webhook deliveries. Sending is a step, and so is hearing back."""

from collections import Counter
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from json import dumps

from tillproof.core.steps import Kind
from tillproof.net.board import Board, Tag
from tillproof.net.messages import TAG_HEADER, Request, Response
from tillproof.runner.scheduler import Scheduler
from tillproof.runner.shop import Shop
from tillproof.runner.workshop import SHOP_HOST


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


Script = Generator[Ask, Heard, None]


class Callers:
    def __init__(self, board: Board, shop: Shop, scheduler: Scheduler) -> None:
        self._board, self._shop, self._scheduler = board, shop, scheduler
        self._running: list[str] = []
        self._counts: Counter[str] = Counter()

    def name(self, role: str) -> str:
        self._counts[role] += 1
        return f"{role}#{self._counts[role]}"

    def run(self, *scripts: tuple[str, Callable[[str], Script]]) -> None:
        """Starts them together, each under a new name in its role, and returns when all are done."""
        actors = [self.name(role) for role, _ in scripts]
        self._running += actors
        self._board.is_still = False
        for actor, (_, script) in zip(actors, scripts, strict=True):
            self._resume(actor, script(actor), None)
        self._scheduler.strategy.begin(actors)
        self._scheduler.run_until(lambda: self._running)

    def _resume(self, actor: str, script: Script, heard: Heard | None) -> None:
        try:
            ask = script.send(heard) if heard else next(script)
        except StopIteration:
            self._running.remove(actor)
            return
        tag = Tag(self._board.wire_name(actor))

        def send(asked_at: int) -> None:
            def arrived(response: Response | None) -> None:
                def hear(at: int) -> None:
                    self._board.conclude(at, str(response.status) if response else "a closed connection")
                    self._resume(actor, script, Heard(response, asked_at, at))

                self._board.hold(tag, Kind.ANSWER, ask.label, hear)

            host = () if ask.request.header("host") else (("Host", SHOP_HOST),)
            headers = (*host, *ask.request.headers, (TAG_HEADER, dumps({"actor": tag.actor})))
            if connection := self._scheduler.dial():
                self._shop.send(connection, replace(ask.request, headers=headers), arrived)
            else:
                arrived(None)

        self._board.hold(tag, Kind.REQUEST, ask.label, send)
