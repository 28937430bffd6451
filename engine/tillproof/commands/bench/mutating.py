"""Makes mutants of a corrected demo mechanically, with another project's operators and three of our own."""

import difflib
import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tillproof.commands.bench import subjects
from tillproof.errors import Undecided
from tillproof.execution import environment
from tillproof.machine import paths
from tillproof.sandbox.interface import Spec
from tillproof.sandbox.output import printed_by
from tillproof.targets.patches import Patch

_SEED = 1


@dataclass(frozen=True)
class _Tool:
    install: str
    command: str
    """Lists the mutants of the payment code: all but what starts the server and connects to the database."""


_PAYMENT_CODE = ("carts", "checkout", "expiry", "fulfilment", "orders", "paypal", "refunds", "reversals", "webhooks")
_TOOLS = {
    "demo-node": _Tool(
        "cd mutation && npm ci --ignore-scripts",
        "node mutation/list-mutants.js " + " ".join(f"src/{name}.js" for name in _PAYMENT_CODE),
    ),
    "demo-python": _Tool(
        "pip install --no-deps -r mutation/requirements.txt",
        "python mutation/list_mutants.py " + " ".join(f"bookshop/{name}.py" for name in _PAYMENT_CODE),
    ),
}
DEMOS = tuple(_TOOLS)

_ON_SQL = (
    # A lock is not taken.
    (r" FOR UPDATE( OF \w+)?", ""),
    # A condition always holds. Its parameter stays, or the statement would merely fail.
    (r"\b(WHERE|AND|WHEN) ([\w.]+ [=<] (now\(\) - interval )?('[^']*'|[\w$%()]+))", r"\1 (\2 OR true)"),
    # A transaction ends as soon as it has begun.
    (r"transaction\(async \((\w+)\) => \{", r"\g<0> await \1.query('COMMIT');"),
    (r"(with transaction\(\) as (\w+)):", r'\1, \2.execute("COMMIT"):'),
)


@dataclass(frozen=True)
class Mutation:
    demo: str
    name: str
    """Its file, and the line as it is after the change. So it outlasts changes to other lines."""
    patch: Patch
    is_on_sql: bool


def of_demo(demo: str, sandbox: str) -> list[Mutation]:
    """In a seeded order. A mutant that is added or removed moves no other."""
    found = []
    for file in _listed(demo, sandbox):
        name, text = file["name"], file["text"]
        on_sql = list(dropped_from_sql(text))
        names: Counter[str] = Counter()
        for changed in dict.fromkeys([*file["mutants"], *on_sql]):
            label = f"{name}: {_changed_line(text, changed)}"
            names[label] += 1
            label += f" [{names[label]}]" if names[label] > 1 else ""
            found.append(Mutation(demo, label, Patch(label, _diff(name, text, changed)), changed in on_sql))
    return sorted(found, key=lambda mutation: hashlib.sha256(f"{_SEED} {mutation.name}".encode()).digest())


def dropped_from_sql(text: str) -> Iterator[str]:
    for pattern, replacement in _ON_SQL:
        for found in re.finditer(pattern, text):
            yield text[: found.start()] + found.expand(replacement) + text[found.end() :]


def _listed(demo: str, sandbox: str) -> list[dict[str, Any]]:
    tool = _TOOLS[demo]
    with paths.scratch() as scratch:
        target = subjects.with_tool(scratch, demo, "mutation", "mutation", tool.install)
        with environment.opened(target, sandbox) as shop:
            spec = Spec(tuple(tool.command.split()), {}, shop.adapter.runtime, subjects.corrected(shop, demo).tree)
            finished, printed = printed_by(shop.sandbox, spec, shop.new_folder())
    if finished.code:
        raise Undecided(f"The mutants of {demo} could not be listed.", finished.log)
    return list(json.loads(printed))


def _changed_line(text: str, changed: str) -> str:
    before, after = text.splitlines(), [*changed.splitlines(), ""]
    old, new = next(pair for pair in zip(before, after, strict=False) if pair[0] != pair[1])
    return f"without {old.strip()}" if old.lstrip().startswith("@") and "@" not in new else new.strip()


def _diff(name: str, text: str, changed: str) -> bytes:
    before, after = text.splitlines(keepends=True), changed.splitlines(keepends=True)
    return "".join(difflib.unified_diff(before, after, f"a/{name}", f"b/{name}")).encode()
