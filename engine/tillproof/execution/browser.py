"""Turns a flow's requests into HTTP and back: cookies, redirects, and values saved from replies."""

import json
import re
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from http.cookiejar import parse_ns_headers  # type: ignore[attr-defined]
from typing import Any
from urllib.parse import quote, unquote, urlencode, urljoin, urlsplit

import jsonpath
from pydantic import JsonValue
from selectolax.lexbor import LexborHTMLParser

from tillproof.execution.nextjs import flight
from tillproof.hosting.program import SHOP_URL
from tillproof.machine import patience
from tillproof.net.messages import Request, Response, route_of
from tillproof.steps.clients import Ask, Heard
from tillproof.steps.clock import SECOND, Clock
from tillproof.targets import schema, templates

_MOST_HOPS = 10
_REDIRECTS = (301, 302, 303, 307, 308)
_URL_PUNCTUATION = "/:?&=%+,;@!$'()*[]~"

Hops = list[tuple[Ask, Heard]]


class Browser:
    def __init__(self, clock: Clock) -> None:
        self.cookies: dict[str, str] = {}
        self.shop_hosts = {"localhost", "127.0.0.1"}
        """Redirects are followed only to these."""
        self._clock = clock

    def visit(self, ask: Ask, *, follow: bool = True) -> Generator[Ask, Heard, Hops]:
        hops: Hops = []
        following: Ask | None = ask
        while following and len(hops) < _MOST_HOPS:
            heard = yield self._with_cookies(following)
            heard = replace(heard, response=heard.response and flight.with_plain_redirect(heard.response))
            hops.append((following, heard))
            if heard.response is None:
                break
            self._keep_cookies(heard.response)
            following = self._redirected(following, heard.response) if follow else None
        return hops

    def _with_cookies(self, ask: Ask) -> Ask:
        request = ask.request
        if not self.cookies or request.header("cookie"):
            return ask
        jar = ("Cookie", "; ".join(f"{name}={value}" for name, value in self.cookies.items()))
        return Ask(Request(request.method, request.target, (*request.headers, jar), request.body), ask.label)

    def _keep_cookies(self, response: Response) -> None:
        """By name alone. A CookieJar would go by real time, and by the host and scheme that a shop believes it has."""
        for header in (value for name, value in response.headers if name.lower() == "set-cookie"):
            with suppress(ValueError):
                for (name, value), *attributes in parse_ns_headers([header]):
                    if self._has_expired(value, dict(attributes)):
                        self.cookies.pop(name, None)
                    else:
                        self.cookies[name] = value or ""

    def _has_expired(self, value: str | None, attributes: dict[str, Any]) -> bool:
        with suppress(KeyError, TypeError, ValueError):
            if "max-age" in attributes:
                return int(attributes["max-age"]) <= 0
            if attributes["expires"] is None:
                return not value  # no date before 1970 can be read, and some shops delete a cookie with one
            return int(attributes["expires"]) * SECOND <= self._clock.now
        return False

    def _redirected(self, ask: Ask, response: Response) -> Ask | None:
        location = response.header("location")
        if response.status not in _REDIRECTS or not location:
            return None
        try:
            url = urljoin(SHOP_URL + ask.request.target, location)
            if urlsplit(url).hostname not in self.shop_hosts:
                return None
        except ValueError:
            return None
        if response.status in (307, 308):
            same = ask.request
            return Ask(Request(same.method, _target(url), same.headers, same.body), f"{same.method} {route_of(url)}")
        return page(url)


def page(url: str) -> Ask:
    return Ask(Request("GET", _target(url), (("Accept", "text/html,*/*;q=0.8"),)), f"GET {route_of(url)}")


def compose(step: schema.FlowRequest, values: templates.Values) -> Ask:
    # A value that opens the route is a URL that the shop gave. Anywhere else it is one part of one.
    opening = re.match(r"\{[\w.]+\}", step.route)
    cut = opening.end() if opening else 0
    url = templates.fill(step.route[:cut], values) + templates.fill(
        step.route[cut:], values, lambda v: quote(v, safe="")
    )
    headers = {"accept": "*/*"}
    body = b""
    form = step.form and {templates.fill(k, values): templates.fill(v, values) for k, v in step.form.items()}
    if step.action is not None:
        headers |= {"accept": flight.MEDIA_TYPE, "origin": SHOP_URL}
        headers["content-type"], body = flight.call([templates.fill_json(arg, values) for arg in step.args], form)
    elif step.json_body is not None:
        headers["content-type"] = "application/json"
        body = json.dumps(templates.fill_json(step.json_body, values)).encode()
    elif form is not None:
        headers["content-type"] = "application/x-www-form-urlencoded"
        body = urlencode(form).encode()
    for name, value in step.headers.items():
        headers[name.lower()] = re.sub(r"[\x00-\x1f]+", " ", templates.fill(value, values)).strip()
    for framing in ("content-length", "transfer-encoding"):
        headers.pop(framing, None)
    label = f"action {step.action}" if step.action else f"{step.method} {step.route}"
    return Ask(Request(step.method, _target(url), tuple(headers.items()), body), label)


def find(save: schema.Save, hops: Hops, cookies: dict[str, str]) -> JsonValue:
    """From the last reply that has it. None if none does."""
    if save.cookie is not None:
        return unquote(cookies[save.cookie]) if save.cookie in cookies else None
    responses = [heard.response for _, heard in reversed(hops) if heard.response]
    return next((value for response in responses for value in _found(save, response) if value is not None), None)


def matches(replies: Sequence[schema.Reply], response: Response, values: templates.Values) -> bool:
    return any(
        reply.status in (None, response.status)
        and templates.fill(reply.contains or "", values) in response.text
        and templates.fill(reply.location or "", values) in (response.header("location") or "")
        for reply in replies
    )


def _found(save: schema.Save, response: Response) -> Iterator[JsonValue]:
    if save.header is not None:
        yield response.header(save.header)
    elif save.regex is not None:
        with patience.matching("regex", save.regex.pattern):
            found = save.regex.search(response.text) or save.regex.search(response.header("location") or "")
        if found:
            yield found[1 if save.regex.groups else 0]
    elif save.css is not None:
        for node in LexborHTMLParser(response.text).css(save.css):
            yield node.attributes.get(save.attr) if save.attr else node.text().strip()
    elif save.json_path is not None:
        values = []
        with patience.matching("JSONPath", save.json_path), suppress(ValueError, RecursionError):
            values = json.loads(json.dumps(jsonpath.findall(save.json_path, _json_of(response))))
        yield from values


def _json_of(response: Response) -> str:
    is_of_action = (response.header("content-type") or "").startswith(flight.MEDIA_TYPE)
    return json.dumps(flight.returned(response.body)) if is_of_action else response.text


def _target(url: str) -> str:
    """Path and query only: whatever host a shop believes that it has, it is the one in the sandbox."""
    parts = re.sub(r"^https?://[^/?#]*", "", url).partition("#")[0]
    return quote(parts if parts.startswith("/") else f"/{parts}", safe=_URL_PUNCTUATION, errors="replace")
