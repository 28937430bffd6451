"""The stored formats stay as they are, whatever becomes of the engine's records."""

import json
from dataclasses import dataclass, make_dataclass
from enum import StrEnum
from typing import Literal

import pytest
from pydantic.json_schema import models_json_schema

from support import ROOT
from tillproof.commands.evaluation.evaluate import Exchange
from tillproof.commands.rejudge import Withdrawal
from tillproof.core.runs import Run
from tillproof.evaluation.trials import Judgement, Trial
from tillproof.storage import archive, convert, files, format1
from tillproof.storage.checkpoints import Finished

FORMATS = ROOT / "tests" / "formats"
RECORDS = {
    format1.Run: Run,
    format1.SavedFinding: archive.SavedFinding,
    format1.SavedSearch: archive.SavedSearch,
    format1.Withdrawal: Withdrawal,
    format1.Finished: Finished,
    format1.Trial: Trial,
    format1.Exchange: Exchange,
    format1.Judgement: Judgement,
}


def json_schema():
    tops = [*RECORDS, format1.Baseline, format1.Result, format1.BatchRow]
    return models_json_schema([(schema, "validation") for schema in tops])[1]["$defs"]


def filled(shape, definitions, inside=()):
    """A value with every key, and with nothing left empty."""
    if "$ref" in shape:
        name = shape["$ref"].rpartition("/")[2]
        return None if name == "Hold" and name in inside else filled(definitions[name], definitions, (*inside, name))
    if "anyOf" in shape:
        return filled(shape["anyOf"][0], definitions, inside)
    if "enum" in shape:
        return shape["enum"][-1]
    if "properties" in shape:
        return {key: filled(part, definitions, inside) for key, part in shape["properties"].items()}
    if shape.get("title") == "Variants" and inside.count("Measure") > 1:
        return []
    if shape["type"] == "array":
        return [filled(part, definitions, inside) for part in shape.get("prefixItems") or [shape["items"]]]
    text = f"{shape.get('title')} \ud800"
    return {"string": text, "integer": len(text), "number": 0.5, "boolean": True, "object": {"a": [1]}}[shape["type"]]


def test_format_1_is_as_it_was_published():
    assert json_schema() == json.loads((FORMATS / "schema-1.json").read_text())


@pytest.mark.parametrize(("schema", "kind"), RECORDS.items())
def test_every_stored_value_reaches_the_engine_and_comes_back(schema, kind, tmp_path):
    definitions = json_schema()
    text = json.dumps({"format": 1, **filled(definitions[schema.__name__], definitions)}) + "\n"
    (file := tmp_path / "given.json").write_text(text)
    files.write_record(tmp_path / "again.json", schema, files.read_record(file, "a sample", schema, kind))
    assert (tmp_path / "again.json").read_text() == text


def test_keys_that_an_older_file_lacks_get_the_defaults_of_the_format():
    run = archive.read_search(FORMATS / "1").search.runs[0]
    assert (run.case.placement, run.history.rules.measure.orders, run.verdicts[0].exercised) == ("spread", 1, True)


class Name(str):
    pass


Warm, Cold = StrEnum("Warm", ["red"]), StrEnum("Cold", ["blue"])


class Paint(format1.Schema):
    makers: tuple[str, ...] = ()
    colour: Literal["red", "blue"] | None = None


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"brands": tuple[str, ...], "colour": Warm | Cold | None}, "brands"),
        ({"makers": tuple[str, ...], "colour": Warm | Cold | None, "price": int}, "price"),
        ({"makers": tuple[str, ...]}, "colour"),
        ({"makers": tuple[str, ...], "colour": Warm | None}, "blue"),
        ({"makers": tuple[int, ...], "colour": Warm | Cold | None}, "Record.makers"),
    ],
)
def test_a_record_that_has_drifted_from_its_schema_is_refused(fields, words):
    with pytest.raises(convert.Mismatch, match=words):
        convert.load(Paint(), make_dataclass("Record", fields.items()))


def test_the_engine_may_have_names_and_types_of_its_own(monkeypatch):
    @dataclass
    class Record:
        colour: Warm | Cold | None
        brands: tuple[Name, ...]

    monkeypatch.setitem(convert.RENAMED, "Paint.makers", "brands")
    record = convert.load(Paint(makers=("a",), colour="blue"), Record)
    assert (type(record.brands[0]), type(record.colour)) == (Name, Cold)
    assert json.dumps(convert.dump(Paint, record)) == '{"makers": ["a"], "colour": "blue"}'


def test_an_earlier_format_is_migrated_as_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setitem(files.MIGRATIONS, 0, lambda document: {"new": document["old"]})
    (file := tmp_path / "old.json").write_text('{"format": 0, "old": 5}')
    assert files.read(file, "a sample") == {"format": 1, "new": 5}
