"""What the engine asks of each thing that a shop connects to."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from tillproof.core.history import Breach, Effect, Snapshot, Touch
from tillproof.core.measure import Stock
from tillproof.core.steps import Step
from tillproof.net.loop import Network
from tillproof.steps.app import Timer


class Service:
    """It holds each step of the shop's in the `StepQueue`, with its footprint and the faults that it can act out."""

    @property
    def placeholders(self) -> Mapping[str, str]:
        """How a target file tells the shop where to find it."""
        return {}

    def restore(self) -> None:
        """If it keeps data: makes a fresh copy of the starting state, for a shop that is about to start."""

    def begin_observing(self, *, takes_shortcuts: bool) -> None:
        """The shop has started. What it now holds is what `roll_back` returns to."""

    def roll_back(self) -> None:
        """Undoes the last run, under a shop that goes on running."""

    def written(self) -> frozenset[str]:
        """What this run wrote, by the names in its footprints."""
        return frozenset()

    def net_changes(self) -> Sequence["Change"] | None:
        """How what it holds differs from the starting state. None if it cannot tell."""
        return ()

    def timers(self) -> Iterable[Timer]:
        """The timeouts that it keeps for the shop. `probe` ends each, once the clock has reached it."""
        return ()

    def start(self, network: Network) -> None:
        """Listens on the loopback of each replica, before the shop starts."""

    def stop(self) -> None:
        """The replicas have gone."""

    def reset(self) -> None:
        """Forgets what the last run did."""

    @property
    def busy_with(self) -> str:
        """What it still owes the shop, in words. Until that is empty or blocked, the shop is not still."""
        return ""

    def is_blocked(self) -> bool:
        """All that it owes waits for a step that is held."""
        return False

    def probe(self) -> bool:
        """The shop is asleep. True if it has now asked for something that might wake it."""
        return False

    def observe(self) -> None:
        """The shop is still, so what the last step did can be looked at."""

    @property
    def changes(self) -> int:
        """Grows whenever something happens that an invariant looks at."""
        return 0

    def effects(self, buyers: Mapping[str, str]) -> Iterable[Effect]:
        """The fulfilments that it saw in this run. `buyers` maps each one's mail address to the buyer."""
        return ()


@dataclass(frozen=True)
class OrderRecords:
    """The parts of a `History` that only the database knows."""

    snapshots: tuple[Snapshot, ...]
    removed: tuple[str, ...]
    breaches: tuple[Breach, ...] = ()
    taken_back: tuple[str, ...] = ()


@dataclass(frozen=True)
class Change:
    """A row that a run has put in, or with a negative count, taken out."""

    table: str
    cells: tuple[tuple[str, str], ...]
    """Each column's name, and its value as text."""
    count: int = 1


@dataclass(frozen=True)
class Table:
    name: str
    """As SQL would name it."""
    columns: Mapping[str, str]
    """Each one's kind: `number`, `text`, `flag`, `time` or `other`."""
    key: tuple[str, ...] = ()
    refers_to: Mapping[str, str] = field(default_factory=dict)
    """For a column that is a foreign key, the other table."""
    quote: str = '"'
    """What its server puts around a name that is no plain word."""


@dataclass(frozen=True)
class Write:
    """One row, as text. A null is empty."""

    table: Table
    before: Mapping[str, str] | None
    after: Mapping[str, str] | None


class Store(Service, ABC):
    """The shop's database. It also runs the target's observers, and goes back to its starting state."""

    holds_statements = True
    """False where they pass no gate, so that the search cannot order them."""

    @property
    @abstractmethod
    def server(self) -> str:
        """Its name and version, for the result."""

    @abstractmethod
    def restore(self) -> None:
        """Makes a fresh copy of the starting state, for a shop that is about to start."""

    @abstractmethod
    def begin_observing(self, *, takes_shortcuts: bool) -> None:
        """The shop has started. What the database now holds is what `roll_back` returns to."""

    @abstractmethod
    def roll_back(self) -> None:
        """Undoes the last run, under a shop that goes on running."""

    @abstractmethod
    def checked(self) -> AbstractContextManager[None]:
        """Raises `Lost` if the database itself failed inside, so that this is never held against the shop."""

    @abstractmethod
    def look(self) -> None:
        """Reads the orders, after commits that were no steps."""

    @abstractmethod
    def finish(self) -> None:
        """Reads them for the last time in a run."""

    @abstractmethod
    def records(self) -> OrderRecords: ...

    @abstractmethod
    def touches(self) -> tuple[Touch, ...]: ...

    @abstractmethod
    def written(self) -> frozenset[str]:
        """What this run's commits wrote, by the names in its footprints."""

    @abstractmethod
    def net_changes(self) -> Sequence[Change] | None:
        """How what is committed differs from the starting state. None if it cannot tell."""

    @abstractmethod
    def tables_of(self, step: Step) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def shows_refunds(self) -> bool:
        """The orders have a column for them."""

    @property
    @abstractmethod
    def open_transactions(self) -> int: ...

    @abstractmethod
    def lowered(self) -> tuple[Stock, ...]:
        """The numbers in effects' columns that this run has lowered."""

    @abstractmethod
    def leave_one(self, stock: Stock) -> bool:
        """Sets it to one purchase's worth, until `roll_back`. False if no row is at its level."""

    def writes(self) -> Sequence[Write]:
        """All that this run has committed, in no order, for learning what the shop's tables mean."""
        return ()

    def values_sent_by(self, role: str) -> set[str]:
        """In this run's statements."""
        return set()

    def require_effect_tables(self) -> None:
        """After a purchase, a table that is still missing is a mistake in the target."""

    @property
    def has_new_objects(self) -> bool:
        """This run made tables or the like, which `roll_back` takes away."""
        return False

    def may_differ_from_cold(self) -> bool:
        """This run may have gone as it did only because `roll_back` took away what the shop remembers making."""
        return False
