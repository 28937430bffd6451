"""Searches one shop: warm, to the depth asked for, and then each cause again from a cold start."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from random import Random

import structlog

from tillproof.commands import calibration, confirmation, excerpts
from tillproof.core import invariants
from tillproof.core.cases import Case
from tillproof.core.results import Bound, Doubt, NotApplicable, Search
from tillproof.core.runs import Run
from tillproof.core.scenarios import PURCHASE, SCENARIOS
from tillproof.core.search.exploration import Explorer, Stage, Subject
from tillproof.core.search.schedules import Schedule, Trace
from tillproof.core.steps import UNTAGGED
from tillproof.core.wording import listed
from tillproof.errors import ShopBroken, Undecided
from tillproof.runner import build, workshop
from tillproof.runner.choice_points import LONG
from tillproof.runner.workshop import Workshop
from tillproof.runner.world import World
from tillproof.targets.load import Target

log = structlog.get_logger()

_STANDARD = (Stage.FIXED, Stage.SERIAL, Stage.PREEMPTIONS, Stage.FAULTS)
DEPTHS = {"quick": (Stage.FIXED,), "standard": _STANDARD, "deep": (*_STANDARD, Stage.PAIRS)}
DEEP_BUDGET = 3600
THINNED = (
    f"A request runs more than {LONG} statements. There, reads in a row counted as one step to stop or fail, and "
    "crowds of three or more were swept less."
)


@dataclass(frozen=True)
class Options:
    depth: str = "standard"
    seeds: int = 3
    scenarios: tuple[str, ...] = tuple(SCENARIOS)
    budget: float | None = None
    """Seconds, for each search."""
    stops_at_first: bool = False
    replicas: int = 1
    shrinks: bool = True
    sandbox: str = "auto"
    thins: bool = True
    """Whether long requests are searched less."""
    salt: str = ""
    """Changes the ids and buyers, and nothing else."""


class _Stop(Exception):
    """Says why a search ended before its depth did."""


def scan(target: Target, options: Options) -> Search:
    with workshop.opened(target, options.sandbox) as shop:
        code = build.copy(shop)
        build.build(shop, code)
        return search(shop, code, options)


def search(shop: Workshop, code: build.Copy, options: Options, *, is_patched: bool = False) -> Search:
    """A patched shop is searched with observers that the original has shown to work."""
    bound = Bound(options.depth, options.seeds, options.scenarios, finished=False, replicas=options.replicas)
    with closing(World(shop, code.tree, options.replicas, thins=options.thins, salt=options.salt)) as world:
        try:
            build.set_up(shop, code)
            purchase = world.play(PURCHASE, 0)
            calibration.require_sale(purchase, world.journal.refusals)
        except Undecided as undecided:
            return Search(replace(bound, stopped="it could not begin"), (), doubts=(Doubt("all", undecided.message),))
        if not is_patched:
            calibration.require_sight(purchase, shop.target.spec)
        abilities = world.abilities(purchase)
        reasons = {name: SCENARIOS[name].why_not(abilities) for name in options.scenarios}
        scenarios = tuple(name for name, why in reasons.items() if why is None)
        sweeper = _Sweeper(world, [case for name in scenarios for case in SCENARIOS[name].cases(abilities)], options)
        stopped = sweeper.sweep()

        finished = len(sweeper.sweeps) == len(DEPTHS[options.depth])
        doubts = [] if scenarios else [Doubt("all", "None of the scenarios asked for applies to this target.")]
        doubts += [] if finished or options.stops_at_first else [Doubt("all", f"The search stopped early: {stopped}.")]
        found = Search(
            replace(bound, scenarios=scenarios, finished=finished, sweeps=tuple(sweeper.sweeps), stopped=stopped),
            tuple(sweeper.runs),
            not_applicable=tuple(NotApplicable(name, why) for name, why in reasons.items() if why),
            doubts=(*doubts, *_deaf_webhook([purchase.run, *sweeper.runs])),
            notes=(*calibration.notes(purchase, shop.target.spec), *_notes(world, sweeper.runs), *sweeper.notes),
        )
        found = replace(found, exhibits=confirmation.exhibits(world, found, shrinks=options.shrinks))
    return replace(found, excerpts=tuple(excerpts.of_findings(shop, code.tree, found)))


def subject_of(case: Case) -> Subject:
    groups = [[(action.actor, replace(action, actor="")) for action in group if action.actor] for group in case.groups]
    if case.crowd <= 2:
        return Subject(groups)
    return Subject(groups, orders_with_faults=1, pairs=case.crowd == 3, orders_if_long=int(case.crowd == 3))


class _Sweeper:
    def __init__(self, world: World, cases: list[Case], options: Options) -> None:
        self.runs: list[Run] = []
        self.sweeps: list[str] = []
        self.notes: set[str] = set()
        self._world, self._cases, self._options = world, cases, options
        budget = options.budget or (DEEP_BUDGET if options.depth == "deep" else float("inf"))
        self._deadline = time.monotonic() + budget
        self._stage_began = 0
        self._written: set[str] = set()

    def sweep(self) -> str:
        """Gives the reason why it stopped."""
        try:
            self._fixed()
            swept = sorted((case for case in self._cases if case.swept), key=lambda case: case.crowd)
            explorer = Explorer([subject_of(case) for case in swept], Random(0), frozenset(self._written))
            # The sweeps are shared out among the seeds, not repeated for each.
            seeds = (1 + number % self._options.seeds for number in count())
            for stage in (*DEPTHS[self._options.depth][1:], *[Stage.RANDOM] * (self._options.depth == "deep")):
                self._stage_began = len(self.runs)
                for attempt in explorer.attempts(stage):
                    attempt.trace = self._play(
                        swept[attempt.subject], next(seeds), attempt.schedule, stage, attempt.left
                    )
                self.sweeps += [stage] * (stage is not Stage.RANDOM)
        except _Stop as stop:
            return str(stop)
        return "it finished its depth"

    def _fixed(self) -> None:
        plan = [(case, seed) for seed in range(1, self._options.seeds + 1) for case in self._cases]
        for done, (case, seed) in enumerate(plan):
            self._written |= self._play(case, seed, case.schedule, Stage.FIXED, len(plan) - done).written
        self.sweeps.append(Stage.FIXED)

    def _play(self, case: Case, seed: int, schedule: Schedule, stage: Stage, left: int) -> Trace:
        if time.monotonic() > self._deadline:
            raise _Stop(f"the budget ran out after {len(self.runs)} runs")
        done = len(self.runs) - self._stage_began
        log.info("progress", doing=f"{stage}: {case.scenario}, {case.name}", stage=stage, done=done, total=done + left)
        must_depart = stage in (Stage.PREEMPTIONS, Stage.FAULTS, Stage.PAIRS)
        try:
            while True:
                played = self._world.play(case, seed, schedule)
                run = played.run
                strayed = must_depart and bool(played.trace.unreached)
                # What earlier runs left behind, such as leaked connections, is not this run's doing.
                if played.was_cold or not (strayed or run.history.gaps or run.history.hung):
                    break
                self._world.cool()
        except (ShopBroken, Undecided) as broken:
            raise _Stop(f"the shop started once, but not again. {broken.message.rstrip('.')}") from None
        if strayed and not run.history.hung:
            history = replace(
                run.history, missed=("The shop did not repeat its steps, so a schedule could not be followed.",)
            )
            run = replace(run, history=history, verdicts=invariants.judge(history))
        self.runs.append(run)
        self.notes |= {THINNED} if must_depart and played.trace.is_long else set()
        log.info(
            "run", scenario=case.scenario, case=case.name, seed=seed, steps=len(run.history.steps), outcome=run.outcome
        )
        if run.failures and self._options.stops_at_first:
            raise _Stop("it met its first finding")
        return played.trace


def _deaf_webhook(runs: list[Run]) -> Iterator[Doubt]:
    """A handler that refuses everything would pass every webhook scenario without having faced one."""
    real = [delivery for run in runs for delivery in run.history.deliveries if not delivery.forgery]
    if real and not any(delivery.acknowledged for delivery in real):
        statuses = listed(sorted({str(delivery.status or "no answer") for delivery in real}))
        yield Doubt(
            "all",
            f"The shop acknowledged no real webhook (it gave {statuses}). Check its webhook id or secret and its path, "
            "and that the route asks for no login or CSRF token.",
        )


def _notes(world: World, runs: list[Run]) -> Iterator[str]:
    if world.journal.refused_hosts:
        yield f"The shop tried to reach {listed(sorted(world.journal.refused_hosts))}, and was refused."
    if any(step.actor == UNTAGGED for run in runs for step in run.history.steps):
        yield "Some steps came from a client that the adapter does not cover, so they have no actor or source line."
