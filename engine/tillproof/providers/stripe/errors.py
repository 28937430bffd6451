"""Stripe's error bodies. Messages are in our words, but for parts that shops are known to look for."""

from tillproof.providers.interface import Json


class Refusal(Exception):
    def __init__(self, message: str, status: int = 400, *, was_executed: bool = False, **fields: object) -> None:
        super().__init__(message)
        self.status = status
        self.was_executed = was_executed
        """It got past the checks of its parameters, so its idempotency key keeps it."""
        self.error: Json = {"type": "invalid_request_error", "message": message, **fields}
        if code := fields.get("code"):
            self.error["doc_url"] = f"https://stripe.com/docs/error-codes/{str(code).replace('_', '-')}"


def missing(kind: str, name: str, param: str | None = None) -> Refusal:
    status = 400 if param else 404
    return Refusal(f"No such {kind}: '{name}'", status, code="resource_missing", param=param or "id")


def outage(status: int) -> Refusal:
    if status == 429:
        return Refusal("Too many requests hit the API too quickly.", status, code="rate_limit")
    return Refusal("Something went wrong on Stripe's end.", status, type="api_error")
