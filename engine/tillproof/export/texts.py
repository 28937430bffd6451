"""What to tell a shop's maintainers. Nothing is ever sent."""

from collections.abc import Iterator

from tillproof.core import facts, story
from tillproof.core.results import Finding
from tillproof.core.runs import Run
from tillproof.core.wording import fenced, listed
from tillproof.export.languages import FOLDER, Test

_PRIVATELY = (
    "**Do not post this in public.** A buyer could use this bug to get more than they paid for. "
    "Write to the project's security contact first.\n"
)


def lets_a_buyer_underpay(run: Run) -> bool:
    history = run.history
    paid = [order for order in history.orders if order.status in history.rules.paid]
    is_short = any(
        (order.amount or 1) > sum(payment.taken.minor for payment in history.payments_of(order.id)) for order in paid
    )
    is_shared = any(len({o.id for o in history.orders_of(payment) if o in paid}) > 1 for payment in history.payments)
    return is_short or is_shared or not {"I1", "I2", "I8", "I9"}.isdisjoint(run.failures)


def issue(finding: Finding, test: Test | None, checked: str) -> str:
    return "\n".join(
        [
            *_opening(finding),
            "**Why**\n",
            fenced("\n".join([*filter(None, [story.why(finding)]), *story.tell(finding)])),
            *(["**To see it**\n", _running(test), checked] if test else [checked]),
            *_closing(finding),
        ]
    )


def pull_request(finding: Finding, test: Test | None, checked: str) -> str:
    lines = ", ".join(map(str, story.locations(finding)[:4]))
    cause = fenced(f"{story.why(finding) or 'It shows at:'}\n{lines}")
    return "\n".join(
        [
            *_opening(finding),
            "**The cause that this change removes**\n",
            cause,
            *([_running(test)] if test else []),
            checked,
            *_closing(finding),
        ]
    )


def _opening(finding: Finding) -> Iterator[str]:
    history = finding.run.history
    yield from [_PRIVATELY] * lets_a_buyer_underpay(finding.run)
    yield f"## A payment goes wrong when: {finding.run.case.scenario.replace('-', ' ')} ({finding.run.case.name})\n"
    at_the_provider, in_the_shop = (
        "; ".join(map(str.strip, side(history))) for side in (facts.at_the_provider, facts.in_the_shop)
    )
    yield fenced(f"{finding.verdict.summary}\n\n{history.rules.provider}: {at_the_provider}\nThe shop: {in_the_shop}")


def _running(test: Test) -> str:
    names = listed([f"`{variable.name}`" for variable in test.variables])
    secrets = f" It takes {names} from the environment, and makes up any that is not set." if names else ""
    return (
        f"Put `{FOLDER}/` in the project's root, and run `{test.command}`. It needs the installed shop, and "
        "a Postgres named by `PGHOST`, `PGUSER` and `PGPASSWORD`, in which it makes and drops a database of its own."
        f"{secrets}\n"
    )


def _closing(finding: Finding) -> Iterator[str]:
    yield f"\ntillproof found this against a simulated {finding.run.history.rules.provider}, and not the real one.\n"
