"""One connection to the private Redis. Nothing that is sent on it blocks, so the engine waits for each reply."""

import select
import socket
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from tillproof.sandbox.interface import Lost
from tillproof.services.redis import resp
from tillproof.services.redis.resp import Frame, Words

_MARK = b"tillproof has read this far"


def _is_mark(frame: Frame) -> bool:
    """A subscriber on RESP2 gets it as a message."""
    return _MARK in [part.blob for part in (frame, *frame.items[1:2])]


class Connection:
    def __init__(self, address: str, watchdog_seconds: int) -> None:
        self.pushes: list[Frame] = []
        """What came unasked. Whoever uses them takes them out."""
        self._seconds = watchdog_seconds
        self._framer = resp.Framer()
        self._frames: deque[Frame] = deque()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(watchdog_seconds)
        with self._required():
            self._socket.connect(address)

    def close(self) -> None:
        self._socket.close()

    def ask(self, *words: bytes) -> Frame:
        self._send(words)
        while (frame := self._next()).is_push:
            self.pushes.append(frame)
        return frame

    def all_after(self, *commands: Words) -> list[Frame]:
        """For a subscriber, whose replies cannot be counted."""
        self._send(*commands, (b"PING", _MARK))
        frames = []
        while not _is_mark(frame := self._next()):
            frames.append(frame)
        return frames

    @property
    def has_news(self) -> bool:
        watch = select.poll()
        watch.register(self._socket, select.POLLIN)
        return bool(self._frames or watch.poll(0))

    def _send(self, *commands: Words) -> None:
        with self._required():
            self._socket.sendall(b"".join(resp.command(words).raw for words in commands))

    def _next(self) -> Frame:
        with self._required():
            while not self._frames:
                if not (data := self._socket.recv(1 << 16)):
                    raise ConnectionError
                self._frames.extend(self._framer.feed(data))
        return self._frames.popleft()

    @contextmanager
    def _required(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            self.close()
            limit = f"{self._seconds} seconds (limits.watchdog_seconds)"
            raise Lost(f"The private Redis did not answer within {limit}. A script may never end.") from None
        except resp.Garbage:
            raise Lost("The private Redis gave a reply that is nested too deeply to read.") from None
        except OSError:
            self.close()
            raise Lost.of("The private Redis") from None
