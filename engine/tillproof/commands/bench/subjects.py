"""The shops that are measured: the corrected demos, and their mutants."""

import re
import shutil
import time
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from tillproof.core.cases import Case
from tillproof.core.verdicts import Outcome
from tillproof.execution import build
from tillproof.execution.environment import Environment
from tillproof.execution.runner import ShopRunner
from tillproof.machine import paths
from tillproof.scanning import calibration
from tillproof.scanning.options import DEPTHS, Options
from tillproof.scanning.sweeping import Sweeper
from tillproof.scenarios.catalogue import SCENARIOS
from tillproof.targets import load, patches
from tillproof.targets.load import Target


@dataclass(frozen=True)
class Mutant:
    file: Path

    @property
    def demo(self) -> str:
        return self.file.parents[1].name

    @property
    def name(self) -> str:
        return f"{self.demo}/{self.file.stem}"

    @property
    def scenario(self) -> str:
        return str(re.findall(r"(?m)^Finding: (.*)/", self.file.read_text("utf-8"))[0])


@dataclass(frozen=True)
class Attempt:
    """One tool on one shop, up to its first failure."""

    failed: bool
    runs: int
    seconds: float
    undecided: str = ""
    """Why it shows neither a failure nor a clean shop."""

    @classmethod
    def of(cls, failed: bool, runs: int, seconds: float, unknown: int) -> "Attempt":
        undecided = f"{unknown} of its runs gave UNKNOWN." if unknown and not failed else ""
        return cls(failed, runs, round(seconds, 3), undecided)


def mutants(demo: str = "demo-*") -> list[Mutant]:
    return [Mutant(file) for file in sorted(paths.bundled("fixtures").glob(f"{demo}/mutants/*.diff"))]


def corrected(shop: Environment, demo: str, mutant: Mutant | None = None) -> build.Copy:
    """With a mutant on top, if one is given."""
    files = [fix_of(demo), *([mutant.file] if mutant else [])]
    return build.copy(shop, *map(patches.read, files))


def fix_of(demo: str) -> Path:
    return paths.bundled("fixtures", demo, "patches", "fix.diff")


def with_tool(folder: Path, name: str, tool: str, at: str, install: str) -> Target:
    """A demo, copied into `folder`, with one of the folders beside its shop put inside it and installed."""
    demo = load.bundled(name)
    source = shutil.copytree(demo.file.parent / demo.spec.source.path, folder / demo.spec.source.path)
    shutil.copytree(demo.file.parent / tool, source / at)
    shop = demo.spec.shop.model_copy(update={"install": [*demo.spec.shop.install, install]})
    return Target(folder / load.FILE_NAME, demo.spec.model_copy(update={"shop": shop}))


def cases_in(runner: ShopRunner, scenarios: Container[str] = SCENARIOS) -> list[Case]:
    """Starts the shop, too, and leaves the runner with its measure."""
    return calibration.of_original(runner, scenarios).cases(scenarios)


def sweep(runner: ShopRunner, cases: Sequence[Case], depth: str = "standard", seeds: int = 1) -> Attempt:
    sweeper = Sweeper(runner, list(cases), Options(depth, seeds, stops_at_first=True))
    began = time.monotonic()
    stopped = sweeper.sweep(DEPTHS[depth])
    seconds, runs = round(time.monotonic() - began, 3), sweeper.runs
    failed = bool(runs and runs[-1].failures)
    if not failed and len(sweeper.sweeps) < len(DEPTHS[depth]):
        return Attempt(False, len(runs), seconds, f"The search stopped early: {stopped}.")
    return Attempt.of(failed, len(runs), seconds, sum(run.outcome is Outcome.UNKNOWN for run in runs))
