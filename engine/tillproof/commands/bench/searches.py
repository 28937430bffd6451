"""What the reductions save and lose, what a proof costs, and how soon a search meets its first failure."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import structlog

from tillproof.commands import prove, scan
from tillproof.commands.bench import subjects
from tillproof.commands.bench.measurement import Measurement
from tillproof.core import causes
from tillproof.core.proof import Status, decide
from tillproof.core.results import Search
from tillproof.errors import Undecided
from tillproof.execution import build, environment
from tillproof.machine import capacity
from tillproof.scanning import searching
from tillproof.scanning.options import DEPTHS, Options
from tillproof.scanning.sweeping import Sweeper
from tillproof.targets import load
from tillproof.targets.load import DEMO

log = structlog.get_logger()

_Result = TypeVar("_Result")

_COMPARED = ("race", "lost-reply", "cancel-race")
_SHOPS = ("evershop", DEMO)


@dataclass(frozen=True)
class Sides:
    reduced: Search
    exhaustive: Search
    seconds: dict[str, float]


def saving(name: str, sandbox: str) -> Measurement:
    sides = _both_ways(name, sandbox)
    runs = {"default": len(sides.reduced.runs), "exhaustive": len(sides.exhaustive.runs)}
    return Measurement(sides.seconds["exhaustive"] / sides.seconds["default"], {"seconds": sides.seconds, "runs": runs})


def lost(sandbox: str) -> Measurement:
    both = {name: _both_ways(name, sandbox) for name in _SHOPS}
    missing = {name: lost_causes(sides.reduced, sides.exhaustive) for name, sides in both.items()}
    found = {name: len(sides.exhaustive.causes) for name, sides in both.items()}
    return Measurement(sum(map(len, missing.values())), {"lost": missing, "causes_when_exhaustive": found})


def lost_causes(reduced: Search, exhaustive: Search) -> list[str]:
    found = set(map(causes.signature, reduced.failures))
    groups = causes.by_cause(exhaustive.failures)
    return [group.key for group in groups if found.isdisjoint(map(causes.signature, group.failures))]


def proof(sandbox: str) -> Measurement:
    target, options = load.bundled(DEMO), _options(sandbox)
    fix = subjects.fix_of(DEMO)

    def scanned() -> Search:
        with environment.opened(target, sandbox) as shop:
            build.build(shop, code := subjects.corrected(shop, DEMO))
            return scan.search(shop, code, options)

    _install(DEMO, sandbox)
    found, scanning = _timed(f"a scan of the corrected {DEMO}", scanned)
    gathered, proving = _timed("its proof", lambda: prove.gather(target, fix, ("*",), options))
    if (status := decide(gathered.evidence).status) is not Status.PROVEN:
        raise Undecided(f"The fix of {DEMO} was {status}, so the time of its proof says nothing.")
    return Measurement(proving / scanning, {"seconds": {"prove": proving, "scan": scanning}, "runs": len(found.runs)})


def first_failure(sandbox: str) -> Measurement:
    """Over the fewest runs that the scan could come to, so that it need not be played to its end."""
    options = Options(sandbox=sandbox, stops_at_first=True)
    with environment.opened(load.bundled("pretix"), sandbox) as shop:
        code = build.ready(shop, build.copy(shop))
        with shop.runner(code.tree, searching.settings_for(shop.target.spec, options)) as runner:
            sweeper = Sweeper(runner, subjects.cases_in(runner), options)
            stopped = sweeper.sweep(DEPTHS[options.depth])
    if not sweeper.runs or not sweeper.runs[-1].failures:
        raise Undecided(f"No run of pretix failed: {stopped}.")
    before, planned = len(sweeper.runs) - 1, sweeper.fewest_runs
    return Measurement(before / planned, {"played_before": before, "planned": planned})


@cache
def _both_ways(name: str, sandbox: str) -> Sides:
    """Two keys are read from each pair of scans."""
    target, options = load.bundled(name), replace(_options(sandbox), scenarios=_COMPARED)
    _install(name, sandbox)
    reduced, quickly = _timed(name, lambda: scan.scan(target, options))
    whole, slowly = _timed(f"{name} with --exhaustive", lambda: scan.scan(target, replace(options, reduces=False)))
    return Sides(_finished(reduced), _finished(whole), {"default": quickly, "exhaustive": slowly})


def _options(sandbox: str) -> Options:
    return Options(sandbox=sandbox, jobs=capacity.shops_at_once())


def _install(name: str, sandbox: str) -> None:
    """So that neither side pays for it."""
    with environment.opened(load.bundled(name), sandbox) as shop:
        build.ready(shop, build.copy(shop))


def _timed(name: str, work: Callable[[], _Result]) -> tuple[_Result, float]:
    log.info("phase", name=name)
    began = time.monotonic()
    return work(), round(time.monotonic() - began, 1)


def _finished(search: Search) -> Search:
    if not search.bound.finished:
        raise Undecided(f"A search stopped early, so it says nothing: {search.bound.stopped}.")
    return search
