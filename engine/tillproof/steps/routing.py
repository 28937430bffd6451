"""Which of a shop's two replicas serves each actor."""

from collections import Counter
from collections.abc import Sequence

from tillproof.core.cases import Placement

_BUYERS_OWN = ("cart", "begin", "review", "pay")


class Router:
    """A buyer's first requests stay on one replica. What could meet them, or repeat them, goes to the other."""

    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        self._served: Counter[str] = Counter()

    def replicas_for(self, roles: Sequence[str]) -> list[int]:
        """For actors that start together."""
        if self._placement is Placement.TOGETHER:
            return [0 for _ in roles]
        if self._placement is Placement.CROSSED:
            return [int(role == "begin") for role in roles]
        replicas = []
        for role in roles:
            first = 0 if role in _BUYERS_OWN else 1
            replicas.append((first + self._served[role]) % 2)
            self._served[role] += 1
        if len(replicas) > 1 and len(set(replicas)) == 1:
            replicas[-1] = 1 - replicas[-1]  # or a lock in one process would keep them apart
        return replicas
