"""A shop that a person uses: it serves whatever is asked, one request at a time, and nothing is searched."""

from random import Random

from tillproof.core.actors import Actor
from tillproof.core.cases import Placement
from tillproof.core.history import Payment
from tillproof.core.schedules import Schedule
from tillproof.execution import troubles
from tillproof.execution.runner import ShopRunner
from tillproof.execution.troubles import Trouble
from tillproof.net.messages import Request, Response, route_of
from tillproof.providers.interface import Return
from tillproof.search.strategies import Follower
from tillproof.steps.clients import Ask, Client, Clients, Script
from tillproof.steps.clock import SECOND
from tillproof.steps.pace import Hung
from tillproof.steps.scheduler import Scheduler

_BUYER = Actor("buyer#1")


class OpenShop:
    def __init__(self, runner: ShopRunner) -> None:
        self.trouble: Trouble | None = None
        """Of the last request."""
        self.has_changed = False
        """The last request left something lasting."""
        self._app, self._services = runner.left_open(), runner.services
        self._services.queue.begin_run()
        self._services.provider.begin_run(Random())
        for service in self._services.all:
            service.reset()
        self._clients = Clients(self._app, self._services.queue, Placement.TOGETHER)

    @property
    def payments(self) -> tuple[Payment, ...]:
        return self._services.provider.payments()

    def ask(self, request: Request) -> Response | None:
        """None if the shop closed the connection, or never answers."""
        services, overheard = self._services, self._clients.overheard

        def script(actor: Actor) -> Script:
            services.outside.attribute(actor, _BUYER)
            yield Ask(request, f"{request.method} {route_of(request.target)}")

        overheard.clear()
        began = len(services.queue.log.steps)
        follower = Follower(Schedule(()), Random(0))
        scheduler = Scheduler(
            *(self._app, services.queue, services.clock, self._clients, follower),
            scripted_fault=lambda _: None,
            changes=services.changes,
        )
        try:
            scheduler.run(Client("visit", script))
            scheduler.fire_timers(SECOND)
        except Hung:
            overheard.clear()
        self.trouble = next(iter(troubles.in_run(overheard, services.outside.overheard)), None)
        self.has_changed = any(step.lasting for step in services.queue.log.steps[began:])
        return overheard[-1].response if overheard else None

    def approve(self, payment: str) -> Return:
        provider = self._services.provider
        values = provider.approve(payment, "buyer@example.com", self._services.outside.moment())
        back = provider.way_back(payment)
        return Return(back.url, {**back.values, **values})
