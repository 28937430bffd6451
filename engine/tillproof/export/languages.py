"""Writes a plan in a shop's own language. All of a shop's text goes in as string literals, or as one-line comments."""

import json
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from tillproof.core.money import Money
from tillproof.core.runs import Run
from tillproof.core.verdicts import Verdict
from tillproof.core.wording import printable
from tillproof.export import plan as planning
from tillproof.export import settings, variables
from tillproof.export.plan import Do
from tillproof.export.variables import Variable
from tillproof.machine import paths
from tillproof.redaction.redactor import Redactor
from tillproof.targets.schema import TargetFile

FOLDER = "payment-tests"
"""Where the files go, in the shop's source."""
MARKER = "Expected:"
"""Opens the message of each assertion, to tell a failure from a test that could not run."""
_SERVERS = {
    "postgres": ("Postgres", "`PGHOST`, `PGUSER` and `PGPASSWORD`"),
    "mariadb": ("MariaDB", "`MYSQL_HOST`, `MYSQL_USER` and `MYSQL_PWD`"),
}
TEMPLATES = Environment(
    loader=PackageLoader("tillproof.export"), undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
)


@dataclass(frozen=True)
class Test:
    files: Mapping[str, str]
    """The test itself comes first."""
    command: str
    variables: tuple[Variable, ...]
    """The secrets that it takes from its environment."""
    server: str
    """The database server that it needs, in words."""


@dataclass(frozen=True)
class _Language:
    file: str
    command: str
    helpers: tuple[str, ...]
    literal: Callable[[object], str]
    method: Callable[[str], str]
    closure: str
    """Opens a function with no arguments."""

    def call(self, do: Do) -> str:
        given = (self.closure + self.call(one) if isinstance(one, Do) else self.literal(one) for one in do.arguments)
        return f"{self.method(do.method)}({', '.join(given)})"


def _python(value: object) -> str:
    return ascii(json.loads(json.dumps(value)))


def _php(value: object) -> str:
    if isinstance(value, dict):
        return "[" + ", ".join(f"{_php(key)} => {_php(item)}" for key, item in value.items()) + "]"
    if isinstance(value, list):
        return "[" + ", ".join(map(_php, value)) + "]"
    return "'" + re.sub(r"([\\'])", r"\\\1", value) + "'" if isinstance(value, str) else json.dumps(value)


_LANGUAGES = {
    "node": _Language(
        file="{slug}.test.cjs",
        command="node --test {file}",
        helpers=("harness.cjs", "redirect.cjs", "{database}.cjs", "{provider}.cjs"),
        literal=json.dumps,
        method="shop.{}".format,
        closure="() => ",
    ),
    "python": _Language(
        file="test_{slug}.py",
        command="python -m pytest {file}",
        helpers=("shop_harness.py", "{database}_database.py", "{provider}_stub.py"),
        literal=_python,
        method=lambda name: "shop." + re.sub(r"[A-Z]", lambda found: f"_{found[0].lower()}", name),
        closure="lambda: ",
    ),
    "php": _Language(
        file="{name}Test.php",
        command="phpunit {file}",
        helpers=("Shop.php", "StreamThroughCurl.php", "{Database}.php", "{Provider}.php"),
        literal=_php,
        method=lambda name: "$shop->" + name.replace(".", "->"),
        closure="fn () => ",
    ),
}


def written(spec: TargetFile, finding: str, run: Run, verdict: Verdict, redactor: Redactor) -> Test:
    """Raises NotCovered. The run and the verdict must be redacted already."""
    if spec.services.database == "sqlite":
        raise planning.NotCovered("the shop is on SQLite, and an exported test needs a database server")
    if spec.services.redis or spec.shop.workers:
        raise planning.NotCovered("the shop has Redis or workers, and an exported test starts neither")
    plan, language = planning.of_run(run, verdict), _LANGUAGES[spec.adapter]
    config, needed = variables.extracted(settings.of_target(spec, plan, run.serving_replicas), spec, redactor)
    words = re.findall(r"[a-z0-9]+", finding.lower())
    names = {
        "slug": "_".join(words),
        "name": "".join(map(str.title, words)),
        "provider": spec.provider,
        "Provider": run.history.rules.provider,
        "database": spec.services.database,
        "Database": _SERVERS[spec.services.database][0],
    }
    file = language.file.format(**names)
    command = language.command.format(file=f"{FOLDER}/{file}")
    text = TEMPLATES.get_template(f"{spec.adapter}.jinja").render(
        names,
        finding=finding,
        summary=verdict.summary,
        command=command,
        plan=plan,
        marker=MARKER,
        scale=_scale(spec, run),
        times=f"{plan.per_order} * " if plan.per_order > 1 else "",
        literal=language.literal,
        call=language.call,
        comment=_comment,
    )
    files = {file: text, f"{names['slug']}.json": json.dumps(config, indent=2) + "\n"}
    for name in (helper.format(**names) for helper in language.helpers):
        files[name] = paths.bundled("regression", spec.adapter, name).read_text("utf-8")
    return Test(files, command, tuple(needed), "a {} named by {}".format(*_SERVERS[spec.services.database]))


def _comment(opening: str, text: str) -> str:
    line = " ".join(printable(text).split()).replace("?>", "? >")
    return textwrap.fill(line, 118, initial_indent=opening, subsequent_indent=opening, break_long_words=False)


def _scale(spec: TargetFile, run: Run) -> int:
    """PayPal's stub keeps an amount as it was written, and Stripe's in minor units."""
    currency = run.history.payments[0].amount.currency if run.history.payments else "USD"
    return round(1 / float(Money(1, currency).decimal)) if spec.provider == "paypal" else 1
