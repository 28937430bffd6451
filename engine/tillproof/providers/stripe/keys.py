"""Idempotency keys. One gives back the very reply that it first got, even an error, for a day."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from tillproof.net.messages import Response
from tillproof.providers.interface import Json
from tillproof.providers.stripe.errors import Refusal
from tillproof.services.http.interface import Applied

_LONGEST_KEY = 255
_KEPT_MS = 24 * 3600 * 1000

Asked = tuple[str, Json]
"""A path and a form."""


@dataclass
class _Stored:
    asked: Asked
    applied: Applied
    time: int
    is_running: bool = True

    def end(self) -> None:
        self.is_running = False

    def fail(self, error: Callable[[], Response]) -> Response:
        """From now on the key tells nothing of the payment, nor of what was done."""
        self.applied = Applied(error(), "500")
        return self.applied.response


class Keys:
    def __init__(self) -> None:
        self._stored: dict[str, _Stored] = {}

    def replay(self, key: str, asked: Asked, time: int) -> Applied | None:
        """None if the key is new."""
        if len(key) > _LONGEST_KEY:
            raise Refusal(f"An idempotency key has at most {_LONGEST_KEY} characters.")
        stored = self._stored.get(key)
        if stored is None or time - stored.time >= _KEPT_MS:
            return None
        if stored.asked != asked:
            raise Refusal("This idempotency key was first used with other parameters.", type="idempotency_error")
        if stored.is_running:
            raise Refusal(
                "Another request with this idempotency key is in progress.", 409, code="idempotency_key_in_use"
            )
        return replace(stored.applied, changed=False, took_money=False)

    def store(self, key: str, asked: Asked, time: int, applied: Applied, error: Callable[[], Response]) -> Applied:
        stored = self._stored[key] = _Stored(asked, applied, time)
        return replace(applied, end=stored.end, fail=lambda: stored.fail(error))
