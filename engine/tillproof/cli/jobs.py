"""A command that runs in a process of its own, while an agent asks now and then how it is going."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from tillproof.storage.files import Document

_FOUND = "Found "
_LINES_SHOWN = 5


class Failed(Exception):
    """The command gave no result."""


class Job:
    def __init__(
        self, arguments: Sequence[str], subject: str, patch: str | None, shaped: Callable[[Document], Document]
    ) -> None:
        """`shaped` makes the command's JSON into what the agent gets."""
        self._folder, self._shaped, self._told = tempfile.TemporaryDirectory(), shaped, 0
        self._printed, self._said, diff = (Path(self._folder.name, name) for name in ("stdout", "stderr", "patch.diff"))
        if patch is not None:
            diff.write_bytes(patch.encode(errors="replace"))
            arguments = [*arguments, f"--patch={diff}"]
        argv = [sys.executable, "-P", "-m", "tillproof", *arguments, "--json", "--", subject]
        with self._printed.open("wb") as stdout, self._said.open("wb") as stderr:
            self._process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def news(self) -> list[tuple[int, str]]:
        """The lines that it has said since this was last asked, each with its number."""
        new = list(enumerate(self._lines(), 1))[self._told :]
        self._told += len(new)
        return new

    def so_far(self) -> Document:
        lines = self._lines()
        found = [line.removeprefix(_FOUND) for line in lines if line.startswith(_FOUND)]
        return {"progress": lines[-_LINES_SHOWN:], "found": found}

    def result(self) -> Document:
        try:
            document: Document = json.loads(self._printed.read_bytes())
        except ValueError:
            raise Failed(self._said.read_text(errors="replace")[-2000:]) from None
        if "error" in document:
            raise Failed(f"{document['error']}\n{document['log']}".strip())
        return self._shaped(document)

    def stop(self) -> None:
        """It is asked to, so that it removes its sandboxes."""
        self._process.terminate()

    def close(self) -> None:
        self.stop()
        self._process.wait()
        self._folder.cleanup()

    def _lines(self) -> list[str]:
        """Without one that is half written."""
        return self._said.read_text(errors="replace").split("\n")[:-1]
