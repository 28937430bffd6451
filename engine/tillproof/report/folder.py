"""The output folder."""

import tempfile
import time
from pathlib import Path

from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.report.archive import Clean
from tillproof.targets.source import LOG, RESULTS, RESULTS_MARK, ROUNDS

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

    def clear(self) -> None:
        """Called once there are new results, so that a scan that fails loses none."""
        for name in RESULTS:
            path = self.path / name
            paths.remove(path) if path.is_dir() else path.unlink(missing_ok=True)


def _in_cache(slug: str) -> Path:
    parent = paths.cache("results")
    parent.mkdir(parents=True, exist_ok=True)
    finished = sorted(result.parent for result in parent.glob("*/result.json"))
    for old in finished[:-_KEPT_IN_CACHE]:
        if not (old / ROUNDS).exists():  # those were paid for
            paths.remove(old)
    return Path(tempfile.mkdtemp(prefix=f"{time.strftime('%Y%m%d-%H%M%S')}-{slug}-", dir=parent))
