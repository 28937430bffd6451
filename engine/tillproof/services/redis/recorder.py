"""What a run's commands did: their footprints, which of them last, and which are only a library's chores."""

from collections.abc import Sequence
from dataclasses import dataclass

from tillproof.core.actors import Actor
from tillproof.core.steps import REDIS, Kind, Step
from tillproof.search.traces import Footprint, Row, digest
from tillproof.services.redis import commands
from tillproof.services.redis.commands import Command
from tillproof.services.redis.contents import Place
from tillproof.services.redis.keyspace import Keyspace
from tillproof.services.redis.locks import Locks
from tillproof.services.redis.resp import Frame, Words
from tillproof.steps.log import UNRECORDED
from tillproof.steps.queue import StepQueue
from tillproof.steps.tags import Tag

_ALL = frozenset({REDIS})


@dataclass(frozen=True)
class Work:
    """What Redis does in one go: a command, a script, or all that is between MULTI and EXEC."""

    tag: Tag
    actor: Actor
    commands: tuple[Command, ...]
    label: str
    keys: Words
    only_reads: bool
    is_bounded: bool
    """It can touch no other keys. A script can, and so can a command that names none."""

    @property
    def is_chore(self) -> bool:
        """A library does it in the background, for no line of the shop's."""
        return self.actor.is_background and not self.tag.stack and not self.tag.is_inferred


class Recorder:
    def __init__(self, queue: StepQueue, keyspace: Keyspace, locks: Locks) -> None:
        self.edited: set[Place] = set()
        """Since Redis was last put back."""
        self._queue, self._keyspace, self._locks = queue, keyspace, locks
        self._footprints: dict[int, Footprint] = {}
        self._idle: set[tuple[Actor, str, Words]] = set()
        """The chores that have come to nothing, since one of their keys last changed."""

    def begin_run(self) -> None:
        self._footprints = {}
        self._idle.clear()
        self._locks.clear()

    def work_of(self, tag: Tag, sent: Sequence[Command], *, watched: Words | None = None) -> Work:
        """A block has `watched` keys, if only none."""
        keys = [self._keyspace.keys_of(command) for command in sent]
        return Work(
            tag,
            self._queue.actor_named(tag.actor),
            tuple(sent),
            commands.label_of(list(map(Command.label, sent, keys)), is_block=watched is not None),
            (*(key for own in keys for key in own), *(watched or ())),
            only_reads=all(map(self._keyspace.only_reads, sent)),
            is_bounded=all(keys) and not any(one.is_script or one.name.startswith("SORT") for one in sent),
        )

    def is_idle(self, work: Work) -> bool:
        """A heartbeat, or a poll that has just found nothing. These would swamp a run, so they are no steps.

        Nor is what a library does only once for each connection, since a warm shop would not do it again.
        """
        return work.tag.is_connecting or (work.actor, work.label, work.keys) in self._idle

    def note(self, work: Work, reply: Frame, at: int) -> None:
        """Redis has just done it."""
        edits = self._keyspace.catch_up(() if work.only_reads else work.keys)
        self.edited.update(edit.place for edit in edits)
        has_written = bool(edits) or any(command.is_publishing for command in work.commands)
        is_lasting = any(not edit.is_like_a_heartbeat for edit in edits) if work.is_chore else has_written
        is_lasting &= not work.tag.is_connecting
        takes_locks = is_lasting and any(command.could_take_a_lock for command in work.commands)
        self._locks.note(edits, work.actor if takes_locks else None)
        if is_lasting:
            changed = {edit.place[1] for edit in edits}
            self._idle = {chore for chore in self._idle if changed.isdisjoint(chore[2])}
        elif work.is_chore:
            self._idle.add((work.actor, work.label, work.keys))
        if is_lasting and at == UNRECORDED and self._queue.is_recording:
            # It seemed idle, but time had brought it something: a delayed job, say.
            at = self._queue.record(Step(work.actor, Kind.STATEMENT, work.label))
        self._queue.log.conclude(at, commands.outcome_of(reply))
        if is_lasting:
            self._queue.log.mark_lasting(at)
        rows = frozenset(Row(REDIS, "key", digest(key)) for key in work.keys if work.is_bounded)
        self._footprints[at] = Footprint(_ALL, _ALL if has_written else frozenset(), rows, not work.only_reads)

    def footprint(self, at: int) -> Footprint:
        """A step that a crash or a stall took the place of could have done anything here."""
        return self._footprints.get(at, Footprint(_ALL, _ALL))

    def written(self) -> frozenset[str]:
        return _ALL if self.edited else frozenset()
