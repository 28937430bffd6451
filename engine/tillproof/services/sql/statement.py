"""A statement that has passed a gate."""

from dataclasses import dataclass

from tillproof.core.actors import Actor


@dataclass(frozen=True)
class Statement:
    """One that the server has answered."""

    actor: Actor
    backend: int
    sql: str
    label: str
    values: frozenset[str]
    """Its parameters, and the cells of its result."""
    outcomes: tuple[str, ...]
    at: int
    answered_at: int
    ends_transaction: bool
    parameters: tuple[str | None, ...] = ()
