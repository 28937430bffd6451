"""All that the engine knows of one provider. Each provider's folder has a `definition.DEFINITION`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from typing import Any

from tillproof.core.validation import Table
from tillproof.net.authority import Authority
from tillproof.providers.conformance.checks import LiveAccess, Suite
from tillproof.providers.interface import Dialect, Json, Provider


@dataclass(frozen=True)
class Signs:
    """Patterns by which `init` knows it in a shop's code, or in a recorded checkout."""

    variables: Mapping[str, str]
    """Names of environment variables, each with its placeholder. The first that matches counts."""
    domains: str
    payment_id: str
    subscribes: str
    """Code that begins a subscription."""
    price_id: str | None = None
    """A price that was made on its own pages. None if a target file declares no prices."""


@dataclass(frozen=True)
class Pages:
    """What a buyer's browser fetches from it. `record` stands in for these."""

    hosts: tuple[str, ...]
    script_at: str
    """A pattern for the addresses of its script. Any other address is a page on which to approve."""
    script: Traversable


@dataclass(frozen=True)
class Definition:
    title: str
    dialect: Dialect
    settings: Callable[[Any, bool], Json]
    """Is given its table of the target file, and whether a flow sends the shop a {payment.method}."""
    simulator: Callable[[Json, Authority], Provider]
    """Is given those. Exported tests get a copy, so it is a named function that needs only Python's own library."""
    suite: Suite
    live: LiveAccess
    signs: Signs
    pages: Pages
    simulates_subscriptions: bool = False
    table: type[Table] | None = None
    """Its own table of the target file, under its name. Every key needs a default."""
    trust_stores: Mapping[str, str] = field(default_factory=dict)
    """By language, a glob for the CA file that its SDK trusts in place of the system's."""
