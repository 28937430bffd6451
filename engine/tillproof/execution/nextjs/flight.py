"""React's format for a server action's arguments and reply, as far as JSON can hold them."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from pydantic import JsonValue

from tillproof.net.messages import Response

MEDIA_TYPE = "text/x-component"

_BOUNDARY = "----FormBoundaryq7Xv2LmTz9RkWd4N"
_ROW = re.compile(rb"([0-9a-f]*):(?:([TAOoUSsLlGgMmVb])([0-9a-f]+),)?")
_REFERENCE = re.compile(r"\$([@QW]?)([0-9a-f]+)((?::[^:]*)*)")
_MOST_VALUES = 200_000


def call(args: Sequence[JsonValue], form: Mapping[str, str] | None) -> tuple[str, bytes]:
    """The content type and body. A form is the last argument, as it is after `bind` and in `useActionState`."""
    escaped = [_escaped(value) for value in args]
    if form is None:
        return "text/plain;charset=UTF-8", json.dumps(escaped).encode()
    # React has changed the prefix of a form's fields, and passes over those that have the other.
    fields = [(prefix + name, value) for prefix in ("_1_", "1_") for name, value in form.items()]
    parts = (
        f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{_quoted(name)}"\r\n\r\n{value}\r\n'
        for name, value in (*fields, ("0", json.dumps([*escaped, "$K1"])))
    )
    return f"multipart/form-data; boundary={_BOUNDARY}", f"{''.join(parts)}--{_BOUNDARY}--\r\n".encode(errors="replace")


def returned(body: bytes) -> JsonValue:
    """What the action returned. None if that was nothing, or it threw, or this is not the reply of an action."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        reply = _Reply(dict(_rows(body)))
        root = json.loads(reply.rows[0])
        result = root["a"] if isinstance(root, dict) else root[0]  # a list, before version 15
        return reply.resolved(result) if isinstance(result, str) and result.startswith("$@") else None
    return None


def with_plain_redirect(response: Response) -> Response:
    """An action's `redirect()` comes in a header of Next's own, so that the browser does not follow it unasked."""
    if (address := response.header("x-action-redirect")) is None:
        return response
    location = ("Location", re.sub(r";(push|replace)$", "", address))
    return replace(response, status=303, headers=(location, *response.headers))


def _escaped(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_escaped(item) for item in value]
    return f"${value}" if isinstance(value, str) and value.startswith("$") else value


def _quoted(name: str) -> str:
    return re.sub(r'["\r\n]', lambda found: f"%{ord(found[0]):02X}", name)


def _rows(body: bytes) -> Iterator[tuple[int, bytes]]:
    """Each as JSON. A row is a line, but for long text and bytes, which give their length."""
    at = 0
    while head := _ROW.match(body, at):
        if head[2]:
            at = head.end() + int(head[3], 16)
            text = body[head.end() : at].decode(errors="replace") if head[2] == b"T" else None
            row = json.dumps(_escaped(text)).encode()
        else:
            at = body.find(b"\n", head.end()) + 1 or len(body)
            row = body[head.end() : at]
        if head[1]:
            yield int(head[1], 16), row


class _Reply:
    def __init__(self, rows: Mapping[int, bytes]) -> None:
        self.rows = rows
        self._parsed: dict[int, JsonValue] = {}
        self._left = _MOST_VALUES
        """References can repeat a value so often that it would never be written out."""

    def resolved(self, value: JsonValue, within: tuple[str, ...] = ()) -> JsonValue:
        self._left -= 1
        if self._left < 0:
            raise ValueError
        if isinstance(value, dict):
            return {key: self.resolved(item, within) for key, item in value.items()}
        if isinstance(value, list):
            return [self.resolved(item, within) for item in value]
        if not isinstance(value, str) or not value.startswith("$"):
            return value
        if reference := _REFERENCE.fullmatch(value):
            return None if value in within else self.resolved(self._target(reference), (*within, value))
        match value[:2]:
            case "$$":
                return value[1:]
            case "$D":  # a date
                return value[2:]
            case "$n":  # a BigInt
                return int(value[2:])
        return None

    def _target(self, reference: re.Match[str]) -> JsonValue:
        """None for what is not data, such as an error or a component."""
        number = int(reference[2], 16)
        if number not in self._parsed:
            self._parsed[number] = None
            with suppress(KeyError, ValueError):
                self._parsed[number] = json.loads(self.rows[number])
        value = self._parsed[number]
        for key in reference[3].split(":")[1:]:
            value = value[int(key)] if isinstance(value, list) else value.get(key) if isinstance(value, dict) else None
        return value
