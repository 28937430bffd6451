"""Takes the secrets out of a test's settings. The stand-in gets each back from its environment."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Any

from tillproof.redaction import scanner, settings
from tillproof.redaction.redactor import Redactor
from tillproof.targets import secrets
from tillproof.targets.schema import TargetFile

_PLAIN = ("save", "key_header", "placeholders")
# The stand-in has a use of its own for these.
_RESERVED = re.compile(r"PG[A-Z]+|MYSQL_(HOST|TCP_PORT|USER|PWD)|PATH|HOME|\d.*")


@dataclass(frozen=True)
class Variable:
    name: str
    value: str
    place: str
    """Of its value, in the target file."""


def extracted(config: dict[str, Any], spec: TargetFile, redactor: Redactor) -> tuple[dict[str, Any], list[Variable]]:
    """The settings with `{env.NAME}` for each secret, and the variables that they then need."""
    given = sorted(secrets.settings_of(spec), key=lambda setting: not setting[0].startswith("shop.env."))
    variables: dict[str, Variable] = {}

    def placeholder(value: str) -> str:
        if value not in variables:
            place, key = next(((place, key) for place, key, text in given if value in text), ("", "secret"))
            stem = re.sub(r"\W+", "_", key, flags=re.ASCII).upper()
            if _RESERVED.fullmatch(stem):
                stem = f"SHOP_{stem}"
            elif not place.startswith("shop.env.") and not settings.names_a_secret(key):
                stem = f"{stem}_SECRET"
            taken = {variable.name for variable in variables.values()}
            names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
            variables[value] = Variable(next(name for name in names if name not in taken), value, place)
        return f"{{env.{variables[value].name}}}"

    def without(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: item if name in _PLAIN else without(name, item) for name, item in value.items()}
        if isinstance(value, list):
            return [without(key, item) for item in value]
        if not isinstance(value, str):
            return value
        # A short or plain secret is known only by the name that it is under.
        named = [(at := value.rindex(part), at + len(part)) for part in secrets.secret_parts(key, value)]
        # In a flow, an address or a card is what a test buyer types, and no made-up value would pass for it.
        named += scanner.personal(value) if key in ("orders", "where", "never") else ()
        found = redactor.in_setting(value, named)
        for start, end in reversed(found):
            value = value[:start] + placeholder(value[start:end]) + value[end:]
        return value

    clean = without("", config)
    return clean | {"secrets": {one.name: one.place for one in variables.values()}}, list(variables.values())
