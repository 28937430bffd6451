"""Other outside hosts that a target names, such as a shipping API. A call to one is an effect, and gets a set reply."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

import jsonpath

from tillproof.machine import patience
from tillproof.net import reading
from tillproof.net.messages import Request, Response, route_of
from tillproof.services.http.interface import Applied, Moment


@dataclass(frozen=True)
class Endpoint:
    effect: str
    host: str
    method: str
    path: str
    status: int
    reply: bytes
    key_header: str
    order: str | None
    """A JSONPath into the request's body."""


@dataclass(frozen=True)
class Supplied:
    effect: str
    at: int
    order: str | None


class Suppliers:
    name = "outside host"

    def __init__(self, endpoints: Sequence[Endpoint]) -> None:
        self.hosts = tuple(dict.fromkeys(endpoint.host for endpoint in endpoints))
        self.supplied: list[Supplied] = []
        self._endpoints = endpoints
        self._keys: set[tuple[str, str]] = set()

    def begin_run(self) -> None:
        self.supplied, self._keys = [], set()

    def operation(self, request: Request) -> str:
        return "outside"

    def label(self, request: Request) -> str:
        return f"{request.method} {request.host}{route_of(request.target)}"

    def apply(self, request: Request, moment: Moment) -> Applied:
        for endpoint in self._endpoints:
            if (endpoint.host, endpoint.method) == (request.host, request.method) and fnmatchcase(
                request.path, endpoint.path
            ):
                key = (endpoint.effect, request.header(endpoint.key_header) or "")
                is_new = not key[1] or key not in self._keys
                if is_new:
                    self._keys.add(key)
                    self.supplied += [Supplied(endpoint.effect, moment.at, one) for one in _orders(endpoint, request)]
                return Applied(_json(endpoint.status, endpoint.reply), str(endpoint.status), changed=is_new)
        return Applied(self.error(501), "501", lacks=self.label(request))

    def error(self, status: int) -> Response:
        return _json(status, b'{"error":"unavailable"}')


def _json(status: int, body: bytes) -> Response:
    return Response(status, (("Content-Type", "application/json"),), body)


def _orders(endpoint: Endpoint, request: Request) -> Sequence[str | None]:
    """One call may carry several, and may name each once for every item."""
    if endpoint.order is None:
        return [None]
    with (
        patience.matching("JSONPath", endpoint.order),
        suppress(ValueError, RecursionError, jsonpath.JSONPathError),
    ):
        if found := jsonpath.findall(endpoint.order, reading.json_of(request.body)):
            return list(dict.fromkeys(map(str, found)))
    return ["null"]
