"""One connection through the gate: the shop on one side, a thread of MariaDB on the other."""

import socket
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from pymysql.constants import COMMAND, ER
from pymysql.constants import SERVER_STATUS as STATUS

from tillproof.core.steps import WAITS_FOR_A_LOCK, Fault, Kind
from tillproof.net.loop import Link, Loop, Side
from tillproof.search.traces import Footprint
from tillproof.services.mariadb import commands, packets, statements
from tillproof.services.mariadb.commands import Command
from tillproof.services.mariadb.packets import Packet
from tillproof.services.mariadb.replies import Reply, Result
from tillproof.services.mariadb.server import ITS_NAME, SHOP
from tillproof.services.sql.statement import Statement
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.tags import Tag

_TIMED_OUT = 1969, "70100", "Query execution was interrupted (max_statement_time exceeded)"
_ANOTHER_DATABASE = (ER.DBACCESS_DENIED_ERROR, ER.BAD_DB_ERROR, ER.TABLEACCESS_DENIED_ERROR)
_TRIGGER_REFUSED = 1442


@dataclass
class Flight:
    """A command that MariaDB is working on."""

    command: Command
    reply: Reply
    at: int = -1
    label: str = ""
    tag: Tag = field(default_factory=Tag)
    aside: Reply | None = None
    """To a command of the gate's own, which the client must not see. The flight lasts until it has come."""
    has_waited: bool = False
    waits_since: float | None = None
    """By the server's clock."""


@dataclass
class Shared:
    """What the sessions of one gate have in common."""

    loop: Loop
    queue: StepQueue
    server_socket: str
    read_tags: Callable[[], None]
    footprint: Callable[[int], Footprint]
    """Of the statement that was that step."""
    sessions: list["Session"] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    """Those of this run that MariaDB has answered."""
    is_serializable: bool = False
    """Some session has asked for it, so plain reads may take locks."""


class Session:
    def __init__(self, shared: Shared, connection: socket.socket, server: socket.socket) -> None:
        self.backend = 0
        self.flight: Flight | None = None
        self._shared = shared
        self._queue, self._log = shared.queue, shared.queue.log
        self._client = Link(shared.loop, connection, Side(self._from_client, self._client_left))
        self._server = Link(shared.loop, server, Side(self._from_server, self._server_left))
        self._client_frames, self._server_frames = packets.Framer(), packets.Framer()
        self._commands = commands.Commands(SHOP)
        self._waiting: deque[tuple[Packet, bytes]] = deque()
        self._tag = b""
        self._inferred: Tag | None = None
        self._held: Held | None = None
        self._withheld: bytearray | None = None
        self._status = 0
        self._is_greeted = self._has_logged_in = self._is_leaving = self._has_locked_tables = False

    @property
    def is_busy(self) -> bool:
        return self.flight is not None or not self._is_greeted

    @property
    def is_idle(self) -> bool:
        return not self._status & STATUS.SERVER_STATUS_IN_TRANS

    def note_waiting(self) -> None:
        """It will resume by itself when the lock is freed, so its result becomes a step."""
        if self.flight and not self.flight.has_waited and self._queue.is_recording:
            self.flight.has_waited = True
            self._withheld = bytearray()
            self._log.conclude(self.flight.at, WAITS_FOR_A_LOCK)

    def tag(self, tag: bytes) -> None:
        """It names the statements that come, until the next one."""
        self._tag = tag

    def _from_client(self, data: bytes) -> None:
        self._shared.read_tags()
        try:
            for packet in self._client_frames.feed(data):
                if not self._has_logged_in:
                    self._has_logged_in = True
                    self._server.send(packets.logging_in_as(SHOP, packet).raw)
                    self.flight = Flight(commands.PING, Reply(COMMAND.COM_PING))
                elif packet.payload[:1] == bytes([commands.TAG]):
                    self.tag(packet.payload[1:])
                else:
                    self._waiting.append((packet, self._tag))
        except packets.Garbage:
            self._hang_up()
        self._advance()

    def _advance(self) -> None:
        while self._waiting and not (self.flight or self._held):
            packet, tag = self._waiting.popleft()
            try:
                command = self._commands.read(packet)
            except packets.Garbage:
                self._hang_up()
                return
            if command.code == COMMAND.COM_QUIT:
                self._hang_up()
            elif command.is_statement:
                self._take(command, self._tag_of(tag))
            else:
                self._send(command)

    def _tag_of(self, given: bytes) -> Tag:
        """A transaction from a client that no adapter knows stays with the actor that began it."""
        if given:
            return Tag.parse(given)
        if self._inferred is None or self.is_idle:
            self._inferred = self._queue.inferred_tag()
        return self._inferred

    def _take(self, command: Command, tag: Tag) -> None:
        backslashes = not self._status & STATUS.SERVER_STATUS_NO_BACKSLASH_ESCAPES
        if "isolation" in (text := command.sql[:1000].lower()):
            self._shared.is_serializable |= "serializable" in text or "?" in text
        label = statements.normalised(command.sql, backslashes=backslashes) if self._queue.is_recording else ""
        is_step = label and not statements.is_housekeeping(label, is_idle=self.is_idle)
        if not is_step or (tag.is_connecting and statements.only_brackets(label)):
            self._send(command, tag, label=label)
            return
        self._held = self._queue.hold(
            tag,
            Kind.STATEMENT,
            label,
            partial(self._release, command, tag, label),
            footprint=self._shared.footprint,
            faults=(Fault.FAILED_STATEMENT,) if statements.can_fail(label) else (),
            only_reads=tag.is_inferred and statements.only_reads(label),
        )

    def _release(self, command: Command, tag: Tag, label: str, at: int) -> None:
        self._held = None
        if self._log.fault_at(at) is not Fault.FAILED_STATEMENT:
            self._send(command, tag, at, label)
            return
        # A timeout undoes only its own statement, and leaves the transaction open. A commit that fails ends it.
        self.flight = Flight(command, Reply(command.code), at, label, tag)
        self.flight.reply.results.append(Result(error=_TIMED_OUT[0]))
        self._ask_aside(self.flight, commands.ROLLBACK if statements.verb(label) == "commit" else commands.PING)
        self._client.send(packets.error(*_TIMED_OUT).raw)

    def _send(self, command: Command, tag: Tag | None = None, at: int = -1, label: str = "") -> None:
        self._server.send(command.packet.raw)
        if command.is_answered:
            self.flight = Flight(command, Reply(command.code, keeps_values=at >= 0), at, label, tag or Tag())

    def _ask_aside(self, flight: Flight, command: Command) -> None:
        self._server.send(command.packet.raw)
        flight.aside = Reply(command.code)

    def _from_server(self, data: bytes) -> None:
        passing = bytearray()
        try:
            for packet in self._server_frames.feed(data):
                flight = self.flight
                if not self._is_greeted:
                    greeting, self.backend = packets.plain_greeting(packet)
                    self._is_greeted = True
                    passing += greeting.raw
                    continue
                if not (flight and flight.aside):
                    (passing if self._withheld is None else self._withheld).extend(packet.raw)
                if flight:
                    self._follow(flight, packet)
        except packets.Garbage:
            self._log.gap("MariaDB gave a reply that tillproof cannot read.")
            self._server.close()
            self._server_left()
        self._client.send(bytes(passing))
        self._advance()

    def _follow(self, flight: Flight, packet: Packet) -> None:
        reply = flight.aside or flight.reply
        reply.feed(packet.payload)
        if not reply.is_complete:
            return
        if reply.status is None and flight.command.is_statement and not flight.aside:
            self._ask_aside(flight, commands.PING)  # an error does not say whether it ended the transaction
            return
        was_idle, self.flight = self.is_idle, None
        self._status = self._status if reply.status is None else reply.status
        self._note_our_own_errors(flight)
        if reply.prepared:
            self._commands.note_prepared(flight.command.sql, *reply.prepared)
        if flight.at >= 0 or flight.has_waited:
            self._land(flight, was_idle)
        if self._is_leaving:
            self._leave(is_clean=flight.command is commands.RESET)

    def _note_our_own_errors(self, flight: Flight) -> None:
        """The shop would not meet these in production, so what follows from them is no evidence."""
        self._has_locked_tables |= statements.verb(flight.label) == "lock"
        for result in flight.reply.results if self._queue.is_recording else ():
            if result.error in _ANOTHER_DATABASE:
                self._log.gap(f"MariaDB refused `{flight.label[:80]}`, which names another database. {ITS_NAME}")
            elif result.error == _TRIGGER_REFUSED and self._has_locked_tables:
                self._log.gap("The shop writes under LOCK TABLES, where tillproof cannot record what it writes.")

    def _land(self, flight: Flight, was_idle: bool) -> None:
        command, label, tag = flight.command, flight.label, flight.tag
        outcomes = statements.outcomes(label, flight.reply.results)
        if flight.has_waited and not self._is_leaving:
            self._held = self._queue.hold(tag, Kind.RESUME, label, partial(self._resume, ", ".join(outcomes)))
        elif not flight.has_waited:
            self._log.conclude(flight.at, ", ".join(outcomes))
        if flight.at >= 0:
            # BEGIN commits an open transaction, and so may one of several statements, or a procedure.
            may_commit = (statements.begins(label) and not was_idle) or statements.verb(label) in ("", "call")
            values = frozenset(filter(None, command.parameters)) | flight.reply.values
            asked = self._queue.actor_named(tag.actor), self.backend, command.sql, label, values
            answered = outcomes, flight.at, self._log.now, self.is_idle or may_commit
            self._shared.statements.append(Statement(*asked, *answered, command.parameters))

    def _resume(self, outcome: str, at: int) -> None:
        self._log.conclude(at, outcome)
        self._held = None
        self._let_through()
        self._advance()

    def _let_through(self) -> None:
        withheld, self._withheld = self._withheld, None
        self._client.send(bytes(withheld or b""))

    def _hang_up(self) -> None:
        self._client.close()
        self._client_left()

    def _client_left(self) -> None:
        self._withdraw()
        was_leaving, self._is_leaving = self._is_leaving, True
        if not (was_leaving or self.flight):
            self._leave(is_clean=not self._has_logged_in)

    def _leave(self, *, is_clean: bool) -> None:
        """MariaDB closes a connection before it frees its locks. The reply to a reset comes after that."""
        if is_clean or not self._server.is_open:
            self._server.close()
            self._end()
        else:
            self._send(commands.RESET)

    def _server_left(self) -> None:
        self._withdraw()
        self._let_through()
        self._client.close()
        self._end()

    def _withdraw(self) -> None:
        self._waiting.clear()
        self._queue.withdraw(self._held)
        self._held = None

    def _end(self) -> None:
        self.flight = None
        if self in self._shared.sessions:
            self._shared.sessions.remove(self)
