"""Finds the numbers that a purchase lowers. A row is known only by the level that it starts at."""

from collections.abc import Iterable, Iterator

from tillproof.core.measure import Stock


def lowered(effect: str, falls: Iterable[tuple[float, float]]) -> Iterator[Stock]:
    """Each fall is from one value to another."""
    spans: list[tuple[float, float]] = []
    for was, became in falls:
        # A loop may take one at a time.
        earlier = next((span for span in spans if span[1] == was), None)
        if earlier:
            spans.remove(earlier)
        spans.append((earlier[0] if earlier else was, became))
    for level in dict.fromkeys(start for start, _ in spans):
        yield Stock(effect, level, max(round(start - end, 9) for start, end in spans if start == level))
