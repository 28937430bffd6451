"""How large and how deep a user's files may be. docs/limits.md states the figures."""

import json
import os
import select
import stat
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from tillproof.errors import BadInput

MB = 1_000_000
MOST_PROBLEMS = 20
"""Of one file's mistakes, those that are told. Each costs a pass over its text."""

_WRITER_SECONDS = 5
_HOLDERS = {dict, list}


@dataclass(frozen=True)
class Limit:
    what: str
    remedy: str
    size: int
    depth: int = 0
    values: int | None = None
    error: type[BadInput] = BadInput

    def refusal(self, name: object, excess: str) -> BadInput:
        return self.error(f"{name} {excess}, which is the limit for {self.what}. {self.remedy}")

    def check_size(self, name: object, size: int) -> None:
        if size > self.size:
            raise self.refusal(name, f"is larger than {self.size / MB:g} MB")

    def check_depth(self, name: object, depth: int) -> None:
        if depth > self.depth:
            raise self.refusal(name, f"nests more than {self.depth} deep")

    def check_count(self, name: object, count: int, most: int | None, things: str) -> None:
        if most is not None and count > most:
            raise self.refusal(name, f"has more than {most:,} {things}")


TEXT = Limit("a target file, a list of targets or a task's attack", "Check that it is the right file, or cut it.", MB)
TARGET = Limit("a target file", "Move long data into a script that `shop.setup` runs.", MB, 64, 20_000)
PATCH = Limit("a patch", "Keep it to the fix, without built or vendored files.", 50 * MB, 100)
ATTACK = Limit("an attack", "Keep only what shows the fault.", 50 * MB, 64, 500_000)
SOLUTION = Limit("a solution", "Make it one short module.", 200_000)
SAVED = Limit("saved results", "Give a file that tillproof wrote, unchanged, or scan again.", 500 * MB, 200)
HAR = Limit("a HAR file", "Clear the browser's network panel, and record one checkout alone.", 500 * MB, 500)


def read_bytes(file: Path, limit: Limit) -> bytes:
    """It may be a pipe, as from `<(git diff)`, or a device that never ends."""
    try:
        # Opened plainly, a named pipe would wait for ever for a writer.
        descriptor = os.open(file, os.O_RDONLY | os.O_NONBLOCK)
        try:
            return _read_open(file, descriptor, limit)
        finally:
            os.close(descriptor)
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None


def _read_open(file: Path, descriptor: int, limit: Limit) -> bytes:
    status = os.fstat(descriptor)
    limit.check_size(file, status.st_size)
    has_writer = True
    if stat.S_ISFIFO(status.st_mode):
        waiting = select.poll()
        waiting.register(descriptor, select.POLLIN)
        has_writer = bool(waiting.poll(_WRITER_SECONDS * 1000))
    os.set_blocking(descriptor, True)
    data = drain(file, lambda: os.read(descriptor, max(status.st_size, 1 << 16)), limit)
    if not (data or has_writer):
        raise BadInput(f"{file} is a pipe that nothing writes to. Start its writer first, or give a file.")
    return data


def drain(name: object, read: Callable[[], bytes], limit: Limit) -> bytes:
    chunks, size = [], 0
    for chunk in iter(read, b""):
        limit.check_size(name, size := size + len(chunk))
        chunks.append(chunk)
    return b"".join(chunks)


def read_text(file: Path, limit: Limit = TEXT) -> str:
    try:
        return read_bytes(file, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text. Save it as UTF-8.") from None


def read_json(file: Path, limit: Limit) -> Any:
    """Raises ValueError if it is not JSON. Python's own parser, unlike pydantic's, takes half a surrogate pair."""
    return parsed(file, read_text(file, limit), json.loads, limit)


def parsed(name: object, text: str, parse: Callable[[str], Any], limit: Limit) -> Any:
    """Nesting is limited for the sake of whatever walks the document later."""
    try:
        document = parse(text)
    except RecursionError:
        raise limit.refusal(name, f"nests more than {limit.depth} deep") from None
    holders = [document] if type(document) in _HOLDERS else []
    depth = count = 0
    while holders:
        limit.check_depth(name, depth := depth + 1)
        limit.check_count(name, count := count + sum(map(len, holders)), limit.values, "values")
        items = chain.from_iterable(holder.values() if type(holder) is dict else holder for holder in holders)
        holders = [item for item in items if type(item) in _HOLDERS]
    return document
