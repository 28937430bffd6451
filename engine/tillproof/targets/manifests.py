"""Knows what package managers read. Their result outlives changes to the rest of the source."""

import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from tillproof.sandbox.listings import Habits
from tillproof.targets import declared

_NPM = re.compile(r"npm (ci|install|i)( --(ignore-scripts|no-audit|no-fund|omit=\w+|production|silent))*")
_NPM_FILES = ("package.json", "package-lock.json", "npm-shrinkwrap.json", ".npmrc")
_NPM_SCRIPTS = re.compile(rb'"(pre|post)?(install|prepare|prepublish|dependencies)"\s*:\s*"')
_NPM_LOCAL = re.compile(rb'"(file:|link:|\.{1,2}/)|"workspaces"')
_PIP = re.compile(r"(python3? -m )?pip3? install( [\w .=\[\],/-]+)")
_MANAGER = re.compile(
    r"(cd [\w./-]+ && )?(npm (ci|install|i)|(pnpm|bun) (install|i)|yarn( install|(?= -|$))|poetry (install|sync)"
    r"|uv (sync|pip install|pip sync)|(python3? -m )?pip3? install)( [\w ./@=:,'\"^\[\]+-]*)?"
)
_PROJECTS = ("package.json", "pyproject.toml")
_MANIFESTS = re.compile(
    r"package\.(json5?|yaml)|(package-lock|npm-shrinkwrap)\.json|pnpm-(lock|workspace)\.yaml|\.pnpmfile\.[cm]?js"
    r"|(yarn|uv|poetry)\.lock|bun\.lockb?|\.(npmrc|yarnrc(\.yml)?|yarnclean|python-version)|(pyproject|uv|poetry|bunfig)\.toml"
    r"|(requirements|constraints).*\.txt|setup\.cfg|MANIFEST\.in"
)
_PAPERS = re.compile(r"(?i)(readme|licen[sc]e|copying|notice|authors)([.-].*)?|\.(git|npm)ignore")
_SETTINGS = re.compile(
    r"(^|/)(.*\.config\.\w+|[tj]sconfig.*\.json|\.\w+rc(\.\w+)?|.*\.(prisma|gyp)|setup\.py|(patches|\.yarn)/.*)$"
)
"""What the usual install scripts look for."""


def habits(commands: Sequence[str], folder: Path, files: Sequence[Path]) -> Habits | None:
    """None unless each command is a package manager's own."""
    if not commands or not all(map(_MANAGER.fullmatch, commands)):
        return None
    own = {name for name in files if _MANIFESTS.fullmatch(name.name)}
    projects = {Path(), *(name.parent for name in own if name.name in _PROJECTS)}
    sought = own | {name for name in files if _SETTINGS.search(str(name))}
    # A project that is built finds its packages by these.
    built = {project for project in projects if declared.value(folder, project / "pyproject.toml", "build-system")}
    sought |= {name for name in files if name.name == "__init__.py" and name.parent.parent in built}
    papers = {name for name in files if _PAPERS.fullmatch(name.name)}
    return Habits(frozenset(sought), frozenset(projects), frozenset(own | papers))


def read_by(commands: Sequence[str], folder: Path, files: Sequence[Path]) -> list[Path] | None:
    """Which of `files` the commands read. None unless that is sure."""
    wanted: list[Path] = []
    for command in commands:
        names = _of_npm(command, folder) if _NPM.fullmatch(command) else _of_pip(command, folder, files)
        if names is None:
            return None
        wanted += [name for name in names if name in files]
    return wanted if commands and not any((folder / name).is_symlink() for name in wanted) else None


def _of_npm(command: str, folder: Path) -> list[Path] | None:
    manifest, lock = ((file.read_bytes() if file.is_file() else b"") for file in map(folder.joinpath, _NPM_FILES[:2]))
    # A dependency's script may read the source too, as Prisma's does.
    has_scripts = _NPM_SCRIPTS.search(manifest) or b'"packages"' not in lock or b"hasInstallScript" in lock
    runs_scripts = "--ignore-scripts" not in command and (has_scripts or (folder / "binding.gyp").exists())
    return None if runs_scripts or _NPM_LOCAL.search(manifest) else list(map(Path, _NPM_FILES))


def _of_pip(command: str, folder: Path, files: Sequence[Path]) -> list[Path] | None:
    found = _PIP.fullmatch(command)
    if found is None:
        return None
    words = [word for word in shlex.split(found[2]) if word not in ("-q", "--quiet")]
    lists = [Path(word) for flag, word in pairwise(words) if flag == "-r"]
    if not set(lists) <= set(files):
        return None
    lines = [word for word in words if word != "-r" and Path(word) not in lists]
    lines += [line for name in lists for line in (folder / name).read_text(errors="replace").splitlines()]
    plain = (line.partition("#")[0].strip() for line in lines)
    return lists if all(_is_by_name(line) for line in plain if line) else None


def _is_by_name(line: str) -> bool:
    try:
        requirement = Requirement(line)
    except (InvalidRequirement, RecursionError):
        return False
    # To pip, a name with such an ending is a file's.
    return requirement.url is None and not re.search(r"\.(whl|gz|zip)\b", requirement.name)
