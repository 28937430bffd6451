"""The engine's own view of Redis: a copy of what it holds, kept up to date by asking it which keys have changed."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files

from tillproof.sandbox.interface import Lost
from tillproof.services.redis.commands import Command
from tillproof.services.redis.connection import Connection
from tillproof.services.redis.contents import Edit, Entry, Place
from tillproof.services.redis.resp import Frame, Words

_READ = files(__package__).joinpath("read.lua").read_bytes()


@dataclass(frozen=True)
class Dump:
    """One key, in Redis's own format."""

    place: Place
    life: int
    """The milliseconds that it has left, or 0 if it never expires. Runs begin at different times."""
    payload: bytes


class Keyspace:
    def __init__(self, connection: Connection) -> None:
        self.contents: dict[Place, Entry] = {}
        self._connection = connection
        self._databases: set[int] = set()
        """All that have ever held a key."""
        self._ask(b"HELLO", b"3")
        self._ask(b"CLIENT", b"TRACKING", b"ON", b"BCAST")

    def keys_of(self, command: Command) -> Words:
        if command.is_script:
            return command.keys_of_script
        if command.is_publishing:
            return command.words[1:2]
        return tuple(key.text for key in self._connection.ask(b"COMMAND", b"GETKEYS", *command.words).items)

    def only_reads(self, command: Command) -> bool:
        return command.name in self._readers or command.name == "WATCH"

    def has_script(self, digest: bytes) -> bool:
        return self._ask(b"SCRIPT", b"EXISTS", digest).items[0].text == b"1"

    def catch_up(self, suspects: Iterable[bytes] = ()) -> list[Edit]:
        """Redis names the keys that have changed, even in a script, but not streams whose groups have: `suspects`."""
        in_use = self._in_use()
        pushes, self._connection.pushes = self._connection.pushes, []
        keys = {*suspects, *(key.text for push in pushes for key in push.items[1].items)}
        if any(push.items[1].is_null for push in pushes):  # a database was flushed
            keys.update(key for _, key in self.contents)
        found = {place: entry for database in in_use if keys for place, entry in self._read(database, keys)}
        places = sorted((database, key) for database in self._databases for key in keys)
        edits = [Edit(place, self.contents.pop(place, None), found.get(place)) for place in places]
        self.contents.update(found)
        return [edit for edit in edits if edit.before != edit.after]

    def expire(self, now: int) -> bool:
        """Redis would get round to it at a moment of its own. False if no key was due."""
        due = [key for (_, key), entry in self.contents.items() if (entry.expires_at or now) < now]
        if not (due and self.catch_up(due)):
            return False
        self._ask(b"PING")  # by its reply, subscribers have been told
        return True

    def dump(self) -> list[Dump]:
        dumps = []
        for database in self._in_use():
            self._ask(b"SELECT", b"%d" % database)
            for key in sorted(key.text for key in self._ask(b"KEYS", b"*").items):
                life = int(self._ask(b"PTTL", key).text)
                dumps.append(Dump((database, key), 0 if life < 0 else max(life, 1), self._ask(b"DUMP", key).text))
        return dumps

    def put_back(self, places: Collection[Place], dumps: Iterable[Dump]) -> None:
        """Of these places, those that have no dump are left empty."""
        for database in {database for database, _ in places}:
            self._ask(b"SELECT", b"%d" % database)
            self._ask(b"DEL", *(key for own, key in places if own == database))
        for dump in dumps:
            self._ask(b"SELECT", b"%d" % dump.place[0])
            self._ask(b"RESTORE", dump.place[1], b"%d" % dump.life, dump.payload, b"REPLACE")
        self.catch_up()

    def dump_functions(self) -> bytes:
        return self._ask(b"FUNCTION", b"DUMP").text

    def start_over(self, dumps: Iterable[Dump] = (), functions: bytes = b"") -> None:
        self._ask(b"FLUSHALL")
        self._ask(b"SCRIPT", b"FLUSH")
        self._ask(b"CONFIG", b"SET", b"notify-keyspace-events", b"")
        self._ask(b"FUNCTION", *((b"RESTORE", functions, b"FLUSH") if functions else (b"FLUSH",)))
        self.put_back((), dumps)

    @cached_property
    def _readers(self) -> set[str]:
        known = ((entry.items[0].text, entry.items[2].items) for entry in self._ask(b"COMMAND").items)
        return {name.decode().upper() for name, flags in known if b"readonly" in [flag.text for flag in flags]}

    def _in_use(self) -> list[int]:
        in_use = [int(number) for number in re.findall(rb"db(\d+):", self._ask(b"INFO", b"keyspace").text)]
        self._databases.update(in_use)
        return in_use

    def _read(self, database: int, keys: Iterable[bytes]) -> Iterator[tuple[Place, Entry]]:
        for found in self._ask(b"EVAL_RO", _READ, b"0", b"%d" % database, *keys).items:
            key, kind, expiry, members, groups = found.items
            texts = [member.text for member in members.items]
            pairs = list(zip(texts[::2], texts[1::2], strict=True))
            entry = Entry(
                kind.text.decode(),
                tuple(sorted(pairs) if kind.text in (b"hash", b"set") else pairs),
                None if expiry.text == b"-1" else int(expiry.text),
                tuple((group.items[0].text, group.items[1].text, group.items[2].text) for group in groups.items),
            )
            yield (database, key.text), entry

    def _ask(self, *words: bytes) -> Frame:
        if (reply := self._connection.ask(*words)).is_error:
            raise Lost(f"The private Redis failed: {reply.text.decode(errors='replace')[:200]}")
        return reply
