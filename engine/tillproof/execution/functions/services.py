"""The store, PayCo and shipping, with no I/O. Each call is applied whole, at one step."""

import json
import re
from collections.abc import Callable
from typing import Any

from tillproof.core.ledger import Access, Entry, Happening
from tillproof.core.tasks.task import Task

Json = dict[str, Any]

_CAMEL = re.compile(r"(?<=[a-z])[A-Z]")


class Refused(Exception):
    """An error that the solution can catch."""

    def __init__(self, code: str, message: str = "") -> None:
        super().__init__(message or code.replace("_", " "))
        self.code = code


def in_python(name: str) -> str:
    return _CAMEL.sub(lambda capital: f"_{capital[0].lower()}", name)


class TaskServices:
    def __init__(self, task: Task, is_python: bool, step: Callable[[], int], seconds: Callable[[], int]) -> None:
        self.entries: list[Entry] = []
        self.writes: list[Access] = []
        self.store: dict[str, str] = {}
        self.charges: dict[str, Json] = {}
        self.declines_next = False
        self._is_python, self._step, self._seconds = is_python, step, seconds
        self._known: dict[tuple[Happening, str], tuple[Json, Json | Refused]] = {}
        for key, value in task.store.items():
            self.write(key, json.dumps(self.spelt(value)))

    def spelt(self, value: Any) -> Any:
        """A record of ours, with its names as the solution's language has them."""
        if isinstance(value, dict) and self._is_python:
            return {in_python(name): self.spelt(item) for name, item in value.items()}
        return [self.spelt(item) for item in value] if isinstance(value, list) else value

    def write(self, key: str, text: str | None) -> None:
        self.writes.append(Access(self._step(), key, text))
        if text is None:
            self.store.pop(key, None)
        else:
            self.store[key] = text

    def note(self, what: Happening, subject: str, amount: int = 0) -> None:
        self.entries.append(Entry(what, self._step(), subject, amount, "EUR" if amount else ""))

    def call(self, name: str, given: Json, subject: str) -> object:
        """`subject` is what the calling request is about."""
        match name:
            case "payco.createCharge":
                return self._paid(Happening.CHARGE, given, subject, "customerId", "card_declined")
            case "payco.createPayout":
                return self._paid(Happening.PAYOUT, given, subject, "destination", "payout_rejected")
            case "payco.getCharge":
                if _text(given, "id") not in self.charges:
                    raise Refused("resource_missing")
                return self._shown(self.charges[given["id"]])
            case "payco.listCharges":
                wanted = given.get("customerId")
                return [
                    self._shown(charge) for charge in self.charges.values() if wanted in (None, charge["customerId"])
                ]
        order = _text(given, "orderId")

        def ship() -> Json:
            self.note(Happening.SHIPMENT, order)
            return {}

        self._once(Happening.SHIPMENT, given, ship)
        return None

    def charge(self, amount: int, currency: str, customer: str, metadata: Json) -> Json:
        name = f"ch_{len(self.charges) + 1}"
        given = {"amount": amount, "currency": currency, "customerId": customer, "metadata": metadata}
        self.charges[name] = {
            "id": name,
            **given,
            "status": "succeeded",
            "amountRefunded": 0,
            "created": self._seconds(),
        }
        return self.charges[name]

    def _shown(self, charge: Json) -> Json:
        """Its metadata is the solution's own, and is left as it was given."""
        return dict(self.spelt(charge | {"metadata": None})) | {"metadata": charge["metadata"]}

    def _paid(self, what: Happening, given: Json, subject: str, to: str, refusal: str) -> Json:
        amount, currency, party = given.get("amount"), _text(given, "currency"), _text(given, to)
        metadata = given.get("metadata") or {}
        if type(amount) is not int or not 0 < amount < 2**53 or not isinstance(metadata, dict):
            raise Refused("invalid_request", "amount must be a whole number above 0, and metadata an object")
        key = key_of(given)

        def pay() -> Json | Refused:
            if self.declines_next:
                self.entries.append(Entry(Happening.DECLINE, self._step(), subject, key=key))
                return Refused(refusal)
            self.entries.append(Entry(what, self._step(), subject, amount, currency, party, key))
            if what is Happening.CHARGE:
                return self._shown(self.charge(amount, currency, party, metadata))
            name = f"po_{len(self.entries)}"
            return {
                "id": name,
                "amount": amount,
                "currency": currency,
                "destination": party,
                "created": self._seconds(),
            }

        return self._once(what, given, pay)

    def _once(self, what: Happening, given: Json, do: Callable[[], Json | Refused]) -> Json:
        key, asked = key_of(given), {name: value for name, value in given.items() if value not in (None, {})}
        if key is None:
            result = do()
        else:
            first, result = self._known[what, key] = self._known.get((what, key)) or (asked, do())
            if first != asked:
                raise Refused("idempotency_mismatch", "this key was used with other parameters")
        if isinstance(result, Refused):
            raise result
        return result


def key_of(given: Json) -> str | None:
    return str(given.get("idempotencyKey") or "") or None


def _text(given: Json, name: str) -> str:
    if not isinstance(value := given.get(name), str) or not 0 < len(value) <= 200:
        raise Refused("invalid_request", f"{name} must be a string of 1 to 200 characters")
    return value
