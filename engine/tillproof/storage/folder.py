"""The output folder."""

import fcntl
import os
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.storage import ownership
from tillproof.storage.archive import RESULT_FILE, RUN_FILE
from tillproof.targets.source import EARLIER, LOG, REGRESSION, RESULTS, RESULTS_MARK, ROUNDS, VERDICTS

_KEPT_IN_CACHE = 20
# What a reader of the folder would take for a part of the latest search.
_READ_BACK = re.compile(
    rf"((original|patched)/)?({'|'.join(map(re.escape, VERDICTS))}|search\.json|runs/{RUN_FILE.pattern})"
    r"|((original|patched)/)?regression/[^/]+/export\.json"
)


class Folder:
    def __init__(self, given: Path | None, slug: str, also: Sequence[str] = ()) -> None:
        """With no folder given, results go to the cache, which keeps the latest few.

        `also` names what the command writes beside the usual results.
        """
        try:
            self.path = given or _in_cache(slug)
            self.path.mkdir(parents=True, exist_ok=True)
            if not (self.path / RESULTS_MARK).exists():
                if taken := [name for name in (*also, *RESULTS, LOG) if os.path.lexists(self.path / name)]:
                    raise BadInput(
                        f"{self.path / taken[0]} is not tillproof's, and would be replaced. Use another --out."
                    )
                (self.path / RESULTS_MARK).touch()
        except OSError as error:
            raise BadInput(f"Cannot write results to {error.filename}: {error.strerror}. Use another --out.") from None
        ownership.begin(self.path)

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
                self._move_verdicts(self.path, self.path / EARLIER)
                yield
            except BaseException:
                self._move_verdicts(self.path / EARLIER, self.path)
                raise

    @contextmanager
    def logging(self) -> Iterator[FileIO]:
        log = self.path / LOG
        ownership.discard(log)
        try:
            # Unbuffered, or on a full disk closing it would fail too.
            lines = log.open("xb", buffering=0)
        except OSError as error:
            raise self.unwritable(error) from None
        try:
            yield lines
        finally:
            lines.close()
            with suppress(OSError):
                ownership.index_of(self.path).note(log, ownership.digest_of(log))

    def clear(self) -> None:
        """Called once there are new results, so that a scan that fails loses none."""
        index = ownership.index_of(self.path)
        left = [file for name in RESULTS for file in ownership.remove(self.path / name)]
        misleading = [file for file in left if _READ_BACK.fullmatch(str(file.relative_to(self.path)))]
        ownership.put_aside(index, [*self._drop([self.path / EARLIER / name for name in VERDICTS]), *misleading])
        with suppress(OSError):
            (self.path / EARLIER).rmdir()
        index.compact()

    def replace_with(self, results: Path) -> None:
        """Takes over those that were made in another folder."""
        self.clear()
        files = [file for file in results.rglob("*") if file.is_file() and not file.name.startswith(".")]
        # The result goes last, since it says that all the rest is there.
        for file in sorted(files, key=lambda file: file == results / RESULT_FILE):
            name = file.relative_to(results)
            is_draft = name.parts[0] == REGRESSION and name.name != "export.json"
            (ownership.write_beside if is_draft else ownership.write)(self.path / name, file.read_bytes())

    def unwritable(self, error: OSError) -> BadInput:
        return BadInput(f"Cannot write results to {self.path}: {error.strerror}. Make room, or use another --out.")

    def _move_verdicts(self, source: Path, into: Path) -> None:
        names = [name for name in VERDICTS if os.path.lexists(source / name)]
        ownership.put_aside(ownership.index_of(self.path), self._drop([into / name for name in names]))
        for name in names:
            into.mkdir(exist_ok=True)
            (source / name).rename(into / name)
        with suppress(OSError):
            (self.path / EARLIER).rmdir()

    def _drop(self, verdicts: Sequence[Path]) -> list[Path]:
        """Deletes those that are ours, wherever they wait. Gives the others."""
        index = ownership.index_of(self.path)
        for file in verdicts:
            if index.owns(file, written_as=self.path / file.name):
                file.unlink()
        return [file for file in verdicts if os.path.lexists(file)]


def _in_cache(slug: str) -> Path:
    parent = paths.cache("results")
    parent.mkdir(parents=True, exist_ok=True)
    finished = sorted(result.parent for result in parent.glob("*/result.json"))
    for old in finished[:-_KEPT_IN_CACHE]:
        # Another engine may be pruning too.
        with suppress(OSError):
            is_paid_for = (old / ROUNDS).exists()
            if not is_paid_for and ownership.is_untouched(old, besides=[RESULTS_MARK]):
                paths.remove(old)
    return Path(tempfile.mkdtemp(prefix=f"{time.strftime('%Y%m%d-%H%M%S')}-{slug}-", dir=parent))
