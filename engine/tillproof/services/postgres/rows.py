"""Tells the one row that a statement is about, where its text leaves no doubt."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from zlib import crc32

from pglast import ast, enums, parser

from tillproof.search.traces import Row
from tillproof.services.postgres import statements
from tillproof.services.postgres.reach import Reach

_LONGEST = 2000


@dataclass(frozen=True)
class _Query:
    """A SELECT, UPDATE or DELETE of one table."""

    table: str
    equalities: tuple[tuple[str, int | str], ...]
    """Columns that its WHERE fixes, each to a literal or to the parameter of that number."""
    sets: frozenset[str]


def row_of(sql: str, parameters: Sequence[str | None], reach: Reach) -> Row | None:
    query = _parsed(sql) if len(sql) < _LONGEST and sql.isascii() else None
    if query is None or query.sets & reach.unique[query.table]:
        return None
    for column, given in query.equalities:
        value = given if isinstance(given, str) else dict(enumerate(parameters, 1)).get(given)
        if value and column in reach.keys[query.table]:
            # A number or a UUID can be written in several ways.
            plain = re.sub(r"\W", "", value).lower().lstrip("0")
            return Row(query.table, column, crc32(plain.encode()))
    return None


@lru_cache(maxsize=1024)
def _parsed(sql: str) -> _Query | None:
    selects = sum(token.shown.lower() in ("select", "table") for token in statements.tokens(sql))
    with suppress(parser.ParseError, RecursionError):
        parsed = parser.parse_sql(sql)
        query: Any = parsed[0].stmt if len(parsed) == 1 else None
        sets: Sequence[Any]
        if isinstance(query, ast.SelectStmt) and selects == 1:
            sources, sets = query.fromClause or (), ()
        elif isinstance(query, ast.UpdateStmt) and not selects:
            sources, sets = (query.relation, *(query.fromClause or ())), query.targetList or ()
        elif isinstance(query, ast.DeleteStmt) and not selects:
            sources, sets = (query.relation, *(query.usingClause or ())), ()
        else:
            return None
        if len(sources) == 1 and isinstance(sources[0], ast.RangeVar) and not query.withClause:
            equalities = tuple(_equalities(query.whereClause))
            return _Query(str(sources[0].relname), equalities, frozenset(target.name for target in sets))
    return None


def _equalities(condition: Any) -> Iterator[tuple[str, int | str]]:
    match condition:
        case ast.BoolExpr(boolop=enums.BoolExprType.AND_EXPR, args=[*parts]):
            for part in parts:
                yield from _equalities(part)
        case ast.A_Expr(
            kind=enums.A_Expr_Kind.AEXPR_OP,
            name=[ast.String(sval="=")],
            lexpr=ast.ColumnRef(fields=[*_, ast.String(sval=str(column))]),
        ):
            match condition.rexpr:
                case ast.ParamRef(number=int(number)):
                    yield column, number
                case ast.A_Const(val=ast.Integer(ival=literal) | ast.String(sval=literal)):
                    yield column, str(literal)
