"""Searches one shop: its trials, then its cases on a warm shop, and then each cause again from a cold start."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Protocol

import structlog

from tillproof.core.cases import Case
from tillproof.core.results import Bound, Doubt, NotApplicable, Search
from tillproof.core.runs import Run, RunRequest
from tillproof.core.wording import listed
from tillproof.errors import Undecided
from tillproof.execution.runner import RunResult, ShopRunner
from tillproof.execution.shop_run import RunSettings
from tillproof.scanning import calibration, declarations
from tillproof.scanning.calibration import Calibration
from tillproof.scanning.confirmation import Confirmer, Suspect
from tillproof.scanning.options import DEPTHS, Options
from tillproof.scanning.sweeping import Checkpoint, Sweeper
from tillproof.scenarios.catalogue import PURCHASE, SCENARIOS
from tillproof.search.reduction import Reduction
from tillproof.targets.schema import TargetFile

log = structlog.get_logger()

INTERRUPTED = "it was interrupted"


class Workers(Protocol):
    """Other processes, each with a shop of its own."""

    def play(self, requests: Sequence[RunRequest], must_depart: bool) -> RunResult: ...

    def confirm(self, suspect: Suspect) -> Future[Run | None]: ...


StartWorkers = Callable[[ShopRunner], AbstractContextManager[Workers | None]]
"""They play runs as this runner would. None if none was asked for."""


def settings_for(spec: TargetFile, options: Options, original: Search | None = None) -> RunSettings:
    """A patched shop gets its original's replicas, and is held to the same measure."""
    replicas = min(options.replicas, spec.shop.replicas)
    reduction = Reduction.LANDMARKS if spec.limits.landmarks_only and options.reduces else options.reduction
    settings = RunSettings(replicas, reduction=reduction, merges=options.merges, salt=options.salt)
    if original is None or not original.trials:
        return settings
    return replace(settings, replicas=original.bound.replicas, measure=original.trials[0].history.rules.measure)


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what had been confirmed by then."""

    def __init__(self, search: Search) -> None:
        super().__init__()
        self.search = search


def search(
    runner: ShopRunner,
    options: Options,
    original: Search | None = None,
    start_workers: StartWorkers = lambda _: nullcontext(),
    checkpoint_for: Callable[[RunSettings], Checkpoint | None] = lambda _: None,
) -> Search:
    """Given the `original`, this is its patched shop."""
    if original:
        asked = {*options.scenarios, *original.bound.scenarios}
        options = replace(options, scenarios=tuple(name for name in SCENARIOS if name in asked))
    try:
        if original:
            found = calibration.of_patched(runner, original.bound.why_one_replica)
        else:
            found = calibration.of_original(runner, options.scenarios, plays_all=options.plays_all_trials)
    except Undecided as undecided:
        return not_begun(options, runner.settings.replicas, undecided)
    for doubt in found.doubts:
        log.warning("progress", doing=doubt.why)

    wanted = {PURCHASE.scenario} if found.is_broken else {*options.scenarios, *found.losing_scenarios}
    cases = found.cases(wanted)
    cases += [case for case in _losing_trials(found, cases, original) if case.scenario in wanted]
    options = replace(options, depth="quick") if found.is_broken else options
    confirmer = Confirmer(runner, shrinks=options.shrinks)

    sweeper = None
    try:
        with start_workers(runner) as workers:
            player, delegate = (workers.play, workers.confirm) if workers else (None, None)
            on_run = partial(confirmer.confirm_if_new, delegate=delegate) if options.confirms_early else lambda _: None
            sweeper = Sweeper(runner, cases, options, player, checkpoint_for(runner.settings), on_run)
            stopped = sweeper.sweep(DEPTHS[options.depth], samples=options.depth == "deep")
            swept = _described(runner, found, options, wanted, sweeper, stopped)
            return replace(swept, confirmations=confirmer.of_all(swept, delegate))
    except KeyboardInterrupt:
        if sweeper is None:
            raise
        swept = _described(runner, found, options, wanted, sweeper, INTERRUPTED)
        raise Interrupted(replace(swept, confirmations=confirmer.so_far(swept))) from None


def not_begun(options: Options, replicas: int, why: Undecided) -> Search:
    bound = Bound(options.depth, options.seeds, options.scenarios, False, (), "it could not begin", replicas)
    return Search(bound, (), doubts=(Doubt("all", why.message),))


def _described(
    runner: ShopRunner, found: Calibration, options: Options, wanted: set[str], sweeper: Sweeper, stopped: str
) -> Search:
    asked = [scenario for scenario in SCENARIOS.values() if scenario.name in wanted]
    scenarios = tuple(one.name for one in asked if any(case.scenario == one.name for case in sweeper.cases))
    left_out = (one for one in asked if one.name not in scenarios)
    finished = len(sweeper.sweeps) == len(DEPTHS[options.depth]) and stopped != INTERRUPTED

    purchase, doubts = found.trials[0].history, found.doubts
    if not scenarios:
        doubts.append(Doubt("all", "None of the scenarios asked for applies to this target."))
    if not finished and not options.stops_at_first:
        doubts.append(Doubt("all", f"The search stopped early: {stopped}."))
    if why := declarations.unraceable(purchase, (run.history for run in chain(found.trials, sweeper.runs))):
        doubts.append(Doubt("all", why))
    sweeps, replicas = tuple(sweeper.sweeps), runner.settings.replicas
    seeds = 1 if options.reseeds_only_the_matrix else options.seeds
    bound = Bound(options.depth, seeds, scenarios, finished, sweeps, stopped, replicas, found.why_one_replica)
    store = runner.services.store
    bound = replace(bound, database=store.server, orders_sql=store.holds_statements)
    bound = replace(bound, landmarks_only=runner.settings.reduction is Reduction.LANDMARKS and options.depth != "quick")
    glanced = tuple(name for name in scenarios if name in options.glanced)
    return Search(
        replace(bound, reordered=sweeper.reordered, merged=sweeper.merged, glanced=glanced),
        sweeper.runs,
        not_applicable=tuple(NotApplicable(one.name, one.why_not(found.abilities) or "") for one in left_out),
        doubts=tuple(doubts),
        notes=(*_notes(runner.services.names.refused, sweeper), *declarations.notes(runner.spec, purchase)),
        trials=found.trials,
        undeclared=tuple(declarations.undeclared(runner.spec, found.abilities, purchase)),
    )


def _losing_trials(found: Calibration, cases: list[Case], original: Search | None) -> list[Case]:
    """A trial that fails, or did before the patch, is played again as a case, and so is treated like any finding."""
    names = {case.key for case in cases}
    failing = (run for run in found.trials if run.failures or (original and original.runs_of(run.key)))
    return [replace(run.case, swept=False) for run in failing if run.key not in names]


def _notes(refused: set[str], sweeper: Sweeper) -> Iterator[str]:
    if refused:
        yield f"The shop tried to reach {listed(sorted(refused))}, and was refused."
    yield from sorted(sweeper.notes)
