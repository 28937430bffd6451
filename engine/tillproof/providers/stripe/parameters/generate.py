"""Writes `published.py` from the type declarations in releases of Stripe's Node SDK.

    python -m tillproof.providers.stripe.parameters.generate stripe-*.tgz

Each file is a release as npm packs it. Stripe generates those types from its OpenAPI description of one API version.
"""

import re
import sys
import tarfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tillproof.providers.stripe.parameters.simulated import SIMULATED

Names = tuple[str, ...]

_PLAIN = {"string", "number", "boolean", "null", "unknown", "Array", "Decimal", "Emptyable", "OtherString"}
_OUTER_SCOPES = {"Stripe", "BillingPortal", "Checkout"}
_FORMER_NAMES = {"subscription cancel": "SubscriptionDeleteParams"}
_DECLARATION = re.compile(
    r"(?:namespace|module) (?P<scope>[\w'\"]+) \{"
    r"|interface (?P<interface>\w+)(?: extends (?:Omit<)?(?P<base>[\w.]+)[^{]*?)? \{"
    r"|type (?P<alias>\w+) =(?P<means>(?:[^;{}]|\{[^{}]*\})*);"
    r"|(?P<field>\w+|\[\w+: string\])\??:(?P<type>(?:[^;{}]|\{[^{}]*\})*);"
    r"|(?P<brace>[{}])"
)


@dataclass(frozen=True)
class Release:
    name: str
    api_version: str
    files: dict[str, str]
    """The declarations, without their comments."""


class Types:
    """Each declared type, by its full name: its fields, and under "" the type that it extends or stands for."""

    def __init__(self, text: str) -> None:
        self._declared: dict[Names, dict[str, str]] = {}
        scopes: list[str] = []
        for found in _DECLARATION.finditer(text):
            if found["brace"] == "}":
                scopes.pop()
            elif found["field"]:
                field = "*" if found["field"].startswith("[") else found["field"]
                self._declared.setdefault(_inner(scopes), {})[field] = found["type"]
            elif found["alias"]:
                self._declared.setdefault(_inner([*scopes, found["alias"]]), {"": found["means"]})
            else:
                scopes.append(found["interface"] or found["scope"] or "{")
                if found["interface"]:
                    self._declared.setdefault(_inner(scopes), {})[""] = found["base"] or ""

    def __contains__(self, name: str) -> bool:
        return (name,) in self._declared

    def paths(self, written: str, scope: Names = ()) -> Iterator[Names]:
        """Every parameter within a value of that type. A list is the same as one of its items."""
        if mapping := re.search(r"\{ \[\w+: string\]:([^;}]*)", written):
            yield from (("*", *rest) for rest in ((), *self.paths(mapping[1], scope)))
            return
        for word in re.findall(r"[A-Za-z][\w.]*", re.sub(r"'[^']*'", "", written)):
            name = _inner(word.split("."))
            if name[-1] in _PLAIN:
                continue
            candidates = [(*scope[:depth], *name) for depth in range(len(scope), -1, -1)]
            full = next(filter(self._declared.__contains__, candidates), None)
            if full is None:
                raise ValueError(f"{'.'.join(scope)} uses the undeclared type {word}")
            for field, inner in self._declared[full].items():
                below = self.paths(inner, full[:-1])
                yield from ((field, *rest) for rest in ((), *below)) if field else below


def _inner(scopes: list[str]) -> Names:
    return tuple(name for name in scopes if name not in _OUTER_SCOPES and not name.startswith("'"))


def read(archive: Path) -> Release:
    files, versions = {}, []
    with tarfile.open(archive) as packed:
        for member in packed:
            if re.search(r"(\.d\.ts|apiVersion\.js)$", member.name) and (file := packed.extractfile(member)):
                text = " ".join(re.sub(r"(?ms)/\*.*?\*/|^\s*//.*?$", "", file.read().decode()).split())
                versions += re.findall(r"ApiVersion = ['\"](\d{4}-\d\d-\d\d)[.\w]*['\"];", text)
                files[member.name] = text
    return Release(archive.name.removeprefix("stripe-").removesuffix(".tgz"), max(versions), files)


def parameters(release: Release, operation: str) -> set[Names]:
    kind, action = (word.replace("_", " ").title().replace(" ", "") for word in operation.split())
    folder, _, resource = kind.rpartition(".")
    own = f"{folder}/" * bool(folder) + f"{resource}s(Resource)?"
    wanted = re.compile(rf"package/(types(/[\d-]+)?|cjs(/resources)?)/({own}|shared|lib)\.d\.ts")
    types = Types(" ".join(text for name, text in release.files.items() if wanted.fullmatch(name)))
    names = (f"{resource}{action}Params", _FORMER_NAMES.get(operation, ""))
    return next((set(types.paths(name)) for name in names if name in types), set())


def written(last: dict[Names, str], parent: Names, inherited: str) -> str:
    """`last` has the last version of each path. A name is marked only if it went before its parent did."""
    parts = []
    for path in sorted(path for path in last if path[:-1] == parent):
        inner = written(last, path, last[path])
        parts.append(path[-1] + f"<{last[path]}" * (last[path] != inherited) + f"[{inner}]" * bool(inner))
    return " ".join(parts)


def module(releases: list[Release]) -> str:
    newest = releases[-1].api_version
    source = f"The releases read, of the npm package `stripe` (MIT): {', '.join(one.name for one in releases)}."
    lines = [
        '"""The names of Stripe\'s parameters. `generate.py` writes this file.\n',
        "`a[b c]` is a table, or a list of them. `*` is any key. `a<DATE` is in no release for a later API version.",
        textwrap.fill(source, 120),
        f'"""\n\nOLDEST, NEWEST = "{releases[0].api_version}", "{newest}"\n\nPUBLISHED = {{',
    ]
    for operation in sorted(SIMULATED):
        last = {path: release.api_version for release in releases for path in parameters(release, operation)}
        names = textwrap.fill(written(last, (), newest), 120, break_long_words=False, break_on_hyphens=False)
        lines.append(f'    "{operation}": """\n{names}\n""",')
    return "\n".join([*lines, "}\n"])


if __name__ == "__main__":
    in_order = sorted((read(Path(name)) for name in sys.argv[1:]), key=lambda release: release.api_version)
    Path(__file__).with_name("published.py").write_text(module(in_order))
