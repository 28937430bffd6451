"""One call of the function, over a connection of its own. Closing that kills it.

Both sides send lines of JSON. Whatever comes in is the solution's, and may be anything.
"""

import json
import socket
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from tillproof.core.actors import Actor
from tillproof.core.ledger import Access, Asked, Attempt
from tillproof.core.steps import Fault, Kind
from tillproof.core.tasks.task import CALL_NAMES, CALLS, CALLS_AT_ONCE, MEMORY_MB, STORE_CALLS
from tillproof.core.wording import shortened
from tillproof.execution.functions.services import Json, Refused, TaskServices, key_of
from tillproof.net.loop import Link, Loop
from tillproof.net.messages import Response
from tillproof.steps.app import Arrived
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.tags import Tag

_MOST_BYTES = 1 << 22
_LONGEST_OUTCOME = 160


class Overran(Exception):
    """The solution broke one of the stated limits."""


class Instance:
    def __init__(
        self,
        loop: Loop,
        connection: socket.socket,
        queue: StepQueue,
        services: TaskServices,
        attempt: Attempt,
        arrived: Arrived,
    ) -> None:
        self.attempt = attempt
        self.calls_at_once = 0
        self._queue, self._log, self._services = queue, queue.log, services
        self._arrived: Arrived | None = arrived
        self._link = Link(loop, connection, self)
        self._buffer = b""
        self._bytes = self._calls = 0
        self._held: list[Held] = []
        self._open_at: int | None = None
        """The step whose transaction has not yet committed."""

    @property
    def is_spinning(self) -> bool:
        return self.calls_at_once > CALLS_AT_ONCE or self._calls > CALLS

    def send(self, message: Json) -> None:
        self._link.send(json.dumps(message).encode() + b"\n")

    def kill(self) -> None:
        for held in self._held:
            self._queue.withdraw(held)
        self._end(None)

    def received(self, data: bytes) -> None:
        self._bytes += len(data)
        if self._bytes > _MOST_BYTES:
            raise Overran(f"A request sent more than {_MOST_BYTES >> 20} MB.")
        *lines, self._buffer = (self._buffer + data).split(b"\n")
        try:
            for line in lines:
                if self._arrived:
                    self._read(json.loads(line))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Overran("A request wrote garbage to its connection.") from None

    def closed(self) -> None:
        raise Overran(f"A request's process died without answering. It may have needed more than {MEMORY_MB} MB.")

    def _read(self, message: Json) -> None:
        if "call" in message:
            self._hold(message)
        elif "writes" in message:
            self._commit(message)
        elif "broken" in message:
            raise Overran(f"The code cannot run: {shortened(str(message['broken']), 300)}")
        elif "error" in message:
            self._end(Response(500, body=shortened(str(message["error"]), 300).encode(errors="replace")))
        else:
            self._end(Response(200, body=json.dumps(message["answer"]).encode()))

    def _end(self, response: Response | None) -> None:
        self._link.close()
        arrived, self._arrived = self._arrived, None
        if arrived:
            arrived(response)

    def _hold(self, message: Json) -> None:
        name, given = CALL_NAMES[CALL_NAMES.index(message["call"])], dict(message["given"])
        self._calls, self.calls_at_once = self._calls + 1, self.calls_at_once + 1
        if self.is_spinning:
            limit = f"{CALLS:,} calls" if self._calls > CALLS else f"{CALLS_AT_ONCE:,} calls without waiting"
            raise Overran(f"A request never ends: it made more than {limit}.")
        stack = Tag.parse(json.dumps({"actor": "", "stack": message["stack"], "serial": 0})).stack
        tag = replace(self._queue.tag_for(Actor(self.attempt.actor)), stack=stack, serial=self._calls)
        self._held.append(self._queue.hold(tag, Kind.CALL, name, partial(self._apply, name, given, message["id"])))

    def _apply(self, name: str, given: Json, number: object, at: int) -> None:
        self.attempt = replace(self.attempt, steps=(*self.attempt.steps, at))
        if name in STORE_CALLS:
            # No other step is taken until it is still, so its callback sees and changes the store alone.
            self._open_at = at
            self.send({"id": number, "value": self._services.store})
            return
        fault, before = self._log.fault_at(at), len(self._services.entries)
        reply = self._reply(lambda: self._services.call(name, given, self.attempt.subject), fault)
        self._services.declines_next = False
        self._log.conclude(at, _outcome(reply, is_new=len(self._services.entries) > before))
        if len(self._services.entries) > before:
            self._log.mark_lasting(at)
        reply = _error(Refused("timeout")) if fault else reply
        if name == "payco.createCharge":
            asked = Asked(at, key_of(given), reply.get("code"))
            self.attempt = replace(self.attempt, asked=(*self.attempt.asked, asked))
        self.send({"id": number, **reply})

    def _reply(self, call: Callable[[], object], fault: Fault | None) -> Json:
        try:
            return _error(Refused("timeout")) if fault is Fault.LOST_REQUEST else {"value": call()}
        except Refused as refused:
            return _error(refused)

    def _commit(self, message: Json) -> None:
        at, self._open_at = self._open_at, None
        if at != self._log.now or at is None:
            raise Overran("A callback of the store waited for something. It must be synchronous.")
        reads = [Access(at, str(key), self._services.store.get(str(key))) for key in message["reads"]]
        self.attempt = replace(self.attempt, reads=(*self.attempt.reads, *reads))
        told = {read.key: f"{read.key} = {read.json or 'nothing'}" for read in reads}
        for key, text in message["writes"]:
            text = None if text is None else json.dumps(json.loads(text))
            if text != self._services.store.get(str(key)):
                self._services.write(str(key), text)
                self._log.mark_lasting(at)
                told[str(key)] = f"{key} := {text or 'nothing'}"
        self._log.conclude(at, shortened("; ".join(told.values()), _LONGEST_OUTCOME) or "no change")


def _error(refused: Refused) -> Json:
    return {"code": refused.code, "message": str(refused)}


def _outcome(reply: Json, *, is_new: bool) -> str:
    value: Any = reply.get("value")
    if isinstance(value, list):
        return f"a list of {len(value)}"
    what = reply.get("code") or (f"{value['id']} of {value['amount']}" if value else "a shipment")
    return f"{what} (new)" if is_new else str(what)
