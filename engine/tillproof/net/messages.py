"""HTTP requests and responses, as values."""

import re
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

TAG_HEADER = "x-tillproof-tag"

# It has a digit (but is no word like `v2` or `oauth2`), or several capitals, or is longer than words are.
_ID = re.compile(r"(?![a-z]{1,6}\d$).*\d.*|(?=(.*[A-Z]){2})[A-Za-z]+|[A-Za-z]{16,}")

Headers = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: Headers = ()
    body: bytes = b""

    def header(self, name: str) -> str | None:
        return _first(self.headers, name)

    @property
    def host(self) -> str:
        return (self.header("host") or "").partition(":")[0].lower()

    @property
    def path(self) -> str:
        return self.target.partition("?")[0]


@dataclass(frozen=True)
class Response:
    status: int
    headers: Headers = ()
    body: bytes = b""

    def header(self, name: str) -> str | None:
        return _first(self.headers, name)

    @property
    def text(self) -> str:
        return self.body.decode(errors="replace")


def _first(headers: Headers, name: str) -> str | None:
    return next((value for key, value in headers if key.lower() == name.lower()), None)


def with_query(url: str, **values: str) -> str:
    page = url.partition("#")[0]
    return f"{page}{'&' if '?' in page else '?'}{urlencode(values)}"


def route_of(url: str) -> str:
    """A URL's path, with whatever looks like an id taken out."""
    try:
        parts = urlsplit(url).path.split("/")
    except ValueError:
        return "?"
    return "/".join("{id}" if _ID.fullmatch(part) else part for part in parts)
