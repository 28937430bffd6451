"""Writes and removes results. A file is deleted or overwritten only if we wrote it, and nobody has changed it.

An output folder has an index, with a line for each file written: its digest and its name. The line is added before the
file appears, so a kill leaves none of ours unlisted.
"""

import errno
import hashlib
import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from secrets import token_hex

from tillproof.core.wording import counted, printable
from tillproof.errors import BadInput
from tillproof.targets.source import FILE_INDEX, SET_ASIDE

FULL = (errno.ENOSPC, errno.EDQUOT)


class FileIndex:
    def __init__(self, folder: Path) -> None:
        self.folder, self._file = folder, folder / FILE_INDEX
        self._lines: set[bytes] | None = None

    def note(self, file: Path, digest: str) -> None:
        with self._file.open("ab") as index:
            index.write(self._line(file, digest) + b"\n")
        self._lines = None

    def owns(self, file: Path, written_as: Path | None = None) -> bool:
        if file.is_symlink() or not file.is_file() or not self._file.is_file():
            return False
        if self._lines is None:
            self._lines = set(self._file.read_bytes().splitlines())
        return self._line(written_as or file, digest_of(file)) in self._lines

    def compact(self) -> None:
        """Drops the lines of files that are gone, or a folder that is used daily would grow for ever."""
        kept = []
        for line in self._file.read_bytes().splitlines():
            with suppress(ValueError, TypeError, OSError):
                if (self.folder / json.loads(line.partition(b" ")[2])).exists():
                    kept.append(line + b"\n")
        _replace(self._file, b"".join(kept))
        self._lines = None

    def _line(self, file: Path, digest: str) -> bytes:
        return f"{digest} {json.dumps(str(_whole(file).relative_to(self.folder)))}".encode()


def begin(folder: Path) -> FileIndex:
    """What is written under this folder is listed here from now on."""
    with _explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / FILE_INDEX).touch()
    return FileIndex(_whole(folder))


def index_of(folder: Path) -> FileIndex:
    """The nearest one, or else a new one here."""
    folder = _whole(folder)
    return FileIndex(next(filter(_has_index, (folder, *folder.parents)), folder))


def write(file: Path, content: bytes) -> None:
    """Whole or not at all. Someone else's file of that name is moved aside."""
    with _explained(file):
        file.parent.mkdir(parents=True, exist_ok=True)
        index = index_of(file.parent)
        if _is_in_the_way(index, file, content):
            put_aside(index, [file])
        index.note(file, hashlib.sha256(content).hexdigest())
        _replace(file, content)


def write_beside(file: Path, content: bytes) -> Path:
    """For what people are meant to edit. Theirs keeps its name, and ours gets another, which is returned."""
    with _explained(file):
        index = index_of(file.parent)
        if _is_in_the_way(index, file, content):
            _tell(f"{file} may have been edited, and is left alone. The new one is {file.name}.new.")
            file = file.with_name(f"{file.name}.new")
    write(file, content)
    return file


def remove(path: Path) -> list[Path]:
    """Our unchanged files there, and the folders that this empties. Gives the files that are left."""
    left = []
    with _explained(path):
        for file, is_ours in list(_judged(path)):
            if not is_ours:
                left.append(file)
                continue
            file.unlink()
            for folder in (folder for folder in file.parents if folder.is_relative_to(path)):
                with suppress(OSError):
                    folder.rmdir()
    return left


def discard(path: Path) -> None:
    """For what must go, or it would be read as part of newer results."""
    put_aside(index_of(path.parent), remove(path))


def is_untouched(folder: Path, besides: Iterable[str]) -> bool:
    """All in it is ours and unchanged, but for files of these names."""
    names = {FILE_INDEX, *besides}
    return all(is_ours or file.name in names for file, is_ours in _judged(folder))


def put_aside(index: FileIndex, files: Sequence[Path]) -> None:
    if not files:
        return
    into = next(path for number in count(1) if not (path := index.folder / SET_ASIDE / str(number)).exists())
    for file in files:
        with _explained(file):
            place = into / _whole(file).relative_to(index.folder)
            place.parent.mkdir(parents=True, exist_ok=True)
            file.rename(place)
    which = str(files[0]) if len(files) == 1 else f"{files[0]} and {counted(len(files) - 1, 'other file')}"
    _tell(f"Moved to {into}, since tillproof deletes only what it knows to be its own and unchanged: {which}.")


def digest_of(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _judged(path: Path) -> Iterator[tuple[Path, bool]]:
    """Each file at or under the path, and whether it is ours. No link is followed."""
    if path.is_symlink() or path.is_file():
        yield path, index_of(path.parent).owns(path)
        return
    indexes: dict[Path, FileIndex] = {}
    for parent, folders, names in os.walk(path):
        nearest = index_of(Path(parent))
        index = indexes.setdefault(nearest.folder, nearest)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for file in (Path(parent, name) for name in sorted([*names, *links])):
            yield file, index.owns(file)


def _is_in_the_way(index: FileIndex, file: Path, content: bytes) -> bool:
    if not os.path.lexists(file) or index.owns(file):
        return False
    return file.is_symlink() or not file.is_file() or file.read_bytes() != content


def _replace(file: Path, content: bytes) -> None:
    partial = file.with_name(f".{token_hex(8)}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise


def _has_index(folder: Path) -> bool:
    """One in a folder that others share, such as /tmp, may be theirs."""
    return os.access(folder / FILE_INDEX, os.W_OK)


def _whole(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = " Make room on that disk." if error.errno in FULL else ""
        raise BadInput(f"Cannot write {path}: {error.strerror}.{remedy}") from None


def _tell(message: str) -> None:
    print(printable(message), file=sys.stderr)
