"""Writes a plan in a shop's own language. All of a shop's text goes in as string literals, or as one-line comments."""

import json
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from tillproof.core.money import Money
from tillproof.core.runs import Run
from tillproof.core.verdicts import Verdict
from tillproof.core.wording import printable
from tillproof.export import plan as planning
from tillproof.export import settings, variables
from tillproof.export.plan import Claim, Do, Plan
from tillproof.export.variables import Variable
from tillproof.machine import paths
from tillproof.redaction.redactor import Redactor
from tillproof.targets.schema import TargetFile

FOLDER = "payment-tests"
"""Where the files go, in the shop's source."""
MARKER = "Expected:"
"""Opens the message of each assertion, to tell a failure from a test that could not run."""


@dataclass(frozen=True)
class Test:
    files: Mapping[str, str]
    """The test itself comes first."""
    command: str
    variables: tuple[Variable, ...]
    """The secrets that it takes from its environment."""


@dataclass(frozen=True)
class _Language:
    file: str
    command: str
    helpers: tuple[str, ...]
    template: str
    indent: int
    comment: str
    statement: str
    later: str
    assertion: str
    claims: Mapping[Claim, tuple[str, str]]
    """What is, and what should be."""
    literal: Callable[[object], str]
    method: Callable[[str], str]


def _python(value: object) -> str:
    return ascii(json.loads(json.dumps(value)))


def _php(value: object) -> str:
    if isinstance(value, dict):
        return "[" + ", ".join(f"{_php(key)} => {_php(item)}" for key, item in value.items()) + "]"
    if isinstance(value, list):
        return "[" + ", ".join(map(_php, value)) + "]"
    return "'" + re.sub(r"([\\'])", r"\\\1", value) + "'" if isinstance(value, str) else json.dumps(value)


_NODE = _Language(
    "{slug}.test.cjs",
    "node --test {file}",
    ("harness.cjs", "redirect.cjs", "{provider}.cjs"),
    """\
{about}
const assert = require('node:assert/strict');
const {{ test }} = require('node:test');
const {{ Shop }} = require('./harness.cjs');
const {{ Provider }} = require('./{provider}.cjs');

test({title}, async (t) => {{
  const shop = new Shop(require('./{slug}.json'), new Provider());
  t.after(() => shop.stop());
  await shop.start();

{steps}

  await shop.eventually(async () => {{
    const charges = shop.provider.charges().length;
{assertions}
  }});
}});
""",
    2,
    "//",
    "await {};",
    "() => {}",
    "    assert.deepEqual({0}, {1}, {2});",
    {
        Claim.CHARGED_ONCE: ("charges", "1"),
        Claim.ONE_ORDER: ("(await shop.orders()).filter((order) => order.charged).length", "charges"),
        Claim.STATUS: ("(await shop.orders()).filter((order) => order.isPaid !== order.charged > 0)", "[]"),
        Claim.AMOUNT: (
            "(await shop.orders()).filter((o) => o.charged && Math.round(o.charged * {scale}) !== Number(o.amount))",
            "[]",
        ),
        Claim.FULFILLED: ("await shop.count({effect})", "{each}charges"),
        Claim.ANSWERS: ("shop.answers.filter((answer) => answer.paid !== answer.wasCharged)", "[]"),
    },
    json.dumps,
    "shop.{}".format,
)
_PYTHON = _Language(
    "test_{slug}.py",
    "python -m pytest {file}",
    ("shop_harness.py", "{provider}_stub.py"),
    """\
{about}
import json
from pathlib import Path

from {provider}_stub import Provider
from shop_harness import Shop

CONFIG = json.loads(Path(__file__).with_name("{slug}.json").read_text())


def test_{slug}():
    def check():
        charges = len(shop.provider.charges())
{assertions}

    with Shop(CONFIG, Provider()) as shop:
{steps}
        shop.eventually(check)
""",
    8,
    "#",
    "{}",
    "lambda: {}",
    "        assert {0} == {1}, {2}",
    {
        Claim.CHARGED_ONCE: ("charges", "1"),
        Claim.ONE_ORDER: ('len([order for order in shop.orders() if order["charged"]])', "charges"),
        Claim.STATUS: ('[order for order in shop.orders() if order["is_paid"] != bool(order["charged"])]', "[]"),
        Claim.AMOUNT: (
            '[o for o in shop.orders() if o["charged"] and round(o["charged"] * {scale}) != o["amount"]]',
            "[]",
        ),
        Claim.FULFILLED: ("shop.count({effect})", "{each}charges"),
        Claim.ANSWERS: ('[answer for answer in shop.answers if answer["paid"] != answer["was_charged"]]', "[]"),
    },
    _python,
    lambda name: "shop." + re.sub(r"[A-Z]", lambda found: f"_{found[0].lower()}", name),
)
_PHP = _Language(
    "{name}Test.php",
    "phpunit {file}",
    ("Shop.php", "StreamThroughCurl.php", "{Provider}.php"),
    """\
<?php

{about}

declare(strict_types=1);

namespace PaymentTests;

require_once __DIR__ . '/Shop.php';
require_once __DIR__ . '/{Provider}.php';

final class {name}Test extends \\PHPUnit\\Framework\\TestCase
{{
    public function testTheMoneyAddsUp(): void
    {{
        $shop = new Shop(json_decode(file_get_contents(__DIR__ . '/{slug}.json'), true), new {Provider}());
        try {{
            $shop->start();

{steps}

            $charges = count($shop->provider->charges());
{assertions}
        }} finally {{
            $shop->stop();
        }}
    }}
}}
""",
    12,
    "//",
    "{};",
    "fn () => {}",
    "            $this->assertSame({1}, {0}, {2});",
    {
        Claim.CHARGED_ONCE: ("$charges", "1"),
        Claim.ONE_ORDER: ("count(array_filter(array_column($shop->orders(), 'charged')))", "$charges"),
        Claim.STATUS: (
            "array_filter($shop->orders(), fn ($order) => $order['isPaid'] !== $order['charged'] > 0)",
            "[]",
        ),
        Claim.AMOUNT: (
            "array_filter($shop->orders(), fn ($o) => $o['charged'] && round($o['charged'] * {scale}) != $o['amount'])",
            "[]",
        ),
        Claim.FULFILLED: ("$shop->count({effect})", "{each}$charges"),
        Claim.ANSWERS: (
            "array_filter($shop->answers, fn ($answer) => $answer['paid'] !== $answer['wasCharged'])",
            "[]",
        ),
    },
    _php,
    lambda name: "$shop->" + name.replace(".", "->"),
)
_LANGUAGES = {"node": _NODE, "python": _PYTHON, "php": _PHP}


def written(spec: TargetFile, finding: str, run: Run, verdict: Verdict, redactor: Redactor) -> Test:
    """Raises NotCovered. The run and the verdict must be redacted already."""
    plan, language = planning.of_run(run, verdict), _LANGUAGES[spec.adapter]
    config, needed = variables.extracted(settings.of_target(spec, plan, run.serving_replicas), spec, redactor)
    words = re.findall(r"[a-z0-9]+", finding.lower())
    names = {
        "slug": "_".join(words),
        "name": "".join(map(str.title, words)),
        "provider": spec.provider,
        "Provider": run.history.rules.provider,
    }
    file = language.file.format(**names)
    command = language.command.format(file=f"{FOLDER}/{file}")
    about = [f"Without the fix: {verdict.summary}", f"Run it with: {command}"]
    text = language.template.format(
        about="\n".join(_comment(language, line, 0) for line in about),
        title=language.literal(f"{finding}: {plan.claims[-1]}"),
        steps=_steps(language, plan),
        assertions=_assertions(language, plan, spec, run),
        **names,
    )
    helpers = {
        name: paths.bundled("regression", spec.adapter, name).read_text("utf-8")
        for name in (h.format(**names) for h in language.helpers)
    }
    return Test(
        {file: text, f"{names['slug']}.json": json.dumps(config, indent=2) + "\n", **helpers}, command, tuple(needed)
    )


def _comment(language: _Language, text: str, indent: int) -> str:
    opening = f"{' ' * indent}{language.comment} "
    line = " ".join(printable(text).split()).replace("?>", "? >")
    return textwrap.fill(line, 118, initial_indent=opening, subsequent_indent=opening, break_long_words=False)


def _steps(language: _Language, plan: Plan) -> str:
    def call(do: Do) -> str:
        given = (language.later.format(call(a)) if isinstance(a, Do) else language.literal(a) for a in do.arguments)
        return f"{language.method(do.method)}({', '.join(given)})"

    margin, end = " " * language.indent, language.statement.partition("{}")[2]
    lines = [f"{margin}{language.method('provider.outcome')} = {language.literal(str(plan.outcome))}{end}"] * bool(
        plan.outcome
    )
    for do in plan.steps:
        lines += [_comment(language, do.comment, language.indent)] * bool(do.comment)
        lines += [margin + language.statement.format(call(do))]
    return "\n".join(lines)


def _assertions(language: _Language, plan: Plan, spec: TargetFile, run: Run) -> str:
    # PayPal's stub keeps an amount as it was written, and Stripe's in minor units.
    currency = run.history.payments[0].amount.currency if run.history.payments else "USD"
    scale = round(1 / float(Money(1, currency).decimal)) if spec.provider == "paypal" else 1
    values = {
        "effect": language.literal(plan.effect),
        "each": f"{plan.per_order} * " * (plan.per_order > 1),
        "scale": scale,
    }
    return "\n".join(
        language.assertion.format(
            *(side.format(**values) for side in language.claims[claim]), language.literal(f"{MARKER} {claim}")
        )
        for claim in plan.claims
    )
