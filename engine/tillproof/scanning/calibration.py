"""Before a search: each thing that the target declares is seen to work, and what it gives becomes the measure."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import structlog

from tillproof.core import flows, invariants, sightings
from tillproof.core.cases import Case, Placement
from tillproof.core.history import History
from tillproof.core.measure import PAID, WEBHOOK, Measure
from tillproof.core.results import Doubt
from tillproof.core.runs import Run, RunRequest
from tillproof.errors import ShopBroken
from tillproof.execution.runner import LEAKS, RunResult, ShopRunner
from tillproof.scanning import declarations, variants
from tillproof.scanning import purchase as first_purchase
from tillproof.scanning.sweeping import WORN_OUT, steadily
from tillproof.scenarios import trials
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import SCENARIOS, of_variant
from tillproof.targets.schema import TargetFile

log = structlog.get_logger()

_NOT_ACROSS_TWO = "since a purchase does not work across two"


@dataclass(frozen=True)
class Calibration:
    abilities: Abilities
    measure: Measure
    trials: tuple[Run, ...]
    unseen: dict[str, str]
    """Each thing that never worked, with what happened instead."""
    why_one_replica: str = ""
    is_broken: bool = False
    """The purchase itself fails and loses money, so nothing else can be judged."""
    variants: dict[str, Abilities] = field(default_factory=dict)
    """Those that could be bought."""

    def cases(self, scenarios: Container[str]) -> list[Case]:
        cases = []
        for scenario in (scenario for scenario in SCENARIOS.values() if scenario.name in scenarios):
            cases += scenario.cases(self.abilities)
            for name, abilities in self.variants.items():
                cases += of_variant(scenario, name, abilities, self.abilities)
        return cases

    @property
    def doubts(self) -> list[Doubt]:
        leaks = {why for run in self.trials for why in run.history.missed if why in (LEAKS, WORN_OUT)}
        return [Doubt("all", why) for why in (*self.unseen.values(), *sorted(leaks))]

    @property
    def losing_scenarios(self) -> set[str]:
        """Of the trials in which a flow failed and money went wrong. They are searched even if not asked for."""
        failed = (run for run in self.trials if run.failures and _had_a_failing_flow(run.history))
        return {run.case.scenario for run in failed}


class _NeedsOneReplica(Exception):
    """Says why."""


def of_original(runner: ShopRunner, scenarios: Container[str] = SCENARIOS, *, plays_all: bool = False) -> Calibration:
    """Leaves the runner with its measure, on as many replicas as the shop works on."""
    why_one_replica = "as the target asks" if runner.spec.shop.replicas == 1 else ""
    try:
        found = _tried_out(runner, plays_all)
    except _NeedsOneReplica as why:
        runner.restart_on(1)
        why_one_replica = str(why)
        found = _tried_out(runner, plays_all)
    if not found.is_broken:
        found = _with_other_carts(runner, found, scenarios)
    runner.judge_by(found.measure)
    return replace(found, why_one_replica=why_one_replica)


def of_patched(runner: ShopRunner, why_one_replica: str) -> Calibration:
    """The runner has the original's measure and replicas, and the observers are known to work."""
    purchase = runner.play(trials.FIRST_PURCHASE, 0)
    first_purchase.require_sale(purchase, runner.services.names.hint)
    runner.judge_by(runner.settings.measure.holding(sightings.held_in(purchase.run.history)))
    abilities, runs = first_purchase.abilities(runner, purchase), [_judged_by(runner.settings.measure, purchase.run)]
    if runner.settings.replicas > 1:
        across = runner.play(trials.ACROSS_REPLICAS, 0)
        try:
            first_purchase.require_sale(across, runner.services.names.hint)
        except ShopBroken as broken:
            why = f"It stops the shop from selling across two replicas. {broken.message}"
            raise ShopBroken(why, broken.log) from None
        runs.append(across.run)
    runs += [_played(runner, trial.case) for trial in declarations.trials_of(runner.spec, abilities)]
    measure, sold = runner.settings.measure, {}
    for name, own in measure.variants:
        variant = variants.tried(runner, partial(_result, runner), name, abilities, measure)
        if variant.abilities is None:
            raise ShopBroken(f"It stops a variant from selling. {variant.problem}")
        sold[name] = (
            variants.within_limits(variant.abilities, own, variant.trials) if variant.trials else variant.abilities
        )
        runs += variant.trials
    abilities = variants.within_limits(abilities, measure, [run for run in runs if not run.case.variant])
    return Calibration(abilities, measure, tuple(runs), {}, why_one_replica, variants=sold)


def _with_other_carts(runner: ShopRunner, found: Calibration, scenarios: Container[str]) -> Calibration:
    play, unseen = partial(_result, runner), dict(found.unseen)
    sold, measures, played = {}, {}, found.trials
    for name in (variant.name for variant in runner.spec.variants):
        runner.judge_by(found.measure)
        variant = variants.tried(runner, play, name, found.abilities, found.measure)
        if variant.problem:
            unseen[f"the variant `{name}`"] = variant.problem
        if variant.abilities:
            own = measures[name] = variants.with_limits(
                runner, play, variant.measure, scenarios, name, bool(variant.trials) and variant.abilities.subscribes
            )
            sold[name] = variants.within_limits(variant.abilities, own) if variant.trials else variant.abilities
        if variant.trials:
            still_missing = declarations.missing(runner.spec, variant.trials)
            unseen = {one: why for one, why in unseen.items() if one in still_missing or one not in found.unseen}
            played += variant.trials
    measure = replace(
        variants.with_limits(runner, play, found.measure, scenarios, "", found.abilities.subscribes),
        variants=tuple(measures.items()),
    )
    abilities = variants.within_limits(found.abilities, measure)
    runs = tuple(_judged_by(measure.of(run.case), run) for run in played)
    return replace(found, abilities=abilities, measure=measure, trials=runs, unseen=unseen, variants=sold)


def _tried_out(runner: ShopRunner, plays_all: bool) -> Calibration:
    purchase = _first_purchase(runner)
    if first_purchase.lost_money(purchase, runner.spec):
        told = f"Only the purchase was searched, since {purchase.failures[0].rstrip('.')}."
        found = _measured(runner.spec, first_purchase.abilities(runner, purchase), [purchase.run], but=WEBHOOK)
        return replace(found, unseen={"flow.pay": told}, is_broken=True)
    first_purchase.require_sale(purchase, runner.services.names.hint)
    first_purchase.require_sight(purchase, runner.spec)

    abilities, runs = first_purchase.abilities(runner, purchase), [purchase.run]
    if runner.settings.replicas > 1:
        across = runner.play(trials.ACROSS_REPLICAS, 0)
        if not _sells(across, runner.spec):
            raise _NeedsOneReplica(_NOT_ACROSS_TWO)
        runs.append(across.run)
    for trial in declarations.trials_of(runner.spec, abilities):
        if plays_all or _could_show_more(trial, runner.spec, runs):
            runs.append(_played(runner, trial.case))
    if runner.settings.replicas > 1:
        _require_that_one_would_do_no_better(runner, abilities, runs)

    found = _measured(runner.spec, abilities, runs)
    if PAID in found.unseen:
        # A buyer who is never told "paid" pays again, which would pass for the shop's doing.
        raise ShopBroken(found.unseen[PAID], purchase.log)
    return replace(found, measure=replace(found.measure, stock=purchase.stock))


def _first_purchase(runner: ShopRunner) -> RunResult:
    """On two replicas, one that goes wrong is not held against the shop before it has been tried on one."""
    if runner.settings.replicas == 1:
        return runner.play(trials.FIRST_PURCHASE, 0)
    try:
        purchase = runner.play(trials.FIRST_PURCHASE, 0)
    except ShopBroken:
        raise _NeedsOneReplica("since a second does not start") from None
    if not _sells(purchase, runner.spec):
        raise _NeedsOneReplica(_NOT_ACROSS_TWO)
    return purchase


def _require_that_one_would_do_no_better(runner: ShopRunner, abilities: Abilities, runs: list[Run]) -> None:
    missing = declarations.missing(runner.spec, runs)
    for trial in (
        trial
        for trial in declarations.trials_of(runner.spec, abilities)
        if not set(missing).isdisjoint(trial.could_show)
    ):
        together = _played(runner, replace(trial.case, placement=Placement.TOGETHER))
        if found := [name for name in missing if name not in declarations.missing(runner.spec, [*runs, together])]:
            raise _NeedsOneReplica(f"since {found[0]} does not work across two")


def _measured(spec: TargetFile, abilities: Abilities, runs: list[Run], *, but: str = "") -> Calibration:
    unseen = {
        name: declarations.why_unseen(name, spec, runs) for name in declarations.missing(spec, runs) if name != but
    }
    purchase, *others = (run.history for run in runs)
    measure = replace(sightings.measured(purchase, others, spec.observe.counted_effects), unseen=tuple(unseen))
    return Calibration(abilities, measure, tuple(_judged_by(measure, run) for run in runs), unseen)


def _sells(played: RunResult, spec: TargetFile) -> bool:
    """A shop that serves the buyer twice across replicas does work there, and is wrong."""
    history = played.run.history
    if history.gaps and not isinstance(played.error, ShopBroken):
        first_purchase.require_sale(played, "")  # missing evidence is no reason to search less
    refused = any(flow.problem for flow in history.flows)
    went_through = history.captured and not (history.gaps or history.hung or played.failures or refused)
    return bool(went_through) and not any(first_purchase.blind_spots(played, spec))


def _could_show_more(trial: trials.Trial, spec: TargetFile, runs: Sequence[Run]) -> bool:
    wanted = {*declarations.missing(spec, runs), trials.A_RENEWAL}
    if not any(sightings.bought_a_dearer_cart(run.history, runs[0].history) for run in runs):
        wanted.add(flows.CHANGE_CART.key)  # its measure is still to be taken
    return not wanted.isdisjoint(trial.could_show)


def _played(runner: ShopRunner, case: Case) -> Run:
    return _result(runner, case).run


def _result(runner: ShopRunner, case: Case) -> RunResult:
    log.info("progress", doing=f"Trying: {case.name}")
    return steadily(runner, RunRequest(case, 0, case.schedule))


def _had_a_failing_flow(history: History) -> bool:
    return any(flow.problem and flow.flow in flows.OPTIONAL for flow in history.flows)


def _judged_by(measure: Measure, run: Run) -> Run:
    history = replace(run.history, rules=replace(run.history.rules, measure=measure))
    return replace(run, history=history, verdicts=invariants.judge(history))
