"""What the engine asks of a shop's database outside a run: while the shop is set up, and to keep its starting state."""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from tillproof.sandbox.interface import Mount
from tillproof.services.interface import Store
from tillproof.services.sql.watchlist import Watchlist
from tillproof.steps.queue import StepQueue


class Database(ABC):
    """It lasts for a whole command."""

    @abstractmethod
    def store(self, queue: StepQueue, tls: ssl.SSLContext, watchlist: Watchlist) -> Store:
        """Itself, as one shop meets it."""

    @property
    def mounts(self) -> tuple[Mount, ...]:
        """What each of the shop's sandboxes needs of it."""
        return ()

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """Changes when the server does, and with it what a dump would give."""

    @abstractmethod
    def empty(self) -> None: ...

    @abstractmethod
    def run_script(self, name: str, text: str) -> None:
        """A shop's file of plain SQL."""

    @abstractmethod
    def save(self, folder: Path) -> bool:
        """False if no dump would give this database again. Otherwise it is replaced by what the dump gives."""

    @abstractmethod
    def load(self, folder: Path) -> bool:
        """In place of the shop's database. If it fails, that is left empty."""

    @abstractmethod
    def keep_as_starting_state(self) -> None: ...

    @abstractmethod
    def spread_ids(self) -> None:
        """In the starting state. With a user 1, a cart 1 and an order 1, nobody could tell which an id came from."""

    @abstractmethod
    def require(self) -> None:
        """Raises `Lost` if the server or the disk has failed, so that this is never held against the shop."""

    @abstractmethod
    def excusing(self) -> AbstractContextManager[None]:
        """An error inside gives way to its real cause."""

    @contextmanager
    def required(self) -> Iterator[None]:
        """What happened inside counts only if all is still well afterwards."""
        with self.excusing():
            yield
        self.require()
