"""Which version of its runtime a shop asks for: in the target file, or else in its own manifests."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import nodesemver

from tillproof.core.wording import shortened
from tillproof.errors import BadInput
from tillproof.machine.versions import Wish
from tillproof.targets import declared

_Allows = Callable[[str], bool]
_Asked = tuple[str, str, Callable[[str], _Allows]]
"""A range, where it is written, and what reads it. That raises ValueError if it cannot."""

_MOST_CHARACTERS = 200
_NODE_LINES = {"argon": 4, "boron": 6, "carbon": 8, "dubnium": 10, "erbium": 12, "fermium": 14, "gallium": 16}
_NODE_LINES |= {"hydrogen": 18, "iron": 20, "jod": 22, "krypton": 24}
_EXAMPLES = {"node": "22", "python": "3.12", "php": "8.2"}


def of(language: str, chosen: str | None, folder: Path) -> list[Wish]:
    """All of them must hold. `chosen` is the target file's key, which overrules the manifests."""
    read = {"node": _of_node, "python": _of_python, "php": _of_php}[language]
    asked = [(chosen, f"shop.{language}", _release)] if chosen else read(folder)
    # `*`, `lts/*`, `system` and the like leave the choice open.
    return [_wish(language, *one) for one in asked if re.search(r"\d", one[0])]


def _wish(language: str, text: str, where: str, reader: Callable[[str], _Allows]) -> Wish:
    try:
        if len(text) > _MOST_CHARACTERS:
            raise ValueError(text)
        return Wish(text, where, reader(text))
    except ValueError:
        raise BadInput(
            f"{where} is {shortened(text, 60)!r}, which is no version that tillproof can read. "
            f'Name one in [shop], as in `{language} = "{_EXAMPLES[language]}"`.'
        ) from None


def _of_node(folder: Path) -> Iterator[_Asked]:
    for name in (".nvmrc", ".node-version"):
        text = _first_line(folder, name)
        yield str(_NODE_LINES.get(text.lower().removeprefix("lts/"), text)), name, _npm
    yield _tool_version(folder, "nodejs|node"), ".tool-versions", _release
    for key in ("volta.node", "engines.node"):
        yield declared.string(folder, "package.json", key), f"{key} in package.json", _npm
    yield declared.dev_engine(folder, "package.json", "runtime", "node"), "devEngines in package.json", _npm
    # On an older Node it crashes before it can say so.
    if declared.string(folder, "package.json", "packageManager").startswith("pnpm@11."):
        yield ">=22.13", "pnpm 11 in package.json", _npm


def _of_python(folder: Path) -> Iterator[_Asked]:
    yield re.sub(r"^c?python[-@]?", "", _first_line(folder, ".python-version")), ".python-version", _python
    yield _tool_version(folder, "python"), ".tool-versions", _release
    if (heroku := _first_line(folder, "runtime.txt")).startswith("python-"):
        yield heroku.removeprefix("python-"), "runtime.txt", _release
    for key in ("project.requires-python", "tool.poetry.dependencies.python"):
        yield declared.string(folder, "pyproject.toml", key), f"{key} in pyproject.toml", _python


def _of_php(folder: Path) -> Iterator[_Asked]:
    yield _tool_version(folder, "php"), ".tool-versions", _release
    yield declared.string(folder, "composer.json", "require.php"), "require.php in composer.json", _composer


def _first_line(folder: Path, name: str) -> str:
    lines = (line.partition("#")[0].strip() for line in declared.text(folder, name).splitlines())
    return next(filter(None, lines), "")


def _tool_version(folder: Path, names: str) -> str:
    found = re.search(rf"(?m)^(?:{names})[ \t]+([^\s#]+)", declared.text(folder, ".tool-versions"))
    return found[1] if found else ""


def _release(text: str) -> _Allows:
    """`22` stands for every 22.x.y."""
    if not re.fullmatch(r"\d+(\.\d+){0,2}", text):
        raise ValueError(text)
    return lambda version: f"{version}.".startswith(f"{text}.")


def _npm(text: str) -> _Allows:
    # As npm does, though the loose reading takes any words for a range, by dropping what it does not know.
    if re.search(r"[^\d\s.xX*v<>=~^|-]", re.sub(r"(?<=\d)[-+][A-Za-z][\w.]*", "", text)):
        raise ValueError(text)
    if not nodesemver.valid_range(text, loose=True):
        raise ValueError(text)
    return lambda version: bool(nodesemver.satisfies(version, text, loose=True))


def _composer(text: str) -> _Allows:
    """npm's grammar, but for its separators, its flags of stability, and a `~8.1` that reaches up to 9."""
    text = re.sub(r"@\w+|-dev\b", "", re.sub(r"\|+", "||", text)).replace(",", " ")
    return _npm(re.sub(r"~(?=\s*\d+\.\d+(?![.\d]))", "^", text))


def _python(text: str) -> _Allows:
    """Poetry's grammar, which takes in that of PEP 440."""
    from poetry.core.constraints.version import Version, parse_constraint  # slow to load

    if re.fullmatch(r"[\d.]+", text):
        return _release(text)
    constraint = parse_constraint(text)
    return lambda version: constraint.allows(Version.parse(version))
