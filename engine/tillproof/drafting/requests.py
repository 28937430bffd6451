"""Writes a recorded request as a flow's. A value that a reply gave is saved there, and used by name."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from itertools import chain, count
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from tillproof.drafting import exchanges
from tillproof.drafting.exchanges import PAYMENT_ID, Exchange, Json
from tillproof.targets import templates

_HEADERS = re.compile(r"(?i)x-(?!forwarded).*|.*csrf.*|authorization|idempotency-key")
_SECRET = re.compile(r"(?i)password|authorization|api.?key|secret|cvc|card.?number")
_OF_A_NEW_BUYER = {
    r"(?i)pass(word|wd|phrase)": "Made-up-for-tests-7!",
    r"(?i)user_?name$|^login$": "buyer{buyer.id}",
    r"(?i)idempot|request.?id": "{buyer.id}",
}
_NAMES_A_BUYER = re.compile(r"""(?i)(?:user|guest|visitor|customer|cart)[_-]?id["']?\s*[:=]\s*["']?([\w-]+)""")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_DRAWN = re.compile(r"(?=.*\d)(?=.*[a-z])[\w-]{20,}")
"""An id that was drawn at random, and so is another one after each `setup`."""
_LONG = 8
"""A shorter value could be in a reply by chance, so it is saved only where it is named as an id."""


class Typed(Enum):
    """What becomes of the addresses and secrets that the user typed."""

    WITHHELD = auto()
    """They may be real, so each secret is left for the user to give."""
    REPLACED = auto()
    """Each buyer is somebody new."""
    KEPT = auto()
    """For an account that the shop's own `setup` makes."""


class RequestWriter:
    def __init__(self, typed: Typed, actions: Mapping[str, str] | None = None) -> None:
        """`actions` has the name of each of Next.js's server actions, by its id."""
        self._typed, self._actions = typed, actions or {}
        self._names: set[str] = {"port"}

    def write(self, exchange: Exchange, earlier: Sequence[Exchange], known: Mapping[str, str]) -> None:
        """`known` has the values that placeholders stand for."""
        templated = partial(self._templated, earlier, known)
        request, url = exchange.request, urlsplit(exchange.request["url"])
        route = "/".join(
            templated("id" if re.search(r"\d", part) else "", unquote(part), escape=True)
            for part in url.path.split("/")
        )
        asked = [(key, value) for key, value in parse_qsl(url.query) if key != "_rsc"]  # Next's, against caches
        query = "&".join(f"{quote(key)}={templated(key, value, escape=True)}" for key, value in asked)
        written: Json = {request["method"].lower(): f"{route}?{query}" if query else route}
        for key, value in self._sent(request).items():
            written[key] = value if key == "action" else templated("", value)
        for header, value in {one["name"]: one["value"] for one in request.get("headers", ())}.items():
            if _HEADERS.fullmatch(header):
                scheme = "Bearer " if value.startswith("Bearer ") else ""
                written.setdefault("headers", {})[header] = scheme + templated(header, value.removeprefix(scheme))
        exchange.written = written | exchange.written

    def _sent(self, request: Json) -> Json:
        posted = request.get("postData") or {}
        kind, text = posted.get("mimeType", ""), posted.get("text", "")
        pairs = parse_qsl(text, keep_blank_values=True) if "urlencoded" in kind else []
        form = dict(pairs or [(one["name"], one.get("value", "")) for one in posted.get("params", ())])
        # A form that is sent before its page's script has loaded names its action in a field.
        named = [exchanges.header(request, "next-action"), *re.findall(r"[0-9a-f]{40,}", str(_of_next(form)))]
        if action := next(filter(None, map(self._actions.get, named)), None):
            return {"action": action, **_arguments(text, form)}
        # A script that sends JSON does not always say so.
        if text and ("json" in kind or (kind.startswith("text/plain") and text.startswith(("{", "[")))):
            with suppress(ValueError):
                return {"json": json.loads(text)}
        return {"form": form} if form or "form" in kind else {}

    def _templated(
        self, earlier: Sequence[Exchange], known: Mapping[str, str], key: str, value: Any, *, escape: bool = False
    ) -> Any:
        inner = partial(self._templated, earlier, known)
        if isinstance(value, dict):
            return {templates.literal(name): inner(name, item) for name, item in value.items() if item is not None}
        if isinstance(value, list):
            return [inner(key, item) for item in value if item is not None]
        if name := known.get(str(value)) or self._name(key, str(value), earlier):
            return name
        if escape:
            return quote(value, safe="")
        return templates.literal(value) if isinstance(value, str) else value

    def _name(self, key: str, text: str, earlier: Sequence[Exchange]) -> str | None:
        is_typed_anew = self._typed is not Typed.KEPT and bool(text)
        if is_typed_anew and re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", text) and not _SECRET.search(key):
            return "{buyer.email}"
        is_id = bool(re.search(r"(?i)(id|token|csrf|cart|order)$", key) or _DRAWN.fullmatch(text))
        for source in reversed(earlier) if text and (len(text) >= _LONG or is_id) else ():
            for label, place in _places(source, text, is_id):
                saves = source.written.setdefault("save", {})
                name = next((name for name, known in saves.items() if known == place), None) or self._fresh(label)
                saves[name] = place
                return f"{{{name}}}"
        for sign, replacement in _OF_A_NEW_BUYER.items() if self._typed is Typed.REPLACED and text else ():
            if re.search(sign, key):
                return replacement
        return "CHANGE-ME" if self._typed is Typed.WITHHELD and _SECRET.search(key) else None

    def _fresh(self, label: str) -> str:
        stem = re.sub(r"^[^a-z]+|[^a-z0-9]+", "_", label.lower()).strip("_") or "value"
        candidates = chain([stem], (f"{stem}{number}" for number in count(2)))
        name = next(name for name in candidates if name not in self._names)
        self._names.add(name)
        return name


def made_up_ids(recorded: Sequence[Exchange]) -> dict[str, str]:
    """A page's script may make up the id of its guest or cart. Each buyer needs one, or all would share a cart."""
    found, given = {}, ""
    for exchange in recorded:
        headers = " ".join(f"{one['name']}={one['value']}" for one in exchange.request.get("headers", ()))
        for value in _NAMES_A_BUYER.findall(f"{exchange.sent} {headers}"):
            if len(value) >= _LONG and not value.isdigit() and value not in given:
                found[value] = "00000000-0000-4000-8000-00{buyer.id}" if _UUID.fullmatch(value) else "guest{buyer.id}"
        given += f"{exchange.received} {[reply['headers'] for reply in exchange.replies]}"
    return found


def _places(source: Exchange, value: str, is_id: bool) -> Iterator[tuple[str, object]]:
    """Where in its replies the value is, unless the request itself had sent it."""
    if len(value) >= _LONG and value in unquote(source.sent):
        return
    body = exchanges.body(source.replies[-1])
    with suppress(ValueError, RecursionError):
        for path, key, leaf in exchanges.leaves(json.loads(body)):
            # A list may come in another order next time, and a small number in it is a product that `setup` made.
            if re.fullmatch(r"\d{1,4}", value) and re.search(r"\[\d+\]", path) and source.is_read:
                continue
            if str(leaf) == value and (len(value) >= _LONG or key.lower().endswith(("id", "pk", "number"))):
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
    if PAYMENT_ID.fullmatch(value) and value in source.received:
        yield "payment", {"regex": PAYMENT_ID.pattern}
    # A small number is looked for only in an address that the shop sent the buyer to.
    places = [body] if len(value) >= _LONG or re.fullmatch(r"\d{5,}", value) else []
    for text in (*places, *(exchanges.header(reply, "location") for reply in source.replies)):
        befores = re.findall(rf"([^\d\s]{{4,16}}){re.escape(value)}(?![\w-])", text) if is_id else ()
        patterns = [re.escape(before) + r"([\w-]+)" for before in befores[:20]]
        # One that finds something else first, such as another product, is the last resort.
        for pattern in sorted(patterns, key=lambda pattern: re.findall(pattern, text)[0] != value):
            yield "value", {"regex": pattern}


def _of_next(form: Mapping[str, str]) -> Json:
    return {name: value for name, value in form.items() if name.startswith("$ACTION")}


def _arguments(text: str, form: Mapping[str, str]) -> Json:
    """Of a server action. React sends the list in the field `0`, and a FormData's fields under its number."""
    listed = form.get("0", "" if form else text) or "[]"
    fields = {re.sub(r"^_?\d+_", "", name): value for name, value in form.items() if name != "0"}
    fields = {name: value for name, value in fields.items() if name not in _of_next(fields)}
    # A leading `$` marks what JSON cannot hold, such as the form itself. One that is meant as text is doubled.
    plain = re.sub(r'(?<!\\)"\$undefined"', "null", listed)
    arguments = [one for one in json.loads(plain) if not str(one).startswith("$K")]
    arguments = json.loads(re.sub(r'(?<!\\)"\$\$', '"$', json.dumps(arguments)))
    # TOML has no null. An earlier state that is null keeps its place, as a value that is false too.
    arguments = [False if one is None else one for one in arguments]
    return ({"args": arguments} if arguments else {}) | ({"form": fields} if form else {})
