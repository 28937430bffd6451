"""Serves outside hosts. A call is two steps, applying it and replying, so that a reply can be stale, slow or lost."""

import ssl
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial

from tillproof.core.actors import OUTSIDE, Actor
from tillproof.core.history import Call, Effect
from tillproof.core.steps import Fault, Kind, Location
from tillproof.errors import Restless
from tillproof.net.http import Served
from tillproof.net.loop import LOCALHOST, Network
from tillproof.net.messages import TAG_HEADER, Request, Response
from tillproof.sandbox.interface import OUTSIDE_ADDRESS
from tillproof.search.traces import NOTHING, Footprint
from tillproof.services.http.interface import Applied, Moment, OutsideHost, Responder
from tillproof.services.http.suppliers import Suppliers
from tillproof.services.interface import Service
from tillproof.steps.clock import Clock
from tillproof.steps.log import UNRECORDED
from tillproof.steps.queue import Held, StepQueue
from tillproof.steps.tags import Tag

SLOW_MS = 95_000
"""Longer than the timeout of any provider's SDK."""

_MOST_OVERHEARD = 100
_REFUSALS = {Fault.RATE_LIMIT: 429, Fault.UNAVAILABLE: 503}


@dataclass(frozen=True)
class Called:
    """A call and its reply in full, which no history keeps."""

    host: str
    """As a story names it."""
    actor: Actor
    stack: tuple[Location, ...]
    request: Request
    response: Response
    payment: str | None


class OutsideServer(Service):
    def __init__(
        self, queue: StepQueue, clock: Clock, tls: ssl.SSLContext, provider: OutsideHost, suppliers: Suppliers
    ) -> None:
        self.calls: list[Call] = []
        """Those that are about a payment."""
        self.overheard: deque[Called] = deque(maxlen=_MOST_OVERHEARD)
        self.refuses_a_cached_call = False
        """The next that is no step, such as one for an access token."""
        self.makings: dict[str, Request] = {}
        """By payment, the call that made it."""
        self._queue, self._clock, self._tls = queue, clock, tls
        self._provider, self._suppliers = provider, suppliers
        self._buyers: dict[Actor, str] = {}

    def start(self, network: Network) -> None:
        for address in (OUTSIDE_ADDRESS, LOCALHOST):
            network.serve(443, partial(Served, network.loop, tls=self._tls, handle=self.receive), address)
            network.serve(80, partial(Served, network.loop, tls=None, handle=self.receive), address)

    def reset(self) -> None:
        self.calls.clear()
        self.overheard.clear()
        self.makings.clear()
        self.refuses_a_cached_call = False
        self._buyers.clear()
        self._suppliers.begin_run()

    @property
    def changes(self) -> int:
        return len(self._suppliers.supplied) + sum(self._queue.log.steps[call.at].lasting for call in self.calls)

    def effects(self, buyers: Mapping[str, str]) -> Iterator[Effect]:
        return (Effect(call.effect, call.at, call.at, call.order) for call in self._suppliers.supplied)

    def attribute(self, actor: Actor, buyer: str) -> None:
        """A payment that this actor's requests make is the buyer's."""
        self._buyers[actor] = buyer

    def moment(self, actor: Actor = OUTSIDE) -> Moment:
        """Work that no buyer's request caused is put down to the buyer who acted last."""
        buyer = self._buyers.get(actor.root) or next(reversed(self._buyers.values()), "")
        return Moment(self._clock.now, self._queue.log.now, buyer)

    def receive(self, responder: Responder, request: Request) -> None:
        """The provider also takes calls that name no known host."""
        is_supplier = request.host in self._suppliers.hosts and request.host not in self._provider.hosts
        host = self._suppliers if is_supplier else self._provider
        if self.refuses_a_cached_call and host.operation(request) is None:
            self.refuses_a_cached_call = False
            self._queue.note(f"{host.name} answered {host.label(request)} with a 503")
            responder.respond(host.error(503))
            return
        _Call(self._queue, self.calls, self._overhear, self.moment, host, responder, request).begin()

    def _overhear(self, called: Called) -> None:
        self.overheard.append(called)
        if called.payment:
            self.makings.setdefault(called.payment, called.request)


class _Call:
    def __init__(
        self,
        queue: StepQueue,
        calls: list[Call],
        overhear: Callable[[Called], None],
        moment: Callable[[Actor], Moment],
        host: OutsideHost,
        responder: Responder,
        request: Request,
    ) -> None:
        self._queue, self._log, self._calls, self._moment = queue, queue.log, calls, moment
        self._host, self._responder, self._request = host, responder, request
        self._overhear = overhear
        self._tag = Tag.parse(request.header(TAG_HEADER) or "")
        self._operation = host.operation(request)
        self._footprint = NOTHING
        self._index: int | None = None
        self._end: Callable[[], None] = lambda: None

    def begin(self) -> None:
        if self._operation is None or not self._queue.is_recording:
            applied = self._applied(self._log.now if self._queue.is_recording else UNRECORDED)
            applied.end()
            self._responder.respond(applied.response)
        else:
            self._hold(Kind.CALL, self._apply, (Fault.LOST_REQUEST, *_REFUSALS))

    def _hold(self, kind: Kind, release: Callable[[int], None], faults: tuple[Fault, ...], not_before: int = 0) -> None:
        held = self._queue.hold(
            self._tag,
            kind,
            self._host.label(self._request),
            release,
            # By the time that a slow reply comes, there is nobody left for it to race.
            footprint=lambda _: NOTHING if not_before else self._footprint,
            faults=faults,
            operation=self._operation or "",
            not_before=not_before,
        )
        self._responder.on_close = partial(self._abandon, held)

    def _abandon(self, held: Held) -> None:
        self._queue.withdraw(held)
        self._end()

    def _apply(self, at: int) -> None:
        fault = self._log.fault_at(at)
        if fault is Fault.LOST_REQUEST:
            self._responder.hang_up()
            return
        if fault is not None:
            self._responder.respond(self._host.error(_REFUSALS[fault]))
            return
        applied = self._applied(at)
        self._end = applied.end
        self._log.conclude(at, applied.outcome)
        if applied.changed:
            self._log.mark_lasting(at)
        if applied.payment:
            self._index = len(self._calls)
            facts = (applied.took_money, applied.says_paid, applied.says_refunded)
            self._calls.append(Call(self._log.steps[at].actor, applied.payment, at, *facts))
        self._footprint = _footprint(self._host.name, self._request, applied)
        # Where a call changed nothing, losing its reply is the same as losing the call.
        faults = (Fault.LOST_REPLY, Fault.SLOW_REPLY, Fault.ERROR_REPLY) if applied.changed else ()
        self._hold(Kind.REPLY, partial(self._reply, applied), faults)

    def _reply(self, applied: Applied, at: int) -> None:
        fault = self._log.fault_at(at)
        if fault is not Fault.SLOW_REPLY:
            self._end()
        match fault:
            case Fault.LOST_REPLY:
                self._responder.hang_up()
            case Fault.ERROR_REPLY:
                self._responder.respond(applied.fail() if applied.fail else self._host.error(500))
            case Fault.SLOW_REPLY:
                self._hold(Kind.REPLY, partial(self._reply, applied), (), self._moment(OUTSIDE).time + SLOW_MS)
            case _:
                if self._index is not None:
                    self._calls[self._index] = replace(self._calls[self._index], replied_at=at)
                self._responder.respond(applied.response)

    def _applied(self, at: int) -> Applied:
        host, actor = self._host, self._queue.actor_named(self._tag.actor)
        try:
            applied = host.apply(self._request, self._moment(actor))
        except Restless:
            raise
        except Exception as error:  # a shop can send anything, and the other runs still count
            call = host.label(self._request)
            self._log.gap(f"The {host.name} simulator failed on {call}. Please report it: {error!r:.200}")
            return Applied(host.error(500), "500")
        self._overhear(Called(host.name, actor, self._tag.stack, self._request, applied.response, applied.payment))
        if applied.lacks:
            self._log.gap(f"The shop uses {applied.lacks}, which the {host.name} simulator lacks.")
        if applied.assumes:
            self._log.assume(at, applied.assumes)
        return applied


def _footprint(host: str, request: Request, applied: Applied) -> Footprint:
    """Not by payment, since calls about different ones conflict too if they share an idempotency key."""
    whole = frozenset({f"host {host}"})
    if applied.changed or (applied.payment is not None and request.method != "GET"):
        return Footprint(writes=whole)  # even a refused call holds its key until it is answered
    return Footprint(reads=whole, could_write=applied.payment is not None or request.method == "GET")
