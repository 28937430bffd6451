"""Reads the values in a row, or in a prepared statement's parameters, as text. No I/O."""

from collections.abc import Sequence
from typing import NamedTuple

from pymysql.constants import FIELD_TYPE as TYPE

from tillproof.services.mariadb.packets import Reader

_INTEGERS = {TYPE.TINY: 1, TYPE.SHORT: 2, TYPE.YEAR: 2, TYPE.LONG: 4, TYPE.INT24: 4, TYPE.LONGLONG: 8}
_TIMES = (TYPE.DATE, TYPE.DATETIME, TYPE.TIMESTAMP, TYPE.TIME)
_LONGEST = 255
"""No id is longer."""


class Type(NamedTuple):
    code: int
    is_unsigned: bool


def of_text_row(payload: bytes, count: int) -> list[str | None]:
    reader = Reader(payload)
    return [_text(reader.string()) for _ in range(count)]


def of_binary_row(payload: bytes, types: Sequence[Type]) -> list[str | None]:
    reader = Reader(payload, 1)
    return binary(reader, types, reader.number((len(types) + 9) // 8) >> 2)


def binary(reader: Reader, types: Sequence[Type], nulls: int) -> list[str | None]:
    """`nulls` has a bit for each. Times and fractions, which are nobody's id, read as None too."""
    return [None if nulls >> place & 1 else _value(reader, kind) for place, kind in enumerate(types)]


def _value(reader: Reader, kind: Type) -> str | None:
    if kind.code in _INTEGERS:
        return str(reader.number(_INTEGERS[kind.code], signed=not kind.is_unsigned))
    if kind.code == TYPE.DOUBLE:  # how mysql2 sends every number
        number = memoryview(reader.take(8)).cast("d")[0]
        return str(int(number)) if number.is_integer() else None
    if kind.code in (TYPE.FLOAT, TYPE.NULL):
        reader.take(4 if kind.code == TYPE.FLOAT else 0)
        return None
    text = _text(reader.string())
    return None if kind.code in _TIMES else text


def _text(cell: bytes | None) -> str | None:
    return None if cell is None or len(cell) > _LONGEST else cell.decode(errors="replace")
