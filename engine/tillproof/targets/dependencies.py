"""Which of a shop's files say what it depends on. A patch may not change that."""

import json
import re
import tomllib
from pathlib import PurePosixPath

_FILES = {
    "node": r"node_modules|(package-lock|npm-shrinkwrap)\.json|yarn\.lock|pnpm-(lock|workspace)\.yaml"
    r"|\.npmrc|\.yarnrc(\.yml)?|\.yarn|\.pnpmfile\.[cm]?js|bun\.lockb?|bunfig\.toml",
    "python": r"\.venv|(requirements|constraints).*\.(txt|in)|(poetry|uv|pdm)\.lock|Pipfile(\.lock)?|pip\.conf"
    r"|(poetry|uv)\.toml",
    "php": r"composer\.lock",
}
_KEYS = {
    "package.json": (
        "dependencies",
        "devDependencies",
        "optionalDependencies",
        "peerDependencies",
        "overrides",
        "resolutions",
        "pnpm",
        "packageManager",
    ),
    "composer.json": ("require", "require-dev", "repositories", "replace"),
    "pyproject.toml": (
        "project.dependencies",
        "project.optional-dependencies",
        "dependency-groups",
        "tool.uv",
        "tool.poetry.dependencies",
        "tool.poetry.dev-dependencies",
        "tool.poetry.group",
    ),
}


def owns(adapter: str, name: str) -> bool:
    parts = PurePosixPath(name).parts
    return any(re.fullmatch(_FILES[adapter], part) for part in parts) or (adapter == "php" and parts[:1] == ("vendor",))


def is_manifest(name: str) -> bool:
    """Such a file may change, but not in what `listed_in` gives."""
    return PurePosixPath(name).name in _KEYS


def listed_in(name: str, content: bytes) -> list[object]:
    try:
        document = tomllib.loads(content.decode()) if name.endswith(".toml") else json.loads(content or b"{}")
        found = []
        for key in _KEYS[PurePosixPath(name).name]:
            value = document
            for part in key.split("."):
                value = value.get(part) or {}
            found.append(value)
    except (ValueError, AttributeError, RecursionError):
        return []
    return found
