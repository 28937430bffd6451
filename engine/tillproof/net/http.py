"""HTTP/1.1 over links, framed by h11."""

import socket
import ssl
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.client import responses

import h11

from tillproof.net.loop import Link, Loop
from tillproof.net.messages import Headers, Request, Response

LARGEST_BODY = 1 << 24
"""More than this is read and dropped."""


def _events(connection: h11.Connection) -> Iterator[h11.Event]:
    while isinstance(event := connection.next_event(), h11.Event) and not isinstance(event, h11.ConnectionClosed):
        yield event


def _decoded(message: h11.Request | h11.Response) -> Headers:
    return tuple((name.decode("latin-1"), value.decode("latin-1")) for name, value in message.headers)


def _frame(connection: h11.Connection, head: h11.Request | h11.Response, body: bytes) -> bytes:
    events = (head, h11.Data(body), h11.EndOfMessage()) if body else (head, h11.EndOfMessage())
    return b"".join(connection.send(event) or b"" for event in events)


class Served:
    """A connection from the shop. `handle` may answer whenever it likes, or hang up."""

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
        self._handle = handle
        self._http = h11.Connection(h11.SERVER)
        self._head: h11.Request | None = None
        self._body = bytearray()
        self._is_reading = False

    def received(self, data: bytes) -> None:
        self._http.receive_data(data)
        self._read()

    def closed(self) -> None:
        self.on_close()

    def hang_up(self) -> None:
        self.link.close()

    def respond(self, response: Response) -> None:
        length = [] if response.status == HTTPStatus.NO_CONTENT else [("Content-Length", str(len(response.body)))]
        # As they were decoded, since some are the shop's own, echoed.
        headers = [(name.encode(), text.encode("latin-1", "replace")) for name, text in (*response.headers, *length)]
        head = h11.Response(status_code=response.status, headers=headers, reason=responses.get(response.status, ""))
        is_head = self._head is not None and self._head.method == b"HEAD"
        self.link.send(_frame(self._http, head, b"" if is_head or not length else response.body))
        if self._http.our_state is h11.DONE and self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
            self._read()
        else:
            self.link.close()

    def _read(self) -> None:
        # An answer given at once comes back here. With many requests in one packet, that would recurse too deeply.
        if self._is_reading:
            return
        self._is_reading = True
        try:
            for event in _events(self._http):
                if isinstance(event, h11.Request):
                    self._head, self._body = event, bytearray()
                    if self._http.they_are_waiting_for_100_continue:
                        self.link.send(self._http.send(h11.InformationalResponse(status_code=100, headers=[])))
                elif isinstance(event, h11.Data):
                    self._body += event.data[: LARGEST_BODY - len(self._body)]
                elif self._head:
                    method, target = self._head.method.decode("latin-1"), self._head.target.decode("latin-1")
                    self._handle(self, Request(method, target, _decoded(self._head), bytes(self._body)))
                    if self._http.their_state is not h11.IDLE:
                        return
        except h11.RemoteProtocolError:
            self.link.close()
            self.on_close()
        finally:
            self._is_reading = False


class Exchange:
    """One request to the shop, on a connection of its own. `done` gets None if no whole response came."""

    def __init__(
        self, loop: Loop, connection: socket.socket, request: Request, done: Callable[[Response | None], None]
    ) -> None:
        self._http = h11.Connection(h11.CLIENT, max_incomplete_event_size=1 << 20)
        self._done: Callable[[Response | None], None] | None = done
        self._head: h11.Response | None = None
        self._body = bytearray()
        self._link = Link(loop, connection, self)
        length = [] if request.method == "GET" and not request.body else [("Content-Length", str(len(request.body)))]
        headers = [(name.encode(), value.encode()) for name, value in (*request.headers, *length)]
        head = h11.Request(method=request.method, target=request.target, headers=headers)
        self._link.send(_frame(self._http, head, request.body))

    def received(self, data: bytes) -> None:
        self._http.receive_data(data)
        try:
            for event in _events(self._http):
                if isinstance(event, h11.Response):
                    self._head = event
                elif isinstance(event, h11.Data):
                    self._body += event.data[: LARGEST_BODY - len(self._body)]
                elif isinstance(event, h11.EndOfMessage) and self._head:
                    self._finish(Response(self._head.status_code, _decoded(self._head), bytes(self._body)))
        except h11.RemoteProtocolError:
            self._finish(None)

    def closed(self) -> None:
        self.received(b"")  # the end of the connection may be the end of the body
        self._finish(None)

    def _finish(self, response: Response | None) -> None:
        self._link.close()
        done, self._done = self._done, None
        if done:
            done(response)
