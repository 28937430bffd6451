"""The texts of a repository that say how it runs and takes money."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from tillproof.errors import BadInput
from tillproof.providers.registry import NAMES

SUFFIXES = {"node": (".js", ".mjs", ".cjs", ".ts", ".tsx"), "python": (".py",), "php": (".php",)}

_OTHERS = re.compile(
    r".*\.(sql|prisma)|(package|composer)\.json|requirements.*\.txt|pyproject\.toml|setup\.cfg|Procfile"
    r"|\.?env(\.\w+)?\.(example|sample|template|dist)|(example|sample)\.env"
)
_PROJECT = re.compile(
    r"(.*?/)??(?:(?:package|composer)\.json|requirements\.txt|pyproject\.toml|manage\.py|(?:public/)?index\.php)"
)
_PASSED_OVER = {
    "node_modules",
    "vendor",
    "venv",
    "site-packages",
    "dist",
    "build",
    "test",
    "tests",
    "__tests__",
    "docs",
}
_SERVER = re.compile(r"\.listen\(|createServer|next/server|Flask\(|FastAPI\(|django|<\?php")
_REQUIREMENT = re.compile(r"""(?m)(?:^|["'])([A-Za-z][\w.-]*)(?:\[[\w,-]+\])?(?: ?== ?([\w.]+))?(?=[\s"'<>=~!;]|$)""")
_PROVIDER = "|".join(NAMES)
_LARGEST_FILE, _MOST_BYTES, _LONGEST_LINE = 300_000, 60_000_000, 2000


@dataclass(frozen=True)
class Survey:
    folder: Path
    texts: dict[str, str]
    """By path, the shallowest first."""
    path: str = "."
    """Of this folder, from the top of the repository."""

    @property
    def name(self) -> str:
        return (self.folder if self.path == "." else self.folder.parents[self.path.count("/")]).name

    def of_the_server(self) -> "Survey":
        """Where the top holds no project, the folder under it that has one, and says most about payments."""
        homes = [found[1] or "" for name in self.texts if (found := _PROJECT.fullmatch(name))]
        if not homes or "" in homes or any("/" not in name for name in self.code):
            return self
        within = {
            home: {name.removeprefix(home): text for name, text in self.texts.items() if name.startswith(home)}
            for home in homes
        }
        home = max(
            within, key=lambda home: len(re.findall("(?i)webhook|captur|create table", "".join(within[home].values())))
        )
        return Survey(self.folder / home, within[home], home.rstrip("/"))

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def manifest(self, name: str) -> dict[str, Any]:
        with suppress(ValueError, TypeError, RecursionError):
            return dict(json.loads(self.texts.get(name, "{}")))
        return {}

    @cached_property
    def dependencies(self) -> dict[str, str]:
        """Those that its manifests name, in lower case, each with the version that it asks for."""
        found: dict[str, str] = {}
        for name, key in (
            ("package.json", "dependencies"),
            ("package.json", "devDependencies"),
            ("composer.json", "require"),
        ):
            if isinstance(table := self.manifest(name).get(key), dict):
                found |= {package.lower(): str(version) for package, version in table.items()}
        for name in ("requirements.txt", "pyproject.toml"):
            found |= {package.lower(): version for package, version in _REQUIREMENT.findall(self.texts.get(name, ""))}
        return found

    def version(self, package: str) -> tuple[int, ...]:
        """The major and minor number that it asks for. Empty if it names none."""
        return tuple(map(int, re.findall(r"\d+", self.dependencies.get(package, ""))[:2]))

    @cached_property
    def language(self) -> str:
        """A Python or PHP shop often has a package.json for its pages, so the code that runs a server counts most."""
        weights = {
            language: sum(_weight(text) for name, text in self.texts.items() if name.endswith(suffixes))
            for language, suffixes in SUFFIXES.items()
        }
        if not any(weights.values()):
            raise BadInput(f"{self.folder} has no Node, Python or PHP code. Give the folder of the shop's server.")
        return max(weights, key=weights.__getitem__)

    @cached_property
    def code(self) -> dict[str, str]:
        return {name: text for name, text in self.texts.items() if name.endswith(SUFFIXES[self.language])}

    @cached_property
    def providers(self) -> list[str]:
        """Those that it mentions, the most mentioned first."""
        counts = {name: sum(text.lower().count(name) for text in self.texts.values()) for name in NAMES}
        return sorted(filter(counts.get, counts), key=lambda name: -counts[name])

    @property
    def by_relevance(self) -> list[str]:
        signs = re.compile(rf"(?i){_PROVIDER}|checkout|webhook|create table|\bcarts?\b|listen\(|\"scripts\"")
        return sorted(self.texts, key=lambda name: -len(set(signs.findall(self.texts[name]))))[:200]


def _weight(code: str) -> int:
    if not _SERVER.search(code):
        return 1
    return 21 if re.search(_PROVIDER, code, re.IGNORECASE) else 11


def _read(file: Path) -> str:
    """`pip freeze >requirements.txt` gives UTF-16 in PowerShell, and pip reads that."""
    encoding = json.detect_encoding(file.read_bytes()) if file.suffix == ".txt" else "utf-8-sig"
    return file.read_text(encoding, errors="replace")


def of(folder: Path) -> Survey:
    texts, size = {}, 0
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if name not in _PASSED_OVER and not name.startswith("."))
        for file in (Path(parent, name) for name in sorted(names)):
            is_wanted = any(file.suffix in suffixes for suffixes in SUFFIXES.values()) or _OTHERS.fullmatch(file.name)
            with suppress(OSError):
                # A link could lead out of the repository.
                if is_wanted and file.is_file() and not file.is_symlink() and file.stat().st_size < _LARGEST_FILE:
                    text = _read(file)
                    if size < _MOST_BYTES and max(map(len, text.split("\n"))) < _LONGEST_LINE:
                        texts[str(file.relative_to(folder))], size = text, size + len(text)
    return Survey(folder, dict(sorted(texts.items(), key=lambda pair: pair[0].count("/"))))
