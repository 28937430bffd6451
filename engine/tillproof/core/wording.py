"""Small pieces of English."""

import re
from collections.abc import Sequence

REDACTED = "[REDACTED]"

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """With no control character but tabs and newlines."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], _COLOURS.sub("", text))


def fits(saved: str, text: str) -> bool:
    """`saved` is `text`, but for the secrets that were taken out of it."""
    if REDACTED not in saved:
        return saved == text
    first, *middle, last = saved.split(REDACTED)
    at = len(first)
    for part in middle:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return text.startswith(first) and text[at:].endswith(last)


def shortened(text: str, longest: int) -> str:
    """Between words, so that no part of a secret is left where the whole would have been recognised."""
    return text if len(text) <= longest else re.sub(r"(?<![\w@.+-])[\w@.+-]{1,80}$", "", text[:longest]) + "..."


def code_block(code: str, language: str) -> str:
    """In Markdown. Nothing in the code can end it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def fenced(text: str) -> str:
    return code_block(printable(text), "text") + "\n"


def times(count: int) -> str:
    return {0: "never", 1: "once", 2: "twice"}.get(count, f"{count} times")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
