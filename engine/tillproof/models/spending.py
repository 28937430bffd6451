"""Tokens, dollars, and a cap that is kept by asking for no more than it allows."""

import re
from dataclasses import dataclass, field

# Dollars for a million tokens in and out: Anthropic's list prices of December 2026.
_PRICES = {
    "claude-fable-5-1": (10, 50),
    "claude-opus-5-5": (4, 20),
    "claude-opus-5": (5, 25),
    "claude-sonnet-5-5": (2, 10),
    "claude-sonnet-5": (2, 10),
    "claude-haiku-4-5": (1, 5),
}
_CACHE_WRITE, _CACHE_READ = 1.25, 0.1
"""Of the price of input. Some models read their cache for less."""
DEFAULT_CAP = 5.0
BYTES_PER_TOKEN = 2
"""A low guess, so that estimates are high. Code has about three."""


@dataclass(frozen=True)
class Usage:
    input: int = 0
    output: int = 0
    cache_write: int = 0
    cache_read: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True)
class Price:
    input: float
    output: float

    def of(self, usage: Usage) -> float:
        read = usage.input + usage.cache_write * _CACHE_WRITE + usage.cache_read * _CACHE_READ
        return (read * self.input + usage.output * self.output) / 1e6


def price_of(model: str) -> Price | None:
    """OpenRouter writes `anthropic/claude-opus-5.5`."""
    name = re.sub(r"-\d{8}$", "", model.removeprefix("anthropic/").replace(".", "-"))
    return Price(*_PRICES[name]) if name in _PRICES else None


ASSUMED = Price(30, 150)
"""What a model of unknown price counts as, against the cap: three times the dearest that we know."""


@dataclass
class Allowance:
    cap: float = DEFAULT_CAP
    usage: Usage = field(default_factory=Usage)
    spent: float = 0
    is_assumed: bool = False
    """A model of unknown price has been called."""

    @property
    def cost(self) -> float | None:
        return None if self.is_assumed else self.spent

    def affordable(self, price: Price | None, request_bytes: int, wanted: int) -> int:
        """How many tokens a reply to that request may have."""
        price = price or ASSUMED
        left = self.cap - self.spent - price.of(Usage(cache_write=request_bytes // BYTES_PER_TOKEN))
        if left < 0:
            return 0
        return int(min(wanted, left * 1e6 / price.output)) if price.output else wanted

    def pay(self, price: Price | None, usage: Usage) -> None:
        self.usage += usage
        self.spent += (price or ASSUMED).of(usage)
        self.is_assumed |= price is None
