"""An actor is one thread of work whose steps the search can order: a request, a webhook delivery, a worker or a job."""

import re


class Actor(str):
    """Named by cause: `pay#1`, or `pay#1/http#1` for a call that it made to the shop itself.

    Work that no request caused is named for its script and its replica, as in `worker:server@2`.
    """

    __slots__ = ()

    @property
    def root(self) -> "Actor":
        """The actor whose work this is."""
        return Actor(self.partition("/")[0]) if "/" in self else self

    @property
    def role(self) -> str:
        """`pay` for `pay#2/http#1`, and `worker` for `worker:server@2`."""
        return re.split(r"[#:/@]", self)[0]

    @property
    def replica(self) -> int:
        """The one that its name gives, from 0."""
        return 1 if self.root.endswith(replica_mark(1)) else 0

    def on_replica(self, replica: int) -> "Actor":
        return Actor(self.partition("@")[0] + replica_mark(replica))

    @property
    def is_background(self) -> bool:
        """Work that no request caused."""
        return self.startswith(("worker", UNTAGGED))

    @property
    def is_job(self) -> bool:
        return self.role in ("job", "cron")

    @property
    def is_unprompted(self) -> bool:
        """The clock sets it off."""
        return self.is_background or self.is_job

    @property
    def is_lead_up(self) -> bool:
        """It fills the cart, or begins the first payment."""
        return self.root in ("cart#1", "begin#1")


UNTAGGED = Actor("shop")
"""The actor of a step that the adapter could not name."""
OUTSIDE = Actor("outside")
"""The actor of what happens at the provider, or to the clock."""


def replica_mark(replica: int) -> str:
    """What ends the names of a replica's background actors."""
    return f"@{replica + 1}" if replica else ""


def woken_job(number: int) -> Actor:
    """The target's job of that number, from 1, when a schedule starts it in the middle of a request."""
    return Actor(f"cron#{number}")
