"""The parts of a target file that real shops need: a review page, conditions, cached migrations, PyPI packages."""

import shutil

import pytest

from support import SHOPS, Lab, labelled, only, saved_runs, tillproof
from tillproof.core.steps import Kind
from tillproof.execution import build, environment
from tillproof.targets import load
from tillproof.targets.patches import ForbiddenChange, Patch


def requests_of(run):
    return [(step.actor, step.label) for step in run.history.steps if step.kind is Kind.REQUEST and " " in step.label]


def test_a_review_comes_once_before_the_presses_and_conditions_pick_the_requests(lab):
    review = '[[flow.review]]\nget = "/onward"\nfollow = false\nsave.next = { header = "Location" }\n'
    picked = '[[flow.pay]]\nunless = "next"\nget = "/nowhere"\n[[flow.pay]]\nwhen = "next"\nget = "{next}"\n'
    lab.edit("[[flow.pay]]", f"{review}{picked}[[flow.pay]]")
    lab.edit("  async '/inner'", "  '/onward': async () => 302,\n  async '/inner'", "server.js")
    lab.edit("AS inner_call');\n    return 200", "AS inner_call');\n    return 202", "server.js")
    lab.edit("      response.end(", "      response.setHeader('Location', '/inner');\n      response.end(", "server.js")
    assert lab.scan("race").code == 0
    (run,) = (run for run in saved_runs(lab.out) if run.case.name == "2 calls, webhook last")
    presses = [(actor, label) for actor in ("pay#1", "pay#2") for label in ("GET {next}", "POST /pay")]
    assert sorted(requests_of(run)) == [("begin#1", "POST /begin"), *presses]
    assert len(labelled(run.history.steps, "confirmed the order")) == 1
    assert len(labelled(run.history.steps, "inner_call")) == 2


def test_a_review_may_not_take_the_money(lab):
    lab.edit("[[flow.pay]]", '[[flow.review]]\npost = "/pay"\njson = { payment = "{payment.id}" }\n[[flow.pay]]')
    ran = lab.scan()
    assert (ran.code, "flow.review took the money" in ran.stderr) == (2, True)


def test_a_review_that_is_refused_for_no_reason_of_the_scenarios_is_no_pass(lab):
    lab.edit("[[flow.pay]]", '[[flow.review]]\nget = "/review"\n[[flow.pay]]')
    # The first three are in trials.
    fourth_fails = "  '/review': async () => ((globalThis.reviews = (globalThis.reviews ?? 0) + 1) === 4 ? 409 : 200),"
    lab.edit("  async '/inner'", f"{fourth_fails}\n  async '/inner'", "server.js")
    ran = lab.scan("race")
    assert (ran.code, "never got to press pay" in ran.json["unknown"][0]["why"]) == (3, True)


def test_a_patch_cannot_thin_its_own_search(lab):
    lab.edit('[webhook]\npath = "/hook"', "")
    padding = (
        "for (let n = 0; n < 51; n++) await pool.query(`SELECT 1 AS again FROM ${n < 3 ? 'orders' : 'counters'}`);"
    )
    patch = lab.diff("server.js", "await experiment(body.payment);", padding)
    tillproof("prove", lab.folder, "--patch", patch, "--seeds", "1", *only("happy-path"), "--out", lab.out)
    steps = [step for run in saved_runs(lab.out / "patched") for step in run.history.steps]
    assert sum(bool(step.fault) and "again" in step.label for step in steps) == 3


def test_what_migrate_makes_is_cached_until_the_source_changes(lab, tmp_path):
    lab.edit("setup = ", "migrate = ")
    lab.edit("// A correct shop.", f"// {tmp_path}", "server.js")
    scans = [lab.scan(), lab.scan()]
    lab.edit("(1), (2)", "(1), (2), (3)", "schema.sql")
    scans.append(lab.scan())
    assert [(ran.code, "node migrate.js" in ran.stderr) for ran in scans] == [(0, True), (0, False), (0, True)]


def test_in_a_long_request_reads_in_a_row_are_one_choice(lab):
    lab.env(EXPERIMENT="long")
    lab.edit('[webhook]\npath = "/hook"', "")
    ran = tillproof("scan", lab.folder, "--seeds", "1", *only("happy-path"), "--json", "--out", lab.out)
    struck = [step for run in saved_runs(lab.out) for step in run.history.steps if step.fault and "again" in step.label]
    assert (ran.code, len(struck)) == (0, 1)
    assert "more than 50 statements" in ran.json["notes"][0]


@pytest.fixture(scope="module")
def with_a_package(tmp_path_factory):
    lab = Lab(shutil.copytree(SHOPS / "lab-python", tmp_path_factory.mktemp("pypi") / "shop"))
    lab.edit('install = ["pip install -q -r requirements.txt"]', "")
    lab.edit("[shop]\n", '[source]\npypi = ["idna==3.10"]\n[shop]\n')
    with environment.opened(load.load(str(lab.folder))) as shop:
        yield shop


def change(name, line):
    return Patch("fix", f"--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-{line}\n+# changed\n".encode())


@pytest.mark.parametrize("name", ["idna/package_data.py", "package_data.py", "src/idna/package_data.py"])
def test_a_patch_may_name_a_packages_file_in_any_usual_way(with_a_package, name):
    code = build.copy(with_a_package, change(name, '__version__ = "3.10"'))
    (file,) = code.tree.layers[-1].glob(".venv/lib/*/site-packages/idna/package_data.py")
    assert file.read_text() == "# changed\n"


@pytest.mark.parametrize("name", ["requirements.txt", ".venv/pyvenv.cfg", "pip/py.typed"])
def test_but_no_other_dependency(with_a_package, name):
    diff = f"diff --git a/{name} b/{name}\nold mode 100644\nnew mode 100755\n"
    with pytest.raises(ForbiddenChange, match="dependencies"):
        build.copy(with_a_package, Patch("fix", diff.encode()))
