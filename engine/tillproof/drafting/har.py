"""Turns a checkout that a browser recorded into flows. A value that a reply gave is saved, and used by name."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urljoin, urlsplit

from selectolax.lexbor import LexborHTMLParser

from tillproof.errors import BadInput
from tillproof.providers.registry import PROVIDERS
from tillproof.targets import limits, templates

Json = dict[str, Any]

MOST_ENTRIES = 50_000
MOST_SENT = 500
"""Each value that is sent is looked for in every earlier reply."""

_SIGNS = [provider.signs for provider in PROVIDERS.values()]
_PROVIDER_HOST = re.compile(rf"(^|\.)({'|'.join(signs.domains for signs in _SIGNS)})$")
_PAYMENT = re.compile("|".join(signs.payment_id for signs in _SIGNS))
_STATIC = re.compile(r"\.(css|m?js|map|png|jpe?g|gif|svg|ico|webp|woff2?|ttf)$")
_HEADERS = re.compile(r"(?i)x-(?!forwarded).*|.*csrf.*|authorization|idempotency-key")
_SECRET = re.compile(r"(?i)password|authorization|api.?key|secret|cvc|card.?number")
_LONG = 8
"""A shorter value could be in a reply by chance, so it is saved only where it is named as an id."""


@dataclass(eq=False)
class _Exchange:
    """One request, with the redirects that followed it."""

    request: Json
    replies: list[Json]
    written: Json = field(default_factory=dict)

    @property
    def is_read(self) -> bool:
        return str(self.request["method"]) == "GET"

    @property
    def sent(self) -> str:
        return f"{self.request['url']} {self.request.get('postData', '')}"

    @property
    def received(self) -> str:
        return " ".join([*(_header(reply, "location") for reply in self.replies), _body(self.replies[-1])])


def flows(file: Path) -> dict[str, list[Json]]:
    try:
        entries = limits.read_json(file, limits.HAR)["log"]["entries"]
        limits.HAR.check_count(file, len(entries), MOST_ENTRIES, "requests")
        return _flows(list(_exchanges(entries)), file)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise BadInput(
            f"{file} is not a HAR file. In the browser's network panel, choose to save all as HAR."
        ) from None


def _flows(exchanges: list[_Exchange], file: Path) -> dict[str, list[Json]]:
    sources = [(n, found[0]) for n, one in enumerate(exchanges) if (found := _PAYMENT.search(one.received))]
    if not sources:
        titles = " or ".join(provider.title for provider in PROVIDERS.values())
        raise BadInput(f"No reply in {file} holds a {titles} payment's id. Record a whole checkout, with content.")
    begin, payment = next((source for source in sources if not exchanges[source[0]].is_read), sources[0])
    host = urlsplit(exchanges[begin].request["url"]).netloc
    own = [(n, one) for n, one in enumerate(exchanges) if urlsplit(one.request["url"]).netloc == host]
    later = [(n, one) for n, one in own if n > begin and not one.is_read]
    last = next((n for n, one in later if payment in one.sent), later[-1][0] if later else begin)
    # With nothing sent after the provider, the default of following its return URL does.
    made = [(n, one) for n, one in own if n <= last]
    limits.HAR.check_count(file, sum(not one.is_read for _, one in made), MOST_SENT, "requests that change the shop")
    writer = _RequestWriter(payment)
    for place, (_, one) in reversed(list(enumerate(made))):
        if not one.is_read or one is exchanges[begin] or "save" in one.written or writer.is_return(one):
            writer.write(one, [other for _, other in made[:place]])
    named: dict[str, list[Json]] = {}
    for n, one in made:
        if one.written and n < begin:
            named.setdefault("cart", []).append(one.written)
        elif one.written:
            named.setdefault("begin" if n == begin else "pay", []).append(one.written)
    return named


class _RequestWriter:
    def __init__(self, payment: str) -> None:
        self._payment = payment
        self._names: set[str] = {"port"}

    def is_return(self, exchange: _Exchange) -> bool:
        return self._payment in exchange.request["url"]

    def write(self, exchange: _Exchange, earlier: list[_Exchange]) -> None:
        def templated(key: str, value: Any, escape: bool = False) -> Any:
            if isinstance(value, dict):
                return {
                    templates.literal(name): templated(name, item) for name, item in value.items() if item is not None
                }
            if isinstance(value, list):
                return [templated(key, item) for item in value if item is not None]
            if name := self._name(key, value, earlier):
                return name
            if escape:
                return quote(value, safe="")
            return templates.literal(value) if isinstance(value, str) else value

        request, url = exchange.request, urlsplit(exchange.request["url"])
        route = "/".join(
            templated("id" if re.search(r"\d", part) else "", unquote(part), True) for part in url.path.split("/")
        )
        query = "&".join(f"{quote(key)}={templated(key, value, True)}" for key, value in parse_qsl(url.query))
        written: Json = {request["method"].lower(): f"{route}?{query}" if query else route}
        posted = request.get("postData") or {}
        if "json" in posted.get("mimeType", "") and posted.get("text"):
            written["json"] = templated("", json.loads(posted["text"]))
        elif posted:
            pairs = parse_qsl(posted.get("text", ""), True) if "urlencoded" in posted.get("mimeType", "") else []
            written["form"] = templated(
                "", dict(pairs or [(one["name"], one.get("value", "")) for one in posted.get("params", ())])
            )
        for header, value in {one["name"]: one["value"] for one in request.get("headers", ())}.items():
            if _HEADERS.fullmatch(header):
                scheme = "Bearer " if value.startswith("Bearer ") else ""
                written.setdefault("headers", {})[header] = scheme + templated(header, value.removeprefix(scheme))
        exchange.written = written | exchange.written

    def _name(self, key: str, value: object, earlier: list[_Exchange]) -> str | None:
        text = str(value)
        if text == self._payment:
            return "{payment.id}"
        if re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", text) and not _SECRET.search(key):
            return "{buyer.email}"
        is_id = bool(re.search(r"(?i)(id|token|csrf|cart|order)$", key))
        for source in reversed(earlier) if text and (len(text) >= _LONG or is_id) else ():
            for label, place in _places(source, text, is_id):
                saves = source.written.setdefault("save", {})
                name = next((name for name, known in saves.items() if known == place), None) or self._fresh(label)
                saves[name] = place
                return f"{{{name}}}"
        return "CHANGE-ME" if _SECRET.search(key) else None

    def _fresh(self, label: str) -> str:
        stem = re.sub(r"^[^a-z]+|[^a-z0-9]+", "_", label.lower()).strip("_") or "value"
        candidates = chain([stem], (f"{stem}{number}" for number in count(2)))
        name = next(name for name in candidates if name not in self._names)
        self._names.add(name)
        return name


def _places(source: _Exchange, value: str, is_id: bool) -> Iterator[tuple[str, object]]:
    """Where in its replies the value is, unless the request itself had sent it."""
    if len(value) >= _LONG and value in unquote(source.sent):
        return
    body = _body(source.replies[-1])
    with suppress(ValueError, RecursionError):
        for path, key, leaf in _leaves(json.loads(body), "$", ""):
            if str(leaf) == value and (len(value) >= _LONG or key.lower().endswith("id")):
                yield key, path
    for tag, attribute in (("input[type=hidden]", "value"), ("meta", "content")):
        for node in LexborHTMLParser(body).css(f"{tag}[name]"):
            if node.attributes.get(attribute) == value:
                name = node.attributes["name"] or ""
                yield name, {"css": f"{node.tag}[name={json.dumps(name)}]", "attr": attribute}
    for cookie in (
        one["value"] for reply in source.replies for one in reply["headers"] if one["name"].lower() == "set-cookie"
    ):
        for name, text in re.findall(r"(?m)^([^=\s]+)=([^;\n]*)", cookie):
            if unquote(text) == value:
                yield name, {"cookie": name}
    if is_id and len(value) >= _LONG and (before := re.search(rf"([^\d\s]{{4,16}}){re.escape(value)}", body)):
        yield "value", {"regex": re.escape(before[1]) + r"([\w-]+)"}


def _leaves(value: object, path: str, key: str) -> Iterator[tuple[str, str, object]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _leaves(item, f"{path}.{name}" if name.isidentifier() else f"{path}[{json.dumps(name)}]", name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, f"{path}[{index}]", key)
    else:
        yield path, key, value


def _exchanges(entries: list[Json]) -> Iterator[_Exchange]:
    following: dict[str, _Exchange] = {}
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
            yield (exchange := _Exchange(request, [reply]))
        if location := _header(reply, "location"):
            following[urljoin(request["url"], location)] = exchange


def _header(reply: Json, name: str) -> str:
    return next((str(one["value"]) for one in reply["headers"] if one["name"].lower() == name), "")


def _body(reply: Json) -> str:
    content = reply.get("content", {})
    text = str(content.get("text") or "")
    return base64.b64decode(text).decode(errors="replace") if content.get("encoding") == "base64" else text
