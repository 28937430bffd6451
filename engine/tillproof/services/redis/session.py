"""One connection through the gate: the shop on one side, Redis on the other. Its commands keep their order."""

import socket
from collections import deque
from dataclasses import dataclass, field, replace
from functools import partial

from tillproof.core.steps import Kind
from tillproof.net.loop import Link, Loop
from tillproof.services.redis import commands, resp, waits
from tillproof.services.redis.commands import Command
from tillproof.services.redis.recorder import Recorder, Work
from tillproof.services.redis.resp import Frame, Words
from tillproof.services.redis.server import MOST_MEGABYTES, Redis
from tillproof.services.redis.waits import Wait
from tillproof.steps.clock import Clock
from tillproof.steps.log import UNRECORDED
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.tags import Tag

_NEVER_QUEUED = ("EXEC", "DISCARD", "MULTI", "WATCH", "RESET", "QUIT")


@dataclass(frozen=True)
class Shared:
    """What the sessions of one gate have in common."""

    loop: Loop
    queue: StepQueue
    clock: Clock
    redis: Redis
    recorder: Recorder
    sessions: list["Session"] = field(default_factory=list)

    def spread_news(self) -> None:
        """Redis has changed, so a wait may be over, and a subscriber may have a message."""
        for session in self.sessions:
            session.review()

    def expire(self) -> bool:
        if has_expired := self.redis.keyspace.expire(self.clock.now):
            self.queue.expect_steps()
            self.spread_news()
        return has_expired


@dataclass(frozen=True)
class Blocked:
    wait: Wait
    work: Work
    until: int | None


class Session:
    def __init__(self, shared: Shared, connection: socket.socket) -> None:
        self._shared = shared
        self._queue, self._recorder, self._keyspace = shared.queue, shared.recorder, shared.redis.keyspace
        self._server = shared.redis.connect()
        self._client = Link(shared.loop, connection, self)
        self._framer = resp.Framer(takes_inline=True)
        self._commands: deque[tuple[Command, Tag]] = deque()
        self._tag: Tag | None = None
        self._held: Held | None = None
        self._blocked: Blocked | None = None
        self._block: list[Command] | None = None
        """What has come since MULTI."""
        self._watched: Words = ()
        self._database = 0
        self._speaks_resp3 = self._listens = False

    @property
    def blocked(self) -> Blocked | None:
        """What it waits for, while Redis has nothing for it."""
        return None if self._held else self._blocked

    def received(self, data: bytes) -> None:
        try:
            for words in filter(None, map(resp.words_of, self._framer.feed(data))):
                if (command := Command(words)).name == commands.TAG:
                    self._tag = Tag.parse(words[-1])
                else:
                    self._commands.append((command, self._tag or self._inferred_tag()))
        except resp.Garbage:
            self._client.send(b"-ERR Protocol error\r\n")
            self._client.close()
        self._advance()

    def closed(self) -> None:
        """Redis still carries out what a client sent before it left. But a killed shop's steps never happen."""
        steps = self._queue.log.steps
        if self._blocked or (steps and steps[-1].fault and steps[-1].fault.is_crash):
            self.end()
        else:
            self._advance()

    def end(self) -> None:
        self._queue.withdraw(self._held)
        self._held = self._blocked = None
        self._commands.clear()
        self._server.close()
        if self in self._shared.sessions:
            self._shared.sessions.remove(self)

    def review(self) -> None:
        if self._listens and self._block is None and self._server.has_news:
            self._client.send(b"".join(frame.raw for frame in self._server.all_after()))
        if blocked := self._blocked:
            if not blocked.wait.is_over(self._keyspace.contents):
                self._queue.withdraw(self._held)
                self._held = None
            elif not self._held:
                self._hold(blocked.work, blocked.wait.command)

    def time_out(self) -> None:
        assert self._blocked
        self._queue.put_down_to(self._blocked.work.actor)
        self._queue.expect_steps()
        self._blocked = None
        self._client.send(b"_\r\n" if self._speaks_resp3 else b"*-1\r\n")
        self._advance()

    def _inferred_tag(self) -> Tag:
        """A worker's wait outlasts the run, so its name must not be tied to one."""
        tag = self._queue.inferred_tag()
        actor = self._queue.actor_named(tag.actor)
        return replace(tag, actor=actor) if actor.is_background else tag

    def _advance(self) -> None:
        while self._commands and not (self._held or self._blocked):
            self._begin(*self._commands.popleft())
        if not self._client.is_open and (self._blocked or not self._held):
            self.end()

    def _begin(self, command: Command, tag: Tag) -> None:
        self._shared.expire()
        if command.is_refused:
            self._queue.log.gap(f"The shop sent Redis `{command.name}`, in a form that tillproof does not allow.")
            self._client.send(b"-ERR tillproof does not allow this command\r\n")
        elif self._block is not None and command.name not in _NEVER_QUEUED:
            self._block.append(command)
            self._pass(command)
        elif self._block is not None and command.name == "EXEC":
            self._offer(self._recorder.work_of(tag, self._block, watched=self._watched), command)
        elif command.is_housekeeping or self._lacks_script(command):
            self._pass(command)
        elif wait := waits.wait_of(command, self._database, self._keyspace.contents):
            until = self._shared.clock.now + wait.span if wait.span else None
            work = self._recorder.work_of(tag, [command])
            # A client may take its queues in turn, so their order says nothing.
            label = commands.label_of([command.label(sorted(work.keys))], is_block=False)
            self._blocked = Blocked(wait, replace(work, label=label), until)
            self.review()
        else:
            self._offer(self._recorder.work_of(tag, [command]), command)

    def _lacks_script(self, command: Command) -> bool:
        """The client will send it whole. Only a cold Redis asks for that, so it is no step."""
        is_by_digest = command.is_script and command.name.startswith("EVALSHA")
        return is_by_digest and not self._keyspace.has_script(command.words[1])

    def _offer(self, work: Work, command: Command) -> None:
        if self._queue.is_recording and not self._recorder.is_idle(work):
            self._hold(work, command)
        else:
            self._perform(work, command, UNRECORDED)

    def _hold(self, work: Work, command: Command) -> None:
        release = partial(self._release, work, command)
        self._held = self._queue.hold(
            work.tag,
            Kind.STATEMENT,
            work.label,
            release,
            footprint=self._recorder.footprint,
            only_reads=work.only_reads,
        )

    def _release(self, work: Work, command: Command, at: int) -> None:
        blocked, self._held, self._blocked = self._blocked, None, None
        self._shared.expire()
        if blocked and not blocked.wait.is_over(self._keyspace.contents):
            self._blocked = blocked  # what it was to take has just expired
            return
        self._perform(work, command, at)
        self._advance()

    def _perform(self, work: Work, command: Command, at: int) -> None:
        reply = self._pass(command)
        if command.name == "WATCH":
            self._watched += work.keys
        self._recorder.note(work, reply, at)
        self._shared.spread_news()

    def _pass(self, command: Command) -> Frame:
        if command.is_about_subscribing and self._block is None:
            self._listens = True
            frames = self._server.all_after(command.words)
        else:
            # There is no replica to wait for.
            is_for_replicas = command.name == "WAIT" and len(command.words) == 3
            reply = self._server.ask(*((b"WAIT", b"0", b"0") if is_for_replicas else command.words))
            frames = [*self._server.pushes, reply.in_order() if command.is_unordered else reply]
            self._server.pushes.clear()
        self._client.send(b"".join(frame.raw for frame in frames))
        self._follow(command, frames[-1])
        return frames[-1]

    def _follow(self, command: Command, reply: Frame) -> None:
        """Keeps up with what Redis knows of this connection."""
        if command.name == "EXEC":
            for queued, own in zip(self._block or (), reply.items, strict=False):
                self._follow(queued, own)
        if command.name in ("EXEC", "DISCARD", "RESET"):
            self._block, self._watched = None, ()
        if reply.is_error:
            self._doubt(command, reply.text)
        elif (reply.kind, reply.line) == (b"+", b"QUEUED"):
            return
        elif command.name == "MULTI":
            self._block = []
        elif command.name == "SELECT":
            self._database = int(command.words[1])
        elif command.name == "HELLO":
            self._speaks_resp3 = reply.kind == b"%"
        elif command.name == "RESET":
            self._database, self._speaks_resp3 = 0, False
        elif command.name == "QUIT":
            self._client.close()
            self._commands.clear()
        elif command.full_name == "CLIENT TRACKING":
            self._listens = True

    def _doubt(self, command: Command, error: bytes) -> None:
        """The shop's own Redis might not have given these errors."""
        if error.startswith(b"ERR unknown command"):
            self._queue.log.gap(f"The shop sent `{command.name}`, which tillproof's Redis does not have.")
        elif error.startswith(b"OOM "):
            self._queue.log.gap(f"The shop keeps more than {MOST_MEGABYTES} MB in Redis.")
