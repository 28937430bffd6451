"""Reads the small files in which a project describes itself. One that is broken says nothing: `install` will."""

import json
import os
import tomllib
from contextlib import suppress
from pathlib import Path

_MOST_BYTES = 1 << 20


def text(folder: Path, name: str | Path) -> str:
    """Its beginning. Empty for a link that leads out of the source, since a message may quote what is read."""
    file = Path(os.path.realpath(folder / name))
    with suppress(OSError):
        if file.is_relative_to(folder.resolve()) and file.is_file():
            with file.open("rb") as opened:
                return opened.read(_MOST_BYTES).decode("utf-8-sig", errors="replace")
    return ""


def value(folder: Path, name: str | Path, key: str) -> object:
    """Of a dotted key, in a JSON or TOML file."""
    try:
        found = (tomllib.loads if str(name).endswith(".toml") else json.loads)(text(folder, name))
    except (ValueError, RecursionError):
        return None
    for part in key.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    return found


def string(folder: Path, name: str | Path, key: str) -> str:
    found = value(folder, name, key)
    return found.strip() if isinstance(found, str) else ""


def dev_engine(folder: Path, name: str | Path, kind: str, program: str) -> str:
    """The range that a package.json's `devEngines` gives a program. Each kind has one entry, or a list of them."""
    entries = value(folder, name, f"devEngines.{kind}")
    for entry in entries if isinstance(entries, list) else [entries]:
        if isinstance(entry, dict) and entry.get("name") == program and isinstance(entry.get("version"), str):
            return str(entry["version"]).strip()
    return ""
