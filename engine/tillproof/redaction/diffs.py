"""Redacts a unified diff. Each side of each file is read as that file, since a value may be on the line below."""

import re
from collections.abc import Iterator

from tillproof.core.wording import REDACTED
from tillproof.redaction import redactor as redacting
from tillproof.redaction.redactor import Redactor

_NAME = re.compile(r'(?:---|\+\+\+) "?([^\t\r"]*)')


def secrets_in(diff: str) -> Iterator[str]:
    lines = diff.split("\n")
    for name, side in _sides(lines):
        yield from redacting.secrets_in(name, "\n".join(lines[at][1:] for at in side))


def redacted(diff: str, redactor: Redactor) -> tuple[str, bool]:
    """And whether it still applies as it did."""
    lines = diff.split("\n")
    changed: dict[int, str] = {}
    bodies: set[int] = set()
    for name, side in _sides(lines):
        bodies.update(side)
        clean = redactor.file(name, "\n".join(lines[at][1:] for at in side)).split("\n") if side else []
        for at, text in zip(side, clean, strict=True):
            if text != lines[at][1:]:
                # A line of context is on both sides, which may take different parts out of it.
                is_disputed = changed.get(at, lines[at][0] + text) != lines[at][0] + text
                changed[at] = lines[at][0] + (REDACTED if is_disputed else text)
    is_whole = not changed
    for at, line in enumerate(lines):
        # The rest is headings, a commit's message, and binary data.
        if at not in bodies and not line.startswith(("diff ", "--- ", "+++ ", "rename ", "copy ", "index ")):
            changed[at] = redactor.text(line)
            is_whole &= changed[at] == line or "\nGIT binary patch" not in diff
    return "\n".join(changed.get(at, line) for at, line in enumerate(lines)), is_whole


def _sides(lines: list[str]) -> Iterator[tuple[str, list[int]]]:
    """For each file, the numbers of its old lines, and then of its new ones."""
    starts = [at for at in range(len(lines) - 1) if lines[at].startswith("--- ") and lines[at + 1].startswith("+++ ")]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        names = [found[1] for line in lines[start : start + 2] if (found := _NAME.match(line))]
        name = names[0] if names[1] == "/dev/null" else names[1]
        for signs in (" -", " +"):
            yield name, [at for at in range(start + 2, end) if lines[at].startswith(tuple(signs))]
