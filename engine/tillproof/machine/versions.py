"""Which versions of a runtime a shop asks for, and which of those on offer to take."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

Version = tuple[int, ...]


@dataclass(frozen=True)
class Wish:
    text: str
    """As it was written, such as `>=22`."""
    where: str
    allows: Callable[[str], bool]

    @property
    def is_chosen(self) -> bool:
        """In the target file, and not in one of the shop's own."""
        return self.where.startswith("shop.")


def found_in(text: str) -> Version:
    """Empty if there is none."""
    found = re.search(r"\d+(\.\d+)*", text)
    return tuple(map(int, found[0].split("."))) if found else ()


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def satisfies(version: Version, wishes: Sequence[Wish]) -> bool:
    return all(wish.allows(dotted((*version, 0, 0, 0)[:3])) for wish in wishes)


def best(offered: Iterable[Version], wishes: Sequence[Wish], oldest: Version) -> Version | None:
    """The last release of the oldest line that will do, which is the nearest to what the shop was written on.

    A line is a Node major, or a Python or PHP minor: as many numbers as `oldest` has. Node's odd lines are short-lived.
    """

    def rank(version: Version) -> tuple[object, ...]:
        line = version[: len(oldest)]
        return len(line) == 1 and line[0] % 2, line, [-number for number in version]

    return min((one for one in offered if one >= oldest and satisfies(one, wishes)), key=rank, default=None)
