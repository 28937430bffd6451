"""What the gate must know of a command: whether it is a step, and what to call it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tillproof.core.steps import REDIS
from tillproof.services.redis.resp import Frame, Words

TAG = "TILLPROOF.TAG"
"""An adapter's own command, which the gate removes. It names the actor of all that follows on that connection."""

_SUBSCRIBING = {f"{kind}{way}SUBSCRIBE" for kind in ("", "P", "S") for way in ("", "UN")}
_HOUSEKEEPING = _SUBSCRIBING | {
    *("AUTH", "CLIENT", "CLUSTER", "COMMAND", "CONFIG", "ECHO", "FUNCTION", "HELLO", "INFO", "PING", "QUIT"),
    *("READONLY", "READWRITE", "RESET", "ROLE", "SCRIPT", "SELECT", "TIME", "WAIT", "MULTI", "DISCARD", "UNWATCH"),
}
_REFUSED = {
    *("ACL", "BGREWRITEAOF", "BGSAVE", "DEBUG", "FAILOVER", "MIGRATE", "MODULE", "MONITOR", "PSYNC", "REPLCONF"),
    *("REPLICAOF", "SAVE", "SHUTDOWN", "SLAVEOF", "SWAPDB", "SYNC", "WAITAOF"),
    *("CLIENT KILL", "CLIENT PAUSE", "CLIENT REPLY", "CLIENT UNBLOCK", "CONFIG SET", "CONFIG REWRITE"),
}
_SCRIPTS = {f"{name}{mode}" for name in ("EVAL", "EVALSHA", "FCALL") for mode in ("", "_RO")}
_UNORDERED = {"KEYS", "SDIFF", "SINTER", "SMEMBERS", "SUNION"}
_OPTIONS_OF_SET = (b"NX", b"XX", b"EX", b"PX", b"EXAT", b"PXAT")
_MOST_NAMED, _LONGEST_KEY = 4, 200

_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PART = re.compile(r"[^:.{}|?\s]+")
_WORDS = re.compile(r"[_/]*([A-Z]?[a-z]{1,16}([A-Z][a-z]{2,16}){0,3}([-_/]+|$))+")
_NUMBERED = re.compile(r"((?:[a-z]+[-_/])+)\d+")


@dataclass(frozen=True)
class Command:
    words: Words

    @cached_property
    def name(self) -> str:
        return _upper(self.words[0])

    @property
    def full_name(self) -> str:
        """With its first argument, which for some is a part of the name."""
        return " ".join(map(_upper, self.words[:2]))

    @property
    def is_housekeeping(self) -> bool:
        """It touches no key, and a warm shop would not send it as a cold one does."""
        return self.name in _HOUSEKEEPING

    @property
    def is_about_subscribing(self) -> bool:
        return self.name in _SUBSCRIBING

    @property
    def is_refused(self) -> bool:
        """It would take Redis, or this connection, out of the gate's hands."""
        asks_for_events = len(self.words) == 4 and self.words[2].lower() == b"notify-keyspace-events"
        return self.name in _REFUSED or (self.full_name in _REFUSED and not asks_for_events)

    @property
    def is_script(self) -> bool:
        return self.name in _SCRIPTS and len(self.words) > 2

    @property
    def is_unordered(self) -> bool:
        """Its reply comes in another order after each start of Redis."""
        return self.name in _UNORDERED

    @property
    def is_publishing(self) -> bool:
        return self.name in ("PUBLISH", "SPUBLISH")

    @property
    def could_take_a_lock(self) -> bool:
        return self.is_script or self.name in ("SETNX", "MSETNX") or b"NX" in self._options

    @property
    def keys_of_script(self) -> Words:
        """Those that it declares. It may use others."""
        count = self.words[2]
        return self.words[3 : 3 + int(count)] if count.isdigit() and len(count) < 10 else ()

    def label(self, keys: Sequence[bytes]) -> str:
        """The same whether a script is sent whole or by its digest, since that differs between warm and cold."""
        patterns = list(dict.fromkeys(map(pattern_of, keys)))
        if not self.is_script:
            return " ".join([self.name, *patterns[:_MOST_NAMED], *map(_upper, self._options)])
        is_whole = self.name in ("EVAL", "EVAL_RO")
        script = hashlib.sha1(self.words[1], usedforsecurity=False).hexdigest() if is_whole else _upper(self.words[1])
        return " ".join(["script", script.lower()[: 40 if self.name.startswith("F") else 8], *patterns[:1]])

    @property
    def _options(self) -> list[bytes]:
        given = [word.upper() for word in self.words[3:]] if self.name == "SET" else []
        return [option for option in _OPTIONS_OF_SET if option in given]


def label_of(labels: Sequence[str], *, is_block: bool) -> str:
    return f"{REDIS} MULTI {'; '.join(dict.fromkeys(labels))}".strip() if is_block else f"{REDIS} {labels[0]}"


def pattern_of(key: bytes) -> str:
    """Without the ids and tokens that differ from run to run. Schedules store these, so a change breaks replays."""

    def blurred(part: re.Match[str]) -> str:
        numbered = _NUMBERED.fullmatch(part[0])
        return part[0] if _WORDS.fullmatch(part[0]) else f"{numbered[1] if numbered else ''}?"

    return _PART.sub(blurred, _UUID.sub("?", re.sub(r"[^ -~]+", "0", key[:_LONGEST_KEY].decode("latin-1"))))


def outcome_of(reply: Frame) -> str:
    """It tells no value, since those differ from run to run, and may be secret."""
    if reply.is_error:
        return f"ERROR {_upper(reply.text.partition(b' ')[0])}"
    if reply.is_null:
        return "nil"
    return "OK" if reply.kind == b"+" or reply.line != b"0" else "0" if reply.kind == b":" else "empty"


def _upper(word: bytes) -> str:
    return re.sub(r"[^!-~]", "?", word[:40].upper().decode("latin-1"))
