"""Tells the one row that a statement is about, where its text leaves no doubt."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from zlib import crc32

from tillproof.search.traces import Row
from tillproof.services.mariadb import statements
from tillproof.services.mariadb.catalog import Catalog, Table
from tillproof.services.mariadb.statements import Token

_UNCLEAR = {"or", "xor", "|", "not", "!", "between", "case", "join", "union", "using", "@"}
_AFTER_A_CONDITION = {"and", "limit", "order", "for", "lock", ";", ""}


def row_of(sql: str, parameters: Sequence[str | None], table: Table) -> Row | None:
    tokens = list(_bound(sql, parameters))
    words = [_word(token) for token in tokens]
    if "where" not in words or "select" in words[1:] or not _UNCLEAR.isdisjoint(words) or not sql.isascii():
        return None
    where = words.index("where")
    # The table alone, with no second copy of it.
    is_alone = words[2:3] == ["set"] if words[0] == "update" else words[where - 2] == "from"
    if not is_alone or table.unique & _assigned(sql):
        return None
    for condition in _conditions(tokens[where + 1 :]):
        if len(condition) == 5 and condition[1].shown == ".":
            condition = condition[2:]
        if len(condition) == 3 and condition[0].name in table.keys and condition[1].shown == "=":
            column, value = table.columns[condition[0].name], condition[2]
            is_plain = re.fullmatch(r"\d{1,15}" if column.is_integer else r"[\w@. -]+", value.literal or "", re.ASCII)
            # Compared with a number, many texts are equal. A UUID can be written in several ways.
            if is_plain and (column.is_integer or (column.kind != "number" and not value.is_number)):
                plain = re.sub(r"\W", "", is_plain[0]).lower().lstrip("0")
                return Row(table.name.lower(), condition[0].name, crc32(plain.encode()))
    return None


def may_set_a_key(sql: str, tables: frozenset[str], catalog: Catalog) -> bool:
    """One that another table refers to."""
    assigned = _assigned(sql)
    return any(key.parent in tables and key.parents_column in assigned for key in catalog.foreign_keys)


def _assigned(sql: str) -> set[str]:
    """The columns that an UPDATE, or an INSERT's ON DUPLICATE KEY UPDATE, may set."""
    tokens = [token for token in statements.tokens(sql) if token.shown != " "]
    if not tokens or _word(tokens[0]) in ("select", "delete"):
        return set()
    words = [_word(token) for token in tokens]
    end = words.index("where") if words.count("where") == 1 and "select" not in words else len(tokens)
    return {token.name for token, following in pairwise(tokens[:end]) if following.shown in ("=", ":")}


def _bound(sql: str, parameters: Sequence[str | None]) -> Iterator[Token]:
    values = iter(parameters)
    for token in statements.tokens(sql):
        if token.shown == "?" and token.literal is None:
            value = next(values, None)
            yield Token("?", literal=value, is_number=(value or "").isdecimal())
        elif token.shown != " ":
            yield token


def _conditions(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """Those that AND joins, outside any brackets."""
    condition: list[Token] = []
    depth = 0
    for token in [*tokens, Token("")]:
        depth += {"(": 1, ")": -1}.get(token.shown, 0)
        if depth or _word(token) not in _AFTER_A_CONDITION:
            condition.append(token)
            continue
        yield condition
        condition = []
        if _word(token) != "and":
            return


def _word(token: Token) -> str:
    """A name in quotes is no keyword."""
    return token.shown.lower()
