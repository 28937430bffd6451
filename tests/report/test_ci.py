"""What a build uses: SARIF, JUnit, a baseline, the pytest plugin and the action."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
import yaml
from junitparser import Error, Failure, JUnitXml

from support import COMMAND, QUICK, ROOT, SHOPS, Lab, only, tillproof
from tillproof.machine.programs import Program, need
from tillproof.report import results, sarif

SARIF = ROOT / "node_modules" / "@microsoft" / "jest-sarif" / "lib" / "schemas" / "sarif-2.1.0-rtm.5.json"
ACTIONLINT = Program("actionlint", "actionlint", None, "actionlint")
GUARD = " AND status = 'open' RETURNING"


@pytest.fixture
def broken(tmp_path):
    """In a folder of a repository."""
    (tmp_path / ".git").mkdir()
    lab = Lab(shutil.copytree(SHOPS / "lab-node", tmp_path / "the shop"))
    lab.edit(GUARD, " RETURNING", "server.js")
    return lab


def results_of(out):
    return {
        case.classname + " " + case.name: case.result
        for suite in JUnitXml.fromfile(str(out / "junit.xml"))
        for case in suite
    }


def require_githubs_rules(document):
    """Those of its documentation, and those for which users report that it refuses a file."""
    (run,) = document["runs"]
    for rule in run["tool"]["driver"]["rules"]:
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription", "help"))
    for result in run["results"]:
        threads = [thread["locations"] for flow in result["codeFlows"] for thread in flow["threadFlows"]]
        assert result["locations"]
        assert all(threads)
        assert sum(map(len, threads)) <= 10_000
        steps = [step["location"] for thread in threads for step in thread]
        for location in (*result["locations"], *result["relatedLocations"], *steps):
            place = location["physicalLocation"]
            assert re.fullmatch(r"[^/:][^:]*", place["artifactLocation"]["uri"])
            assert place["region"]["startLine"] >= 1


def test_a_finding_with_no_source_line_is_placed_at_the_target_file(tmp_path):
    saved = results.read(ROOT / "tests" / "formats" / "1")
    side = saved.sides[""]
    bare = (
        replace(run.history, steps=tuple(replace(one, stack=()) for one in run.history.steps))
        for run in side.search.runs
    )
    runs = [replace(run, history=history) for run, history in zip(side.search.runs, bare, strict=True)]
    (tmp_path / ".git").mkdir()
    origin = replace(side.origin, given=str(tmp_path / "shop" / "tillproof.toml"))
    side = replace(side, origin=origin, search=replace(side.search, runs=runs, confirmations=()))
    document = sarif.document(replace(saved, sides={"": side}))
    require_githubs_rules(document)
    place = document["runs"][0]["results"][0]["locations"][0]["physicalLocation"]
    assert place["artifactLocation"]["uri"] == "shop/tillproof.toml"


def test_the_sarif_is_valid_and_points_at_the_source(broken, tmp_path):
    broken.scan("duplicate-webhook")
    document = json.loads((broken.out / "results.sarif").read_text())
    jsonschema.validate(document, json.loads(SARIF.read_text()))
    require_githubs_rules(document)
    (result,) = document["runs"][0]["results"]
    flows = {flow["id"]: flow["locations"] for flow in result["codeFlows"][0]["threadFlows"]}
    steps = [step["location"] for steps in flows.values() for step in steps]
    lines = [
        (tmp_path / unquote(place["artifactLocation"]["uri"]))
        .read_text()
        .splitlines()[place["region"]["startLine"] - 1]
        for place in (location["physicalLocation"] for location in (*result["locations"], *steps))
    ]
    assert (result["ruleId"], "pool.query(" in lines[0], {"pay#1", "webhook#1"} <= set(flows)) == ("I2", True, True)
    assert isinstance(results_of(broken.out)["duplicate-webhook I2 grant-once"][0], Failure)
    assert results_of(broken.out)["duplicate-webhook I1 grant-backed"] == []


def test_unknown_is_an_error_and_no_skip(lab):
    ran = tillproof("scan", lab.folder, "--budget", "0.001s", *only("race"), "--out", lab.out)
    assert (ran.code, [type(found) for result in results_of(lab.out).values() for found in result]) == (3, [Error])


@pytest.mark.full
def test_only_a_new_finding_fails_against_a_baseline(broken, tmp_path):
    broken.scan("happy-path")
    baseline = shutil.copy(broken.out / "result.json", tmp_path / "baseline.json")

    def scan(*flags):
        return tillproof("scan", broken.folder, *QUICK, "--baseline", baseline, "--json", "--out", broken.out, *flags)

    same, more = scan(*only("happy-path")), scan(*only("happy-path", "lost-reply"))
    assert (same.code, same.json["verdict"], same.json["new"]) == (0, "FAIL", [])
    assert (more.code, more.json["new"], more.json["known"]) == (1, ["lost-reply/I2"], ["happy-path/I2"])
    states = [
        result["baselineState"]
        for result in json.loads((broken.out / "results.sarif").read_text())["runs"][0]["results"]
    ]
    assert states == ["unchanged", "new"]
    assert scan("--budget", "0.001s").code == 3


@pytest.fixture
def pytest_says(broken, monkeypatch):
    """Saves a finding among the shop's tests. Gives a function that runs pytest on them."""
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)
    (finding,) = broken.scan("happy-path").json["findings"]
    (kept := broken.folder / "tests" / "findings").mkdir(parents=True)
    shutil.copy(finding["replay"], kept)

    def run():
        command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"]
        return subprocess.run(command, cwd=broken.folder.parent, capture_output=True, text=True, check=False).stdout

    return run


def test_pytest_runs_a_saved_finding_against_the_shop_as_it_is(broken, pytest_says):
    assert re.search(r"(?s)`grant` happened.*happy-path/I2.*\b1 failed in", pytest_says())
    broken.edit(" RETURNING", GUARD, "server.js")
    assert "1 passed in" in pytest_says()


@pytest.mark.full
def test_pytest_fails_the_same_harm_under_another_id_and_a_shop_that_does_not_start_is_an_error(broken, pytest_says):
    # Now only a crash between the grant and its mark repeats it. That has another id, and does the same harm.
    marked = "(await pool.query('SELECT FROM counters WHERE id = 1 AND value = 7')).rowCount"
    broken.edit("  await pool.query(\n", f"  if (!{marked}) await pool.query(\n", "server.js")
    broken.edit("  );\n", "  );\n  await pool.query('UPDATE counters SET value = 7');\n", "server.js")
    assert re.search(r"(?s)`grant` happened.*\b1 failed in", pytest_says())
    broken.edit("const routes", "const const", "server.js")
    assert "1 error in" in pytest_says()


def test_actionlint_accepts_the_example_workflow_and_its_use_of_the_action(tmp_path):
    for source, name in (
        (ROOT / "docs" / "examples" / "payments.yml", ".github/workflows"),
        (ROOT / "action.yml", "tools/tillproof"),
    ):
        (tmp_path / name).mkdir(parents=True)
        shutil.copy(source, tmp_path / name)
    (tmp_path / ".git").mkdir()
    assert subprocess.run([need(ACTIONLINT)], cwd=tmp_path, check=False).returncode == 0
    action = tmp_path / "tools" / "tillproof" / "action.yml"
    action.write_text(action.read_text().replace("  baseline:", "  other:"))
    assert subprocess.run([need(ACTIONLINT)], cwd=tmp_path, check=False).returncode == 1


@pytest.fixture(params=["installed already", pytest.param("installed by ./run", marks=pytest.mark.full)])
def action_folder(request, tmp_path_factory):
    """Where the action finds `run`. The real one calls pip on the environment that these tests run in."""
    if request.param == "installed by ./run":
        return ROOT
    run = tmp_path_factory.mktemp("action") / "run"
    run.write_text(f'#!/bin/sh\nexec {shlex.join(COMMAND)} "$@"\n')
    run.chmod(0o755)
    return run.parent


def run_the_action(folder, workspace, **given):
    """As a runner would. Gives the last exit code, the outputs and the job's summary."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    values = {f"inputs.{name}": given.get(name, about["default"]) for name, about in action["inputs"].items()}
    files = {name: workspace / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}

    def filled(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values[found[1]], text)

    files["GITHUB_STEP_SUMMARY"].write_text("")
    for step in action["runs"]["steps"]:
        files["GITHUB_OUTPUT"].write_text("")
        env = (
            os.environ
            | files
            | {"GITHUB_ACTION_PATH": folder, "RUNNER_ENVIRONMENT": "self-hosted"}
            | {name: filled(text) for name, text in step.get("env", {}).items()}
        )
        code = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", filled(step["run"])], cwd=workspace, env=env, check=False
        ).returncode
        values |= {
            f"steps.{step.get('id')}.outputs.{k}": v
            for k, v in re.findall(r"(\w+)=(.*)", files["GITHUB_OUTPUT"].read_text())
        }
        if code:
            break
    return code, filled(action["outputs"]["verdict"]["value"]), files["GITHUB_STEP_SUMMARY"].read_text()


def test_the_actions_own_steps_fail_a_new_finding_and_pass_a_known_one(action_folder, broken, tmp_path):
    given = {"target": "the shop", "arguments": "--seeds 1 --scenario happy-path"}
    code, verdict, summary = run_the_action(action_folder, tmp_path, **given)
    assert (code, verdict, "### `happy-path/I2`" in summary) == (1, "FAIL", True)
    Path(tmp_path, "tillproof-results", "result.json").rename(tmp_path / "known findings.json")
    code, verdict, summary = run_the_action(action_folder, tmp_path, baseline="known findings.json", **given)
    assert (code, verdict, "0 new findings" in summary) == (0, "PASS", True)
    broken.edit(" RETURNING", GUARD, "server.js")
    summary = run_the_action(action_folder, tmp_path, baseline="known findings.json", **given)[2]
    assert re.search(r"no longer found\s+`+\w*\s+happy-path/I2", summary), summary


@pytest.mark.parametrize(("runner", "is_lifted"), [("github-hosted", True), ("self-hosted", False)])
def test_apparmors_limit_is_lifted_only_on_a_runner_that_is_thrown_away(tmp_path, runner, is_lifted):
    for name, body in (("sysctl", "echo 1"), ("sudo", f'echo "$@" > {tmp_path}/asked')):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][0]["run"]
    env = {"PATH": f"{tmp_path}:/usr/bin:/bin", "RUNNER_ENVIRONMENT": runner}
    subprocess.run(["bash", "-eo", "pipefail", "-c", step], env=env, check=True)
    assert (tmp_path / "asked").exists() is is_lifted
