"""Every plain value that a request's body holds, each under a name that a target file can give."""

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from tillproof.net import reading
from tillproof.net.messages import Request


def of(request: Request) -> dict[str, str]:
    """Such as `metadata[order]` in a form, or `purchase_units[0].custom_id` in JSON."""
    found = {}
    with suppress(ValueError, RecursionError):
        if request.body.lstrip().startswith(b"{"):
            found = dict(_in_json(reading.json_of(request.body), ""))
        else:
            found = dict(parse_qsl(request.body.decode(errors="replace")))
        for name, value in list(found.items()):
            found |= _in_url(name, value) if value.startswith(("http://", "https://")) else {}
    return found


def _in_json(value: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _in_json(item, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _in_json(item, f"{name}[{index}]")
    else:
        yield name, str(value)


def _in_url(name: str, url: str) -> dict[str, str]:
    """`success_url/2` is the second part of its path, and `success_url?order` is in its query."""
    parts = urlsplit(url)
    path = {f"{name}/{number}": part for number, part in enumerate(parts.path.split("/")) if part}
    return path | {f"{name}?{key}": value for key, value in parse_qsl(parts.query)}
