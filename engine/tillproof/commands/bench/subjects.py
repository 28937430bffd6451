"""The shops that are measured: the corrected demos, and their mutants."""

import re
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
from tillproof.targets import patches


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
    files = [paths.bundled("fixtures", demo, "patches", "fix.diff"), *([mutant.file] if mutant else [])]
    return build.copy(shop, *map(patches.read, files))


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
