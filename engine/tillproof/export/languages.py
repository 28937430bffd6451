"""Writes a plan in a shop's own language. All of a shop's text goes in as string literals, or as one-line comments."""

import json
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tillproof.core.invariants import INVARIANTS
from tillproof.core.runs import Run
from tillproof.core.verdicts import Verdict
from tillproof.core.wording import listed, printable
from tillproof.export import bundle, plan, settings, variables
from tillproof.export.templating import TEMPLATES
from tillproof.export.variables import Variable
from tillproof.machine import paths
from tillproof.redaction.redactor import Redactor
from tillproof.targets.schema import TargetFile

FOLDER = "payment-tests"
"""Where the files go, in the shop's source."""
MARKER = "Expected:"
"""Opens the message of the assertion, to tell a failure from a test that could not run."""
_SERVERS = {
    "postgres": ["`psql`", "a Postgres named by `PGHOST`, `PGUSER` and `PGPASSWORD`, in which it may make a database"],
    "mariadb": [
        "`mariadb`",
        "a MariaDB named by `MYSQL_HOST`, `MYSQL_USER` and `MYSQL_PWD`, in which it may make a database",
    ],
    "sqlite": [],
}


@dataclass(frozen=True)
class Test:
    files: Mapping[str, str]
    """The test itself comes first."""
    command: str
    variables: tuple[Variable, ...]
    """The secrets that it takes from its environment."""
    needs: str
    """In words."""
    moves_clock: bool


@dataclass(frozen=True)
class _Language:
    file: str
    command: str
    preload: str
    literal: Callable[[object], str]


def _python(value: object) -> str:
    return ascii(json.loads(json.dumps(value)))


def _php(value: object) -> str:
    if isinstance(value, dict):
        return "[" + ", ".join(f"{_php(key)} => {_php(item)}" for key, item in value.items()) + "]"
    if isinstance(value, list):
        return "[" + ", ".join(map(_php, value)) + "]"
    return "'" + re.sub(r"([\\'])", r"\\\1", value) + "'" if isinstance(value, str) else json.dumps(value)


_LANGUAGES = {
    "node": _Language("{slug}.test.cjs", "node --test {file}", "preload.cjs", json.dumps),
    "python": _Language("test_{slug}.py", "python -m pytest {file}", "preload.py", _python),
    "php": _Language("{name}Test.php", "phpunit {file}", "preload.php", _php),
}


def written(
    spec: TargetFile, finding: str, run: Run, verdict: Verdict, redactor: Redactor, *, moves_clock: bool = False
) -> Test:
    """Raises NotCovered. The run and the verdict must be redacted already."""
    language = _LANGUAGES[spec.adapter]
    config, needed = variables.extracted(settings.of_target(spec, run), spec, redactor)
    config |= settings.of_run(spec, run, verdict.invariant, moves_clock)
    words = re.findall(r"[a-z0-9]+", finding.lower())
    names = {"slug": "_".join(words), "name": "".join(map(str.title, words))}
    file = language.file.format(**names)
    command = language.command.format(file=f"{FOLDER}/{file}")
    text = TEMPLATES.get_template(f"{spec.adapter}.jinja").render(
        names,
        finding=finding,
        case=run.case.name,
        summary=verdict.summary,
        command=command,
        plan=plan.of_run(run, verdict.invariant),
        claim=INVARIANTS[verdict.invariant].holds_when,
        marker=MARKER,
        literal=language.literal,
        comment=_comment,
    )
    files = {
        file: text,
        f"{names['slug']}.json": json.dumps(config, indent=2) + "\n",
        bundle.FILE: bundle.written(settings.simulator_of(spec)),
        language.preload: paths.bundled("regression", language.preload).read_text("utf-8"),
        **_for_server_actions(spec),
    }
    needs = ["the installed shop", "Python 3.11 or newer", "`openssl`"]
    needs += ["`redis-server`"] * spec.services.redis + ["libfaketime"] * config["moves_clock"]
    return Test(files, command, tuple(needed), listed(needs + _SERVERS[spec.services.database]), config["moves_clock"])


def _for_server_actions(spec: TargetFile) -> dict[str, str]:
    if not any(request.action for _, flow in spec.flow for request in flow):
        return {}
    scripts = {name: paths.bundled("adapters", "node", "next", name) for name in ("actions.js", "files.js")}
    files = {f"next/{name}": file.read_text("utf-8") for name, file in scripts.items()}
    return files | {"next/package.json": '{ "type": "commonjs" }\n'}


def _comment(opening: str, text: str) -> str:
    line = " ".join(printable(text).split()).replace("?>", "? >")
    return textwrap.fill(line, 118, initial_indent=opening, subsequent_indent=opening, break_long_words=False)
