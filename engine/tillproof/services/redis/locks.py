"""Who holds which lock, so that the search can stall a holder until its lock has expired."""

from collections.abc import Iterable

from tillproof.core.actors import Actor
from tillproof.services.redis.contents import Contents, Edit, Place
from tillproof.steps.clock import SECOND, Clock

LONGEST_STALL = 95 * SECOND
"""As long as the slowest reply of a provider. A lock that lasts longer is taken to outlast its holder's work."""


class Locks:
    """A lock is a key that an actor made with NX, or in a script, and that expires."""

    def __init__(self, contents: Contents, clock: Clock) -> None:
        self._contents, self._clock = contents, clock
        self._holders: dict[Place, Actor] = {}

    def clear(self) -> None:
        self._holders.clear()

    def note(self, edits: Iterable[Edit], taker: Actor | None) -> None:
        """`taker` is None if these came from a command that takes no lock."""
        for edit in (edit for edit in edits if edit.before is None or edit.after is None):
            self._holders.pop(edit.place, None)
            if edit.after and taker:
                self._holders[edit.place] = taker.root

    def could_lapse(self, holder: Actor) -> bool:
        return bool(self._ends(holder))

    def outlast(self, holder: Actor) -> int:
        self._clock.advance_to(max(self._ends(holder), default=0) + 1)
        return self._clock.now + SECOND

    def _ends(self, holder: Actor) -> list[int]:
        own = (self._contents.get(place) for place, actor in self._holders.items() if actor == holder.root)
        ends = (entry.expires_at for entry in own if entry and entry.expires_at)
        return [end for end in ends if end <= self._clock.now + LONGEST_STALL]
