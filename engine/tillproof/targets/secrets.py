"""Finds the values that are known to be secret: in our environment, the target file, the source and a patch."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from tillproof.machine import paths
from tillproof.providers.registry import DIALECTS
from tillproof.redaction import diffs, key_files, scanner, settings
from tillproof.redaction.redactor import Redactor, secrets_in
from tillproof.targets import dependencies, source, templates
from tillproof.targets.load import Target
from tillproof.targets.patches import Patch
from tillproof.targets.schema import TargetFile

SCANNED = (*key_files.CODE, ".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf", ".json", ".properties", ".sh")
_LARGEST = 1 << 20
_SIMULATED = tuple(value for dialect in DIALECTS.values() for value in dialect.settings.values())


def redactor() -> Redactor:
    """For a command that knows no target yet."""
    return Redactor(_in_environment(), spared=_SIMULATED)


def redactor_for(target: Target, folder: Path) -> Redactor:
    made = redactor()
    made.learn(of_target(target, folder))
    return made


def redactor_for_a_model(target: Target, folder: Path) -> Redactor:
    """It hides the simulator's credentials too, by which a patch could tell that it is being tested."""
    return Redactor([*_in_environment(), *of_target(target, folder), *_SIMULATED])


def fetched(target: Target) -> list[str]:
    """Those of a target whose source may first have to be checked out."""
    if not target.spec.source.git:
        return of_target(target, source.locate(target, target.file.parent))
    with paths.scratch() as scratch:
        return of_target(target, source.locate(target, scratch))


def of_target(target: Target, folder: Path) -> list[str]:
    """A `.env` may also name an order's status, which is no secret, and by which runs are judged."""
    observe = target.spec.observe
    statuses = {*observe.paid, *observe.failed, *observe.refunded}
    return [value for value in (*of_target_file(target.spec), *_in_source(target, folder)) if value not in statuses]


def _in_source(target: Target, folder: Path) -> Iterator[str]:
    for name in source.files_of(target, folder):
        path, is_key_file = folder / name, key_files.is_key_file(name)
        is_scanned = name.suffix in SCANNED and not path.is_symlink()
        is_own = not dependencies.owns(target.spec.adapter, str(name.parent if is_key_file else name))
        if is_own and (is_key_file or is_scanned):
            # If we cannot read it, the shop cannot either.
            with suppress(OSError):
                status = path.stat()
                if path.is_file() and status.st_size < _LARGEST:
                    yield from _in_file(folder, name, status.st_mtime_ns, status.st_size)


def of_target_file(spec: TargetFile) -> Iterator[str]:
    for _, name, value in settings_of(spec):
        yield from secret_parts(name, value)
        yield from secrets_in("", value)
        # A path with a random part is how many shops guard a webhook.
        yield from (value[start:end] for start, end in scanner.random(value) if name != "ref")
    named = [*spec.shop.env.items()]
    named += [pair for _, flow in spec.flow for request in flow for pair in request.headers.items()]
    for _, value in named:
        if settings.is_opaque(value) and " " not in value and not any(templates.names(value)):
            yield value


def of_patch(patch: Patch) -> Iterator[str]:
    return diffs.secrets_in(patch.diff.decode(errors="replace"))


def settings_of(spec: TargetFile) -> Iterator[tuple[str, str, str]]:
    """Each text in the file, with where it is, and the key that it is under."""

    def inside(place: str, name: str, value: object) -> Iterator[tuple[str, str, str]]:
        if isinstance(value, str):
            yield place, name, value
        elif isinstance(value, dict):
            for key, item in value.items():
                yield from inside(f"{place}.{key}".lstrip("."), key, item) if key != "save" else ()
        elif isinstance(value, list):
            for item in value:
                yield from inside(place, name, item)

    return inside("", "", spec.model_dump(mode="json", by_alias=True, exclude_defaults=True, exclude={*DIALECTS}))


def secret_parts(name: str, value: str) -> Iterator[str]:
    """Of a setting, without its placeholders, and without the words that say what kind of secret it is."""
    literals = templates.literals(value)
    for literal in literals:
        if name.lower() == "cookie":
            yield from filter(settings.is_opaque, re.findall(r"=([^;\s]+)", literal))
        part = re.sub(r"^(?:Bearer|Basic|Token) +", "", literal)
        # Beside a placeholder stand separators and prefixes as well.
        is_whole = len(literals) == 1
        if settings.is_secret(name, part) and (is_whole or len(part.strip(":;=-_ ")) >= 10):
            yield part if is_whole else part.strip(":;=-_ ")


def _in_environment() -> Iterator[str]:
    for name, value in os.environ.items():
        if settings.is_secret(name, value):
            yield value
        if "://" in value:
            yield from secrets_in("", value)


@cache
def _in_file(folder: Path, name: Path, *_version: int) -> tuple[str, ...]:
    """One command asks several times, and a large shop takes seconds to read."""
    text = (folder / name).read_text("utf-8-sig", "replace")
    # Without its zeros and its byte order mark, a file in a wider encoding shows its secrets too.
    return tuple(secrets_in(str(name), text.replace("\0", "").lstrip("\ufffd")))
