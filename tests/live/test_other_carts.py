"""What the target's rules and variants do in a real database."""

import pytest

from support import tillproof

RULE = '[[observe.rules]]\nname = "no grants"\nnever = "{}"\n\n[[observe.effects]]'
FREE = """async '/begin'(body) {
    if (body.free) {
      const paid = "INSERT INTO orders (payment, status) VALUES ('', 'paid') RETURNING id";
      await pool.query(`WITH paid AS (${paid}) INSERT INTO grants SELECT id FROM paid`);
      return 201;
    }"""


def with_variant(lab, variant):
    lab.edit('post = "/begin"', 'post = "/begin"\njson = { free = "{free}" }')
    lab.edit("[answers]", f"[values]\nfree = false\n\n[[variants]]\n{variant}\n\n[answers]")


@pytest.mark.parametrize(
    ("query", "told"),
    [("select id from counters", "before anybody has bought: id = 1"), ("select from nowhere", "does not exist")],
)
def test_a_rule_that_cannot_be_judged_stops_the_scan(lab, query, told):
    lab.edit("[[observe.effects]]", RULE.format(query))
    ran = lab.scan("happy-path")
    assert (ran.code, "observe.rules `no grants`" in ran.stderr, told in ran.stderr) == (2, True, True)


def test_an_order_that_costs_nothing_needs_no_payment(lab):
    with_variant(lab, 'name = "free"\nvalues = { free = true }')
    lab.edit("async '/begin'() {", FREE, "server.js")
    lab.edit("payment text UNIQUE", "payment text", "schema.sql")
    ran = lab.scan("two-buyers")
    assert ran.code == 0, ran.stdout
    assert any("(free)" in file.read_text() for file in (lab.out / "runs").iterdir())


@pytest.mark.parametrize(
    ("variant", "told"),
    [
        ('name = "a"\nvalues = { fre = true }', "sets `fre`, which is not in [values]. Did you mean `free`?"),
        ('name = "a"\nvalues = {}', "variants[1].values"),
        ('name = "a"\nvalues = { free = 1 }\n[[variants]]\nname = "a"\nvalues = { free = 2 }', "an earlier one"),
    ],
)
def test_a_mistake_in_a_variant_is_named(lab, variant, told):
    with_variant(lab, variant)
    ran = tillproof("scan", lab.folder)
    assert (ran.code, told in ran.stderr) == (2, True)
