"""What to tell a shop's maintainers. Nothing is ever sent."""

from tillproof.core import facts, harms, ids, story
from tillproof.core.harms import Severity
from tillproof.core.results import Finding
from tillproof.core.runs import Run
from tillproof.core.wording import fenced, listed
from tillproof.export.languages import FOLDER, Test
from tillproof.export.templating import TEMPLATES


def lets_a_buyer_underpay(run: Run) -> bool:
    history = run.history
    paid = [order for order in history.orders if order.status in history.rules.paid]
    is_short = any(
        (order.amount or 1) > sum(payment.taken.minor for payment in history.payments_of(order.id)) for order in paid
    )
    is_shared = any(len({o.id for o in history.orders_of(payment) if o in paid}) > 1 for payment in history.payments)
    gains = (ids.GRANT_BACKED, ids.GRANT_ONCE, ids.REFUNDS_ADD_UP, ids.LIMITS_HOLD)
    harms_done = (harms.of(run, verdict) for name, verdict in run.failures.items() if name in gains)
    # With effects to go by, a second order that got none gave the buyer nothing.
    is_doubled = is_shared and not history.rules.effects
    is_critical = any(harm.severity is Severity.CRITICAL for harm in harms_done)
    # A shop that takes one forged event takes any, whatever this one did.
    return is_short or is_doubled or is_critical or ids.FORGED_IGNORED in run.failures


def upstream(finding: Finding, test: Test | None, checked: str, *, is_pull_request: bool) -> str:
    """The text of an issue, or of a pull request."""
    history, provider = finding.run.history, finding.run.history.rules.provider
    at_the_provider = "; ".join(map(str.strip, facts.at_the_provider(history)))
    in_the_shop = "; ".join(map(str.strip, facts.in_the_shop(history)))
    told = f"{finding.harm.headline}\n{finding.verdict.summary}"
    return TEMPLATES.get_template("upstream.md.jinja").render(
        is_pull_request=is_pull_request,
        is_private=lets_a_buyer_underpay(finding.run),
        case=finding.run.case,
        provider=provider,
        remedy=finding.harm.remedy,
        ending=f"{told}\n\n{provider}: {at_the_provider}\nThe shop: {in_the_shop}",
        why=story.why(finding),
        story="\n".join(story.tell(finding)),
        locations=story.deciding(finding),
        test=test,
        folder=FOLDER,
        variables=listed([f"`{variable.name}`" for variable in test.variables]) if test else "",
        checked=checked,
        fenced=fenced,
    )
