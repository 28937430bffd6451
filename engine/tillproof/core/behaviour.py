"""What worked on the original must work after the patch. Each function yields what no longer does."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from tillproof.core import flows, ids, sightings
from tillproof.core.cases import CallOutcome, Case, Verb
from tillproof.core.history import History, Order, Payment
from tillproof.core.invariants import limits, subscriptions
from tillproof.core.results import Search
from tillproof.core.runs import Run
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import listed, times

CHANGED_ENDING = "It changes how a fault-free purchase ends"
STOPS = "It stops"

_PAYMENT_OUTCOMES = (CallOutcome.OK, CallOutcome.DECLINE, CallOutcome.PENDING, CallOutcome.DECLINED_CAPTURE)
_ABOUT_MONEY = {ids.CHARGED_RIGHT, ids.REFUNDS_ADD_UP, ids.FORGED_IGNORED, ids.SHOP_RULES}
_UNDOING = (*flows.GIVING_UP, *flows.OF_A_SUBSCRIBER, Verb.SHOP_REFUND, Verb.PROVIDER_REFUND)


def losses(original: Search, patched: Search) -> Iterator[str]:
    yield from _no_longer_working(original, patched)
    yield from _no_longer_reached(original, patched)
    yield from _spoilt_effects(original, patched)
    for twins in (_twins(original.trials, patched.trials), _twins(original.runs, patched.runs)):
        for old, new in twins:
            yield from changed_ending(old, new)
    for old, new in _twins(original.trials, patched.trials):
        yield from _newly_failing(old, new)


def _no_longer_working(original: Search, patched: Search) -> Iterator[str]:
    if patched.trials and not any(run.history.gaps for run in patched.trials):
        for name in sorted(_working(original.trials) - _working(patched.trials)):
            yield f"{STOPS} {name} from working, as it did on the original."


def _working(runs: Iterable[Run]) -> set[str]:
    found = set()
    for run in runs:
        history = run.history
        found |= sightings.working(history)
        if run.key == flows.PAYS_AFTER_CANCELLING and flows.cancel_stopped_the_payment(history):
            found.add("a cancel that stops the payment")
        if flows.changed_the_price(history):
            found.add("a change of plan that changes the price")
    return found


def _spoilt_effects(original: Search, patched: Search) -> Iterator[str]:
    """An effect that is still counted may no longer be what it was."""
    before, after = (
        [effect for run in search.trials for effect in run.history.effects] for search in (original, patched)
    )
    for name in dict.fromkeys(effect.name for effect in after):
        was, now = ([effect for effect in side if effect.name == name] for side in (before, after))
        if any(effect.is_to_buyer for effect in was) and not any(effect.is_to_buyer for effect in now):
            yield f"{STOPS} `{name}` from reaching the buyer."
        # One that differs from run to run, as a time does, is no measure.
        for size, count in Counter(effect.size for effect in was if effect.size).most_common(1):
            if count > 1 and size not in [effect.size for effect in now]:
                yield f"{STOPS} `{name}` from changing by {size:g}."
        usual_sizes = {size for size, count in Counter(effect.size for effect in was).items() if count > 1}
        old, new = (_sizes_at_renewals(search.trials, name) for search in (original, patched))
        if new and (old := old & usual_sizes) and old.isdisjoint(new):
            yield f"{STOPS} `{name}` from changing by {min(old):g} at a renewal."
    usual = {name for run in chain(original.trials, original.runs) for name in run.history.removed}
    for run in chain(patched.trials, patched.runs) if original.trials else ():
        if not run.history.was_disputed and not any(one.refunds or one.failed_refunds for one in run.history.payments):
            yield from (
                f"{STOPS} `{name}` from lasting: its row is deleted."
                for name in run.history.removed
                if name not in usual
            )


def _sizes_at_renewals(runs: Iterable[Run], name: str) -> set[float]:
    sizes: set[float] = set()
    for history in (run.history for run in runs):
        later = (one for paid in history.captured if paid.subscription for one in paid.subscription.invoices[1:])
        renewed = min((invoice.at for invoice in later if not invoice.is_for_a_change), default=len(history.steps))
        sizes |= {one.size for one in history.effects if one.name == name and one.size and one.at > renewed}
    return sizes


def _no_longer_reached(original: Search, patched: Search) -> Iterator[str]:
    # A right patch may drop a needless call, and with it the scenarios that only make that call fail.
    faultless = {run.case.scenario for run in original.runs if not _has_faults(run.case)}
    for entry in patched.not_applicable:
        if entry.scenario in faultless:
            yield f"{STOPS} {entry.scenario} from being reached: {entry.why}."
    if patched.bound.finished and patched.runs and not patched.unknown:
        held = {verdict.invariant for run in original.runs for verdict in run.verdicts if verdict.held}
        for check in patched.checks:
            if check.invariant in held and not check.judged:
                yield f"{STOPS} {check.invariant} from being judged: {check.why}."


def _twins(before: Iterable[Run], after: Iterable[Run]) -> Iterator[tuple[Run, Run]]:
    later = {(run.key, run.seed): run for run in after if run.is_fixed and not run.history.gaps}
    for run in before:
        if run.is_fixed and not run.history.gaps and (run.key, run.seed) in later:
            yield run, later[run.key, run.seed]


def _newly_failing(old: Run, new: Run) -> Iterator[str]:
    """Trials are played whatever the scenarios, so narrowing a proof hides no plain break."""
    passed = {verdict.invariant for verdict in old.verdicts if verdict.outcome is Outcome.PASS}
    if not old.failures:
        for name, verdict in new.failures.items():
            if name in passed:
                yield f"{STOPS} a trial from passing ({new.case.name}): {verdict.summary}"


def changed_ending(old: Run, new: Run) -> Iterator[str]:
    case, history = old.case, old.history
    is_undone = any(action.verb in _UNDOING for action in case.actions)
    # Where a cancel or a refund meets the payment, who wins may rightly change with the code.
    if _has_faults(case) or case.may_lapse or (is_undone and (case.crowd > 1 or not case.persists)):
        return
    if history.is_contested:
        # The buyer who loses may be refused or refunded, but one must win.
        if limits.sales(history) and not limits.sales(new.history):
            yield f"{CHANGED_ENDING}: of two buyers, neither is served."
        return
    held = {*history.rules.measure.held, *new.history.rules.measure.held}
    was, now = _ending(history, held), _ending(new.history, held)
    if old.outcome is not Outcome.PASS:
        # Even a purchase that fails in some other way pins its money.
        pins_money = len(history.captured) == case.buyers and _ABOUT_MONEY.isdisjoint(old.failures)
        kept = 2 if pins_money and not is_undone and not case.call_outcomes else 0
        was, now = was[:kept], now[:kept]
    elif not is_undone and (not history.captured or _payers(history) < _payers(new.history)):
        return  # a fix may complete a sale that the original let go
    changes = [f"{after} instead of {before}" for before, after in zip(was, now, strict=True) if before != after]
    if old.outcome is Outcome.PASS and case.persists and _told_paid(history) - _told_paid(new.history):
        changes.append('the buyer is no longer told "paid"')
    if old.outcome is Outcome.PASS and new.history.took_a_day and not history.took_a_day and not new.failures:
        changes.append("it comes right only after a day")
    if changes:
        yield f"{CHANGED_ENDING}: {listed(changes)}."


def _has_faults(case: Case) -> bool:
    return any(outcome not in _PAYMENT_OUTCOMES for _, queue in case.call_outcomes for outcome in queue)


def _payers(history: History) -> set[str | None]:
    return {payment.buyer for payment in history.captured}


def _told_paid(history: History) -> set[str]:
    return {answer.buyer for answer in history.answers if answer.paid}


def _row(history: History, order: Order) -> str:
    """A fix may move an order between statuses that the target gives one meaning."""
    rules = history.rules
    status = next(
        (alike[0] for alike in (rules.paid, rules.failed, rules.refunded) if order.status in alike), order.status
    )
    if order.status not in rules.paid and any(payment.subscription for payment in history.payments):
        return "without access"
    return " ".join(str(part) for part in (status, order.amount, order.currency) if part is not None)


def _taken(payment: Payment) -> str:
    """A subscription's share of a month depends on the month, so its invoices are told by their plan's price."""
    if (subscription := payment.subscription) is None:
        return str(payment.taken)
    prices = (
        str(one.price if one.amount.minor else one.amount) for one in subscription.paid if not one.is_for_a_change
    )
    return f"{' + '.join(prices)} ({'renewing' if subscription.latest.goes_on else 'not renewing'})"


def _ending(history: History, held: set[str]) -> tuple[str, ...]:
    """Rows of payments that took no money are left out: a fix may rightly make them sooner or later."""
    money = sorted(map(_taken, history.captured))
    refunds = sorted(str(payment.refunded) for payment in history.captured if payment.refunds)
    orders = [order for payment in history.captured for order in history.orders_of(payment)]
    if any(payment.subscription for payment in history.captured):
        orders = list({row: None for payment in history.captured for row in subscriptions.rows_of(history, payment)})
    rows = sorted(_row(history, order) for order in orders)
    counts = Counter(effect.name for effect in history.effects)
    return (
        f"{listed(money) or 'nothing'} captured",
        f"{listed(refunds) or 'nothing'} refunded",
        f"order {listed(rows) or 'missing'}",
        *(f"`{rule.name}` {times(counts[rule.name])}" for rule in history.rules.effects if rule.name not in held),
    )
