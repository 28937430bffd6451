"""Other versions of Node, Python and PHP than the machine's. Each comes from conda-forge, into a folder of its own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tillproof.core.wording import listed
from tillproof.errors import MachineUnfit
from tillproof.machine import packages, paths, programs, versions
from tillproof.machine.programs import Program
from tillproof.machine.versions import Version, Wish, dotted

_WHOLE = ".tillproof-installed"
"""Written last. A conda folder holds its own path, so it cannot be made elsewhere and then moved."""


@dataclass(frozen=True)
class _Kind:
    program: Program
    package: str
    oldest: Version
    """That the adapter runs on."""
    extras: tuple[str, ...] = ()


_KINDS = {
    "node": _Kind(programs.NODE, "nodejs", (20,)),
    "python": _Kind(programs.PYTHON, "python", (3, 10)),
    "php": _Kind(programs.PHP, "php", (8, 1), ("libcurl",)),
}


class _Unmet(Exception):
    """Says why not, and what to do if there is more to do than to ask for another version."""


def provide(language: str, wishes: Sequence[Wish], own: Version) -> Path:
    """The program of a version that satisfies the wishes. `own` is the version that does not."""
    kind, top = _KINDS[language], paths.cache("runtimes", language)
    try:
        if (version := _installed(kind, top, wishes)) is None:
            with paths.locked(paths.cache("runtimes.lock")):
                version = _installed(kind, top, wishes) or _install(kind, top, wishes)
        program = top / dotted(version) / "bin" / kind.program.file
        if lacking := programs.lacking_modules(kind.program, program):
            raise _Unmet(
                f"conda-forge's {kind.program.name} {dotted(version)} lacks {listed(lacking)}. "
                "Put one that has them first on the PATH."
            )
    except _Unmet as unmet:
        asked = listed([f"{wish.text} ({wish.where})" for wish in wishes])
        raise MachineUnfit(
            f"The shop asks for {kind.program.name} {asked}, and the sandbox has {dotted(own)}. {unmet} "
            f'To run it on {dotted(own)}, set `{language} = "{dotted(own[: len(kind.oldest)])}"` in [shop].'
        ) from None
    return program


def may_stand_in(language: str, own: Version, wishes: Sequence[Wish]) -> bool:
    """A manifest's pin is often just what its author had, so the same line or a later one may stand in for it."""
    line = own[: len(_KINDS[language].oldest)]
    return all(not wish.is_chosen and versions.found_in(wish.text)[: len(line)] <= line for wish in wishes)


def _installed(kind: _Kind, top: Path, wishes: Sequence[Wish]) -> Version | None:
    return versions.best((versions.found_in(mark.parent.name) for mark in top.glob(f"*/{_WHOLE}")), wishes, kind.oldest)


def _install(kind: _Kind, top: Path, wishes: Sequence[Wish]) -> Version:
    name = kind.program.name
    if not programs.may_install():
        raise _Unmet("Set TILLPROOF_INSTALLS=1, as ./run does, and tillproof installs it from conda-forge.")
    if packages.conda_manager() is None:
        raise _Unmet("Put micromamba or conda on the PATH, and tillproof installs it from conda-forge.")
    offered = [versions.found_in(release) for release in packages.conda_releases(kind.package)]
    if not offered:
        raise _Unmet(f"conda-forge did not say which versions of {name} it has. Check that it can be reached.")
    version = versions.best(offered, wishes, kind.oldest)
    if version is None:
        if any(versions.satisfies(one, wishes) for one in offered):
            raise _Unmet(f"tillproof needs {name} {dotted(kind.oldest)} or newer.")
        raise _Unmet(f"conda-forge has no such version. It has {_lines(offered, kind.oldest)}, if not every release.")
    folder = top / dotted(version)
    paths.remove(folder)
    top.mkdir(parents=True, exist_ok=True)
    with paths.needing_room(top, paths.CACHE_REMEDY):
        is_whole = packages.from_conda([f"{kind.package}=={dotted(version)}", *kind.extras], folder)
        if not is_whole or not programs.version_of(folder / "bin" / kind.program.file):
            paths.require_room(top, paths.CACHE_REMEDY)
            paths.remove(folder)
            raise _Unmet(f"{name} {dotted(version)} could not be installed from conda-forge, or does not run here.")
        (folder / _WHOLE).touch()
    return version


def _lines(offered: Iterable[Version], oldest: Version) -> str:
    return listed([dotted(line) for line in sorted({one[: len(oldest)] for one in offered if one >= oldest})])
