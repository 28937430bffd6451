"""The shop's source as a model may read it: only files that a patch may change, and those redacted."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from tillproof.core.wording import printable
from tillproof.redaction.key_files import is_key_file
from tillproof.redaction.redactor import Redactor
from tillproof.targets import dependencies, source
from tillproof.targets.load import Target
from tillproof.targets.source import Installed

_LARGEST = 400_000
# Notes and patches would be hints. Data and logs may hold people's details, and are not code.
_UNSHOWN = re.compile(
    r"(?i).*\.(md|rst|txt|diff|patch|orig|rej|log|csv|tsv|jsonl|ndjson|dump|bak|sqlite3?|db|eml|har|map|pyc|po|mo|svg)"
    r"|.*\.(min\.js|d\.ts)|readme|notes|todo|changelog"
)
_DUMP = re.compile(rb"(?m)^(-- PostgreSQL database dump[\s\S]*^INSERT INTO|COPY .* FROM stdin;)")


@dataclass(frozen=True)
class File:
    name: str
    real: tuple[str, ...]
    """Its lines, with their endings. Bytes that are not UTF-8 are kept as surrogates."""
    shown: tuple[str, ...]
    """The same lines, redacted, with no endings."""
    is_own: bool
    """False for one of a package's."""

    def is_masked(self, index: int) -> bool:
        return self.real[index].removesuffix("\n").removesuffix("\r") != self.shown[index]

    def numbered(self, first: int = 1, last: int | None = None) -> str:
        return "".join(f"{number}\t{line}\n" for number, line in enumerate(self.shown[first - 1 : last], first))


class VisibleSource:
    def __init__(self, target: Target, installed: Installed, redactor: Redactor) -> None:
        self.redactor = redactor
        self._tree = installed.tree.layers[0].resolve()
        self._adapter = target.spec.adapter
        self._own = {str(name): self._tree / name for name in source.files_of(target, installed.folder)}
        places = {**dict(self._in_packages(installed)), **self._own}
        self._places = {name: path for name, path in sorted(places.items()) if self._may_show(name, path)}
        self._hidden = set(places) - set(self._places)
        self.read = cache(self._read)

    @property
    def names(self) -> list[str]:
        return list(self._places)

    def hides(self, name: str) -> bool:
        """It exists, and is not shown."""
        return name in self._hidden or (name in self._places and self.read(name) is None)

    def standing_for(self, name: str) -> str | None:
        """A source map may name a file that the package does not ship. The compiled one is then the source."""
        if name in self._places:
            return name
        tail = PurePosixPath(name).with_suffix("").parts[1:]
        return next((other for other in self._places if PurePosixPath(other).with_suffix("").parts[1:] == tail), None)

    def _in_packages(self, installed: Installed) -> Iterator[tuple[str, Path]]:
        roots = [self._tree / root for root in installed.packages.roots]
        for top in (self._tree / folder for folder in installed.packages.folders):
            root = next(root for root in roots if top.is_relative_to(root))
            unlisted = {"node_modules", "__pycache__", *(["dist"] if (top / "src").is_dir() else [])}
            yield str(top.relative_to(root)), top
            for folder, inner, files in os.walk(top):
                inner[:] = [name for name in inner if name not in unlisted]
                yield from ((str(Path(folder, name).relative_to(root)), Path(folder, name)) for name in files)

    def _may_show(self, name: str, path: Path) -> bool:
        if _UNSHOWN.fullmatch(path.name) or is_key_file(name) or dependencies.owns(self._adapter, name):
            return False
        is_hidden = any(part.startswith(".") for part in PurePosixPath(name).parts)
        is_plain = printable(name) == name == self.redactor.code(name) and "\n" not in name
        # `install` could have left a link here, to have us read a file of the user's.
        return (
            is_plain and not is_hidden and path.resolve() == path and path.is_file() and path.stat().st_size <= _LARGEST
        )

    def _read(self, name: str) -> File | None:
        content = self._places[name].read_bytes() if name in self._places else b"\0"
        is_target_file = name.endswith(".toml") and b"[observe" in content
        if b"\0" in content or is_target_file or _DUMP.search(content):
            return None
        real = tuple(re.findall(r"[^\n]*\n|[^\n]+", content.decode(errors="surrogateescape")))
        text = "\n".join(line.removesuffix("\n").removesuffix("\r") for line in real)
        redacted = self.redactor.file(name, text)
        return File(name, real, tuple(printable(redacted).split("\n")) if real else (), name in self._own)
