"""Searches one shop: warm, to the depth asked for, and then each cause again from a cold start."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain

import structlog

from tillproof.core.cases import Case
from tillproof.core.results import Bound, Doubt, NotApplicable, Search
from tillproof.core.wording import listed
from tillproof.errors import Undecided
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.execution.runner import ShopRunner
from tillproof.scanning import calibration, confirmation, declarations, excerpts, parallel
from tillproof.scanning.calibration import Calibration
from tillproof.scanning.sweeping import DEPTHS, Options, Sweeper, world_for
from tillproof.scenarios.catalogue import PURCHASE, SCENARIOS
from tillproof.targets.load import Target

log = structlog.get_logger()


def scan(target: Target, options: Options) -> Search:
    with environment.opened(target, options.sandbox) as shop:
        code = build.copy(shop)
        build.build(shop, code)
        return search(shop, code, options)


def search(shop: Environment, code: build.Copy, options: Options, *, original: Search | None = None) -> Search:
    """Given the `original`, this is its patched shop, which gets the same replicas and is held to the same measure."""
    spec = shop.target.spec
    options = replace(options, replicas=min(options.replicas, spec.shop.replicas))
    if original:
        options = _like(original, options)
    with closing(world_for(shop, code.tree, options)) as world:
        try:
            build.set_up(shop, code)
            if original:
                found = calibration.of_patched(world, spec, original.bound.why_one_replica)
            else:
                found = calibration.of_original(world, spec, plays_all=options.plays_all_trials)
        except Undecided as undecided:
            bound = Bound(
                options.depth, options.seeds, options.scenarios, False, (), "it could not begin", world.replicas
            )
            return Search(bound, (), doubts=(Doubt("all", undecided.message),))
        for doubt in found.doubts:
            log.warning("progress", doing=doubt.why)
        options = replace(options, replicas=world.replicas, measure=found.measure)
        searched = _swept(shop, code, world, found, options, original)
        searched = replace(searched, exhibits=confirmation.exhibits(world, searched, shrinks=options.shrinks))
    return replace(searched, excerpts=tuple(excerpts.of_findings(shop, code.tree, searched)))


def _like(original: Search, options: Options) -> Options:
    asked = {*options.scenarios, *original.bound.scenarios}
    options = replace(options, scenarios=tuple(name for name in SCENARIOS if name in asked))
    if not original.trials:
        return options
    return replace(options, replicas=original.bound.replicas, measure=original.trials[0].history.rules.measure)


def _swept(
    shop: Environment,
    code: build.Copy,
    world: ShopRunner,
    found: Calibration,
    options: Options,
    original: Search | None,
) -> Search:
    asked = {PURCHASE.scenario} if found.is_broken else {*options.scenarios, *found.losing_scenarios}
    reasons = {name: scenario.why_not(found.abilities) for name, scenario in SCENARIOS.items() if name in asked}
    cases = [case for name, why in reasons.items() if why is None for case in SCENARIOS[name].cases(found.abilities)]
    cases += [case for case in _losing_trials(found, cases, original) if case.scenario in asked]
    scenarios = tuple(name for name in reasons if any(case.scenario == name for case in cases))
    depth = "quick" if found.is_broken else options.depth
    with parallel.hired(shop.target, code, options, world.journal.refused_hosts) as hands:
        if hands:
            world.cool()
        sweeper = Sweeper(world, cases, options, hands.play if hands else None)
        stopped = sweeper.sweep(DEPTHS[depth], samples=depth == "deep")
    if finished := len(sweeper.sweeps) == len(DEPTHS[depth]):
        shop.health.require()  # with --jobs, no run has used this Postgres

    doubts = found.doubts
    if not scenarios:
        doubts.append(Doubt("all", "None of the scenarios asked for applies to this target."))
    if not finished and not options.stops_at_first:
        doubts.append(Doubt("all", f"The search stopped early: {stopped}."))
    if why := declarations.unraceable(
        found.trials[0].history, (run.history for run in chain(found.trials, sweeper.runs))
    ):
        doubts.append(Doubt("all", why))
    sweeps = tuple(sweeper.sweeps)
    return Search(
        Bound(depth, options.seeds, scenarios, finished, sweeps, stopped, world.replicas, found.why_one_replica),
        sweeper.runs,
        not_applicable=tuple(
            NotApplicable(name, why) for name, why in reasons.items() if why and name not in scenarios
        ),
        doubts=tuple(doubts),
        notes=(*_notes(world, sweeper), *declarations.notes(shop.target.spec, found.trials[0].history)),
        trials=found.trials,
        undeclared=tuple(declarations.undeclared(shop.target.spec, found.abilities, found.trials[0].history)),
    )


def _losing_trials(found: Calibration, cases: list[Case], original: Search | None) -> list[Case]:
    """A trial that fails, or did before the patch, is played again as a case, and so is treated like any finding."""
    names = {(case.scenario, case.name) for case in cases}
    failing = (run for run in found.trials if run.failures or (original and original.runs_of(run.key)))
    return [replace(run.case, swept=False) for run in failing if run.key not in names]


def _notes(world: ShopRunner, sweeper: Sweeper) -> Iterator[str]:
    if world.journal.refused_hosts:
        yield f"The shop tried to reach {listed(sorted(world.journal.refused_hosts))}, and was refused."
    yield from sorted(sweeper.notes)
