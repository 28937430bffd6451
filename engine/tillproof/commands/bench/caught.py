"""How many mutants the search catches, beside the fixed matrix and an uncontrolled stress test."""

from collections.abc import Sequence
from dataclasses import asdict

import structlog

from tillproof.commands.bench import subjects, uncontrolled
from tillproof.commands.bench.measurement import Measurement
from tillproof.commands.bench.subjects import Attempt, Mutant
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.machine import workers
from tillproof.targets import load

log = structlog.get_logger()

TOOLS = ("search", "matrix", "stress")
_WORKERS, _SHARE = 2, 4
_MATRIX_SEEDS = 3

Attempts = dict[str, Attempt]
"""By tool."""


def count(sandbox: str) -> Measurement:
    every = subjects.mutants()
    demos = {mutant.demo: subjects.mutants(mutant.demo) for mutant in every}
    shares = [own[at : at + _SHARE] for own in demos.values() for at in range(0, len(own), _SHARE)]
    tried: dict[str, Attempts] = {}
    with workers.pool(_WORKERS) as pool:
        controls = {demo: pool.submit(control, demo, sandbox) for demo in demos}
        for share in pool.map(attempts, shares, [sandbox] * len(shares)):
            tried |= share
            log.info("progress", doing="Catching mutants", stage="mutants", done=len(tried), total=len(every))
        false_alarms = [demo for demo, attempt in controls.items() if attempt.result().failed]
    counts = {tool: sum(own[tool].failed for own in tried.values()) for tool in TOOLS}
    each = {name: {tool: asdict(attempt) for tool, attempt in own.items()} for name, own in tried.items()}
    return Measurement(counts | {"total": len(every)}, {"stress_false_alarms": false_alarms, "each": each})


def attempts(mutants: Sequence[Mutant], sandbox: str = "auto") -> dict[str, Attempts]:
    """They are all of one demo."""
    with environment.opened(load.bundled(mutants[0].demo), sandbox) as shop:
        return {mutant.name: _attempts(shop, mutant) for mutant in mutants}


def control(demo: str, sandbox: str = "auto") -> Attempt:
    """Stress on the corrected shop. If that failed, its catches would mean nothing."""
    with environment.opened(load.bundled(demo), sandbox) as shop:
        tree = build.ready(shop, subjects.corrected(shop, demo)).tree
        with shop.runner(tree) as runner:
            cases = subjects.cases_in(runner)
        return uncontrolled.stress(shop, tree, cases, runner.settings.measure, 0)


def _attempts(shop: Environment, mutant: Mutant) -> Attempts:
    tree = build.ready(shop, subjects.corrected(shop, mutant.demo, mutant)).tree
    with shop.runner(tree) as runner:
        cases = subjects.cases_in(runner)
        own = [case for case in cases if case.scenario == mutant.scenario]
        search = subjects.sweep(runner, own)
        matrix = subjects.sweep(runner, [case for case in cases if case.in_matrix], "quick", _MATRIX_SEEDS)
    races = [case for case in cases if case.scenario == "race" and case not in own]
    stress = uncontrolled.stress(
        shop, tree, [*own, *races], runner.settings.measure, max(search.seconds, matrix.seconds)
    )
    return dict(zip(TOOLS, (search, matrix, stress), strict=True))
