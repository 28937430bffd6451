"""The shop's timers. Each is a connection: it opens with one line of JSON, and whichever side closes it ends it."""

import json
import selectors
import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

FOLDER = Path("/tmp/.tillproof")
ADDRESS = FOLDER / "timers"


class Timers:
    def __init__(self) -> None:
        FOLDER.mkdir()
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._listener.bind(str(ADDRESS))
        self._listener.listen(socket.SOMAXCONN)
        self._selector = selectors.EpollSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._armed: dict[int, tuple[socket.socket, dict[str, Any]]] = {}
        self._count = 0
        threading.Thread(target=self._serve, daemon=True).start()

    def armed(self) -> list[dict[str, Any]]:
        return [timer for _, timer in list(self._armed.values())]

    def fire(self, number: int) -> None:
        with suppress(KeyError, OSError):
            self._armed.pop(number)[0].shutdown(socket.SHUT_RDWR)

    def _serve(self) -> None:
        while True:
            for key, _ in self._selector.select():
                if key.fileobj is self._listener:
                    self._count += 1
                    connection = self._listener.accept()[0]
                    self._selector.register(connection, selectors.EVENT_READ, (self._count, connection))
                else:
                    self._read(*key.data)

    def _read(self, number: int, connection: socket.socket) -> None:
        try:
            self._armed[number] = connection, {**json.loads(connection.recv(1 << 16)), "id": number}
        except (OSError, ValueError, TypeError):
            self._armed.pop(number, None)
            self._selector.unregister(connection)
            connection.close()
