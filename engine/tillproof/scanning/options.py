"""How far a search goes."""

import math
from dataclasses import dataclass

from tillproof.scenarios.catalogue import SCENARIOS
from tillproof.search.exploration import Sweep
from tillproof.search.reduction import Reduction

_STANDARD = (Sweep.FIXED, Sweep.SERIAL, Sweep.PREEMPTIONS, Sweep.FAULTS)
DEPTHS = {"quick": (Sweep.FIXED,), "standard": _STANDARD, "deep": (*_STANDARD, Sweep.PAIRS)}
DEEP_BUDGET = 3600


@dataclass(frozen=True)
class Options:
    depth: str = "standard"
    seeds: int = 3
    scenarios: tuple[str, ...] = tuple(SCENARIOS)
    budget: float | None = None
    """Seconds, for each search."""
    stops_at_first: bool = False
    replicas: int = 2
    """At most. The target may ask for one, and a shop that does not work across two gets one."""
    shrinks: bool = True
    sandbox: str = "auto"
    thins: bool = True
    """Whether long requests are searched less."""
    reduces: bool = True
    """Without it, as under `--exhaustive`, no shortcut is taken."""
    salt: str = ""
    """Changes the ids and buyers, and nothing else."""
    jobs: int = 1
    glanced: tuple[str, ...] = ()
    """Scenarios whose cases are to be played only once."""
    reseeds_only_the_matrix: bool = False
    """Other cases get one seed, which is then all that the bound claims."""
    confirms_early: bool = False
    """Each cause as it appears, and not only when the sweeps have ended."""
    finds_every_id: bool = False
    """Also a crash's, where a fault in the same case shows the same harm, and a known race's in a larger crowd."""
    plays_all_trials: bool = False
    """And not only those that it takes to see everything work."""

    @property
    def seconds(self) -> float:
        return self.budget or (DEEP_BUDGET if self.depth == "deep" else math.inf)

    @property
    def reduction(self) -> Reduction:
        if not self.reduces:
            return Reduction.NONE
        return Reduction.THINNED if self.thins else Reduction.BY_CONFLICT

    @property
    def merges(self) -> bool:
        return self.reduces and self.depth == "standard"
