"""Converts between the engine's records and their stored schemas, field by field.

A record that no longer matches its schema raises Mismatch at first use, so no value is ever dropped.
"""

from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from enum import EnumType
from functools import reduce
from operator import or_
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args, get_origin, get_type_hints

from tillproof.storage.format1 import Schema

RENAMED = {"Case.mishaps": "call_outcomes", "Search.exhibits": "confirmations"}
"""The engine's name for a stored key, where the two differ."""

_Record = TypeVar("_Record")


class Mismatch(TypeError):
    """Our own bug: the engine has changed, and the stored format has not been told."""


class _Converter(NamedTuple):
    load: Callable[[Any], Any]
    dump: Callable[[Any], Any]


def load(stored: Schema, kind: type[_Record]) -> _Record:
    return cast(_Record, _of_record(type(stored), kind).load(stored))


def dump(schema: type[Schema], record: object) -> dict[str, Any]:
    """The record as JSON, with the schema's keys in the schema's order."""
    return cast(dict[str, Any], _of_record(schema, type(record)).dump(record))


_KNOWN: dict[tuple[type, type], _Converter] = {}


def _of_record(schema: type[Schema], kind: type) -> _Converter:
    if (schema, kind) in _KNOWN:
        return _KNOWN[schema, kind]
    plan: list[tuple[str, str, str, _Converter | None]] = []

    def load(stored: Schema) -> object:
        # Filled in as pickle does it, since a frozen record's __init__ would double the time that reading takes.
        record: object = object.__new__(kind)
        given, values = vars(stored), vars(record)
        for name, _, attribute, one in plan:
            values[attribute] = one.load(given[name]) if one else given[name]
        return record

    def dump(record: object) -> object:
        values = vars(record)
        return {key: one.dump(values[attribute]) if one else values[attribute] for _, key, attribute, one in plan}

    # Known before its fields are, since an action may hold other actions.
    _KNOWN[schema, kind] = _Converter(load, dump)
    try:
        plan += _plan(schema, kind)
    except Mismatch:
        _KNOWN.clear()
        raise
    return _KNOWN[schema, kind]


def _plan(schema: type[Schema], kind: type) -> list[tuple[str, str, str, _Converter | None]]:
    """For each field: its name in the schema, in the file and in the record, and how to convert it."""
    if hasattr(kind, "__post_init__"):
        raise Mismatch(f"{kind.__name__} has a __post_init__, which reading would pass over.")
    stored_types, types = get_type_hints(schema), get_type_hints(kind)
    keys = {name: field.alias or name for name, field in schema.model_fields.items()}
    attributes = {name: RENAMED.get(f"{schema.__name__}.{key}", key) for name, key in keys.items()}
    if unmatched := set(attributes.values()) ^ {field.name for field in fields(kind)}:
        raise Mismatch(
            f"{kind.__name__} and its schema differ in {sorted(unmatched)}. List a renamed field in "
            "storage.convert.RENAMED. Add a new one to the schema, with a default."
        )
    return [
        (name, keys[name], attribute, _of_type(stored_types[name], types[attribute], f"{kind.__name__}.{attribute}"))
        for name, attribute in attributes.items()
    ]


def _of_type(stored: Any, engine: Any, place: str) -> _Converter | None:
    """None where the value is the same on both sides."""
    stored_parts, parts = get_args(stored), get_args(engine)
    if stored == getattr(engine, "__supertype__", engine):
        return None
    if type(None) in stored_parts and type(None) in parts:
        return _optional(_of_type(stored_parts[0], reduce(or_, parts[:-1]), place))
    if get_origin(stored) is Literal:
        return _of_enums(stored_parts, parts or (engine,), place)
    if get_origin(stored) is tuple and get_origin(engine) is frozenset:
        return _of_set(_repeated(_of_type(stored_parts[0], parts[0], place)) or _Converter(tuple, list))
    if get_origin(stored) is tuple and get_origin(engine) in (tuple, Sequence):
        if stored_parts[-1] is ... and parts[1:] in ((), (...,)):
            return _repeated(_of_type(stored_parts[0], parts[0], place))
        if len(stored_parts) == len(parts):
            return _pairwise([_of_type(one, other, place) for one, other in zip(stored_parts, parts, strict=True)])
    if isinstance(stored, type) and isinstance(engine, type):
        if issubclass(stored, Schema) and is_dataclass(engine):
            return _of_record(stored, engine)
        if stored is str and issubclass(engine, str) and not isinstance(engine, EnumType):
            return _Converter(engine, str)
    raise Mismatch(f"{place} is {engine}, and is stored as {stored}.")


def _of_enums(values: tuple[str, ...], enums: tuple[Any, ...], place: str) -> _Converter:
    members: dict[str, Any] = {}
    for enum in enums:
        members |= {member.value: member for member in get_args(enum) or getattr(enum, "__members__", {}).values()}
    if unmatched := set(values) ^ set(members):
        raise Mismatch(f"{place} and its schema differ in the values {sorted(unmatched)}.")
    return _Converter(members.__getitem__, str)


def _optional(inner: _Converter | None) -> _Converter | None:
    return inner and _Converter(
        lambda stored: None if stored is None else inner.load(stored),
        lambda value: None if value is None else inner.dump(value),
    )


def _repeated(item: _Converter | None) -> _Converter | None:
    return item and _Converter(lambda stored: tuple(map(item.load, stored)), lambda value: list(map(item.dump, value)))


def _of_set(items: _Converter) -> _Converter:
    return _Converter(lambda stored: frozenset(items.load(stored)), lambda value: items.dump(sorted(value)))


def _pairwise(items: list[_Converter | None]) -> _Converter:
    return _Converter(
        lambda stored: tuple(item.load(one) if item else one for item, one in zip(items, stored, strict=True)),
        lambda value: [item.dump(one) if item else one for item, one in zip(items, value, strict=True)],
    )
