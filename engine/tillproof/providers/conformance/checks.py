"""What a check is, and what it runs against."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Protocol

from tillproof.net.messages import Request, Response
from tillproof.providers.interface import Json


class NotRun(Exception):
    """Says what a check needed and did not have."""


class Counterpart(Protocol):
    @property
    def keys(self) -> Mapping[str, str]:
        """By the names that target files have for them."""

    def call(self, request: Request) -> Response: ...

    def approve(self, payment: str, url: str, is_done: Callable[[], bool]) -> None: ...

    def resend(self, event: str, command: str) -> None:
        """For a provider whose API cannot. `command` is how a user does it."""

    def delivery(self, wanted: Callable[[Json], bool], nth: int = 1) -> Request:
        """The nth webhook whose event is wanted."""


@dataclass(frozen=True)
class Check:
    rule: str
    expected: str
    probe: Callable[[], str]
    """Says what it saw, with no ids in it. Checks run in order, and may build on those before."""
    is_verified: bool = True


@dataclass(frozen=True)
class LiveAccess:
    """How `conform --live` reaches a provider's sandbox."""

    urls: tuple[str, ...]
    """The first is the default."""
    webhook_key: str
    """The setting that verifies its webhooks."""
    check_keys: Callable[[Mapping[str, str]], None] = lambda keys: None
    """Raises BadInput for keys that could move real money."""


Suite = Callable[[Counterpart], Iterator[Check]]


def body_of(message: Request | Response) -> Json:
    try:
        body = json.loads(message.body)
    except (ValueError, RecursionError):
        return {}
    return body if isinstance(body, dict) else {}


def same(first: object, second: object) -> str:
    return "the same" if first == second else "another"
