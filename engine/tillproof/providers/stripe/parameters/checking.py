"""Refuses a parameter that Stripe would refuse, and declines to guess at one that is not simulated.

Stripe gives a new parameter to its older API versions too, so none is ever too new for a version.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.parameters.published import NEWEST, OLDEST, PUBLISHED
from tillproof.providers.stripe.parameters.simulated import EXCEPTIONS, SIMULATED

# The SDK also drops parameters that still work. These are the ones that Stripe is known to refuse, and since when.
_REMOVED = {
    "payment_method_types": "2026-09-30",
    "coupon": "2025-09-30",
    **{f"line_items.{name}": "2022-08-01" for name in ("amount", "currency", "description", "images", "name")},
}
# Stripe takes these from some accounts, or in versions before the oldest that has types.
_UNPUBLISHED = ("account_balance", "allowed_source_types", "include", "level3", "plan", "save_source_to_customer")
_ASKS_NOTHING = ("", "false", "False", "never")


@dataclass(frozen=True)
class _Parameter:
    last_version: str
    inner: dict[str, "_Parameter"] = field(default_factory=dict)


@dataclass(frozen=True)
class _Given:
    name: str
    """As it was sent: `line_items[0][quantity]`."""
    path: str
    """As it is listed: `line_items.quantity`."""
    value: Json | str
    known: _Parameter | None


def check(operation: str, form: Json, version: str | None) -> Json:
    """Gives the form, less what only declines a feature that is not simulated.

    `version` is None if neither the request nor the target names one, so that it could be any.
    """
    every = list(_walk({key: value for key, value in form.items() if key != "expand"}, _published(operation), "", ""))
    for given in every:
        if refusal := _refusal(operation, given, version):
            raise refusal
    for given in every:
        if not _is_simulated(operation, given, version):
            raise NotSimulated(f"the parameter `{given.name[:100]}` ({operation})")
    return {key: value for key, value in form.items() if key in ("expand", *SIMULATED[operation].split())}


def _refusal(operation: str, given: _Given, version: str | None) -> Refusal | None:
    if given.known is None:
        is_refused = given.path not in _UNPUBLISHED and (version is None or _is_published(version))
    else:
        since = _REMOVED.get(given.path)
        is_refused = bool(version and since and given.known.last_version <= since <= version)
    if not is_refused:
        return None
    if given.known and given.path == "payment_method_types" and operation.startswith("payment_intent "):
        message = "This API version has no payment_method_types. Use allowed_payment_method_types."
        return Refusal(message, code="payment_method_types_no_longer_supported", param=given.name)
    return Refusal(f"Received unknown parameter: {given.name[:100]}", code="parameter_unknown", param=given.name[:100])


def _is_published(version: str) -> bool:
    """A preview has parameters of its own."""
    return OLDEST <= version[:10] <= NEWEST and "preview" not in version and ";" not in version


def _is_simulated(operation: str, given: _Given, version: str | None) -> bool:
    if given.known is None:
        return False
    if _asks_nothing(given.value) and not operation.endswith(" list"):
        return True
    is_dropped = version is not None and given.known.last_version < min(version[:10], NEWEST)
    is_listed = given.path.partition(".")[0] in SIMULATED[operation].split() and not EXCEPTIONS.fullmatch(given.path)
    return is_listed and (not is_dropped or given.path in _REMOVED)


def _asks_nothing(value: Json | str) -> bool:
    """As `automatic_tax[enabled]=false`."""
    return value in _ASKS_NOTHING if isinstance(value, str) else all(map(_asks_nothing, value.values()))


def _walk(form: Json, holder: _Parameter, name: str, path: str) -> Iterator[_Given]:
    for key, value in form.items():
        inner_name = f"{name}[{key}]" if name else key
        listed = "*" if "*" in holder.inner else key
        is_item = bool(path) and listed.isdigit()
        known = holder if is_item else holder.inner.get(listed)
        inner_path = path if is_item else f"{path}.{listed}".removeprefix(".")
        yield _Given(inner_name, inner_path, value, known)
        if known and isinstance(value, dict):
            yield from _walk(value, known, inner_name, inner_path)


@cache
def _published(operation: str) -> _Parameter:
    latest = _Parameter(NEWEST)
    holders = [latest]
    for word in re.findall(r"[\[\]]|[^\s\[\]]+", PUBLISHED[operation]):
        if word == "[":
            holders.append(latest)
        elif word == "]":
            holders.pop()
        else:
            name, _, last_version = word.partition("<")
            latest = holders[-1].inner[name] = _Parameter(last_version or holders[-1].last_version)
    return holders[0]
