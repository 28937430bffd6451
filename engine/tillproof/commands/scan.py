"""Searches one shop: warm, to the depth asked for, and then each cause again from a cold start."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain

from tillproof.commands import calibration, confirmation, crew, excerpts
from tillproof.commands.sweeping import DEPTHS, Options, Sweeper, world_for
from tillproof.core.results import Bound, Doubt, NotApplicable, Search
from tillproof.core.runs import Run
from tillproof.core.scenarios import PURCHASE, SCENARIOS
from tillproof.core.steps import UNTAGGED
from tillproof.core.wording import listed
from tillproof.errors import Undecided
from tillproof.runner import build, workshop
from tillproof.runner.workshop import Workshop
from tillproof.runner.world import World
from tillproof.targets.load import Target


def scan(target: Target, options: Options) -> Search:
    with workshop.opened(target, options.sandbox) as shop:
        code = build.copy(shop)
        build.build(shop, code)
        return search(shop, code, options)


def search(shop: Workshop, code: build.Copy, options: Options, *, is_patched: bool = False) -> Search:
    """A patched shop is searched with observers that the original has shown to work."""
    bound = Bound(options.depth, options.seeds, options.scenarios, finished=False, replicas=options.replicas)
    with closing(world_for(shop, code.tree, options)) as world:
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
        cases = [case for name in scenarios for case in SCENARIOS[name].cases(abilities)]
        with crew.hired(shop.target, code, options, world.journal.refused_hosts) as hands:
            if hands:
                world.cool()
            sweeper = Sweeper(world, cases, options, hands.play if hands else None)
            stopped = sweeper.sweep(DEPTHS[options.depth], samples=options.depth == "deep")
        if finished := len(sweeper.sweeps) == len(DEPTHS[options.depth]):
            shop.health.require()  # with --jobs, no run has used this Postgres
        doubts = [] if scenarios else [Doubt("all", "None of the scenarios asked for applies to this target.")]
        doubts += [] if finished or options.stops_at_first else [Doubt("all", f"The search stopped early: {stopped}.")]
        found = Search(
            replace(bound, scenarios=scenarios, finished=finished, sweeps=tuple(sweeper.sweeps), stopped=stopped),
            sweeper.runs,
            not_applicable=tuple(NotApplicable(name, why) for name, why in reasons.items() if why),
            doubts=(*doubts, *calibration.deaf_webhook(chain([purchase.run], sweeper.runs))),
            notes=(*calibration.notes(purchase, shop.target.spec), *_notes(world, sweeper.runs), *sweeper.notes),
        )
        found = replace(found, exhibits=confirmation.exhibits(world, found, shrinks=options.shrinks))
    return replace(found, excerpts=tuple(excerpts.of_findings(shop, code.tree, found)))


def _notes(world: World, runs: Iterable[Run]) -> Iterator[str]:
    if world.journal.refused_hosts:
        yield f"The shop tried to reach {listed(sorted(world.journal.refused_hosts))}, and was refused."
    if any(step.actor == UNTAGGED for run in runs for step in run.history.steps):
        yield "Some steps came from a client that the adapter does not cover, so they have no actor or source line."
