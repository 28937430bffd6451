"""Copies the stand-in, and those definitions of the engine's that it uses, into one file.

Annotations are never evaluated there, so what is named only in one is left out.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tillproof.export.templating import TEMPLATES

FILE = "stand_in.py"

_OURS, _RENAMED = "tillproof", "stand_in"
_SUBSTITUTES = {
    "tillproof.net.authority": "authority",
    "tillproof.net.http": "http",
    "tillproof.net.keys": "keys",
    "jsonpath": "jsonpath",
    "selectolax.lexbor": "lexbor",
}
_ROOT = Path(__file__).parents[1]

_Name = tuple[str, str]
"""A module, and a name in it. With an empty name, the module itself."""


@dataclass(frozen=True)
class _Module:
    lines: list[str]
    definitions: dict[str, ast.stmt]
    imported: dict[str, _Name]
    always: list[ast.stmt]
    """Its description, its imports of Python's own library, and what it does when it is loaded."""


def renamed(text: str) -> str:
    return text.replace(_OURS, _RENAMED)


@cache
def written(simulator: str) -> str:
    """`simulator` is the full name of the function that makes the provider."""
    module, _, function = simulator.rpartition(".")
    used = _used_by([(f"{_OURS}.standin.main", "main"), (module, function)])
    sections = {name: _source(_read(name), names) for name, names in sorted(used.items())}
    return renamed(TEMPLATES.get_template("stand_in.py.jinja").render(sections=sections))


def _file(module: str) -> Path | None:
    if module in _SUBSTITUTES:
        return _ROOT / "standin" / "substitutes" / f"{_SUBSTITUTES[module]}.py"
    package, *parts = module.split(".")
    files = _ROOT.joinpath(*parts).with_suffix(".py"), _ROOT.joinpath(*parts, "__init__.py")
    return next(filter(Path.is_file, files), None) if package == _OURS else None


@cache
def _read(module: str) -> _Module:
    if (file := _file(module)) is None:
        raise LookupError(f"The stand-in uses {module}, which is not in Python's own library.")
    text = file.read_text("utf-8")
    found = _Module(text.split("\n"), {}, {}, [])
    for number, node in enumerate(ast.parse(text).body):
        if imports := dict(_imports(node)):
            found.imported.update(imports)
        elif names := _defined_by(node):
            found.definitions.update(dict.fromkeys(names, node))
        elif number == 0 or not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            found.always.append(node)
    return found


def _imports(node: ast.stmt) -> Iterator[tuple[str, _Name]]:
    """But for those of Python's own library."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        origin = node.module if isinstance(node, ast.ImportFrom) else None
        for alias in node.names:
            whole = f"{origin}.{alias.name}" if origin else alias.name
            if whole.partition(".")[0] not in sys.stdlib_module_names:
                yield alias.asname or alias.name, (origin, alias.name) if origin and not _file(whole) else (whole, "")


def _defined_by(node: ast.stmt) -> list[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return [node.name]
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    names = (part for target in targets for part in ast.walk(target) if isinstance(part, ast.Name))
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]


def _used_by(roots: list[_Name]) -> dict[str, set[str]]:
    used: dict[str, set[str]] = defaultdict(set)
    while roots:
        module, name = roots.pop()
        if name in used[module]:
            continue
        used[module].add(name)
        source = _read(module)
        nodes = [source.definitions[name]] if name in source.definitions else [] if name else source.always
        roots += [(module, ""), *([source.imported[name]] if name in source.imported else [])]
        for outer, inner in (pair for node in nodes for pair in _references(node)):
            if outer in source.definitions or outer in source.imported:
                roots.append((module, outer))
            if inner and outer in source.imported and not source.imported[outer][1]:
                roots.append((source.imported[outer][0], inner))
    return used


def _references(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name, with the attribute that is read of it, if any."""
    if isinstance(node, ast.Name):
        yield node.id, ""
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        yield node.value.id, node.attr
    annotations = getattr(node, "annotation", None), getattr(node, "returns", None)
    for child in ast.iter_child_nodes(node):
        if child not in annotations:
            yield from _references(child)


def _source(module: _Module, names: set[str]) -> str:
    def text(node: ast.stmt) -> str:
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        return "\n".join(module.lines[first - 1 : node.end_lineno])

    opening = [node for node in module.always if isinstance(node, ast.Import | ast.ImportFrom) or node.lineno == 1]
    kept = {*module.always, *(node for name, node in module.definitions.items() if name in names)}.difference(opening)
    imports = [_import_line(name, *place) for name, place in module.imported.items() if name in names]
    head = "\n".join([*map(text, opening), *imports])
    return "\n\n".join([head, *map(text, sorted(kept, key=lambda node: node.lineno))])


def _import_line(local: str, module: str, name: str) -> str:
    if not name:
        module, _, name = module.rpartition(".")
    line = f"from {module} import {name}" if module else f"import {name}"
    return line if local == name else f"{line} as {local}"
