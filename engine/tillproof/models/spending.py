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


@dataclass
class Purse:
    cap: float | None = None
    usage: Usage = field(default_factory=Usage)
    spent: float | None = 0
    """None once a model of unknown price has been called."""

    def affordable(self, price: Price | None, request_bytes: int, wanted: int) -> int:
        """How many tokens a reply to that request may have."""
        if self.cap is None or price is None or self.spent is None:
            return wanted
        left = self.cap - self.spent - price.of(Usage(cache_write=request_bytes // BYTES_PER_TOKEN))
        return 0 if left < 0 else min(wanted, int(left * 1e6 / price.output) if price.output else wanted)

    def pay(self, price: Price | None, usage: Usage) -> None:
        self.usage += usage
        self.spent = self.spent + price.of(usage) if price and self.spent is not None else None
