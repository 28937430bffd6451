"""The loopback port through which the user reaches the sandbox. Its threads only pass requests to the engine's own."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from tillproof.errors import BadInput
from tillproof.net.http import LARGEST_BODY
from tillproof.net.messages import Request, Response

_LOOPBACK = ("localhost", "127.0.0.1")
_FLUSH_SECONDS = 1


@dataclass(frozen=True)
class _Knock:
    request: Request
    answer: Future[Response]
    sent: threading.Event


@dataclass(frozen=True)
class Door:
    port: int
    _knocks: queue.SimpleQueue[_Knock]

    def serve_one(self, handle: Callable[[Request], Response], seconds: float) -> bool:
        """False if no request came in that time."""
        try:
            knock = self._knocks.get(timeout=seconds)
        except queue.Empty:
            return False
        knock.answer.set_result(handle(knock.request))
        knock.sent.wait(_FLUSH_SECONDS)  # it may have been the last
        return True


@contextmanager
def opened(port: int) -> Iterator[Door]:
    """With 0, on any port that is free."""
    knocks: queue.SimpleQueue[_Knock] = queue.SimpleQueue()

    class Handler(BaseHTTPRequestHandler):
        def pass_on(self) -> None:
            length = self.headers.get("content-length", "0")
            if not length.isdecimal() or int(length) > LARGEST_BODY or "transfer-encoding" in self.headers:
                self.send_error(411)
                return
            request = Request(self.command, self.path, tuple(self.headers.items()), self.rfile.read(int(length)))
            # Another name is some site's, which has pointed it at the loopback.
            if request.host not in _LOOPBACK or not self.path.isascii():
                self.send_error(400)
                return
            knocks.put(knock := _Knock(request, Future(), threading.Event()))
            with suppress(OSError):
                self.send(knock.answer.result())
            knock.sent.set()

        def send(self, response: Response) -> None:
            self.send_response_only(response.status)
            for name, value in (*response.headers, ("Content-Length", str(len(response.body)))):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
        setattr(Handler, f"do_{method}", Handler.pass_on)
    try:
        server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Give another --port.") from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield Door(server.server_port, knocks)
        finally:
            server.shutdown()
