"""Makes the copies of a shop's source that sandboxes work on. The user's own files are only ever read."""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.machine.cache import Entry
from tillproof.providers.registry import PROVIDERS
from tillproof.redaction import key_files
from tillproof.sandbox import installs, listings
from tillproof.sandbox.interface import VENV, Limits, Mount, Runtime, Sandbox, Toolchain, Tree
from tillproof.targets import debian, git, managers, manifests, packages
from tillproof.targets.load import FILE_NAME, Target

RESULTS_MARK = ".tillproof-results"
"""Marks an output folder. The results in it are no part of the source, even when it lies inside it."""
REGRESSION = "regression"
VERDICTS = ("result.json", "report.html", "results.sarif", "junit.xml", "summary.md")
RESULTS = (*VERDICTS, "search.json", "findings", "attacks", "runs", "original", "patched", REGRESSION)
EARLIER = ".tillproof-earlier"
"""Holds the last verdicts while new ones are being made."""
FILE_INDEX = ".tillproof-written"
"""Lists the files that we wrote under its folder."""
SET_ASIDE = ".tillproof-kept"
"""Holds what was in the way of new results, and was not ours to delete."""
CHECKPOINTS = ".tillproof-resume"
"""Holds the runs of a search that has not finished."""
LOG = "log.jsonl"
ROUNDS = "rounds"

_MANAGERS = "/opt/package-managers"
_BUNDLES = {Runtime.PHP: ("**/ca-bundle.crt", "**/cacert.pem")}
"""The usual names of a copy of Mozilla's list of CAs, which a framework hands to curl in place of the system's."""
_NEVER_COPIED = {".git", ".hg", ".svn", VENV, ".pnpm-store", "__pycache__", FILE_INDEX, SET_ASIDE}


@dataclass(frozen=True)
class Installed:
    tree: Tree
    folder: Path
    """The source on the host."""
    withheld: tuple[Path, ...]
    """Files that may hold secrets, and so were kept from `install`."""
    packages: packages.Packages
    authorities: tuple[str, ...]
    """The lists of CAs that SDKs and frameworks bring with them, and trust alone."""
    edition: str
    """Tells this install from another of the same source, which may have got newer packages."""


def limits_of(target: Target) -> Limits:
    given = target.spec.limits
    return Limits(given.memory_mb, given.processes, given.disk_mb)


def locate(target: Target, scratch: Path) -> Path:
    source = target.spec.source
    root = target.file.parent
    if source.git and source.ref:
        git.checkout(source.git, source.ref, root, root := scratch / "checkout")
    folder = (root / source.path).resolve()
    if not folder.is_dir():
        raise BadInput(f"source.path is {source.path!r}, but {folder} is not a folder.")
    if Path.home().resolve().is_relative_to(folder):
        raise BadInput(f"The source would be {folder}, which holds your home folder. Set source.path to the shop's.")
    if source.git and not folder.is_relative_to(root):
        raise BadInput(f"source.path is {source.path!r}, which leads out of the repository.")
    return folder


def digest(target: Target) -> str:
    """Of the target file and the source, to tell a replay that the code has changed."""
    folder = (target.file.parent / target.spec.source.path).resolve()
    files = [] if target.spec.source.git else files_of(target, folder)
    return (
        installs.digest_of(folder, files)[:16] + installs.digest_of(target.file.parent, [Path(target.file.name)])[:16]
    )


def install(sandbox: Sandbox, target: Target, folder: Path) -> Installed:
    """In stages, each cached by what it reads, so that editing a file does not fetch the packages again."""
    source, runtime, limits = target.spec.source, Runtime(target.spec.adapter), limits_of(target)
    commands = [*([f"npm install --no-save {shlex.join(source.npm)}"] if source.npm else []), *target.spec.shop.install]

    def stage(
        name: str,
        files: Sequence[Path],
        commands: Sequence[str],
        earlier: Entry | None,
        habits: listings.Habits | None = None,
    ) -> Entry:
        whole = installs.Stage(name, commands, folder, files, earlier, limits, habits)
        return installs.install(sandbox, runtime, whole)

    try:
        files = list(_files(folder, target, keep_dependencies=not commands))
        secret = withheld(folder, files)
        shown = [name for name in files if name not in secret]
        made = None
        if runtime is Runtime.PYTHON:
            named = [f"pip install {shlex.join(source.pypi)}"] if source.pypi else []
            made = stage("venv", [], [installs.NEW_VENV, *named], None)
        needed = list(managers.needed(runtime, target.spec.shop, folder, shown))
        _provide(sandbox, runtime, needed)
        debian.provide(sandbox, runtime, source.debian)
        if (read := manifests.read_by(commands, folder, shown)) is not None:
            made, commands = stage(f"{target.slug}-packages", read, commands, made), []
        habits = manifests.habits(commands, folder, shown)
        for manager in needed if commands else ():
            commands = [*manager.before, *commands, *manager.after]
        made = stage(target.slug, shown, commands, made, habits)
    except PermissionError as error:
        raise BadInput(f"Cannot copy the shop's source: {error.filename} is not readable.") from None
    tree = Tree((made.folder,))
    return Installed(
        tree, folder, secret, packages.find(source, made.folder), _authorities(tree, runtime), made.edition
    )


def _provide(sandbox: Sandbox, runtime: Runtime, needed: Sequence[managers.Manager]) -> None:
    """They are kept apart from the shop's files, and every later command finds them on its PATH."""
    entries = [installs.install(sandbox, runtime, installs.Stage(one.name, [one.install])) for one in needed]
    for one, entry in zip(needed, entries, strict=True):
        mount = Mount(entry.folder, f"{_MANAGERS}/{one.name}")
        path = f"{mount.at}/{one.programs}"
        added = Toolchain((mount,), (path,), one.env, one.online_env, one.offline_env, (entry.edition,))
        sandbox.toolchains[runtime] = sandbox.toolchains[runtime].then(added)


def _authorities(tree: Tree, runtime: Runtime) -> tuple[str, ...]:
    top = tree.layers[0].resolve()
    found = (path for pattern in trust_stores(runtime) for path in top.glob(pattern))
    return tuple(str(path.relative_to(top)) for path in found if path.resolve() == path and path.is_file())


def trust_stores(runtime: Runtime) -> tuple[str, ...]:
    """Globs for the lists of CAs that SDKs and frameworks bring with them."""
    of_sdks = (provider.trust_stores[runtime] for provider in PROVIDERS.values() if runtime in provider.trust_stores)
    return *of_sdks, *_BUNDLES.get(runtime, ())


def files_of(target: Target, folder: Path) -> list[Path]:
    """The shop's own, without what it has installed."""
    try:
        return list(_files(folder, target, keep_dependencies=False))
    except PermissionError as error:
        raise BadInput(f"Cannot read the shop's source: {error.filename} is not readable.") from None


def working_copy(sandbox: Sandbox, installed: Installed, into: Path) -> Tree:
    """A copy for the phases with no network, which may therefore see every file."""
    tree = sandbox.branch(installed.tree, into)
    if installed.withheld:
        top = tree.layers[-1]
        # `install` could have left a link where one of these goes, to lead our write out of the copy.
        safe = [name for name in installed.withheld if (top / name).resolve().is_relative_to(top)]
        installs.copy_files(installed.folder, safe, top)
        sandbox.hand_over(top)
    return tree


def withheld(folder: Path, files: Sequence[Path]) -> tuple[Path, ...]:
    """Those that hold secrets. A `.env` may be a link to a file of any name."""
    named = {name for name in files if key_files.holds_secrets(folder, name)}
    linked = {os.path.realpath(folder / name) for name in named if (folder / name).is_symlink()}
    top = folder.resolve()
    return tuple(name for name in files if name in named or str(top / name) in linked)


def _files(folder: Path, target: Target, *, keep_dependencies: bool) -> Iterator[Path]:
    passed_over = _NEVER_COPIED if keep_dependencies else {*_NEVER_COPIED, "node_modules"}
    if (folder / RESULTS_MARK).exists():
        rounds = (path.name for path in folder.glob(f"{ROUNDS}*"))
        passed_over = {*passed_over, *RESULTS, EARLIER, CHECKPOINTS, LOG, RESULTS_MARK, *rounds}
    for entry in os.scandir(folder):
        path = Path(entry.path)
        if entry.name in (*passed_over, FILE_NAME) or path in (target.file.resolve(), paths.cache()):
            continue
        if entry.is_symlink() or entry.is_file():
            yield Path(entry.name)
        elif entry.is_dir() and not (path / "pyvenv.cfg").exists():
            yield from [] if (path / RESULTS_MARK).exists() else [Path(entry.name)]
            yield from (entry.name / name for name in _files(path, target, keep_dependencies=keep_dependencies))
