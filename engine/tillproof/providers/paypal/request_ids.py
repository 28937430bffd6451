"""What PayPal remembers of each PayPal-Request-Id that succeeded."""

from dataclasses import dataclass
from typing import Any

from tillproof.providers.paypal.records import HOUR

_KEPT_FOR = {"checkout": 6 * HOUR, "payments": 45 * 24 * HOUR}


@dataclass(frozen=True)
class Key:
    api: str
    action: str
    resource: str
    request_id: str


@dataclass
class Done:
    body: bytes
    made: Any
    time: int
    is_in_flight: bool = True

    def end(self) -> None:
        self.is_in_flight = False


class RequestIds:
    def __init__(self) -> None:
        self._done: dict[Key, Done] = {}

    def recall(self, key: Key, time: int) -> Done | None:
        done = self._done.get(key)
        return done if done and time < done.time + _KEPT_FOR[key.api] else None

    def keep(self, key: Key, done: Done) -> None:
        if key.request_id:
            self._done[key] = done
