"""tillproof beside frontrun, which explores the interleavings of Python threads, on the Python demo's race mutants."""

import json
import re
import shutil
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import structlog

from tillproof.commands import calibration
from tillproof.commands.sweeping import DEPTHS, Options, Sweeper
from tillproof.core.scenarios import PURCHASE, SCENARIOS
from tillproof.core.verdicts import Outcome
from tillproof.machine import paths
from tillproof.runner import build, workshop
from tillproof.runner.enclosure import enclosed
from tillproof.runner.journal import Journal
from tillproof.runner.workshop import Workshop
from tillproof.runner.world import World
from tillproof.targets import load, patches
from tillproof.targets.load import Target

log = structlog.get_logger()

LEFT_OUT = {
    "fulfils-in-a-thread": "It takes a crash after the webhook is acknowledged, and frontrun kills no process.",
    "timeout-marks-failed": "It takes a timeout at the provider, not a race, and frontrun injects no faults.",
}
BUDGET = 120
"""Seconds, for each of frontrun's explorations."""

_DEMO = "demo-python"
_DRIVER = "site-packages"
"""frontrun traces nothing in a folder of this name. Traced, the driver's own lines would cost it more runs."""


@dataclass(frozen=True)
class Attempt:
    """One tool on one scenario of one shop, up to its first failure."""

    failed: bool
    runs: int
    seconds: float
    undecided: str = ""
    """Why it shows neither a failure nor a clean shop."""


def compare(sandbox: str = "auto") -> dict[str, object]:
    """Besides its figures, each tool has `undecided`: the attempts that count as neither found nor clean, and why."""
    demo = paths.bundled("fixtures", _DEMO)
    fix = patches.read(demo / "patches" / "fix.diff")
    files = [file for file in sorted(demo.glob("mutants/*.diff")) if file.stem not in LEFT_OUT]
    scenarios = {file.stem: re.findall(r"(?m)^Finding: (.*)/", file.read_text())[0] for file in files}
    tools = {"tillproof": _sweep, "frontrun": explore}
    mutated: dict[str, dict[str, Attempt]] = {tool: {} for tool in tools}
    corrected: dict[str, dict[str, Attempt]] = {tool: {} for tool in tools}
    with paths.scratch() as scratch, workshop.opened(with_frontrun(scratch), sandbox) as shop:
        for file in files:
            code = _ready(shop, fix, patches.read(file))
            for tool, attempt in tools.items():
                log.info("progress", doing=f"{tool} on the mutant {file.stem}")
                mutated[tool][file.stem] = attempt(shop, code, scenarios[file.stem])
        code = _ready(shop, fix)
        for scenario in dict.fromkeys(scenarios.values()):
            for tool, attempt in tools.items():
                log.info("progress", doing=f"{tool} on the corrected shop: {scenario}")
                corrected[tool][scenario] = attempt(shop, code, scenario)
    totals = {tool: _totals(mutated[tool], corrected[tool]) for tool in tools}
    return {"mutants": list(scenarios), "left_out": dict(LEFT_OUT), **totals}


def with_frontrun(folder: Path) -> Target:
    """The demo, copied into `folder`, with frontrun installed beside its own packages."""
    demo = load.load(str(load.bundled_file(_DEMO)))
    source = shutil.copytree(demo.file.parent / demo.spec.source.path, folder / demo.spec.source.path)
    shutil.copytree(demo.file.parent / "frontrun", source / _DRIVER)
    install = [*demo.spec.shop.install, f"pip install -r {_DRIVER}/requirements.txt"]
    spec = demo.spec.model_copy(update={"shop": demo.spec.shop.model_copy(update={"install": install})})
    return Target(folder / load.FILE_NAME, spec)


def _ready(shop: Workshop, *changes: patches.Patch) -> build.Copy:
    code = build.copy(shop, *changes)
    build.set_up(shop, code)
    return code


def _sweep(shop: Workshop, code: build.Copy, scenario: str) -> Attempt:
    options = Options(seeds=1, scenarios=(scenario,), stops_at_first=True)
    with closing(World(shop, code.tree)) as world:
        purchase = world.play(PURCHASE, 0)
        calibration.require_sale(purchase, world.journal.refusals)
        sweeper = Sweeper(world, SCENARIOS[scenario].cases(world.abilities(purchase)), options)
        began = time.monotonic()
        stopped = sweeper.sweep(DEPTHS[options.depth])
        seconds = time.monotonic() - began
    runs = sweeper.runs
    if any(run.failures for run in runs):
        return Attempt(True, len(runs), seconds)
    if len(sweeper.sweeps) < len(DEPTHS[options.depth]):
        return Attempt(False, len(runs), seconds, f"The search stopped early: {stopped}.")
    unknown = sum(run.outcome is Outcome.UNKNOWN for run in runs)
    return Attempt(False, len(runs), seconds, f"{unknown} of its runs gave UNKNOWN." if unknown else "")


def explore(shop: Workshop, code: build.Copy, scenario: str, budget: float = BUDGET) -> Attempt:
    """frontrun looks at its budget only between runs, so `timeout` ends one that is stuck."""
    command = f"PYTHONPATH=. timeout {budget + 60} frontrun python {_DRIVER}/explore.py {scenario} {budget}"
    shop.postgres.restore_starting_state()
    journal = Journal(shop.clock)
    with enclosed(shop, [shop.sandbox.branch(code.tree, shop.new_folder())], journal) as enclosure:
        exit_code = build.run_freely(enclosure, journal, command)
        last = enclosure.log.rpartition("\n")[2]
    if exit_code:
        return Attempt(False, 0, 0, "It hung." if exit_code == 124 else f"It exited with code {exit_code}: {last}")
    return Attempt(**json.loads(last))


def _totals(mutated: dict[str, Attempt], corrected: dict[str, Attempt]) -> dict[str, object]:
    each = {
        name: {"found": attempt.failed, "runs": attempt.runs, "seconds": round(attempt.seconds, 3)}
        for name, attempt in mutated.items()
    }
    attempts = mutated | {f"corrected/{scenario}": attempt for scenario, attempt in corrected.items()}
    return {
        "found": sum(attempt.failed for attempt in mutated.values()),
        "false_alarms": sum(attempt.failed for attempt in corrected.values()),
        "runs": sum(attempt.runs for attempt in mutated.values()),
        "seconds": round(sum(attempt.seconds for attempt in mutated.values()), 3),
        "each": each,
        "undecided": {name: attempt.undecided for name, attempt in attempts.items() if attempt.undecided},
    }
