"""A tag is how an adapter says whose step is coming, and from which lines."""

import json
from dataclasses import dataclass

from tillproof.core.actors import UNTAGGED
from tillproof.core.steps import Location

_MOST_FRAMES = 8
_MOST_CHARACTERS = 300


@dataclass(frozen=True)
class Tag:
    """What an adapter says of a step. It comes from inside the sandbox, so it may be anything."""

    actor: str = UNTAGGED
    stack: tuple[Location, ...] = ()
    serial: int = 0
    is_connecting: bool = False
    """A pool is setting up a new connection."""
    is_inferred: bool = False
    """The engine made it, for a step that came with none."""

    @classmethod
    def parse(cls, text: bytes | str) -> "Tag":
        try:
            data = json.loads(text)
            frames = data["stack"][:_MOST_FRAMES]
            stack = tuple(Location(_clean(frame["file"]), int(frame["line"])) for frame in frames)
            return cls(_clean(data["actor"]), stack, int(data["serial"]), data.get("connecting") is True)
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            return cls()


def _clean(value: object) -> str:
    return str(value)[:_MOST_CHARACTERS].encode(errors="replace").decode()
