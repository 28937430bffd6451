"""Registry packages that count as a shop's source, and where their files are once installed."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tillproof.sandbox.interface import VENV
from tillproof.targets.schema import Source


@dataclass(frozen=True)
class Packages:
    """Every path is relative to the shop's folder."""

    folders: tuple[str, ...] = ()
    """The packages' own files. A Python package's may be a single module."""
    roots: tuple[str, ...] = ()
    """What source lines are named relative to."""

    def is_foreign(self, path: str) -> bool:
        """It is in the venv, and belongs to some other package."""
        where = PurePosixPath(path)
        return where.is_relative_to(VENV) and not any(map(where.is_relative_to, self.folders))


def _real(installed: Path, folder: str) -> str:
    """pnpm links a package into node_modules, and Node names a file by where it really is."""
    real = Path(os.path.realpath(installed / folder))
    return str(real.relative_to(installed)) if real.is_relative_to(installed / "node_modules") else folder


def find(source: Source, installed: Path) -> Packages:
    folders = tuple(_real(installed, f"node_modules/{package.rpartition('@')[0]}") for package in source.npm)
    site = next(installed.glob(f"{VENV}/lib/python*/site-packages"), None) if source.pypi else None
    if site is None:
        return Packages(folders, folders)
    wanted = {canonicalize_name(Requirement(package.partition("==")[0]).name) for package in source.pypi}
    tops = set()
    for record in site.glob("*.dist-info/RECORD"):
        name = canonicalize_name(record.parent.name.partition("-")[0])
        # `install` could have left a link here, to have us read a file of the user's.
        if name in wanted and record.resolve().is_relative_to(installed):
            files = (line.partition(",")[0] for line in record.read_text(errors="replace").splitlines())
            tops |= {file.partition("/")[0] for file in files if file.endswith(".py")}
    root = site.relative_to(installed)
    return Packages(tuple(str(root / top) for top in sorted(tops) if re.fullmatch(r"\w+(\.py)?", top)), (str(root),))
