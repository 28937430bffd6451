"""What any hosted code needs for a whole command, be it a shop or a single function."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from tillproof.hosting.adapter import languages
from tillproof.sandbox.interface import Sandbox, Spec
from tillproof.steps.clock import Clock

SHOP_PORT = 8080
SMTP_PORT = 2525
SHOP_HOST = f"localhost:{SHOP_PORT}"
CA = "/run/tillproof/ca.pem"
WATCHDOG_SECONDS = 120


@dataclass(frozen=True)
class Premises:
    sandbox: Sandbox
    adapter: languages.Adapter
    clock: Clock
    scratch: Path
    _folders: Iterator[int] = field(default_factory=count, kw_only=True)

    def new_folder(self) -> Path:
        """A path that does not exist yet. Short, since some hold sockets."""
        return self.scratch / str(next(self._folders))

    @property
    def start(self) -> str:
        raise NotImplementedError

    @property
    def ready(self) -> str | None:
        """A path to ask for. With None, it is ready once it listens."""
        return None

    @property
    def watchdog_seconds(self) -> int:
        """Real time is only a watchdog: this long without stillness gives UNKNOWN."""
        return WATCHDOG_SECONDS

    def command(self, text: str) -> tuple[str, Mapping[str, str]]:
        """As the shell gets it, with its environment."""
        return text, {}

    def furnished(self, spec: Spec) -> Spec:
        """With the files, hosts and limits that this code has."""
        raise NotImplementedError
