"""What to host, be it a shop or a single function, and what to host it on."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from tillproof.hosting.adapter.languages import Adapter
from tillproof.hosting.clock import SharedClock
from tillproof.sandbox.interface import SHOP, Limits, Mount, Sandbox

SHOP_PORT = 8080
SHOP_HOST = f"localhost:{SHOP_PORT}"
SHOP_URL = f"http://{SHOP_HOST}"
CA = "/run/tillproof/ca.pem"
WATCHDOG_SECONDS = 120


@dataclass(frozen=True)
class Platform:
    """It lasts for a whole command."""

    sandbox: Sandbox
    adapter: Adapter
    clock: SharedClock
    scratch: Path
    _folders: Iterator[int] = field(default_factory=count, kw_only=True)

    def new_folder(self) -> Path:
        """A path that does not exist yet. Short, since some hold sockets."""
        return self.scratch / str(next(self._folders))


@dataclass(frozen=True)
class Program:
    start: str
    files: Mapping[str, bytes]
    """Put into each sandbox. The certificates that it trusts are in `CA`."""
    limits: Limits
    workers: tuple[str, ...] = field(default=(), kw_only=True)
    ready: str | None = None
    """A path to ask for. With None, it is ready once it listens."""
    port: int = SHOP_PORT
    """Where it listens. Its address stays `SHOP_URL`, as behind a proxy."""
    env: Mapping[str, str] = field(default_factory=dict)
    fill: Callable[[str], str] = str
    """Puts the placeholders' values into a command."""
    hosts: tuple[str, ...] = ()
    """The outside hosts that the engine serves."""
    mounts: tuple[Mount, ...] = ()
    roots: tuple[str, ...] = (SHOP,)
    """The folders from which its source files are named."""
    packages: tuple[str, ...] = ()
    """The folders of those dependencies that count as its own code."""
    libraries: tuple[str, ...] = ()
    """The folders of its source that do not."""
    watchdog_seconds: int = WATCHDOG_SECONDS
    """Real time is only a watchdog: this long without stillness gives UNKNOWN."""
