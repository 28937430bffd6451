"""tillproof beside frontrun, which explores the interleavings of Python threads, on the Python demo's race mutants."""

import json
from dataclasses import asdict
from pathlib import Path

import structlog

from tillproof.commands.bench import subjects
from tillproof.commands.bench.measurement import Measurement
from tillproof.commands.bench.subjects import Attempt
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.machine import paths
from tillproof.services.postgres.database import server_of
from tillproof.targets.load import Target

log = structlog.get_logger()

LEFT_OUT = {
    "any-error-is-a-decline": "It takes a lost reply, not a race, and frontrun injects no faults.",
    "fulfils-in-a-thread": "It takes a crash after the webhook is acknowledged, and frontrun kills no process.",
    "timeout-marks-failed": "It takes a timeout at the provider, not a race, and frontrun injects no faults.",
}
BUDGET = 120
"""Seconds, for each of frontrun's explorations."""

_DEMO = "demo-python"
_DRIVER = "site-packages"
"""frontrun traces nothing in a folder of this name. Traced, the driver's own lines would cost it more runs."""


def compare(sandbox: str = "auto") -> Measurement:
    races = [mutant for mutant in subjects.mutants(_DEMO) if mutant.file.stem not in LEFT_OUT]
    tools = {"tillproof": _sweep, "frontrun": explore}
    mutated: dict[str, dict[str, Attempt]] = {tool: {} for tool in tools}
    corrected: dict[str, dict[str, Attempt]] = {tool: {} for tool in tools}
    with paths.scratch() as scratch, environment.opened(with_frontrun(scratch), sandbox) as shop:
        for mutant in races:
            code = build.ready(shop, subjects.corrected(shop, _DEMO, mutant))
            for tool, attempt in tools.items():
                log.info("progress", doing=f"{tool} on {mutant.name}")
                mutated[tool][mutant.name] = attempt(shop, code, mutant.scenario)
        code = build.ready(shop, subjects.corrected(shop, _DEMO))
        for scenario in dict.fromkeys(mutant.scenario for mutant in races):
            for tool, attempt in tools.items():
                log.info("progress", doing=f"{tool} on the corrected shop: {scenario}")
                corrected[tool][scenario] = attempt(shop, code, scenario)
    totals = {tool: _totals(mutated[tool], corrected[tool]) for tool in tools}
    each = {
        tool: {name: asdict(attempt) for name, attempt in (mutated[tool] | corrected[tool]).items()} for tool in tools
    }
    return Measurement({"mutants": len(races), **totals}, {"left_out": LEFT_OUT, "each": each})


def with_frontrun(folder: Path) -> Target:
    return subjects.with_tool(folder, _DEMO, "frontrun", _DRIVER, f"pip install -r {_DRIVER}/requirements.txt")


def _sweep(shop: Environment, code: build.Copy, scenario: str) -> Attempt:
    with shop.runner(code.tree) as runner:
        return subjects.sweep(runner, subjects.cases_in(runner, [scenario]))


def explore(shop: Environment, code: build.Copy, scenario: str, budget: float = BUDGET) -> Attempt:
    """frontrun looks at its budget only between runs, so `timeout` ends one that is stuck."""
    command = f"PYTHONPATH=. timeout {budget + 60} frontrun python {_DRIVER}/explore.py {scenario} {budget}"
    server_of(shop.database).restore_starting_state()
    services = shop.new_services()
    with shop.replicas([shop.sandbox.branch(code.tree, shop.new_folder())], services) as replicas:
        exit_code = build.run_freely(replicas, services.queue, command)
        last = replicas.log.rpartition("\n")[2]
    if exit_code:
        return Attempt(False, 0, 0, "It hung." if exit_code == 124 else f"It exited with code {exit_code}: {last}")
    return Attempt(**json.loads(last))


def _totals(mutated: dict[str, Attempt], corrected: dict[str, Attempt]) -> dict[str, float]:
    return {
        "found": sum(attempt.failed for attempt in mutated.values()),
        "false_alarms": sum(attempt.failed for attempt in corrected.values()),
        "undecided": sum(bool(attempt.undecided) for attempt in (*mutated.values(), *corrected.values())),
        "runs": sum(attempt.runs for attempt in mutated.values()),
        "seconds": round(sum(attempt.seconds for attempt in mutated.values()), 2),
    }
