"""Redis's wire format, RESP2 and RESP3, with no I/O: bytes in, frames out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

_LINES = (b"+", b"-", b":", b"_", b",", b"#", b"(")
_BLOBS = (b"$", b"=", b"!")
_PER_ITEM = {b"*": 1, b"~": 1, b">": 1, b"%": 2, b"|": 2}
_SIZE = re.compile(rb"-1|0|[1-9]\d{0,9}")
_LONGEST_LINE, _LONGEST_BLOB, _DEEPEST = 1 << 20, 1 << 29, 64

Words = tuple[bytes, ...]
"""A command, and its arguments."""


class Garbage(Exception):
    """It is not RESP, so nothing after it can be read."""


@dataclass(frozen=True)
class Frame:
    kind: bytes
    line: bytes
    """What follows the kind: a value, or a size."""
    blob: bytes | None = None
    items: tuple["Frame", ...] = ()

    @property
    def raw(self) -> bytes:
        rest = [item.raw for item in self.items] if self.blob is None else [self.blob, b"\r\n"]
        return b"".join([self.kind, self.line, b"\r\n", *rest])

    @property
    def text(self) -> bytes:
        return self.line if self.blob is None else self.blob

    @property
    def is_null(self) -> bool:
        return self.kind == b"_" or (self.kind in (b"$", b"*") and self.line == b"-1")

    @property
    def is_error(self) -> bool:
        return self.kind in (b"-", b"!")

    @property
    def is_push(self) -> bool:
        return self.kind == b">"

    def in_order(self) -> "Frame":
        return replace(self, items=tuple(sorted(self.items, key=lambda item: item.raw)))


class Framer:
    """However the bytes are cut, it gives the same frames."""

    def __init__(self, *, takes_inline: bool = False) -> None:
        """A client may send a command as one line of words, as a health check by hand does."""
        self._takes_inline = takes_inline
        self._buffer = bytearray()
        self._open: list[tuple[Frame, int, list[Frame]]] = []
        """Aggregates that have begun, each with how many items it is to have, and those so far."""

    def feed(self, data: bytes) -> Iterator[Frame]:
        self._buffer += data
        while (part := self._next_part()) is not None:
            if count := _count(part):
                if len(self._open) >= _DEEPEST:
                    raise Garbage
                self._open.append((part, count, []))
            elif whole := self._close(part):
                yield whole

    def _close(self, frame: Frame) -> Frame | None:
        while self._open:
            head, count, items = self._open[-1]
            items.append(frame)
            if len(items) < count:
                return None
            self._open.pop()
            frame = replace(head, items=tuple(items))
        return frame

    def _next_part(self) -> Frame | None:
        """A value, or the head of an aggregate."""
        end = self._buffer.find(b"\n", 0, _LONGEST_LINE) + 1
        if not end:
            if len(self._buffer) >= _LONGEST_LINE:
                raise Garbage
            return None
        line = bytes(self._buffer[:end])
        if self._takes_inline and not self._open and not line.startswith(b"*"):
            del self._buffer[:end]
            return _inline(line)
        frame = Frame(line[:1], line[1:-2])
        is_sized = (frame.kind in _BLOBS or frame.kind in _PER_ITEM) and _SIZE.fullmatch(frame.line)
        if not line.endswith(b"\r\n") or not (is_sized or frame.kind in _LINES):
            raise Garbage
        if frame.kind in _BLOBS and (size := int(frame.line)) >= 0:
            if size > _LONGEST_BLOB:
                raise Garbage
            if len(self._buffer) < end + size + 2:
                return None
            if self._buffer[end + size : end + size + 2] != b"\r\n":
                raise Garbage
            frame, end = replace(frame, blob=bytes(self._buffer[end : end + size])), end + size + 2
        del self._buffer[:end]
        return frame


def _count(part: Frame) -> int:
    """Of the items that are still to come. Attributes are followed by the value that they describe."""
    if part.kind not in _PER_ITEM or part.items:
        return 0
    return max(int(part.line), 0) * _PER_ITEM[part.kind] + (part.kind == b"|")


def _inline(line: bytes) -> Frame:
    if b'"' in line or b"'" in line:
        raise Garbage
    return command(line.split())


def command(words: Sequence[bytes]) -> Frame:
    return Frame(b"*", b"%d" % len(words), items=tuple(Frame(b"$", b"%d" % len(word), word) for word in words))


def words_of(frame: Frame) -> Words:
    """Of a frame that a client sent."""
    if frame.kind != b"*" or any(item.kind != b"$" or item.blob is None for item in frame.items):
        raise Garbage
    return tuple(item.text for item in frame.items)
