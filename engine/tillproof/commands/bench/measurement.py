"""What each part of the benchmark gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Measurement:
    figure: float | Mapping[str, object]
    details: Mapping[str, object] = field(default_factory=dict)
    """What the figure was worked out from."""
