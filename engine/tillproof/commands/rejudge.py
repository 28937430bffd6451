"""Judges saved runs again, by today's invariants, with no shop running."""

from dataclasses import replace

from tillproof.core import invariants
from tillproof.core.results import Search
from tillproof.core.runs import Run


def rejudge(saved: Search) -> tuple[Search, tuple[str, ...]]:
    """Also gives the findings that no longer stand."""
    exhibits = tuple(replace(exhibit, run=exhibit.run and _judged(exhibit.run)) for exhibit in saved.exhibits)
    search = replace(saved, runs=tuple(map(_judged, saved.runs)), exhibits=exhibits)
    now, before = ([finding.id for finding in side.findings] for side in (search, saved))
    if new := [name for name in now if name not in before]:
        search = replace(
            search, notes=(*search.notes, f"Not confirmed from a cold start: {', '.join(new)}. Replay them.")
        )
    return search, tuple(name for name in before if name not in now)


def _judged(run: Run) -> Run:
    return replace(run, verdicts=invariants.judge(run.history))
