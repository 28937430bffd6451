"""A simulator as the suite's counterpart, with no socket between them."""

import json
import time
from collections.abc import Callable, Mapping

from tillproof.net.authority import Authority
from tillproof.net.messages import Request, Response
from tillproof.providers.conformance.checks import NotRun
from tillproof.providers.definition import Definition
from tillproof.providers.interface import Json, Notice, Provider
from tillproof.services.http.interface import Moment


class Simulated:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._resent: list[Notice] = []

    @property
    def keys(self) -> Mapping[str, str]:
        return self._provider.dialect.settings

    def call(self, request: Request) -> Response:
        applied = self._provider.apply(request, now())
        applied.end()
        return applied.response

    def approve(self, payment: str, url: str, is_done: Callable[[], bool]) -> None:
        self._provider.approve(payment, "buyer@example.com", now())

    def resend(self, event: str, command: str) -> None:
        self._resent += [notice for notice in self._provider.notices() if notice.id == event]

    def delivery(self, wanted: Callable[[Json], bool], nth: int = 1) -> Request:
        found = [notice for notice in (*self._provider.notices(), *self._resent) if wanted(json.loads(notice.body))]
        if len(found) < nth:
            raise NotRun("the webhook never came")
        return self._provider.delivery(found[nth - 1], "/", now().time)


def default_simulator(provider: Definition) -> Provider:
    return provider.simulator(provider.settings(provider.table() if provider.table else None, False), Authority())


def now() -> Moment:
    return Moment(time.time_ns() // 1_000_000, 0, "buyer")
