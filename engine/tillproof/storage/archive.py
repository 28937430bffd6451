"""Saves a search with its runs and findings, and reads them back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from tillproof.core import facts, story, timeline
from tillproof.core.ids import Added, FindingId, InvariantId
from tillproof.core.packed_runs import PackedRuns
from tillproof.core.results import Doubt, Finding, Search
from tillproof.core.runs import Run
from tillproof.errors import BadInput
from tillproof.storage import attacks, convert, files, format1, soundness, task_attacks
from tillproof.storage.files import FORMAT, Document
from tillproof.targets import limits
from tillproof.targets.solutions import Solution

SEARCH_FILE = "search.json"
RESULT_FILE = "result.json"
RUN_FILE = re.compile(r"\d{6,}-[\w-]+\.json")
MOST_STEPS, MOST_RUNS = 200_000, 1_000_000

_Record = TypeVar("_Record")


@dataclass(frozen=True)
class Origin:
    """Which shop a search was of."""

    target: str
    given: str
    """A bundled name, or the target file's whole path."""
    digest: str
    """Of the target file and the source."""
    diffs: tuple[str, ...] = ()
    """Applied to the source, in order. Each character is one byte."""
    solution: Solution | None = None
    """For a task, which `given` then names."""
    withheld: tuple[tuple[int, str], ...] = ()
    """The diffs that no longer apply, since secrets were taken out: each one's index, and where it came from."""


@dataclass(frozen=True)
class SavedFinding:
    id: FindingId
    invariant: InvariantId
    origin: Origin
    run: Run


@dataclass(frozen=True)
class SavedSearch:
    origin: Origin
    search: Search
    runs: int | None = None
    """How many files there are in runs/."""


FindingFiles = Callable[[Finding], Document]
"""Writes a finding's `replay` and `attack` files, and gives their paths."""


def save(base: Path, origin: Origin, search: Search, *, all_runs: bool = True) -> FindingFiles:
    if all_runs:
        for number, run in enumerate(search.runs, 1):
            files.write_record(base / "runs" / f"{number:06}-{run.case.scenario}.json", format1.Run, run)
        saved = SavedSearch(origin, replace(search, runs=()), len(search.runs))
        files.write_record(base / SEARCH_FILE, format1.SavedSearch, saved)

    def save_finding(finding: Finding) -> Document:
        name = name_of(search, finding)
        replay, attack = base / "findings" / f"{name}.json", base / "attacks" / f"{name}.json"
        saved = SavedFinding(finding.id, finding.verdict.invariant, origin, finding.run)
        head = {"target": origin.target, **summary_of(finding), "format": FORMAT}
        files.write(replay, head | convert.dump(format1.SavedFinding, saved))
        attack_of = task_attacks.of_run if origin.solution else attacks.of_run
        files.write(attack, attack_of(finding.run, finding.verdict.summary), indent=2)
        return {"replay": str(replay), "attack": str(attack)}

    return save_finding


def summary_of(finding: Finding) -> Document:
    return {
        "id": finding.id,
        "scenario": finding.run.case.scenario,
        "invariant": finding.verdict.invariant,
        "crash": finding.id.added is Added.CRASH,
        "severity": finding.harm.severity,
        "headline": finding.harm.headline,
        "remedy": finding.harm.remedy,
        "summary": finding.verdict.summary,
        "why": story.why(finding),
        "story": story.tell(finding),
        "locations": [convert.dump(format1.Location, location) for location in story.locations(finding)],
        "case": finding.run.case.name,
        "seed": finding.run.seed,
        "runs": finding.runs,
        "cause": finding.cause,
        "same_cause": finding.same_cause,
        **({"outside": list(facts.at_the_provider(finding.run.history))} if finding.run.history.ledger else {}),
        **({"timeline": days} if (days := timeline.told(finding.run.history)) else {}),
    }


def name_of(search: Search, finding: Finding) -> str:
    """For its files. An id's other causes get its name and their number."""
    is_first = any((other.id, other.cause) == (finding.id, finding.cause) for other in search.findings)
    return re.sub(r"[^\w+]+", "-", finding.id) + ("" if is_first else f".{finding.cause}")


def read_finding(file: Path) -> SavedFinding:
    saved = _read(file, "a finding's replay file", format1.SavedFinding, SavedFinding)
    run = saved.run
    return replace(saved, run=replace(run, case=attacks.timed(run.case), schedule=attacks.timed(run.schedule)))


def read_search(base: Path) -> SavedSearch:
    saved = _read(base / SEARCH_FILE, "a saved search", format1.SavedSearch, SavedSearch)
    named = (file for file in (base / "runs").glob("*.json") if RUN_FILE.fullmatch(file.name))
    run_files = sorted(islice(named, MOST_RUNS + 1))
    limits.SAVED.check_count(base / "runs", len(run_files), MOST_RUNS, "runs")
    runs = PackedRuns()
    for file in run_files:
        runs.append(run := _read(file, "a saved run", format1.Run, Run))
        if run.case.scenario not in saved.search.bound.scenarios:
            raise BadInput(f"{file} is not a run of the search in {base / SEARCH_FILE}. {limits.SAVED.remedy}")
    doubts = dict.fromkeys((*saved.search.doubts, *_missing(base, saved, run_files)))
    return replace(saved, search=replace(saved.search, runs=runs, doubts=tuple(doubts)))


def _missing(base: Path, saved: SavedSearch, run_files: list[Path]) -> Iterator[Doubt]:
    """The run that is gone may be the one that failed."""
    count: object = saved.runs
    if count is None and (base / RESULT_FILE).is_file():
        count = files.read(base / RESULT_FILE, "a result").get("runs")
    if not isinstance(count, int):
        yield Doubt("all", f"Runs may be missing: {RESULT_FILE}, which says how many there were, is not there.")
        return
    numbers = [int(file.name.partition("-")[0]) for file in run_files]
    if len(numbers) != count or numbers != list(range(1, count + 1)):
        present = set(numbers)
        gone = next((f", and run {number} is missing" for number in range(1, count + 1) if number not in present), "")
        raise BadInput(
            f"{base / 'runs'} has {len(run_files):,} runs where the search made {count:,}{gone}. "
            "Restore the folder as it was written, or scan again."
        )


def _read(file: Path, what: str, schema: type[format1.Schema], kind: type[_Record]) -> _Record:
    record = files.read_record(file, what, schema, kind)
    for problem in _problems(file, record):
        raise BadInput(f"{file} is not {what}: {problem}. {limits.SAVED.remedy}")
    return record


def _problems(file: Path, value: object) -> Iterator[str]:
    if isinstance(value, Run):
        limits.SAVED.check_count(file, len(value.history.steps), MOST_STEPS, "steps in a run")
        yield from soundness.of_run(value)
    elif isinstance(value, Origin) and any(re.search(r"[^\0-\xff]", diff) for diff in value.diffs):
        yield "its patch has a character that is no byte"
    elif isinstance(value, SavedFinding):
        yield from (*_problems(file, value.origin), *_problems(file, value.run))
        yield from soundness.of_replay(value.run, value.invariant)
    elif isinstance(value, SavedSearch):
        for part in (
            value.origin,
            *value.search.trials,
            *(confirmation.run for confirmation in value.search.confirmations),
        ):
            yield from _problems(file, part)
