"""One thread, one selector. The scheduler must know when the engine has nothing left to do; asyncio hides that."""

import select
import selectors
import socket
import ssl
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from tillproof.errors import Undecided

LOCALHOST = "127.0.0.1"
_CHUNK = 1 << 16
_MOST_SOCKETS = 2000
_SHORTEST_WAIT = 0.001
"""epoll rounds anything shorter up to this."""


class Loop:
    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()

    def watch(self, file: socket.socket | int, ready: Callable[[], None], *, writing: bool = False) -> None:
        events = selectors.EVENT_READ | (selectors.EVENT_WRITE if writing else 0)
        try:
            self._selector.modify(file, events, ready)
        except KeyError:
            self._selector.register(file, events, ready)

    def forget(self, file: socket.socket | int) -> None:
        with suppress(KeyError, ValueError):
            self._selector.unregister(file)

    def serve(
        self, listener: socket.socket, port: int, admit: Callable[[socket.socket], object], address: str = LOCALHOST
    ) -> None:
        self.serve_at(listener, (address, port), admit)

    def serve_at(
        self, listener: socket.socket, place: tuple[str, int] | str, admit: Callable[[socket.socket], object]
    ) -> None:
        def accept() -> None:
            if len(self._selector.get_map()) > _MOST_SOCKETS:
                raise Undecided(f"The shop keeps too many connections open. tillproof holds {_MOST_SOCKETS} sockets.")
            with suppress(BlockingIOError, ConnectionError):
                admit(listener.accept()[0])

        self.watch(listener, accept)
        listener.bind(place)
        listener.listen(socket.SOMAXCONN)
        listener.setblocking(False)

    def turn(self, seconds: float = 0) -> bool:
        """Handles what is ready, waiting that long for something to be. False if nothing was."""
        if 0 < seconds < _SHORTEST_WAIT:
            self._nap(seconds)
            seconds = 0
        ready = self._selector.select(seconds)
        for key, _ in ready:
            if key.fd in self._selector.get_map():
                key.data()
        return bool(ready)

    def _nap(self, seconds: float) -> None:
        try:
            select.select([self._selector], [], [], seconds)
        except ValueError:  # select takes only low descriptors
            time.sleep(seconds)

    def close(self) -> None:
        """Closes every socket that is still watched."""
        for key in list(self._selector.get_map().values()):
            if isinstance(key.fileobj, socket.socket):
                key.fileobj.close()
        self._selector.close()


@dataclass(frozen=True)
class Network:
    """The loopbacks of a shop's replicas, each as the way to make a socket on it."""

    loop: Loop
    loopbacks: Sequence[Callable[[socket.SocketKind], socket.socket]]

    def serve(self, port: int, admit: Callable[[socket.socket], object], address: str = LOCALHOST) -> None:
        for new_socket in self.loopbacks:
            self.loop.serve(new_socket(socket.SOCK_STREAM), port, admit, address)

    def receive_datagrams(self, port: int, read: Callable[[socket.socket], None]) -> list[socket.socket]:
        receivers = [new_socket(socket.SOCK_DGRAM) for new_socket in self.loopbacks]
        for receiver in receivers:
            self.loop.watch(receiver, partial(read, receiver))
            receiver.bind((LOCALHOST, port))
            receiver.setblocking(False)
        return receivers


class Peer(Protocol):
    def received(self, data: bytes) -> None: ...

    def closed(self) -> None:
        """The other end has gone. Not called after our own `close`."""


@dataclass
class Side:
    """A peer, for an object that stands between two links."""

    received: Callable[[bytes], None]
    closed: Callable[[], None]


class Link:
    """One connection, with or without TLS."""

    def __init__(self, loop: Loop, connection: socket.socket, peer: Peer) -> None:
        self.is_open = True
        self._loop = loop
        self._socket = connection
        self.peer = peer
        self._unsent = bytearray()
        self._closing = False
        self._tls: ssl.SSLObject | None = None
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._is_tcp = connection.family != socket.AF_UNIX
        connection.setblocking(False)
        if self._is_tcp:
            # Nagle's algorithm hides bytes for 40 ms, during which both ends look still.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loop.watch(connection, self._ready)

    def start_tls(self, context: ssl.SSLContext) -> None:
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def send(self, data: bytes) -> None:
        if self.is_open and data:
            if self._tls:
                with suppress(ssl.SSLError):  # the peer did not wait for its own handshake
                    self._tls.write(data)
            self._write(self._outgoing.read() if self._tls else data)

    def stop_sending(self) -> None:
        """The other end sees us go, and we still see when it does."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def close(self) -> None:
        """What was already sent still goes out."""
        self.is_open = False
        self._closing = True
        self._write(b"")

    def _write(self, data: bytes) -> None:
        if self._socket.fileno() < 0:
            return
        self._unsent += data
        try:
            while self._unsent:
                del self._unsent[: self._socket.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # the next read tells the peer
        if self._closing and not self._unsent:
            self._drop()
        else:
            self._loop.watch(self._socket, self._ready, writing=bool(self._unsent))

    def _ready(self) -> None:
        if self._unsent:
            self._write(b"")
        try:
            data = self._socket.recv(_CHUNK)
            if self._is_tcp and sys.platform == "linux":  # an exported test may run elsewhere
                # A delayed ACK would make the shop's own Nagle hold back the rest of its request.
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        plain, ended = self._decrypt(data) if self._tls and data else (data, not data)
        if plain and self.is_open:
            self.peer.received(plain)
        if ended:
            was_open, self.is_open = self.is_open, False
            self._drop()
            if was_open:
                self.peer.closed()

    def _decrypt(self, data: bytes) -> tuple[bytes, bool]:
        assert self._tls
        self._incoming.write(data)
        plain = b""
        ended = True
        try:
            while chunk := self._tls.read(_CHUNK):
                plain += chunk
        except ssl.SSLWantReadError:
            ended = False
        except ssl.SSLError:
            pass
        self._write(self._outgoing.read())
        return plain, ended

    def _drop(self) -> None:
        if self._socket.fileno() >= 0:
            self._loop.forget(self._socket)
            self._socket.close()
