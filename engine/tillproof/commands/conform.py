"""Runs a provider's suite against its simulator and, if asked, against its sandbox."""

from collections.abc import Callable
from dataclasses import dataclass

from tillproof.conformance import live, paypal, stripe
from tillproof.conformance.checks import Check, NotRun, Suite
from tillproof.conformance.simulated import Simulated
from tillproof.core.verdicts import Outcome
from tillproof.net.authority import Authority
from tillproof.providers.interface import Provider
from tillproof.providers.paypal.provider import PayPal
from tillproof.providers.stripe.provider import Stripe
from tillproof.providers.stripe.records import Settings

SUITES: dict[str, tuple[Suite, Callable[[], Provider]]] = {
    "paypal": (paypal.suite, lambda: PayPal(Authority())),
    "stripe": (stripe.suite, lambda: Stripe(Settings())),
}
_NOT_RUN = "not run: "


@dataclass(frozen=True)
class Compared:
    rule: str
    verified: bool
    expected: str
    simulator: str
    provider: str | None = None

    @property
    def outcome(self) -> Outcome:
        seen = [side for side in (self.simulator, self.provider) if side is not None]
        if any(side != self.expected and not side.startswith(_NOT_RUN) for side in seen):
            return Outcome.FAIL
        return Outcome.PASS if set(seen) == {self.expected} else Outcome.UNKNOWN


def conform(provider: str, access: live.Access | None, ask: Callable[[str], None]) -> list[Compared]:
    suite, simulator = SUITES[provider]
    rows = [(check.rule, check.is_verified, check.expected, _seen(check)) for check in suite(Simulated(simulator()))]
    if access is None:
        return [Compared(*row) for row in rows]
    with live.connected(provider, access, ask) as sandbox:
        return [Compared(*row, _seen(check)) for row, check in zip(rows, suite(sandbox), strict=True)]


def _seen(check: Check) -> str:
    try:
        return check.probe()
    except NotRun as why:
        return f"{_NOT_RUN}{why}"
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration) as error:
        return f"a reply of another shape ({error!r})"
