"""Who goes next. A strategy sees only actors' names, and knows nothing of SQL or payments."""

from collections.abc import Sequence
from random import Random
from typing import Protocol


class Strategy(Protocol):
    def begin(self, actors: Sequence[str]) -> None:
        """These actors start together, in this order."""

    def pick(self, ready: Sequence[str]) -> str:
        """`ready` is sorted and not empty, so that a choice never depends on which bytes came first."""


class TakeTurns:
    """Each ready actor takes one step a round. The first round is in start order, the later ones in seeded order."""

    def __init__(self, random: Random) -> None:
        self._random = random
        self._round: list[str] = []

    def begin(self, actors: Sequence[str]) -> None:
        # Twice over: an actor's first step only sends its request, and the start order should decide who acts first.
        self._round = [*actors, *actors]

    def pick(self, ready: Sequence[str]) -> str:
        while self._round and self._round[0] not in ready:
            self._round.pop(0)
        if not self._round:
            self._round = self._random.sample(list(ready), len(ready))
        return self._round.pop(0)
