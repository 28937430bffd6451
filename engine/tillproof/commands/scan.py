"""Searches one shop: every case on every seed, warm, and then each finding again from a cold start."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

import structlog

from tillproof.commands import calibration
from tillproof.core import invariants
from tillproof.core.history import History
from tillproof.core.scenarios import PURCHASE, SCENARIOS, Case
from tillproof.core.search import Bound, Doubt, NotApplicable, Run, Search
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import listed
from tillproof.errors import ShopBroken, Undecided
from tillproof.net.board import UNTAGGED
from tillproof.runner import build, courier, workshop
from tillproof.runner.workshop import Workshop
from tillproof.runner.world import World
from tillproof.sandbox.interface import Tree
from tillproof.targets.load import Target

log = structlog.get_logger()

_NOT_COLD = "was seen on a warm shop, but not again from a cold start. The shop may keep state in memory or files."


@dataclass(frozen=True)
class Options:
    depth: str = "quick"
    seeds: int = 3
    scenarios: tuple[str, ...] = tuple(SCENARIOS)
    budget: float | None = None
    """Seconds, for each search."""


def scan(target: Target, options: Options) -> Search:
    with workshop.opened(target) as shop:
        tree = build.copy(shop)
        build.build(shop, tree)
        return search(shop, tree, options)


def search(shop: Workshop, tree: Tree, options: Options, *, is_patched: bool = False) -> Search:
    """A patched shop is searched with observers that the original has shown to work."""
    abilities = courier.abilities(shop)
    reasons = {name: SCENARIOS[name].why_not(abilities) for name in options.scenarios}
    scenarios = tuple(name for name, why in reasons.items() if why is None)
    cases = [case for name in scenarios for case in SCENARIOS[name].cases(abilities)]
    plan = [(case, seed) for seed in range(1, options.seeds + 1) for case in cases]
    runs: list[Run] = []
    notes: list[str] = []
    doubts = [] if plan else [Doubt("all", "None of the scenarios asked for applies to this target.")]

    world = World(shop, tree)
    try:
        build.set_up(shop, tree)
        purchase = world.play(PURCHASE, 0)
        calibration.require_sale(purchase, world.journal.refusals)
        if not is_patched:
            calibration.require_sight(purchase, shop.target.spec)
        notes += calibration.notes(purchase, shop.target.spec)
        deadline = time.monotonic() + (options.budget or float("inf"))
        for case, seed in plan:
            if time.monotonic() > deadline:
                doubts.append(Doubt("all", f"The budget ran out after {len(runs)} of {len(plan)} runs."))
                break
            log.info("progress", doing=f"{case.scenario}: {case.name}, seed {seed}", done=len(runs), total=len(plan))
            runs.append(_run(world, case, seed))
        runs = _confirmed(world, runs, {(case.scenario, case.name): case for case in cases})
    except Undecided as undecided:
        doubts.append(Doubt("all", undecided.message))
        runs = [_withdrawn(run, set(run.failures), undecided.message) for run in runs]
    finally:
        world.cool()

    doubts += _deaf_webhook(runs)
    notes += _notes(world, runs)
    bound = Bound(options.depth, options.seeds, scenarios, finished=len(runs) == len(plan))
    skipped = tuple(NotApplicable(name, why) for name, why in reasons.items() if why)
    return Search(bound, tuple(runs), skipped, tuple(doubts), tuple(notes))


def _run(world: World, case: Case, seed: int) -> Run:
    try:
        history = world.play(case, seed).history
    except ShopBroken as broken:
        raise Undecided(f"The shop started once, but not again. {broken.message}") from None
    run = Run(case.scenario, case.name, seed, history, invariants.judge(history), case.in_matrix)
    log.info("run", scenario=case.scenario, case=case.name, seed=seed, steps=len(history.steps), outcome=run.outcome)
    return run


def _confirmed(world: World, runs: list[Run], cases: dict[tuple[str, str], Case]) -> list[Run]:
    """A finding that a cold start does not show again is no finding, and no pass either."""
    findings = Search(Bound("", 0, (), True), tuple(runs)).findings
    confirmed: set[str] = set()
    for finding in findings:
        showing = [finding.run, *(run for run in runs if finding.id in run.failures and run.case != finding.run.case)]
        for run in showing[:3]:
            if finding.id not in confirmed:
                log.info("progress", doing=f"Confirming {finding.id} from a cold start")
                world.cool()
                confirmed.update(_run(world, cases[run.scenario, run.case], run.seed).failures)
    return [_withdrawn(run, set(run.failures) - confirmed, _NOT_COLD) for run in runs]


def _withdrawn(run: Run, findings: set[str], why: str) -> Run:
    verdicts = tuple(
        replace(verdict, outcome=Outcome.UNKNOWN, summary=f"{run.finding_id(verdict)}: {why}")
        if run.finding_id(verdict) in findings
        else verdict
        for verdict in run.verdicts
    )
    return replace(run, verdicts=verdicts)


def _deaf_webhook(runs: list[Run]) -> Iterator[Doubt]:
    """A handler that refuses everything would pass every webhook scenario without having faced one."""
    real = [delivery for run in runs for delivery in run.history.deliveries if not delivery.forgery]
    if real and not any(delivery.acknowledged for delivery in real):
        statuses = listed(sorted({str(delivery.status or "no answer") for delivery in real}))
        yield Doubt(
            "all", f"The shop acknowledged no real webhook (it gave {statuses}). Check its webhook id and path."
        )


def _notes(world: World, runs: list[Run]) -> Iterator[str]:
    if world.journal.refused_hosts:
        yield f"The shop tried to reach {listed(sorted(world.journal.refused_hosts))}, and was refused."
    if any(_has_untagged(run.history) for run in runs):
        yield "Some steps came from a client that the adapter does not cover, so they have no actor or source line."


def _has_untagged(history: History) -> bool:
    return any(step.actor == UNTAGGED for step in history.steps)
