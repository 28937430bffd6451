"""The ports at which a shop's processes reach their database, Redis, the mail sink and outside hosts."""

import json
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from tillproof.execution.services import Services
from tillproof.net.http import Served
from tillproof.net.loop import Loop
from tillproof.net.messages import TAG_HEADER, Request
from tillproof.standin import wires
from tillproof.standin.books import Books
from tillproof.standin.databases import Address, Database
from tillproof.standin.relay import Relay


def listen(loop: Loop, admit: Callable[[socket.socket], object]) -> int:
    loop.serve(listener := socket.socket(), 0, admit)
    return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Doors:
    loop: Loop
    services: Services
    books: Books
    database: Database
    redis: Address | None
    tls: ssl.SSLContext

    def opened(self, actor: Callable[[], str]) -> dict[str, str]:
        """Each process has its own, to tell whose steps are whose. Gives the placeholders that name them."""

        def relay(address: Address | None, wire: Callable[[], wires.Wire]) -> int:
            def admit(connection: socket.socket) -> None:
                assert address
                Relay(self.loop, self.services.queue, address, wire(), actor, self.books.note_answer, connection)

            return listen(self.loop, admit) if address else 0

        redis, handle = relay(self.redis, wires.Redis), partial(self._receive, actor)
        return {
            **self.database.placeholders(relay(self.database.address, self.database.wire)),
            "redis.url": f"redis://127.0.0.1:{redis}",
            "redis.host": "127.0.0.1",
            "redis.port": str(redis),
            "smtp.host": "127.0.0.1",
            "smtp.port": str(listen(self.loop, partial(self.services.mail.admit, self.loop))),
            "https.port": str(listen(self.loop, partial(Served, self.loop, tls=self.tls, handle=handle))),
            "proxy.port": str(listen(self.loop, partial(Served, self.loop, tls=None, handle=handle))),
        }

    def _receive(self, actor: Callable[[], str], served: Served, request: Request) -> None:
        if request.method == "CONNECT":
            served.link.send(b"HTTP/1.1 200 OK\r\n\r\n")
            served.link.start_tls(self.tls)
        else:
            tag = TAG_HEADER, json.dumps({"actor": actor(), "stack": [], "serial": 0})
            self.services.outside.receive(served, replace(request, headers=(*request.headers, tag)))
