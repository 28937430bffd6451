"""Copies the lines that findings point at out of the shop's source, so that a saved search can show them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tillproof.core import story
from tillproof.core.results import Excerpt, Search
from tillproof.core.steps import Location
from tillproof.core.wording import shortened
from tillproof.redaction.key_files import is_key_file
from tillproof.sandbox.interface import Tree
from tillproof.targets import secrets
from tillproof.targets.load import Target
from tillproof.targets.source import Installed

_AROUND, _WIDEST, _LARGEST = 3, 200, 1 << 21


def of_findings(target: Target, installed: Installed, tree: Tree, search: Search) -> Iterator[Excerpt]:
    locations = blamed(search)
    if not locations:
        return
    # A report is passed around, so it is redacted as a prompt would be.
    redactor = secrets.redactor_for(target, installed.folder)
    for name in dict.fromkeys(location.file for location in locations):
        code = redactor.file(name, source(installed, tree, name)[1])
        yield from of_file(name, _in_repository(target, installed, name), code, locations)


def of_file(name: str, path: str, code: str, locations: Iterable[Location]) -> Iterator[Excerpt]:
    lines = code.split("\n")
    for line in (location.line for location in locations if location.file == name):
        first = max(line - _AROUND, 1)
        text = tuple(shortened(text.rstrip(), _WIDEST) for text in lines[first - 1 : line + _AROUND])
        yield Excerpt(name, line, path, first, text if any(text) else ())


def blamed(search: Search) -> list[Location]:
    return sorted({line for finding in (*search.causes, *search.findings) for line in story.locations(finding)})


def source(installed: Installed, tree: Tree, name: str) -> tuple[Path, str]:
    """Where it is in the tree, and its text. The name may come from inside the sandbox, so it may lead anywhere."""
    for root in (*installed.packages.roots, "."):
        for layer in reversed(tree.layers) if "\0" not in name and not is_key_file(name) else ():
            path = layer.resolve() / root / name
            if path.is_relative_to(layer.resolve()) and path.resolve() == path and path.is_file():
                return Path(root, name), path.read_text(errors="replace") if path.stat().st_size < _LARGEST else ""
    return Path(name), ""


def _in_repository(target: Target, installed: Installed, name: str) -> str:
    folder = installed.folder
    top = next(
        (above for above in (folder, *folder.parents) if (above / ".git").exists()), target.file.parent.resolve()
    )
    is_own = (
        "\0" not in name and folder.is_relative_to(top) and not Path(name).is_absolute() and (folder / name).is_file()
    )
    return str((folder / name).relative_to(top)) if is_own else name
