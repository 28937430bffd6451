"""JSONPath: names, indexes, `*`, `..`, and a filter that compares one field with a value."""

import json
import re
from collections.abc import Iterator
from typing import Any

_STEP = re.compile(
    r"""(?P<deep>\.\.)?\.?(?:(?P<name>[\w-]+)|\[(?P<index>-?\d+)\]|\[['"](?P<quoted>[^'"]*)['"]\]|(?P<all>\*|\[\*\])"""
    r"""|\[\?\(?@\.(?P<field>\w+) *== *(?P<value>'[^']*'|"[^"]*"|[\w.]+)\)?\])"""
)


class JSONPathError(Exception):
    """It is beyond what is read here."""


def steps_of(path: str) -> list[re.Match[str]]:
    steps = list(_STEP.finditer(path, 1))
    if "$" + "".join(step[0] for step in steps) != path:
        raise JSONPathError(path)
    return steps


def findall(path: str, document: Any) -> list[Any]:
    found = [json.loads(document) if isinstance(document, str) else document]
    for step in steps_of(path):
        starts = [inner for value in found for inner in _nested(value)] if step["deep"] else found
        found = [inner for value in starts for inner in _picked(step, value)]
    return found


def _children(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _nested(value: Any) -> Iterator[Any]:
    yield value
    for child in _children(value):
        yield from _nested(child)


def _picked(step: re.Match[str], value: Any) -> list[Any]:
    if step["all"]:
        return _children(value)
    if step["field"]:
        wanted = step["value"][1:-1] if step["value"][0] in "'\"" else json.loads(step["value"])
        return [one for one in _children(value) if isinstance(one, dict) and one.get(step["field"]) == wanted]
    if step["index"]:
        return value[int(step["index"]) :][:1] if isinstance(value, list) and -int(step["index"]) <= len(value) else []
    name = step["name"] or step["quoted"]
    return [value[name]] if isinstance(value, dict) and name in value else []
