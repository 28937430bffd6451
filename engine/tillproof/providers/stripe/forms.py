"""Stripe's form encoding, as in `line_items[0][quantity]=1`, and typed reading of what it held."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Any
from urllib.parse import parse_qsl

from tillproof.providers.interface import Json
from tillproof.providers.stripe.errors import Refusal

_DEEPEST, _MOST_FIELDS = 10, 5000
_KEY = re.compile(r"([^\[\]]+)((?:\[[^\[\]]*\])*)")
_FLAGS = ("active", "allow_promotion_codes", "enabled", "moto", "optional", "require_cvc_recollection", "shippable")
_NUMBERS = ("balance", "maximum", "maximum_length", "minimum", "minimum_length", "next_invoice_sequence", "quantity")
_TABLES = ("after_expiration", "card", "consent_collection", "name_collection", "payment_method_options")


def decode(text: str) -> Json:
    """A list stays a table keyed by position, since only the endpoint knows which it wants."""
    try:
        pairs = parse_qsl(text, keep_blank_values=True, max_num_fields=_MOST_FIELDS)
    except ValueError:
        raise Refusal("The request has too many parameters.") from None
    form: Json = {}
    for key, value in pairs:
        found = _KEY.fullmatch(key)
        names = [found[1], *re.findall(r"\[([^\]]*)\]", found[2])] if found else []
        if not 0 < len(names) <= _DEEPEST:
            raise Refusal(f"Invalid parameter name: {key[:100]}")
        holder = form
        for name in names[:-1]:
            holder = holder.setdefault(name or _next_place(holder), {})
            if not isinstance(holder, dict):
                raise Refusal(f"Invalid object: {key[:100]}")
        holder[names[-1] or _next_place(holder)] = value
    return form


def _next_place(holder: Json) -> str:
    """For `[]`. Numbered items need not start at 0, and must not be written over."""
    return next(name for number in count(len(holder)) if (name := str(number)) not in holder)


@dataclass(frozen=True)
class Params:
    form: Json
    path: str = ""

    def __contains__(self, key: str) -> bool:
        return bool(self.form.get(key))

    def name(self, key: str) -> str:
        return f"{self.path}[{key}]" if self.path else key

    def require(self, *keys: str) -> None:
        for key in keys:
            if key not in self:
                raise Refusal(
                    f"Missing required param: {self.name(key)}.", code="parameter_missing", param=self.name(key)
                )

    def text(self, key: str, *allowed: str) -> str | None:
        value = self.form.get(key) or None
        if value is not None and (not isinstance(value, str) or (allowed and value not in allowed)):
            raise self._invalid(key, " or ".join(allowed) or "a string")
        return value

    def flag(self, key: str) -> bool:
        return self.text(key, "true", "false", "True", "False", "1", "0") in ("true", "True", "1")

    def integer(self, key: str, default: int = 0, least: int = 0) -> int:
        value = self.text(key)
        if value is not None and not (re.fullmatch(r"[0-9]{1,15}", value) and int(value) >= least):
            raise self._invalid(key, f"an integer of at least {least}", code="parameter_invalid_integer")
        return default if value is None else int(value)

    def table(self, key: str) -> "Params":
        value = self.form.get(key) or {}
        if not isinstance(value, dict):
            raise self._invalid(key, "an object or an array")
        return Params(value, self.name(key))

    def tables(self, key: str) -> list["Params"]:
        items = self.table(key)
        return [items.table(position) for position in items.form]

    def texts(self, key: str) -> list[str]:
        items = self.table(key)
        return [text for position in items.form if (text := items.text(position))]

    def metadata(self, before: Json | None = None) -> Json:
        """An empty value removes its key, and an empty `metadata` removes them all."""
        given = self.table("metadata")
        merged = {} if self.form.get("metadata") == "" else dict(before or {})
        for key in given.form:
            merged[key] = given.text(key)
            if len(key) > 40 or len(merged[key] or "") > 500:
                raise given._invalid(key, "at most 500 characters, under a key of at most 40")
        return {key: value for key, value in merged.items() if value is not None}

    def echoed(self, *keys: str) -> Json:
        """Those of the keys that were given, to be shown again as they came."""
        return {key: self._typed(key) for key in keys if key in self.form}

    def as_fields(self, metadata: Json, but: tuple[str, ...] = ()) -> Json:
        """All that was given, for an object that had that metadata."""
        keys = (key for key in self.form if key not in ("expand", "metadata", *but))
        return {**self.echoed(*keys), "metadata": self.metadata(metadata)}

    def _typed(self, key: str) -> object:
        """A form holds only text, so the name says what is a flag, a number or a table."""
        value = self.form[key]
        if not value:
            return None
        if key in _FLAGS:
            return self.flag(key)
        if isinstance(value, str) and key not in _TABLES:
            return int(value) if key in _NUMBERS and re.fullmatch(r"-?[0-9]{1,15}", value) else value
        table = self.table(key)
        items = table.echoed(*table.form)
        return list(items.values()) if all(map(str.isdigit, items)) and key not in _TABLES else items

    def _invalid(self, key: str, wanted: str, **fields: Any) -> Refusal:
        return Refusal(f"Invalid {self.name(key)}: it must be {wanted}.", param=self.name(key), **fields)
