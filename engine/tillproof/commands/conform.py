"""Runs a provider's suite against its simulator and, if asked, against its sandbox."""

from collections.abc import Callable
from dataclasses import dataclass

from tillproof.core.verdicts import Outcome
from tillproof.providers.conformance import live
from tillproof.providers.conformance.checks import Check, NotRun
from tillproof.providers.conformance.simulated import Simulated, default_simulator
from tillproof.providers.registry import PROVIDERS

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


def conform(name: str, access: live.Access | None, ask: Callable[[str], None]) -> list[Compared]:
    provider = PROVIDERS[name]
    checks = provider.suite(Simulated(default_simulator(provider)))
    rows = [(check.rule, check.is_verified, check.expected, _seen(check)) for check in checks]
    if access is None:
        return [Compared(*row) for row in rows]
    with live.connected(provider, access, ask) as sandbox:
        return [Compared(*row, _seen(check)) for row, check in zip(rows, provider.suite(sandbox), strict=True)]


def _seen(check: Check) -> str:
    try:
        return check.probe()
    except NotRun as why:
        return f"{_NOT_RUN}{why}"
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration) as error:
        return f"a reply of another shape ({error!r})"
