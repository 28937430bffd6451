"""How many mechanical mutants of the corrected demos a scan lets pass."""

import time
import tomllib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum

import structlog

from tillproof.commands import scan
from tillproof.commands.bench import mutating, subjects
from tillproof.commands.bench.measurement import Measurement
from tillproof.commands.bench.mutating import Mutation
from tillproof.core.verdicts import Outcome
from tillproof.errors import ShopBroken
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.machine import capacity, paths, workers
from tillproof.scanning.options import Options
from tillproof.targets import load, patches

log = structlog.get_logger()

_BY_THE_TOOL, _ON_SQL = 55, 20
"""The sample, from each demo."""
_SHARE = 3
TO_THE_FIRST = Options(seeds=1, stops_at_first=True, shrinks=False)


class Fate(StrEnum):
    FOUND = "a finding"
    BROKEN = "it cannot sell"
    UNKNOWN = "UNKNOWN"
    SURVIVED = "PASS"


@dataclass(frozen=True)
class Scanned:
    fate: Fate
    why: str
    runs: int
    seconds: float


def count(sandbox: str) -> Measurement:
    chosen = [mutation for demo in mutating.DEMOS for mutation in sample(demo, sandbox)]
    each = {}
    for mutation, scanned in scan_all(chosen, replace(TO_THE_FIRST, sandbox=sandbox)):
        each[mutation.name] = scanned
        log.info("progress", doing="Scanning mutants", stage="mutants", done=len(each), total=len(chosen))
    survivors = [mutation for mutation in chosen if each[mutation.name].fate is Fate.SURVIVED]
    details = {
        "fates": Counter(scanned.fate for scanned in each.values()),
        "unread_survivors": [mutation.name for mutation in survivors if mutation.name not in harmless(mutation.demo)],
        "each": {name: asdict(scanned) for name, scanned in each.items()},
    }
    return Measurement({"killed": len(chosen) - len(survivors), "total": len(chosen)}, details)


def sample(demo: str, sandbox: str) -> list[Mutation]:
    every = mutating.of_demo(demo, sandbox)
    on_sql = [mutation for mutation in every if mutation.is_on_sql]
    return [*[mutation for mutation in every if not mutation.is_on_sql][:_BY_THE_TOOL], *on_sql[:_ON_SQL]]


def harmless(demo: str) -> set[str]:
    """Survivors that have been read."""
    groups = tomllib.loads(paths.bundled("fixtures", demo, "mutation", "harmless.toml").read_text("utf-8"))
    return {name for group in groups["harmless"] for name in group["mutants"]}


def scan_all(mutations: Sequence[Mutation], options: Options) -> Iterator[tuple[Mutation, Scanned]]:
    demos = [[mutation for mutation in mutations if mutation.demo == demo] for demo in mutating.DEMOS]
    shares = [own[at : at + _SHARE] for own in demos for at in range(0, len(own), _SHARE)]
    with workers.pool(capacity.shops_at_once()) as pool:
        for share, results in zip(shares, pool.map(scan_share, shares, [options] * len(shares)), strict=True):
            yield from zip(share, results, strict=True)


def scan_share(mutations: Sequence[Mutation], options: Options) -> list[Scanned]:
    """They are all of one demo. A whole search takes minutes, so one that is known to be harmless gets a quick one."""
    known, quickly = harmless(mutations[0].demo), replace(options, depth="quick")
    with environment.opened(load.bundled(mutations[0].demo), options.sandbox) as shop:
        return [_scanned(shop, mutation, quickly if mutation.name in known else options) for mutation in mutations]


def _scanned(shop: Environment, mutation: Mutation, options: Options) -> Scanned:
    code = build.copy(shop, patches.read(subjects.fix_of(mutation.demo)), mutation.patch)
    began = time.monotonic()
    try:
        found = scan.search(shop, code, options)
    except ShopBroken as broken:
        fate, why, runs = Fate.BROKEN, broken.message, 0
    else:
        fate = {Outcome.FAIL: Fate.FOUND, Outcome.UNKNOWN: Fate.UNKNOWN, Outcome.PASS: Fate.SURVIVED}[found.outcome]
        reasons = [*(finding.id for finding in found.findings), *(doubt.why for doubt in found.unknown), ""]
        why, runs = reasons[0], len(found.runs)
    return Scanned(fate, why, runs, round(time.monotonic() - began, 1))
