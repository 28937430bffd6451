"""Next.js: built with no network, bought from through server actions, and blamed at the lines of its source."""

import shutil

import pytest

from support import FIXTURES, QUICK, SHOPS, Lab, labelled, passing_steps, tillproof
from tillproof.core.cases import Event
from tillproof.core.steps import Kind
from tillproof.execution import build, environment
from tillproof.execution.nextjs import actions
from tillproof.execution.shop_run import RunSettings
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import SCENARIOS
from tillproof.targets import load

DEMO = FIXTURES / "demo-next"
ABILITIES = Abilities(has_webhook=True, events=frozenset({Event.CAPTURED}), capture_call=None)
BATCHES = """\
  await Promise.all([order.id, 'other'].map((id) => db.order.findUnique({ where: { id } })));
  await db.$transaction([db.pass.count(), db.workshop.count()]);
"""


def line_of(step, folder):
    return (folder / step.stack[0].file).read_text().splitlines()[step.stack[0].line - 1]


def check_the_race(demo):
    race = next(case for case in SCENARIOS["race"].cases(ABILITIES) if case.crowd == 3)
    with environment.opened(load.load(str(demo))) as shop:
        code = build.ready(shop, build.copy(shop))
        assert sorted(actions.names(actions.of_build(shop, code.tree)).values()) == ["createOrder", "startCheckout"]
        with shop.runner(code.tree, RunSettings(replicas=1)) as runner:
            run = runner.play(race, 1).run
    assert set(run.failures) == {"I2"}, run.history.gaps
    steps = run.history.steps
    passes = labelled(steps, 'INSERT INTO "public"."Pass"')
    assert len({step.actor for step in passes}) == len(passes) > 1
    assert all("tx.pass.create(" in line_of(step, demo / "shop") for step in passes)
    assert "sessions.create(" in line_of(labelled(steps, "POST /v1/checkout/sessions")[0], demo / "shop")
    assert not any(step.is_inferred for step in steps)
    return steps


def test_the_demos_race_is_blamed_on_its_source_lines():
    check_the_race(DEMO)


@pytest.mark.full
def test_so_it_is_with_webpack_a_standalone_server_and_pg_in_the_bundle(tmp_path):
    demo = Lab(shutil.copytree(DEMO, tmp_path / "demo"))
    config = "{ output: 'standalone', transpilePackages: ['pg'], typescript: { ignoreBuildErrors: true } }"
    (demo.folder / "shop" / "next.config.js").write_text(f"export default {config};\n")
    demo.edit("&& next build", "&& NODE_OPTIONS=--no-deprecation next build", "shop/package.json")
    demo.edit("  return { id: order.id };", BATCHES + "  return { id: order.id };", "shop/app/actions.ts")
    demo.edit('npm run build"', 'npm run build -- --webpack", "grep -rq _pulseQueryQueue .next/server"')
    demo.edit("node_modules/.bin/next start --port {port}", "node .next/standalone/server.js")
    demo.env(PORT="{port}", HOSTNAME="127.0.0.1")
    steps = check_the_race(demo.folder)
    # After the two of the action itself: both look-ups as one statement, and then the transaction.
    batched = [line_of(step, demo.folder / "shop") for step in steps if step.actor == "cart#1" and step.stack][2:]
    assert batched == [BATCHES.splitlines()[0], *BATCHES.splitlines()[1:] * 4]


@pytest.mark.full
@pytest.mark.parametrize("name", ["14", "15", "16"])
def test_actions_fonts_and_a_bundled_postgres_js_in_each_version(name, tmp_path):
    folder = shutil.copytree(SHOPS / "next", tmp_path / "shop")
    shutil.copytree(folder / "versions" / name, folder, dirs_exist_ok=True)
    with environment.opened(load.load(str(folder))) as shop:
        code = build.ready(shop, build.copy(shop))
        with shop.runner(code.tree) as runner:
            steps = passing_steps(runner)
    requests = [step.label for step in steps if step.kind is Kind.REQUEST]
    assert requests == ["action quote", "action order", "GET /orders/{id}", "action pay", "GET /done"]
    statements = [step for step in steps if step.kind is Kind.STATEMENT]
    assert [step.actor for step in statements] == ["begin#1", "pay#1"]
    assert all("sql`" in line_of(step, folder) for step in statements)
    assert "fetch(" in line_of(labelled(steps, "/capture")[0], folder)


@pytest.mark.full
def test_the_demos_fix_is_proven():
    ran = tillproof("prove", "demo-next", "--patch", DEMO / "patches" / "fix.diff", *QUICK, "--json")
    assert (ran.code, ran.json["status"]) == (0, "PROVEN"), ran.stdout
    assert set(ran.json["fixed"]) >= {"race/I2", "pending-capture/I1", "forged-webhook/I9"}
