"""A provider's own sandbox as the suite's counterpart. It refuses whatever could move real money."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tillproof.errors import BadInput, Undecided
from tillproof.net.messages import Request, Response
from tillproof.providers.conformance.checks import NotRun, body_of
from tillproof.providers.definition import Definition
from tillproof.providers.interface import Json

_POLL_SECONDS = 1
_LARGEST_EVENT = 1 << 20


@dataclass(frozen=True)
class Access:
    api_url: str | None = None
    listen: int | None = None
    """The port on loopback to which the user forwards the sandbox's webhooks."""
    wait_seconds: float = 600


@dataclass
class Live:
    keys: Mapping[str, str]
    _client: httpx.Client
    _access: Access
    _ask: Callable[[str], None]
    received: list[Request] = field(default_factory=list)
    _gave_up_on_webhooks: bool = False

    def call(self, request: Request) -> Response:
        try:
            reply = self._client.request(request.method, request.target, headers=request.headers, content=request.body)
        except httpx.HTTPError as error:
            raise Undecided(f"{self._client.base_url.host} could not be reached ({type(error).__name__}).") from None
        response = Response(reply.status_code, tuple(reply.headers.items()), reply.content)
        if body_of(response).get("livemode") is True:
            raise BadInput("The provider answered in live mode, so nothing more was sent. Use test keys.")
        return response

    def approve(self, payment: str, url: str, is_done: Callable[[], bool]) -> None:
        self._ask(f"Open this in a browser, and pay as a test buyer: {url}")
        if not self._wait(is_done):
            raise NotRun("the payment was not approved in time")

    def resend(self, event: str, command: str) -> None:
        self._ask(f"Send this event again, from the dashboard or with: {command}")

    def delivery(self, wanted: Callable[[Json], bool], nth: int = 1) -> Request:
        def found() -> list[Request]:
            return [request for request in list(self.received) if wanted(body_of(request))]

        if self._access.listen is None:
            raise NotRun("it needs a webhook: give --listen PORT, and forward the sandbox's webhooks there")
        if self._gave_up_on_webhooks or not self._wait(lambda: len(found()) >= nth):
            self._gave_up_on_webhooks = True
            raise NotRun("the webhook did not come in time")
        return found()[nth - 1]

    def _wait(self, has_happened: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + self._access.wait_seconds
        while not has_happened():
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True


@contextmanager
def connected(provider: Definition, access: Access, ask: Callable[[str], None]) -> Iterator[Live]:
    url, is_local = _safe_url(provider.live.urls, access.api_url)
    keys = _keys(provider)
    with ExitStack() as stack:
        client = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=not is_local))
        live = Live(keys, client, access, ask)
        if access.listen is not None:
            server = stack.enter_context(_listener(access.listen, live.received))
            threading.Thread(target=server.serve_forever, daemon=True).start()
            stack.callback(server.shutdown)
        yield live


def _safe_url(sandboxes: tuple[str, ...], given: str | None) -> tuple[str, bool]:
    url = (given or sandboxes[0]).rstrip("/")
    scheme, _, place = url.partition("://")
    host, _, port = place.partition(":")
    is_local = (
        scheme in ("http", "https") and host in ("127.0.0.1", "localhost") and port.isdecimal() and int(port) < 65536
    )
    if url not in sandboxes and not is_local:
        raise BadInput(f"{url} is no sandbox. conform talks only to {sandboxes[0]}, or to a port on loopback.")
    return url, is_local


def _keys(provider: Definition) -> dict[str, str]:
    needed = provider.dialect.credentials
    variables = {name: name.replace(".", "_").upper() for name in (*needed, provider.live.webhook_key)}
    keys = {name: os.environ.get(variable, "").strip() for name, variable in variables.items()}
    if missing := [variables[name] for name in needed if not keys[name]]:
        raise BadInput(f"--live needs your sandbox's keys. Set {' and '.join(missing)}.")
    if not all(key.isascii() and key.isprintable() for key in keys.values()):
        raise BadInput("A key holds a character that no key has. Copy it again.")
    provider.live.check_keys(keys)
    return keys


def _listener(port: int, received: list[Request]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            length = self.headers.get("content-length", "")
            body = self.rfile.read(min(int(length), _LARGEST_EVENT)) if length.isdecimal() else b""
            received.append(Request("POST", self.path, tuple(self.headers.items()), body))
            self.send_response(200)
            self.end_headers()

        def log_message(self, format: str, *args: object) -> None:
            pass

    try:
        return ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Choose another for --listen.") from None
