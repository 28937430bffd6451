"""The table that seems to hold a shop's orders, from its SQL or its models."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tillproof.drafting.survey import Survey

_CREATED = re.compile(r'(?is)create table (?:if not exists )?(?:\w+\.)?"?(\w+)"?\s*\((.{0,4000}?)\)\s*(?:;|[`"\']|$)')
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
    signs = {
        "payment": rf"{provider}\w*id|(payment|intent|session|transaction|capture|provider)\w*id|{provider}\w*|payment",
        "status": r"status|state|\w*status",
        "amount": r"(?!refund)\w*(cents|minor)",
        "currency": r"currency",
        "refunded": r"refund\w*(cents|minor)",
    }
    tables = dict(_tables(survey))

    def columns(table: str) -> dict[str, str]:
        found = {}
        for role, sign in signs.items():
            # The earlier alternatives of a sign are the surer ones.
            fitting = (
                name
                for one in re.split(r"\|(?![^(]*\))", sign)
                for name in tables[table]
                if re.fullmatch(one, name, re.I)
            )
            found[role] = next(fitting, "")
        return {role: name for role, name in found.items() if name}

    def likeness(table: str) -> int:
        return 2 * len({"payment", "status"} & set(columns(table))) + bool(re.search(r"(?i)(order|purchase)s?$", table))

    table = max(tables, key=likeness, default="")
    if not table or not likeness(table):
        return None
    words = [word for text in survey.texts.values() for word in re.findall(r"""['"]([A-Za-z]{4,12})['"]""", text)]
    own = " ".join(found[2] for text in survey.texts.values() for found in _CREATED.finditer(text) if found[1] == table)
    words = re.findall(r"'(\w+)'", own) if re.search(r"(?i)'paid'|'complete", own) else words

    def spelt(*meanings: str) -> list[str]:
        return next((sorted(found) for one in meanings if (found := {w for w in words if w.lower() == one})), [])

    statuses = {"paid": spelt(*_PAID), "failed": spelt("failed", "declined"), "refunded": spelt("refunded")}
    link = f"{table.rpartition('_')[2].removesuffix('s')}_id"
    children = {name: link for name, names in tables.items() if link in names and name != table}
    return Orders(table, columns(table), statuses, children)


def _tables(survey: Survey) -> Iterator[tuple[str, list[str]]]:
    for file, text in survey.texts.items():
        for table, body in _CREATED.findall(text):
            yield table, re.findall(r'(?:^|,)\s*"?(\w+)"?\s+\w', body)
        for table, body in _BUILT.findall(text):
            yield table, re.findall(r"""\(\s*['"](\w+)['"]""", body)
        for model, body in _MODEL.findall(text) if file.endswith(".py") else ():
            named = re.search(r"""(?:__tablename__|db_table)\s*=\s*['"](\w+)""", body)
            application = f"{file.split('/')[-2]}_" if "django" in text and "/" in file else ""
            yield named[1] if named else application + model.lower(), re.findall(r"(?m)^    (\w+)\s*[:=]", body)
        for model, body in re.findall(r"(?ms)^model (\w+) {(.*?)^}", text) if file.endswith(".prisma") else ():
            yield model, re.findall(r"(?m)^\s+(\w+)\s", body)
