"""Reads bytes as edits to a JSON document, since few changes to its text would leave it JSON."""

import json
from collections.abc import Iterator

from tillproof.core.cases import CallOutcome, Event, Forgery, Verb
from tillproof.storage.attacks import File, Request

_PLACE = {"when": "before", "call": "any"}
_POINT = {"actor": "A", "step": "call .*", "regex": True}
_SCHEDULE = {"order": ["A"], "pauses": [{"at": _POINT, "behind": "B"}], "strikes": [{"at": _POINT, "fault": "crash"}]}
_PAUSE = {**_PLACE, "meanwhile": [[{"id": "B", "action": "pay"}]]}
_ORDER = {"currency": "USD", "discount": "0.10", "lines": [{"sellerId": "a", "amount": "1.00"}]}


def _attack(*requests: dict, **rest: object) -> dict:
    return {"summary": "", "steps": [[{"id": chr(67 + n), **one}] for n, one in enumerate(requests)], **rest}


TAGS = [{"actor": "1:pay#1", "stack": [{"file": "a.js", "line": 1}], "serial": 1, "connecting": True}]
ATTACKS = [
    _attack({"action": "pay", "retries": 1}, faults={"capture": ["timeout_after"]}, schedule=_SCHEDULE),
    _attack({"action": "pay", "crash": _PLACE, "pause": {**_PAUSE, "call": "db.update", "matching": "orders"}}),
    _attack({"action": "refund", "total": 300}, {"action": "deliver", "event": "refunded", "refundedTotal": 300}),
    _attack({"action": "forge", "event": "captured"}, {"action": "wait", "minutes": 5}),
    _attack(*[{"action": "pay"}] * 16),
]
TASK_ATTACKS = [
    _attack({"action": "pay", "crash": _PLACE, "pause": _PAUSE}, schedule=_SCHEDULE),
    _attack({"action": "pay", "retries": 1}, faults={"createCharge": ["timeout_after"]}),
    _attack(
        {"action": "refund", "total": 300}, {"action": "deliver", "event": "charge.refunded", "refundedTotal": 300}
    ),
    _attack({"action": "withdraw", "requestId": "r", "amount": 5}, {"action": "spend", "amount": 5}),
    _attack({"action": "book"}, {"action": "cancel"}),
    _attack({"action": "call", "input": [_ORDER]}),
    _attack({"action": "call", "input": ["{}", "t=1,v1=00", ["secret"], 1]}),
]

_KEYS = [*File.model_fields, *Request.model_fields, "when", "call", "matching", "occurrence", "meanwhile", "any"]
_VALUES = [
    *(None, True, False, 0, 1, 2, 3, -1, 20, 300, 10**30, 1.5, float("inf"), [], {}, [[]], _PLACE, _PAUSE, _SCHEDULE),
    *("", "A", "step-1", "after", "db.any", "provider.capture", "createCharge", "charge.succeeded", "refund", "\ud800"),
    *("Infinity", "NaN", "1e999999", "(", "a{99999999999}", "(" * 2000, "[" * 2000, "(?i)(?a)(?u)", "[[a]"),
    *Verb,
    *Event,
    *Forgery,
    *CallOutcome,
]


def edited(examples: list[dict], data: bytes) -> object:
    """The first byte picks an example. Each three after it pick a place, what to do there, and a value."""
    document = _copy(examples[sum(data[:1]) % len(examples)])
    for start in range(1, min(len(data) - 2, 30), 3):
        where, what, which = data[start : start + 3]
        places = list(_places(document)) or [(document, "summary")]
        holder, key = places[where % len(places)]
        value = _copy(_VALUES[which]) if which < len(_VALUES) else data[start + 3 :].decode(errors="replace")
        if what < 96:
            holder[key] = value
        elif isinstance(holder, list):
            holder.append(_copy(holder[key]) if what % 2 else value)
        elif what < 112:
            holder.pop(key, None)
        else:
            holder[_KEYS[what % len(_KEYS)]] = value
    return document


def _copy(value: object) -> object:
    return json.loads(json.dumps(value))


def _places(value: object) -> Iterator[tuple]:
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])
