"""Customer search, in Stripe's query language. It finds a new customer at once, where Stripe may take a minute."""

import operator
import re

from tillproof.providers.interface import Json, NotSimulated
from tillproof.providers.stripe.errors import Refusal
from tillproof.providers.stripe.forms import Params

_QUOTED = r"""(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*")"""
_CLAUSE = re.compile(
    rf"(?P<negated>-)?(?:(?P<field>created|email|name|phone)|metadata\[(?P<key>{_QUOTED})\])"
    rf"\s*(?P<test>[:~=]|[<>]=?)\s*(?P<value>{_QUOTED}|\d{{1,15}}|null)(?:\s+(?P<joint>AND|OR)\b)?\s*",
    re.IGNORECASE,
)
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def search(customers: list[Json], params: Params, url: str) -> Json:
    params.require("query")
    clauses = _clauses(str(params.text("query")).strip())
    joints = {(clause["joint"] or "AND").upper() for clause in clauses[:-1]}
    if len(joints) > 1:
        raise Refusal("A query cannot mix AND and OR.", param="query")
    combine = any if "OR" in joints else all
    found = [one for one in customers if combine(_holds(clause, one) != bool(clause["negated"]) for clause in clauses)]
    start = params.integer("page")
    end = start + params.integer("limit", 10, least=1)
    has_more = end < len(found)
    return {
        "object": "search_result",
        "data": found[start:end],
        "has_more": has_more,
        "next_page": str(end) if has_more else None,
        "url": url,
    }


def _clauses(query: str) -> list[re.Match[str]]:
    clauses, position = [], 0
    while position < len(query):
        if (clause := _CLAUSE.match(query, position)) is None:
            raise NotSimulated(f"the search `{query[:80]}`")
        clauses.append(clause)
        position = clause.end()
    return clauses


def _holds(clause: re.Match[str], customer: Json) -> bool:
    held = customer["metadata"].get(_unquoted(clause["key"])) if clause["key"] else customer[clause["field"].lower()]
    if clause["value"].lower() == "null" or held is None:
        return clause["value"].lower() == "null" and held is None
    wanted = _unquoted(clause["value"]).lower()
    if compare := _COMPARISONS.get(clause["test"]):
        return isinstance(held, int) and wanted.isdecimal() and compare(held, int(wanted[:15]))
    return wanted in str(held).lower() if clause["test"] == "~" else wanted == str(held).lower()


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in "'\"" else text
