"""The shop's only way to Redis. It holds each command until the scheduler releases it."""

from collections.abc import Iterator, Mapping

from tillproof.net.loop import Network
from tillproof.services.interface import Change, Service
from tillproof.services.redis import contents
from tillproof.services.redis.contents import Contents, Place
from tillproof.services.redis.keyspace import Dump
from tillproof.services.redis.locks import Locks
from tillproof.services.redis.recorder import Recorder
from tillproof.services.redis.server import PORT, Redis
from tillproof.services.redis.session import Session, Shared
from tillproof.steps.app import IN_A_SERVICE, Timer
from tillproof.steps.clock import Clock
from tillproof.steps.queue import StepQueue


class RedisGate(Service):
    _shared: Shared
    """Made anew whenever the shop starts cold."""

    def __init__(self, redis: Redis, queue: StepQueue, clock: Clock) -> None:
        self._redis, self._keyspace, self._queue, self._clock = redis, redis.keyspace, queue, clock
        queue.leases = locks = Locks(redis.keyspace.contents, clock)
        self._recorder = Recorder(queue, redis.keyspace, locks)
        self._sessions: list[Session] = []
        self._dumps: dict[Place, Dump] = {}
        self._at_first: Contents = {}

    @property
    def placeholders(self) -> Mapping[str, str]:
        return {"redis.url": f"redis://127.0.0.1:{PORT}", "redis.host": "127.0.0.1", "redis.port": str(PORT)}

    def restore(self) -> None:
        self._redis.restore_starting_state()

    def start(self, network: Network) -> None:
        self._shared = Shared(network.loop, self._queue, self._clock, self._redis, self._recorder, self._sessions)
        network.serve(PORT, lambda connection: self._sessions.append(Session(self._shared, connection)))

    def stop(self) -> None:
        for session in list(self._sessions):
            session.end()

    def begin_observing(self, *, takes_shortcuts: bool) -> None:
        """With what the shop and its workers put there as they started, which they would not put there again."""
        self._dumps = {dump.place: dump for dump in self._keyspace.dump()}
        self._recorder.edited.clear()

    def reset(self) -> None:
        self._recorder.begin_run()

    def roll_back(self) -> None:
        places = self._recorder.edited | {place for place, dump in self._dumps.items() if dump.life}
        self._keyspace.put_back(places, [self._dumps[place] for place in sorted(places) if place in self._dumps])
        self._recorder.edited.clear()
        self._at_first = dict(self._keyspace.contents)
        self._queue.expect_steps()
        self._shared.spread_news()

    def probe(self) -> bool:
        """Catches up with the clock. Waits end one at a time, so that what follows has one cause."""
        if self._shared.expire():
            return True
        if overdue := [timer for timer in self.timers() if timer.due <= self._clock.now]:
            self._sessions[min(overdue, key=lambda timer: (timer.due, timer.actor, timer.site)).id].time_out()
        return bool(overdue)

    def timers(self) -> Iterator[Timer]:
        for number, session in enumerate(self._sessions):
            if (blocked := session.blocked) and blocked.until is not None:
                actor = self._queue.actor_named(blocked.work.tag.actor)
                yield Timer(actor.replica, IN_A_SERVICE, number, blocked.until, actor, blocked.work.label, ())

    def written(self) -> frozenset[str]:
        return self._recorder.written()

    def net_changes(self) -> list[Change]:
        changes = []
        for place in self._recorder.edited:
            for count, held in ((-1, self._at_first), (1, self._keyspace.contents)):
                if (entry := held.get(place)) and (entry.expires_at or self._clock.now) >= self._clock.now:
                    changes += [Change(table, cells, count) for table, cells in contents.rows_of(place, entry)]
        return changes
