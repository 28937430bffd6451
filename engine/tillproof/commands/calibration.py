"""Before a search: each thing that the target declares is seen to work, and what it gives becomes the measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import structlog

from tillproof.commands import purchase as first_purchase
from tillproof.commands.purchase import BOTH_READINGS
from tillproof.core import invariants, sightings, trials
from tillproof.core.cases import Case
from tillproof.core.history import History
from tillproof.core.measure import CANCEL, CHANGE_CART, NOT_PAID, PAID, REFUND, WEBHOOK, Measure, effect_named
from tillproof.core.results import Doubt
from tillproof.core.runs import Run
from tillproof.core.scenarios import Abilities
from tillproof.core.steps import UNTAGGED, Kind, is_background
from tillproof.core.wording import listed, times
from tillproof.errors import ShopBroken
from tillproof.runner.world import Played, World
from tillproof.targets import templates
from tillproof.targets.schema import TargetFile

log = structlog.get_logger()

_FLOWS = {CANCEL: "cancel", CHANGE_CART: "change_cart", REFUND: "refund"}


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

    @property
    def doubts(self) -> list[Doubt]:
        return [Doubt("all", why) for why in self.unseen.values()]

    @property
    def losing_scenarios(self) -> set[str]:
        """Of the trials in which a flow failed and money went wrong. They are searched even if not asked for."""
        failed = (run for run in self.trials if run.failures and any(_is_a_failure(run.history)))
        return {run.case.scenario for run in failed}


def of_original(world: World, spec: TargetFile, *, plays_all: bool = False) -> Calibration:
    """Leaves the world with its measure, on as many replicas as the shop works on."""
    why_one_replica = "as the target asks" if spec.shop.replicas == 1 else ""
    try:
        purchase = world.play(trials.ON_ONE_REPLICA, 0)
    except ShopBroken:
        if world.replicas == 1:
            raise
        purchase, why_one_replica = _on_one_replica(world), "since a second does not start"

    is_broken = first_purchase.lost_money(purchase, spec)
    if not is_broken:
        first_purchase.require_sale(purchase, world.journal.refusals)
        first_purchase.require_sight(purchase, spec)
    abilities, runs = world.abilities(purchase), [purchase.run]
    if world.replicas > 1 and not is_broken:
        across = world.play(trials.ACROSS_REPLICAS, 0)
        if _sells(across, spec):
            runs.append(across.run)
        else:
            runs, why_one_replica = [_on_one_replica(world).run], "since a purchase does not work across two"
            abilities = replace(abilities, replicas=1)

    unseen = {name: _why_unseen(name, runs, spec) for name in _missing(spec, runs)}
    if not is_broken:
        _play_trials(world, spec, abilities, runs, plays_all=plays_all)
        unseen = {name: _why_unseen(name, runs, spec) for name in _missing(spec, runs)}
        if PAID in unseen:
            # A buyer who is never told "paid" pays again, which would pass for the shop's doing.
            raise ShopBroken(unseen[PAID], purchase.log)

    histories = [run.history for run in runs]
    fixed_counts = {effect.name for effect in spec.observe.effects if "per_order" in effect.model_fields_set}
    blind = tuple(name for name in unseen if not (is_broken and name == WEBHOOK))
    world.measure = replace(sightings.measured(histories[0], histories[1:], fixed_counts), unseen=blind)
    if is_broken:
        unseen = {"flow.pay": f"Only the purchase was searched, since {purchase.failures[0].rstrip('.')}."}
    judged = tuple(_judged_by(world.measure, run) for run in runs)
    return Calibration(abilities, world.measure, judged, unseen, why_one_replica, is_broken)


def of_patched(world: World, spec: TargetFile, why_one_replica: str) -> Calibration:
    """The world has the original's measure and replicas, and the observers are known to work."""
    purchase = world.play(trials.ON_ONE_REPLICA, 0)
    first_purchase.require_sale(purchase, world.journal.refusals)
    abilities, runs = world.abilities(purchase), [purchase.run]
    if world.replicas > 1:
        across = world.play(trials.ACROSS_REPLICAS, 0)
        try:
            first_purchase.require_sale(across, world.journal.refusals)
        except ShopBroken as broken:
            raise ShopBroken(
                f"It stops the shop from selling across two replicas. {broken.message}", broken.log
            ) from None
        runs.append(across.run)
    _play_trials(world, spec, abilities, runs, plays_all=True)
    return Calibration(abilities, world.measure, tuple(runs), {}, why_one_replica)


def undeclared(spec: TargetFile, found: Calibration) -> Iterator[tuple[str, str]]:
    """The invariants that this target gives no means to judge."""
    if not spec.observe.effects:
        yield from ((name, "the target has no [[observe.effects]]") for name in ("I1", "I2"))
    if all(order.amount is None for order in found.trials[0].history.orders):
        yield "I5", "observe.orders gives no `amount`, so only the number of charges is judged"
    if not spec.answers.paid and not spec.answers.not_paid:
        yield "I7", "the target has no [answers]"
    if not found.abilities.shows_refunds:
        yield "I8", "the target has no `refunded` column or status"
    if spec.webhook is None:
        yield "I9", "the target has no [webhook]"


def notes(spec: TargetFile, measure: Measure) -> Iterator[str]:
    for effect in spec.observe.effects:
        plain = next((portion for portion in measure.portions if portion.effect == effect.name), None)
        if plain and plain.per_order != effect.per_order:
            yield (
                f"One purchase gives `{effect.name}` {times(plain.per_order)} in one go, which is taken to be right. "
                "If it is not, give the effect a `per_order`."
            )


def unraceable(history: History) -> str | None:
    """The search orders actors, so it cannot put one request's steps between another's if they have no actor."""
    statements = [step for step in history.steps if step.kind is Kind.STATEMENT]
    about_money = (*(step for step in statements if step.tables), *(history.steps[call.at] for call in history.calls))
    nameless = next((step for step in about_money if step.actor == UNTAGGED), None)
    if nameless is None and statements and all(is_background(step.actor) for step in statements):
        nameless = statements[0]
    if nameless is None:
        return None
    return (
        f"`{nameless.label[:80]}` belongs to no request, so its races cannot be searched. "
        "Use a client and a server that docs/languages.md lists."
    )


def _on_one_replica(world: World) -> Played:
    world.cool()
    world.replicas = 1
    return world.play(trials.ON_ONE_REPLICA, 0)


def _sells(played: Played, spec: TargetFile) -> bool:
    """A shop that serves the buyer twice across replicas does work there, and is wrong."""
    history = played.run.history
    refused = any(flow.problem for flow in history.flows)
    went_through = history.captured and not (history.gaps or history.hung or played.failures or refused)
    return bool(went_through) and not any(first_purchase.blind_spots(played, spec))


def _play_trials(world: World, spec: TargetFile, abilities: Abilities, runs: list[Run], *, plays_all: bool) -> None:
    for trial in trials.trials_for(abilities, changes_before_begin=_changes_before_begin(spec)):
        wanted = set(_missing(spec, runs))
        if not any(sightings.bought_a_dearer_cart(run.history, runs[0].history) for run in runs):
            wanted.add(CHANGE_CART)  # its measure is still to be taken
        if plays_all or not wanted.isdisjoint(trial.could_show):
            runs.append(_tried(world, trial.case))


def _tried(world: World, case: Case) -> Run:
    log.info("progress", doing=f"Trying: {case.name}")
    played = world.play(case, 0)
    # What earlier runs left behind is not this one's doing.
    return world.play(case, 0).run if played.run.history.gaps and not (played.was_cold or played.error) else played.run


def _changes_before_begin(spec: TargetFile) -> bool:
    later = {name for request in (*spec.flow.begin, *spec.flow.review, *spec.flow.pay) for name in request.save}
    later -= {name for request in spec.flow.cart for name in request.save}
    used = {name for request in spec.flow.change_cart for name in request.placeholders}
    return used.isdisjoint({*later, *templates.PAYMENT}) and not any(name.startswith("payment.") for name in used)


def _missing(spec: TargetFile, runs: Sequence[Run]) -> list[str]:
    declared = {
        **{name: getattr(spec.flow, flow) for name, flow in _FLOWS.items()},
        PAID: spec.answers.paid,
        NOT_PAID: spec.answers.not_paid,
        WEBHOOK: spec.webhook,
        **{effect_named(effect.name): effect for effect in spec.observe.effects},
    }
    working = {name for run in runs for name in sightings.working(run.history)}
    if any(sightings.bought_a_dearer_cart(run.history, runs[0].history) for run in runs):
        working.add(CHANGE_CART)
    if not any(one.acknowledged for run in runs for one in run.history.deliveries):
        working.discard(WEBHOOK)
    return [name for name, given in declared.items() if given and name not in working]


def _why_unseen(name: str, runs: Sequence[Run], spec: TargetFile) -> str:
    histories = [run.history for run in runs]
    if name == WEBHOOK:
        return _why_deaf(histories)
    if name in _FLOWS:
        what = _what_a_flow_did(_FLOWS[name], histories)
    else:
        presses = (flow for history in histories for flow in history.flows if flow.flow == "pay")
        replies = listed(sorted({str(flow.status or "nothing") for flow in presses})) or "nothing"
        buyer = "who had paid" if name == PAID else "who had not paid, or was declined"
        what = f"it matched no reply to a buyer {buyer} (the shop's replies to `pay` were {replies})"
    return f"{name} was never seen to work, alone and with no fault: {what.rstrip('.')}. {BOTH_READINGS}"


def _what_a_flow_did(flow: str, histories: Sequence[History]) -> str:
    tried = [history for history in histories if any(one.flow == flow for one in history.flows)]
    problems = [one.problem for history in tried for one in history.flows if one.flow == flow and one.problem]
    gaps = [gap for history in tried or histories for gap in history.gaps]
    if gaps or problems:
        return (gaps or problems)[0].removeprefix(f"flow.{flow}: ")
    if not tried:
        return "no reply to it ever came"
    return "the shop accepted it, and " + ("made no refund" if flow == "refund" else "changed nothing")


def _why_deaf(histories: Sequence[History]) -> str:
    deliveries = [one for history in histories for one in history.deliveries]
    if not deliveries:
        return "The webhook was never seen to work: no event was sent to it. Check webhook.events."
    statuses = listed(sorted({str(one.status or "no answer") for one in deliveries}))
    if any(one.acknowledged for one in deliveries):
        what = f"The webhook was never seen to work: the shop answered {statuses}, and no event changed anything."
    else:
        what = f"The shop acknowledged no real webhook (it gave {statuses})."
    return (
        f"{what} Check its webhook id or secret, its path and webhook.events, and that the route asks for no login "
        "or CSRF token. If those are right, the shop's handler is broken or does nothing."
    )


def _is_a_failure(history: History) -> Iterator[bool]:
    return (bool(flow.problem) and flow.flow in _FLOWS.values() for flow in history.flows)


def _judged_by(measure: Measure, run: Run) -> Run:
    history = replace(run.history, rules=replace(run.history.rules, measure=measure))
    return replace(run, history=history, verdicts=invariants.judge(history))
