"""Requests and their replies, in the form that a HAR file gives them."""

import base64
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin, urlsplit

from tillproof.providers.registry import PROVIDERS

Json = dict[str, Any]

_SIGNS = [provider.signs for provider in PROVIDERS.values()]
PAYMENT_ID = re.compile("|".join(signs.payment_id for signs in _SIGNS))
_PROVIDER_HOST = re.compile(rf"(^|\.)({'|'.join(signs.domains for signs in _SIGNS)})$")
_STATIC = re.compile(r"\.(css|m?js|map|png|jpe?g|gif|svg|ico|webp|woff2?|ttf)$")


@dataclass(eq=False)
class Exchange:
    """One request, with the redirects that followed it."""

    request: Json
    replies: list[Json]
    written: Json = field(default_factory=dict)
    """As a flow has it."""

    @property
    def is_read(self) -> bool:
        return str(self.request["method"]) == "GET"

    @property
    def sent(self) -> str:
        return f"{self.request['url']} {self.request.get('postData', '')}"

    @property
    def received(self) -> str:
        return " ".join([*(header(reply, "location") for reply in self.replies), body(self.replies[-1])])


def of(entries: list[Json]) -> Iterator[Exchange]:
    following: dict[str, Exchange] = {}
    for request, reply in ((entry["request"], entry["response"]) for entry in entries):
        url = urlsplit(request["url"])
        if (
            _PROVIDER_HOST.search(url.hostname or "")
            or _STATIC.search(url.path)
            or request["method"] in ("OPTIONS", "HEAD")
        ):
            continue
        if exchange := following.pop(request["url"], None):
            exchange.replies.append(reply)
        else:
            yield (exchange := Exchange(request, [reply]))
        if location := header(reply, "location"):
            following[urljoin(request["url"], location)] = exchange


def header(message: Json, name: str) -> str:
    return next((str(one["value"]) for one in message.get("headers", ()) if one["name"].lower() == name), "")


def body(reply: Json) -> str:
    content = reply.get("content", {})
    text = str(content.get("text") or "")
    return base64.b64decode(text).decode(errors="replace") if content.get("encoding") == "base64" else text


def leaves(value: object, path: str = "$", key: str = "") -> Iterator[tuple[str, str, object]]:
    """Each plain value in some JSON, with its JSONPath and its key."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from leaves(item, f"{path}.{name}" if name.isidentifier() else f"{path}[{json.dumps(name)}]", name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from leaves(item, f"{path}[{index}]", key)
    else:
        yield path, key, value
