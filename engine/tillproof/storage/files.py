"""Reads and writes one JSON file of a stored format, and brings an older format up to date."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from tillproof.errors import BadInput
from tillproof.storage import convert, ownership
from tillproof.storage.format1 import Schema
from tillproof.targets import limits

Document = dict[str, Any]

FORMAT = 1
MIGRATIONS: dict[int, Callable[[Document], Document]] = {}
"""For each earlier format, what turns one of its documents into one of the next format."""

_Schema = TypeVar("_Schema", bound=Schema)
_Record = TypeVar("_Record")


def read(file: Path, what: str) -> Document:
    try:
        document: object = limits.read_json(file, limits.SAVED)
    except ValueError as error:
        raise BadInput(f"{file} is not {what}: {error}.") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise BadInput(f"{file} is not {what}: it has no `format`.")
    if document["format"] > FORMAT:
        raise BadInput(f"{file} has format {document['format']}, and this tillproof reads {FORMAT}. Upgrade tillproof.")
    while (version := document["format"]) in MIGRATIONS:
        document = MIGRATIONS[version](document) | {"format": version + 1}
    return document


def validated(schema: type[_Schema], document: object, file: Path, what: str) -> _Schema:
    try:
        return schema.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(f"{file} is not {what}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


def read_record(file: Path, what: str, schema: type[Schema], kind: type[_Record]) -> _Record:
    return convert.load(validated(schema, read(file, what), file, what), kind)


def write(file: Path, document: Document, indent: int | None = None) -> None:
    ownership.write(file, json.dumps(document, indent=indent).encode() + b"\n")


def write_record(file: Path, schema: type[Schema], record: object, indent: int | None = None) -> None:
    write(file, {"format": FORMAT, **convert.dump(schema, record)}, indent)
