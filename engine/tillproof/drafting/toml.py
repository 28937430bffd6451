"""Lines of TOML, as a person would write them."""

import json
import re
from collections.abc import Iterator, Mapping

from tillproof.core.wording import printable


def table(header: str, values: Mapping[str, object]) -> Iterator[str]:
    """With an empty line before it."""
    yield from ("", header)
    yield from (pair(key, value) for key, value in values.items())


def pair(key: str, value: object) -> str:
    return f"{key if re.fullmatch(r'[A-Za-z0-9_-]+', key) else _value(key)} = {_value(value)}"


def comment(text: str) -> str:
    return f"# {' '.join(printable(text).split())}"


def todo(what: str) -> str:
    """`doctor` lists it until it is deleted."""
    return comment(f"TODO: {what}")


def _value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(pair(key, item) for key, item in value.items())} }}" if value else "{}"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str) and '"' in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(printable(value) if isinstance(value, str) else value, ensure_ascii=False)
