"""The table that seems to hold a shop's orders, from its SQL or its models."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tillproof.drafting.survey import Survey
from tillproof.services.postgres import statements

# SQL often lies in a string of some other language, and may be another database's. So it is found, then scanned.
_CREATE_TABLE = re.compile(r'(?i)create table (?:if not exists )?(?:\w+\.)?"?(\w+)"?\s*\(')
_LONGEST_DEFINITION = 4000
_MODEL = re.compile(r"(?m)^class (\w+)\([\w.]*(?:Model|Base)\):\n((?:[ \t].*\n|\n)+)")
_BUILT = re.compile(r"""(?s)(?:Schema::create|createTable)\(\s*['"](\w+)['"](.{0,4000}?)\}\)""")
_PAID = ("paid", "completed", "complete", "captured", "succeeded", "confirmed", "fulfilled")


@dataclass(frozen=True)
class Orders:
    table: str
    columns: dict[str, str]
    """What tillproof calls each, and the shop's name for it."""
    statuses: dict[str, list[str]]
    children: dict[str, str]
    """Tables that refer to an order, each with the column that does."""


def of(survey: Survey, provider: str) -> Orders | None:
    # The earlier signs of a role are the surer ones.
    signs = {
        "payment": (
            rf"{provider}\w*id",
            r"(payment|intent|session|transaction|capture|provider)\w*id",
            rf"{provider}\w*",
            "payment",
        ),
        "status": ("status", "state", r"\w*status"),
        "amount": (r"(?!refund)\w*(cents|minor)",),
        "currency": ("currency",),
        "refunded": (r"refund\w*(cents|minor)",),
    }
    tables = dict(_tables(survey))

    def columns(table: str) -> dict[str, str]:
        found = {}
        for role, patterns in signs.items():
            if fitting := [name for sign in patterns for name in tables[table] if re.fullmatch(sign, name, re.I)]:
                found[role] = fitting[0]
        return found

    def likeness(table: str) -> int:
        return 2 * len({"payment", "status"} & set(columns(table))) + bool(re.search(r"(?i)(order|purchase)s?$", table))

    table = max(tables, key=likeness, default="")
    if not table or not likeness(table):
        return None
    words = [word for text in survey.texts.values() for word in re.findall(r"""['"]([A-Za-z]{4,12})['"]""", text)]
    created = (definition for text in survey.texts.values() for definition in _created(text))
    own = [literal for name, _, literals in created if name == table for literal in literals]
    if any(word.lower() == "paid" or word.lower().startswith("complete") for word in own):
        words = own

    def spelt(*meanings: str) -> list[str]:
        return next((sorted(found) for one in meanings if (found := {w for w in words if w.lower() == one})), [])

    statuses = {"paid": spelt(*_PAID), "failed": spelt("failed", "declined"), "refunded": spelt("refunded")}
    link = f"{table.rpartition('_')[2].removesuffix('s')}_id"
    children = {name: link for name, names in tables.items() if link in names and name != table}
    return Orders(table, columns(table), statuses, children)


def _created(text: str) -> Iterator[tuple[str, list[str], list[str]]]:
    """Each CREATE TABLE, with its columns and its literals."""
    _, *parts = _CREATE_TABLE.split(text)
    for table, rest in zip(parts[::2], parts[1::2], strict=True):
        columns, literals, depth, previous = [], [], 0, ","
        for token in statements.tokens(rest[:_LONGEST_DEFINITION]):
            depth += {"(": 1, ")": -1}.get(token.shown, 0)
            if depth < 0:
                break
            if depth == 0 and previous == "," and token.name:
                columns.append(token.shown.strip('"'))
            if token.literal:
                literals.append(token.literal)
            if token.shown != " ":
                previous = token.shown
        yield table, columns, literals


def _tables(survey: Survey) -> Iterator[tuple[str, list[str]]]:
    for file, text in survey.texts.items():
        for table, columns, _ in _created(text):
            yield table, columns
        for table, body in _BUILT.findall(text):
            yield table, re.findall(r"""\(\s*['"](\w+)['"]""", body)
        for model, body in _MODEL.findall(text) if file.endswith(".py") else ():
            named = re.search(r"""(?:__tablename__|db_table)\s*=\s*['"](\w+)""", body)
            application = f"{file.split('/')[-2]}_" if "django" in text and "/" in file else ""
            yield named[1] if named else application + model.lower(), re.findall(r"(?m)^    (\w+)\s*[:=]", body)
        for model, body in re.findall(r"(?ms)^model (\w+) {(.*?)^}", text) if file.endswith(".prisma") else ():
            yield model, re.findall(r"(?m)^\s+(\w+)\s", body)
