"""The output folder."""

import fcntl
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.report.archive import Clean
from tillproof.targets.source import EARLIER, LOG, RESULTS, RESULTS_MARK, ROUNDS, VERDICTS

_KEPT_IN_CACHE = 20


class Folder:
    def __init__(self, given: Path | None, slug: str, clean: Clean | None = None) -> None:
        """With no folder given, results go to the cache, which keeps the latest few."""
        try:
            self.path = given or _in_cache(slug)
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.path / RESULTS_MARK).exists():
                if taken := [name for name in (*RESULTS, LOG) if (self.path / name).exists()]:
                    raise BadInput(
                        f"{self.path / taken[0]} is not tillproof's, and would be replaced. Use another --out."
                    )
                (self.path / RESULTS_MARK).touch()
        except OSError as error:
            raise BadInput(f"Cannot write results to {error.filename}: {error.strerror}. Use another --out.") from None
        self.clean = clean
        self.log = self.path / LOG

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Earlier verdicts are put aside, or they would pass for ours if we were killed. An error restores them."""
        with (self.path / RESULTS_MARK).open() as mark:
            try:
                fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BadInput(f"Another tillproof is writing to {self.path}. Use another --out.") from None
            except OSError:
                pass  # a file system without locks
            try:
                _move_verdicts(self.path, self.path / EARLIER)
                yield
            except BaseException:
                _move_verdicts(self.path / EARLIER, self.path)
                raise

    def clear(self) -> None:
        """Called once there are new results, so that a scan that fails loses none."""
        for name in (*RESULTS, EARLIER):
            path = self.path / name
            paths.remove(path) if path.is_dir() else path.unlink(missing_ok=True)

    def unwritable(self, error: OSError) -> BadInput:
        return BadInput(f"Cannot write results to {self.path}: {error.strerror}. Make room, or use another --out.")


def _move_verdicts(source: Path, into: Path) -> None:
    for name in (name for name in VERDICTS if (source / name).exists()):
        into.mkdir(exist_ok=True)
        (source / name).rename(into / name)
    if source.name == EARLIER:
        paths.remove(source)


def _in_cache(slug: str) -> Path:
    parent = paths.cache("results")
    parent.mkdir(parents=True, exist_ok=True)
    finished = sorted(result.parent for result in parent.glob("*/result.json"))
    for old in finished[:-_KEPT_IN_CACHE]:
        if not (old / ROUNDS).exists():  # those were paid for
            paths.remove(old)
    return Path(tempfile.mkdtemp(prefix=f"{time.strftime('%Y%m%d-%H%M%S')}-{slug}-", dir=parent))
