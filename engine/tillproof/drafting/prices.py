"""Prices that a shop made on its provider's own pages. The code has only their ids, so the rest is a guess."""

import re
from collections.abc import Iterable, Iterator

from tillproof.drafting import reach, toml
from tillproof.drafting.survey import Survey
from tillproof.providers.registry import PROVIDERS

_NAMES_A_PRICE = re.compile(r"(^|_)PRICE(_|$)|_PLAN_ID($|_)")
_NAMES_AN_AMOUNT = re.compile(r"CENTS|AMOUNT|CURRENCY|_(MIN|MAX|USD|EUR)\b")
_YEARLY = re.compile(r"(?i)year|annual")
_MOST = 12


def in_variables(names: Iterable[str], provider: str) -> dict[str, str]:
    """An id for each of those variables that seems to hold one."""
    own = (name for name in names if _NAMES_A_PRICE.search(name) and not _NAMES_AN_AMOUNT.search(name))
    return {name: f"price_{name.lower()}" for name in own if PROVIDERS[provider].signs.price_id}


def lines(survey: Survey, provider: str, given: Iterable[str]) -> Iterator[str]:
    pattern = PROVIDERS[provider].signs.price_id
    written = [name for text in survey.code.values() for name in re.findall(pattern, text)] if pattern else []
    if not (names := list(dict.fromkeys((*given, *written)))[:_MOST]):
        return
    recurs = reach.subscribes(survey, provider)
    yield f"[{provider}.prices]"
    once = " One that is paid once has no `interval`" if recurs else ""
    yield toml.todo(f"these amounts, in minor units, are made up. Give the real ones.{once}")
    for place, name in enumerate(names, 1):
        interval = {"interval": "year" if _YEARLY.search(name) else "month"} if recurs else {}
        yield toml.pair(name, {"amount": 1000 * place + 99, "currency": "usd", **interval})
