"""Placeholders such as {db.url}. Double braces, as in {{name}}, give the text {name}."""

import re
from collections.abc import Callable, Iterator, Mapping

from pydantic import JsonValue

SETTINGS = (
    "port",
    "shop.url",
    *(f"db.{key}" for key in ("url", "host", "port", "name", "user", "password", "path")),
    "smtp.host",
    "smtp.port",
)
REDIS = ("redis.url", "redis.host", "redis.port")
BUYER = ("buyer.email", "buyer.name", "buyer.id")
PAYMENT = ("payment.id",)
SUBSCRIPTION = ("subscription.id",)
REFUND = ("refund.amount", "refund.minor", "refund.id")

_NAME = r"[A-Za-z_]\w*(?:\.\w+)*"
_PLACEHOLDER = re.compile(rf"\{{(\{{{_NAME}\}})\}}|\{{({_NAME})\}}")

Values = Mapping[str, JsonValue]


def names(template: JsonValue) -> Iterator[str]:
    if isinstance(template, str):
        yield from (found[2] for found in _PLACEHOLDER.finditer(template) if found[2])
    elif isinstance(template, dict):
        yield from names([*template, *template.values()])
    elif isinstance(template, list):
        for item in template:
            yield from names(item)


def literals(template: str) -> list[str]:
    """The text around its placeholders."""
    return re.split(rf"(?<!\{{)\{{{_NAME}\}}", template)


def literal(text: str) -> str:
    """The template that gives this text."""
    return re.sub(rf"\{{{_NAME}\}}", r"{\g<0>}", text)


def fill(template: str, values: Values, escape: Callable[[str], str] = str) -> str:
    """Values are put in once, so that braces in a shop's text stay text. Other braces are left for the shell."""

    def replace(found: re.Match[str]) -> str:
        return found[1] or (escape(str(values[found[2]])) if found[2] in values else found[0])

    return _PLACEHOLDER.sub(replace, template)


def fill_json(template: JsonValue, values: Values) -> JsonValue:
    """A string that is one placeholder keeps its value's type, so that a saved number is sent as a number."""
    if isinstance(template, str):
        whole = _PLACEHOLDER.fullmatch(template)
        return values[whole[2]] if whole and whole[2] in values else fill(template, values)
    if isinstance(template, dict):
        return {fill(key, values): fill_json(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill_json(item, values) for item in template]
    return template
