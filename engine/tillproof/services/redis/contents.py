"""What Redis holds, as plain records."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from tillproof.core.steps import REDIS

Place = tuple[int, bytes]
"""A database's number, and a key."""
Cells = tuple[tuple[str, str], ...]

_TIME = re.compile(rb"[12]\d{9}(\d{3})?(\.\d+)?")
_NO_DIGITS = str.maketrans("0123456789", "ghijklmnop")


@dataclass(frozen=True)
class Entry:
    kind: str
    members: tuple[tuple[bytes, bytes], ...]
    """Each with its value: a hash's fields, a list's places, a sorted set's members, or a stream's ids."""
    expires_at: int | None = None
    groups: tuple[tuple[bytes, bytes, bytes], ...] = ()
    """A stream's consumer groups: the name, the last id delivered, and how many are pending."""


Contents = Mapping[Place, Entry]


@dataclass(frozen=True)
class Edit:
    place: Place
    before: Entry | None
    after: Entry | None

    @property
    def is_like_a_heartbeat(self) -> bool:
        """The key expires by itself, or only times in it have changed."""
        if all(entry.expires_at is not None for entry in (self.before, self.after) if entry):
            return True
        return bool(self.before and self.after and _timeless(self.before) == _timeless(self.after))


def _timeless(entry: Entry) -> object:
    return {member: None if _TIME.fullmatch(value) else value for member, value in entry.members}, entry.groups


def rows_of(place: Place, entry: Entry) -> Iterator[tuple[str, Cells]]:
    """As tables and cells, so that ids and times are taken out of it as they are out of the database's rows."""
    table, key = f"{REDIS} {place[0]} {entry.kind}", ("key", _text(place[1]))
    yield table, (key, ("expires", str(entry.expires_at or "")))
    for member, value in entry.members:
        column = member.decode() if entry.kind == "hash" and member.replace(b"_", b"").isalpha() else "value"
        yield table, (key, ("member", _text(member)), (column, _text(value)))
    for name, _, pending in entry.groups:
        yield table, (key, ("group", _text(name)), ("pending", _text(pending)))
        yield table, (key, ("group", _text(name)), ("unread", str(len(unread(entry, delivered_to(entry, name))))))


def delivered_to(stream: Entry, group: bytes) -> bytes | None:
    return next((last for name, last, _ in stream.groups if name == group), None)


def unread(stream: Entry, last: bytes | None) -> list[bytes]:
    """The ids that come after that one."""
    return [name for name, _ in stream.members if _in_time(name) > _in_time(last or b"0")]


def _in_time(name: bytes) -> tuple[int, int]:
    moment, _, serial = name.partition(b"-")
    return int(moment), int(serial or 0)


def _text(value: bytes) -> str:
    """What is not text is kept whole, as a digest that looks like no id."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return hashlib.sha256(value).hexdigest()[:24].translate(_NO_DIGITS)
