"""Which files may come and go without an install having to run again.

The kernel tells which folders the commands looked into. It does not tell which names they asked for in vain, so this is
only for package managers, whose habits are known.
"""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

Outline = Mapping[str, str]
"""For each file and folder of the source, what can be learnt of it without opening it."""


@dataclass(frozen=True)
class Habits:
    sought: frozenset[Path]
    """The files that count just by being there."""
    projects: frozenset[Path]
    """The folders that a package manager always looks into."""
    routine: frozenset[Path]
    """The files that it opens there. Any other is opened by a script, to which the whole folder may matter."""

    def looked_into(self, folders: Iterable[str], files: Iterable[str]) -> list[str]:
        """Given those that were touched."""
        scripted = {file.parent for file in map(Path, files) if file not in self.routine}
        return sorted(map(str, (set(map(Path, folders)) - self.projects) | scripted))


def can_become(old: Outline, new: Outline, looked_into: Collection[str], installed: Path) -> bool:
    """True if the differences are where the commands did not look, and in the way of nothing that they made."""
    top = installed.resolve()
    for name in (name for name in old.keys() | new.keys() if old.get(name) != new.get(name)):
        folder = Path(name).parent
        # The commands could have left a link, to lead our writes out of the copy.
        if str(folder) in looked_into or os.path.realpath(top / folder) != str(top / folder):
            return False
        if name in old and name in new:
            if not (top / name).is_file() or old[name][0] != new[name][0]:
                return False
        elif name in new and os.path.lexists(top / name):
            return False
    return True


def remove(names: Iterable[str], installed: Path) -> None:
    for path in (installed / name for name in sorted(names, reverse=True)):
        if path.is_symlink() or not path.is_dir():
            path.unlink(missing_ok=True)
        else:
            with suppress(OSError):  # the commands have written there
                path.rmdir()
