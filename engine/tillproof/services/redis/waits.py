"""Blocking commands. They wait in the gate, and go to Redis only when it has something for them.

So a wait that finds nothing is no step, it ends on virtual time, and the schedule says which of two workers gets a job.
"""

import math
import re
from dataclasses import dataclass

from tillproof.services.redis import contents
from tillproof.services.redis.commands import Command
from tillproof.services.redis.contents import Contents, Entry
from tillproof.services.redis.resp import Words

_ID = re.compile(rb"\d{1,20}(-\d{1,20})?")
_LONGEST = 1e15


@dataclass(frozen=True)
class Wait:
    command: Command
    """As it is to be sent."""
    database: int
    keys: Words
    span: int
    """In milliseconds. 0 is for ever."""
    after: Words = ()
    """For streams: the last id that the reader has seen of each."""
    group: bytes | None = None

    def is_over(self, held: Contents) -> bool:
        """Redis would answer at once, if only with an error."""
        entries = [held.get((self.database, key)) for key in self.keys]
        return any(map(self._has_news, entries, self.after)) if self.after else any(entries)

    def _has_news(self, entry: Entry | None, after: bytes) -> bool:
        if entry is None or entry.kind != "stream":
            return entry is not None or self.group is not None
        if self.group is None:
            return bool(contents.unread(entry, after))
        last = contents.delivered_to(entry, self.group)
        return after != b">" or last is None or bool(contents.unread(entry, last))


def wait_of(command: Command, database: int, held: Contents) -> Wait | None:
    """None if it does not block. Redis refuses at once whatever cannot be read here."""
    words = command.words
    try:
        match command.name:
            case "BLPOP" | "BRPOP" | "BZPOPMIN" | "BZPOPMAX":
                keys, seconds = words[1:-1], words[-1]
            case "BRPOPLPUSH" | "BLMOVE":
                keys, seconds = words[1:2], words[3 if command.name == "BRPOPLPUSH" else 5]
            case "BLMPOP" | "BZMPOP":
                keys, seconds = words[3 : 3 + int(words[2])], words[1]
            case "XREAD" | "XREADGROUP":
                return _on_streams(command, database, held)
            case _:
                return None
        span = float(seconds) * 1000
    except (ValueError, IndexError):
        return None
    return Wait(command, database, keys, math.ceil(span)) if keys and 0 <= span < _LONGEST else None


def _on_streams(command: Command, database: int, held: Contents) -> Wait | None:
    words, names = command.words, [word.upper() for word in command.words]
    group = words[2] if command.name == "XREADGROUP" else None
    options = 1 if group is None else 4
    streams = names.index(b"STREAMS", options)
    block = names.index(b"BLOCK", options, streams)
    span, (count, odd) = int(words[block + 1]), divmod(len(words) - streams - 1, 2)
    keys, given = words[streams + 1 :][:count], words[streams + 1 + count :]
    if odd or not count or not 0 <= span < _LONGEST:
        return None
    pairs = zip(keys, given, strict=True)
    after = tuple(_newest(held.get((database, key))) if name == b"$" else name for key, name in pairs)
    if group is None and not all(map(_ID.fullmatch, after)):
        return None
    at_once = Command((*words[:block], *words[block + 2 : streams + 1], *keys, *after))
    return Wait(at_once, database, keys, span, after, group)


def _newest(entry: Entry | None) -> bytes:
    return entry.members[-1][0] if entry and entry.kind == "stream" and entry.members else b"0"
