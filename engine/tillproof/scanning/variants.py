"""Takes the measure of each variant of the cart, and of what two buyers get in turn."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace

from tillproof.core import rivals, sightings
from tillproof.core.cases import Case
from tillproof.core.history import History
from tillproof.core.invariants import limits
from tillproof.core.measure import Measure, effect_named
from tillproof.core.runs import Run
from tillproof.execution.checkout import NO_LAST_ITEM
from tillproof.execution.runner import RunResult, ShopRunner
from tillproof.scanning import declarations
from tillproof.scanning import purchase as first_purchase
from tillproof.scenarios import bystanders, trials
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import in_variant
from tillproof.targets.schema import TargetFile

Play = Callable[[Case], RunResult]


@dataclass(frozen=True)
class Variant:
    abilities: Abilities | None
    """None if nothing could be bought."""
    measure: Measure
    problem: str = ""
    trials: tuple[Run, ...] = ()
    """Only one that sells in another way than the target's own cart has them: once where that subscribes, say."""


def tried(runner: ShopRunner, play: Play, name: str, usual: Abilities, measure: Measure) -> Variant:
    """The observers are known to work, so what they do not see here is the shop's doing."""
    played = play(in_variant(trials.FIRST_PURCHASE, name))
    history = played.run.history
    is_free = not history.payments and any(not o.amount and o.status in history.rules.paid for o in history.orders)
    troubles = (*history.gaps, *played.failures, *(f"{actor} never ends" for actor in history.hung))
    sold = (history.captured or is_free) and not history.gaps
    problem = ""
    if troubles or not sold:
        what = (troubles[0] if troubles else played.problem or "it took no money").rstrip(".")
        problem = f"The variant `{name}` was never seen to work, alone and with no fault: {what}. "
        problem += first_purchase.BOTH_READINGS
    if not sold:
        return Variant(None, measure, problem)

    own = sightings.measured(history, (), runner.spec.observe.counted_effects)
    # Another cart may get other things, such as no parcel. But it must get something.
    given = {effect.name for effect in history.effects}
    not_owed = (effect_named(rule.name) for rule in history.rules.effects if given and rule.name not in given)
    measure = replace(
        measure,
        held=own.held,
        portions=own.portions,
        orders=own.orders,
        unseen=(*measure.unseen, *not_owed),
        gives_away=is_free,
    )
    abilities = usual if is_free else first_purchase.abilities(runner, played)
    if abilities.subscribes != usual.subscribes:
        return _in_another_way(runner.spec, play, played.run, abilities, problem)
    costs_something = any(payment.taken.minor for payment in history.payments)
    return Variant(replace(abilities, shows_refunds=usual.shows_refunds and costs_something), measure, problem)


def _in_another_way(spec: TargetFile, play: Play, purchase: Run, abilities: Abilities, problem: str) -> Variant:
    """A flow that does not work here is taken to belong to the other way."""
    cases = (in_variant(trial.case, purchase.case.variant) for trial in declarations.trials_of(spec, abilities))
    runs = (purchase, *(play(case).run for case in cases))
    unseen = declarations.missing(spec, runs)
    measure = sightings.measured(purchase.history, [run.history for run in runs[1:]], spec.observe.counted_effects)
    working = frozenset(name for name in abilities.flows if f"flow.{name}" not in unseen)
    return Variant(replace(abilities, flows=working), replace(measure, unseen=tuple(unseen)), problem, runs)


def with_limits(
    runner: ShopRunner, play: Play, measure: Measure, scenarios: Container[str], variant: str, subscribes: bool
) -> Measure:
    """Only for the scenarios that will ask, since each costs a run."""

    def in_turn(case: Case) -> History:
        runner.judge_by(measure)
        return play(in_variant(case, variant) if variant else case).run.history

    asking = (trials.TWO_IN_TURN.scenario, *(() if variant else bystanders.SCENARIOS))
    asking += bystanders.FOR_SUBSCRIBERS if subscribes else ()
    if any(scenario in scenarios for scenario in asking):
        history = in_turn(trials.TWO_IN_TURN)
        sales = limits.sales(history)
        # A buyer who paid and was not served says nothing of a limit.
        if sales and len(sales) >= sum(one.is_kept for one in history.payments) and not (history.gaps or history.hung):
            measure = replace(measure, in_turn=sales)
    if trials.LAST_ITEM_IN_TURN.scenario in scenarios and measure.stock and not variant:
        # Whatever else went wrong in it, the scenario's own cases will show.
        history = in_turn(trials.LAST_ITEM_IN_TURN)
        if NO_LAST_ITEM not in history.missed and (history.captured or history.gaps or history.hung):
            measure = replace(measure, last_item_in_turn=limits.sales(history))
    return measure


def within_limits(abilities: Abilities, measure: Measure, own_trials: Sequence[Run] = ()) -> Abilities:
    """A patched shop has the original's measure, but may act on other events, which its `own_trials` show."""
    serves_two = measure.in_turn is not None and not measure.is_limited
    pairs = dict.fromkeys((*measure.rivals, *rivals.among(run.history for run in own_trials)))
    has_stock = measure.last_item_in_turn is not None
    return replace(abilities, serves_two=serves_two, has_stock=has_stock, rivals=tuple(pairs))
