"""The stored formats: a finding, a run and a search, written so that they can be read back."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from tillproof.core.packed_runs import PackedRuns
from tillproof.core.results import Doubt, Finding, Search
from tillproof.core.runs import Run
from tillproof.errors import BadInput
from tillproof.report import documents, ownership, soundness
from tillproof.report.documents import FORMAT, Document
from tillproof.targets import attacks, limits, task_attacks
from tillproof.targets.solutions import Solution

SEARCH_FILE = "search.json"
RESULT_FILE = "result.json"
RUN_FILE = re.compile(r"\d{6,}-[\w-]+\.json")
MOST_STEPS, MOST_RUNS = 200_000, 1_000_000

_Stored = TypeVar("_Stored")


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
    id: str
    invariant: str
    origin: Origin
    run: Run


@dataclass(frozen=True)
class SavedSearch:
    origin: Origin
    search: Search
    runs: int | None = None
    """How many files there are in runs/."""


_RUN, _FINDING, _SEARCH = TypeAdapter(Run), TypeAdapter(SavedFinding), TypeAdapter(SavedSearch)


def save(base: Path, origin: Origin, search: Search, *, all_runs: bool = True) -> documents.Files:
    if all_runs:
        for number, run in enumerate(search.runs, 1):
            write(base / "runs" / f"{number:06}-{run.case.scenario}.json", dump(_RUN, run))
        write(base / SEARCH_FILE, dump(_SEARCH, SavedSearch(origin, replace(search, runs=()), len(search.runs))))

    def files(finding: Finding) -> Document:
        name = name_of(search, finding)
        replay, attack = base / "findings" / f"{name}.json", base / "attacks" / f"{name}.json"
        saved = SavedFinding(finding.id, finding.verdict.invariant, origin, finding.run)
        write(replay, {"target": origin.target, **documents.of_finding(finding), **dump(_FINDING, saved)})
        write(
            attack,
            (task_attacks if origin.solution else attacks).of_run(finding.run, finding.verdict.summary),
            2,
        )
        return {"replay": str(replay), "attack": str(attack)}

    return files


def name_of(search: Search, finding: Finding) -> str:
    """For its files. An id's other causes get its name and their number."""
    is_first = any((other.id, other.cause) == (finding.id, finding.cause) for other in search.findings)
    return re.sub(r"[^\w+]+", "-", finding.id) + ("" if is_first else f".{finding.cause}")


def read_finding(file: Path) -> SavedFinding:
    saved = read(_FINDING, file, "a finding's replay file")
    run = saved.run
    return replace(saved, run=replace(run, case=attacks.timed(run.case), schedule=attacks.timed(run.schedule)))


def read_search(base: Path) -> SavedSearch:
    saved = read(_SEARCH, base / SEARCH_FILE, "a saved search")
    named = (file for file in (base / "runs").glob("*.json") if RUN_FILE.fullmatch(file.name))
    files = sorted(islice(named, MOST_RUNS + 1))
    limits.SAVED.check_count(base / "runs", len(files), MOST_RUNS, "runs")
    runs = PackedRuns()
    for file in files:
        runs.append(run := read(_RUN, file, "a saved run"))
        if run.case.scenario not in saved.search.bound.scenarios:
            raise BadInput(f"{file} is not a run of the search in {base / SEARCH_FILE}. {limits.SAVED.remedy}")
    doubts = dict.fromkeys((*saved.search.doubts, *_missing(base, saved, files)))
    return replace(saved, search=replace(saved.search, runs=runs, doubts=tuple(doubts)))


def _missing(base: Path, saved: SavedSearch, files: list[Path]) -> Iterator[Doubt]:
    """The run that is gone may be the one that failed."""
    count: object = saved.runs
    if count is None and (base / RESULT_FILE).is_file():
        count = read_document(base / RESULT_FILE, "a result").get("runs")
    if not isinstance(count, int):
        yield Doubt("all", f"Runs may be missing: {RESULT_FILE}, which says how many there were, is not there.")
        return
    numbers = [int(file.name.partition("-")[0]) for file in files]
    if len(numbers) != count or numbers != list(range(1, count + 1)):
        present = set(numbers)
        gone = next((f", and run {number} is missing" for number in range(1, count + 1) if number not in present), "")
        raise BadInput(
            f"{base / 'runs'} has {len(files):,} runs where the search made {count:,}{gone}. "
            "Restore the folder as it was written, or scan again."
        )


def read_document(file: Path, what: str) -> Document:
    try:
        document = _parsed(file)
    except ValueError as error:
        raise BadInput(f"{file} is not {what}: {error}.") from None
    if not isinstance(document, dict) or not isinstance(document.get("format"), int):
        raise BadInput(f"{file} is not {what}: it has no `format`.")
    if document["format"] > FORMAT:
        raise BadInput(f"{file} has format {document['format']}, and this tillproof reads {FORMAT}. Upgrade tillproof.")
    return document


def _parsed(file: Path) -> object:
    data = limits.read_bytes(file, limits.SAVED)
    try:
        return from_json(data)  # quicker, and it has our limit on nesting built in
    except ValueError:
        # It also refuses half a surrogate pair, which a shop's text may hold.
        limits.check_json(file, data, limits.SAVED)
        return json.loads(limits.decoded(file, data))


def write(file: Path, document: Document, indent: int | None = None) -> None:
    ownership.write(file, json.dumps(document, indent=indent).encode() + b"\n")


def cleaned(value: Any, clean: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: cleaned(item, clean) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [cleaned(item, clean) for item in value]
    return clean(value) if isinstance(value, str) else value


def dump(kind: TypeAdapter[_Stored], value: _Stored) -> Document:
    return {"format": FORMAT, **kind.dump_python(value, mode="json")}


def read(kind: TypeAdapter[_Stored], file: Path, what: str) -> _Stored:
    try:
        value = kind.validate_python(read_document(file, what))
    except ValidationError as error:
        raise misshapen(file, what, error) from None
    for problem in _problems(file, value):
        raise BadInput(f"{file} is not {what}: {problem}. {limits.SAVED.remedy}")
    return value


def misshapen(file: Path, what: str, error: ValidationError) -> BadInput:
    first = error.errors()[0]
    return BadInput(f"{file} is not {what}: {'.'.join(map(str, first['loc']))}: {first['msg']}.")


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
        for part in (value.origin, *value.search.trials, *(exhibit.run for exhibit in value.search.exhibits)):
            yield from _problems(file, part)
