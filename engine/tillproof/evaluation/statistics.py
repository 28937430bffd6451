"""Intervals, exact tests and power, for small counts. The tests compare each with SciPy."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from math import comb, sqrt
from random import Random
from statistics import NormalDist, mean

ALPHA = 0.05

Count = tuple[int, int]
"""Successes, and trials."""


def wilson(count: Count) -> tuple[float, float]:
    hits, trials = count
    if not trials:
        return 0, 1
    z = NormalDist().inv_cdf(1 - ALPHA / 2)
    half = z * sqrt(hits * (trials - hits) / trials + z * z / 4)
    return max((hits + z * z / 2 - half) / (trials + z * z), 0), min((hits + z * z / 2 + half) / (trials + z * z), 1)


def pass_all(tasks: Sequence[Count], k: int) -> float | None:
    """pass^k: the chance that k attempts at a task all pass, as a mean over the tasks that have that many."""
    chances = [comb(hits, k) / comb(trials, k) for hits, trials in tasks if trials >= k]
    return mean(chances) if chances else None


@cache
def fisher(first: Count, second: Count) -> float:
    return stratified([(first, second)])


def stratified(strata: Sequence[tuple[Count, Count]]) -> float:
    """Exact and two-sided: given every stratum's margins, the chance of a total no likelier than the one seen."""
    ways: Mapping[int, int] = {0: 1}
    for (hits, trials), (other_hits, other_trials) in strata:
        both, grown = hits + other_hits, Counter[int]()
        for own in range(max(both - other_trials, 0), min(both, trials) + 1):
            for total, count in ways.items():
                grown[total + own] += count * comb(trials, own) * comb(other_trials, both - own)
        ways = grown
    seen = ways[sum(first[0] for first, _ in strata)]
    return sum(count for count in ways.values() if count <= seen) / sum(ways.values())


def difference(strata: Sequence[tuple[Count, Count]]) -> float | None:
    """Mantel and Haenszel's difference in rates, first less second."""
    weighted = [(n * m / (n + m), a / n - b / m) for (a, n), (b, m) in strata if n and m]
    return sum(weight * gap for weight, gap in weighted) / sum(weight for weight, _ in weighted) if weighted else None


def power(rates: tuple[float, float], trials: int, simulations: int = 2000) -> float:
    """How often Fisher's test would tell these true rates apart, with this many trials of each. It is seeded."""
    random = Random(0)

    def drawn(rate: float) -> Count:
        return sum(random.random() < rate for _ in range(trials)), trials

    return mean(fisher(drawn(rates[0]), drawn(rates[1])) < ALPHA for _ in range(simulations))
