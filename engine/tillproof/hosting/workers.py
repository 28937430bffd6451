"""The long-running commands beside a shop's server. Each replica has them all, and they die with it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tillproof.core.actors import Actor
from tillproof.hosting.replica import Replica
from tillproof.steps.clock import SECOND

WARM_UP = 4 * SECOND
"""Nothing says when a worker is ready, so its timers fire for this long. Celery looks for its peers for a second."""


@dataclass(frozen=True)
class Worker:
    name: str
    """Of its process, and of its actor on the first replica."""
    command: str

    def actor_on(self, replica: Replica) -> Actor:
        return Actor(self.name).on_replica(replica.number)


def named(commands: Sequence[str]) -> list[Worker]:
    return [Worker(f"worker:{number}", command) for number, command in enumerate(commands, 1)]


def ended(workers: Sequence[Worker], replica: Replica) -> Iterator[tuple[Worker, int]]:
    """Each with its exit code."""
    exits = replica.inspect().exits if workers else {}
    return ((worker, exits[worker.name]) for worker in workers if worker.name in exits)
