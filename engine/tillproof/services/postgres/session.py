"""One connection through the gate: the shop on one side, a Postgres backend on the other."""

import socket
import ssl
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from tillproof.core.steps import WAITS_FOR_A_LOCK, Fault, Kind
from tillproof.net.loop import Link, Loop, Side
from tillproof.search.traces import Footprint
from tillproof.services.postgres import statements, wire
from tillproof.services.postgres.server import SHOP
from tillproof.services.postgres.spares import CLEAN_UP, Spare, Spares
from tillproof.services.sql.statement import Statement
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.tags import Tag


@dataclass
class _Flight:
    """A batch that Postgres is working on."""

    result: wire.Result
    batch: wire.Batch | None = None
    at: int = -1
    label: str = ""
    tag: Tag = field(default_factory=Tag)
    has_waited: bool = False
    is_probe: bool = False

    def hides(self, message: wire.Message) -> bool:
        """It answers something that the gate asked, and the client did not."""
        if self.is_probe:
            return message.kind == b"Z"
        return message.kind == b"C" and self.batch is not None and self.batch.hides_rollback


@dataclass(frozen=True)
class Shared:
    """What the sessions of one gate have in common."""

    loop: Loop
    queue: StepQueue
    tls: ssl.SSLContext
    server_socket: str
    answered: Callable[[Statement], None]
    cancel: Callable[[int], None]
    read_tags: Callable[[], None]
    footprint: Callable[[int], Footprint]
    """Of the statement that was that step."""
    sessions: list["Session"] = field(default_factory=list)
    spares: Spares = field(default_factory=Spares)


class Session:
    def __init__(self, shared: Shared, connection: socket.socket) -> None:
        self.backend = 0
        self.is_cancelled = False
        self._shared = shared
        self._queue, self._log = shared.queue, shared.queue.log
        self._client = Link(shared.loop, connection, Side(self._from_client, self._client_left))
        self._server: Link | None = None
        self._client_frames, self._server_frames = wire.Framer(opening=True), wire.Framer()
        self._batcher = wire.Batcher()
        self._batches: deque[tuple[wire.Batch, Tag]] = deque()
        self._inferred: Tag | None = None
        self._flight: _Flight | None = None
        self._held: Held | None = None
        self._withheld: bytearray | None = None
        self._notices: list[Held] = []
        self._listener: Tag | None = None
        self.is_idle = True
        self._skipping_to_sync = self._is_mid_batch = False
        self._is_leaving = self._takes_backslashes = False
        self._opening = self._greeting = b""
        self._cleaning: wire.Result | None = None

    @property
    def is_busy(self) -> bool:
        """Postgres owes us a reply, or has yet to end this backend and free its locks."""
        return self._flight is not None or self._is_leaving

    def note_waiting(self) -> None:
        """It will resume by itself when the lock is freed, so its result becomes a step."""
        if self._flight and not self._flight.has_waited and self._queue.is_recording:
            self._flight.has_waited = True
            self._withheld = bytearray()
            self._log.conclude(self._flight.at, WAITS_FOR_A_LOCK)

    def probe(self) -> None:
        """Makes Postgres hand over any notification now, instead of at a moment of its own choosing."""
        if self._listener and self._server and self.is_idle and not self.is_busy:
            self._flight = _Flight(wire.Result(None), is_probe=True)
            self._server.send(wire.SYNC)

    def tag(self, tag: bytes) -> None:
        self._batcher.feed(wire.Message(wire.TAG, tag))

    def _from_client(self, data: bytes) -> None:
        self._shared.read_tags()
        try:
            for message in self._client_frames.feed(data):
                item = self._batcher.feed(message) if message.kind else self._open(message)
                if isinstance(item, wire.Batch):
                    self._batches.append((item, self._tag_of(item)))
                elif item and item.kind == wire.TERMINATE:
                    self._hang_up()
                    return
                elif item and self._server:
                    self._server.send(item.raw)
        except wire.Garbage:
            self._hang_up()
        self._advance()

    def _tag_of(self, batch: wire.Batch) -> Tag:
        """A transaction from a client that no adapter knows stays with the actor that began it."""
        if batch.tag:
            return Tag.parse(batch.tag)
        if self._inferred is None or self.is_idle:
            self._inferred = self._queue.inferred_tag()
        return self._inferred

    def _open(self, packet: wire.Message) -> wire.Message | None:
        if packet.code == wire.GSS_REQUEST:
            self._client.send(b"N")
            return None
        if packet.code == wire.SSL_REQUEST:
            self._client.send(b"S")
            self._client.start_tls(self._shared.tls)
            return None
        if packet.code == wire.CANCEL_REQUEST:
            self._shared.cancel(int.from_bytes(packet.body[4:8]))
        # A shop may have the login of its author's machine in its code.
        packet = wire.logging_in_as(SHOP, packet)
        self._opening = packet.raw
        if spare := self._shared.spares.take(self._opening):
            self._server, self._greeting, self.backend = spare.link, spare.greeting, spare.backend
            self._server.peer = Side(self._from_server, self._server_left)
            self._client.send(spare.greeting)
            for message in wire.Framer().feed(spare.greeting):
                self._note_setting(message)
            return None
        connection = socket.socket(socket.AF_UNIX)
        if connection.connect_ex(self._shared.server_socket):
            connection.close()
            self._log.gap("Postgres stopped taking connections.")
            self._hang_up()
            return None
        self._server = Link(self._shared.loop, connection, Side(self._from_server, self._server_left))
        self._flight = _Flight(wire.Result(None))
        return packet

    def _advance(self) -> None:
        while self._batches and not (self._flight or self._held or self._is_leaving):
            batch, tag = self._batches.popleft()
            self._shared.spares.heed(batch.sql)
            if batch.only_prepares or not self._queue.is_recording:
                self._send(batch, tag)
                continue
            label = self._label(batch)
            if statements.is_housekeeping(label) or (tag.is_connecting and statements.only_brackets(label)):
                self._send(batch, tag)
            else:
                self._hold(batch, tag, label)

    def _hold(self, batch: wire.Batch, tag: Tag, label: str) -> None:
        self._held = self._queue.hold(
            tag,
            Kind.STATEMENT,
            label or "(continued)",
            partial(self._release, batch, tag, label),
            footprint=self._shared.footprint,
            faults=(Fault.FAILED_STATEMENT,) if wire.can_fail(batch, label) else (),
            only_reads=tag.is_inferred and statements.only_reads(label),
        )

    def _label(self, batch: wire.Batch) -> str:
        return statements.normalised(batch.sql, backslashes=self._takes_backslashes)

    def _note_setting(self, message: wire.Message) -> None:
        if (setting := wire.takes_backslashes(message)) is not None:
            self._takes_backslashes = setting

    def _release(self, batch: wire.Batch, tag: Tag, label: str, at: int) -> None:
        self._held = None
        self._send(wire.failing(batch) if self._log.fault_at(at) is Fault.FAILED_STATEMENT else batch, tag, at, label)
        self._advance()

    def _send(self, batch: wire.Batch, tag: Tag, at: int = -1, label: str = "") -> None:
        if self._server:
            self._server.send(batch.raw)
            self._is_mid_batch = batch.answers is not None
            # After an error, Postgres ignores everything until the next Sync.
            if batch.answers is None or (batch.answers and not self._skipping_to_sync):
                self._flight = _Flight(wire.Result(batch.answers, keeps_values=at >= 0), batch, at, label, tag)

    def _from_server(self, data: bytes) -> None:
        if self._cleaning:
            self._await_cleaning(self._cleaning, data)
            return
        passing = bytearray()
        for message in self._server_frames.feed(data):
            flight = self._flight
            if flight and not flight.batch and not flight.is_probe:
                self._greeting += message.raw
            self._note_setting(message)
            if message.kind == b"K":
                self.backend = message.code
            if message.kind == b"A" and self._listener and self._queue.is_recording:
                self._hold_notice(self._listener, message)
            elif not (flight and flight.hides(message)):
                (passing if self._withheld is None else self._withheld).extend(message.raw)
            if flight:
                flight.result.feed(message)
                asks_for_password = message.kind == b"R" and message.code not in (0, 12)
                if flight.result.is_complete or asks_for_password:
                    self._land(flight)
        self._client.send(bytes(passing))
        self._advance()

    def _land(self, flight: _Flight) -> None:
        result, batch, tag = flight.result, flight.batch, flight.tag
        self._flight = None
        self.is_cancelled = False
        self.is_idle = result.status == b"I"
        self._skipping_to_sync = result.failed and not result.status
        if batch is None or not (flight.at >= 0 or flight.has_waited or "LISTEN" in result.outcomes):
            return
        if "LISTEN" in result.outcomes:
            self._listener = Tag() if tag.is_inferred else Tag(tag.actor)
        outcome = ", ".join(result.outcomes)
        if flight.has_waited and not self._is_leaving:
            self._held = self._queue.hold(tag, Kind.RESUME, self._label(batch), partial(self._resume, outcome))
        elif not flight.has_waited:
            self._log.conclude(flight.at, outcome)
        if flight.at >= 0:
            actor, values = self._queue.actor_named(tag.actor), batch.values | result.values
            asked = actor, self.backend, batch.sql, flight.label, values
            answered = tuple(result.outcomes), flight.at, self._log.now, self.is_idle
            self._shared.answered(Statement(*asked, *answered, batch.parameters))

    def _resume(self, outcome: str, at: int) -> None:
        self._log.conclude(at, outcome)
        self._held = None
        self._let_through()
        self._advance()

    def _let_through(self) -> None:
        withheld, self._withheld = self._withheld, None
        self._client.send(bytes(withheld or b""))

    def _hold_notice(self, listener: Tag, message: wire.Message) -> None:
        channel = message.body[4:].partition(b"\0")[0].decode(errors="replace")
        self._notices = [held for held in self._notices if held in self._queue.held]
        self._notices.append(self._queue.hold(listener, Kind.NOTIFY, channel, lambda _: self._client.send(message.raw)))

    def _hang_up(self) -> None:
        self._client.close()
        self._client_left()

    def _client_left(self) -> None:
        self._withdraw()
        if not (self._server and self._server.is_open):
            self._end()
        elif not self._is_leaving:
            is_clean = self.is_idle and not self._flight and self._withheld is None and not self._is_mid_batch
            self._is_leaving = True
            if is_clean and self._shared.spares.has_room:
                self._cleaning = wire.Result(None)
                self._server.send(CLEAN_UP)
            else:
                self._server.stop_sending()

    def _await_cleaning(self, result: wire.Result, data: bytes) -> None:
        assert self._server
        for message in self._server_frames.feed(data):
            result.feed(message)
        if result.is_complete and (result.failed or not self._shared.spares.has_room):
            self._server.stop_sending()
        elif result.is_complete:
            self._shared.spares.keep(Spare(self._opening, self._greeting, self.backend, self._server))
            self._server = None
            self._end()

    def _server_left(self) -> None:
        self._withdraw()
        self._let_through()
        self._client.close()
        self._end()

    def _withdraw(self) -> None:
        self._batches.clear()
        for held in (self._held, *self._notices):
            self._queue.withdraw(held)
        self._held, self._listener = None, None

    def _end(self) -> None:
        self._flight, self._is_leaving = None, False
        if self in self._shared.sessions:
            self._shared.sessions.remove(self)
