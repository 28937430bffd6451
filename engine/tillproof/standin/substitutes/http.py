"""HTTP/1.1 over links, framed by `http.client`. Each connection carries one request."""

import io
import socket
import ssl
from collections.abc import Callable
from http.client import HTTPException, HTTPResponse, responses
from typing import Any

from tillproof.net.loop import Link, Loop
from tillproof.net.messages import Headers, Request, Response


def _read(message: bytes, *, has_ended: bool) -> Response | None:
    """None until the whole of a response has come."""
    source: Any = type("Source", (), {"makefile": lambda *_: io.BytesIO(message)})()
    try:
        (response := HTTPResponse(source)).begin()
        if b"\r\n\r\n" not in message or (response.length is None and not response.chunked and not has_ended):
            return None
        return Response(response.status, tuple(response.headers.items()), response.read())
    except HTTPException:
        return None


def _framed(first: str, headers: Headers, body: bytes) -> bytes:
    lines = (f"{name}: {value}" for name, value in (*headers, ("Connection", "close"), ("Content-Length", len(body))))
    return "\r\n".join([first, *lines, "", ""]).encode() + body


class Served:
    def __init__(
        self,
        loop: Loop,
        connection: socket.socket,
        tls: ssl.SSLContext | None,
        handle: Callable[["Served", Request], None],
    ) -> None:
        self.link = Link(loop, connection, self)
        if tls:
            self.link.start_tls(tls)
        self.on_close: Callable[[], None] = lambda: None
        self._handle, self._unread = handle, b""

    def received(self, data: bytes) -> None:
        self._unread += data
        first, _, rest = self._unread.partition(b"\r\n")
        # A request's headers and body are framed as a response's are.
        if message := _read(b"HTTP/1.1 200 OK\r\n" + rest, has_ended=True):
            self._unread = b""
            method, target, _version = first.decode("latin-1").split()
            self._handle(self, Request(method, target, message.headers, message.body))

    def closed(self) -> None:
        self.on_close()

    def hang_up(self) -> None:
        self.link.close()

    def respond(self, response: Response) -> None:
        first = f"HTTP/1.1 {response.status} {responses.get(response.status, '')}"
        self.link.send(_framed(first, response.headers, response.body))
        self.link.close()


class Exchange:
    def __init__(
        self, loop: Loop, connection: socket.socket, request: Request, done: Callable[[Response | None], None]
    ) -> None:
        self._done, self._unread = done, b""
        self._link = Link(loop, connection, self)
        self._link.send(_framed(f"{request.method} {request.target} HTTP/1.1", request.headers, request.body))

    def received(self, data: bytes) -> None:
        self._unread += data
        if response := _read(self._unread, has_ended=False):
            self._link.close()
            self._done(response)

    def closed(self) -> None:
        self._done(_read(self._unread, has_ended=True))
