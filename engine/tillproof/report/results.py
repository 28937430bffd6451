"""All that a scan or a proof left, from which the page and the files for CI are made."""

from dataclasses import dataclass
from pathlib import Path

from tillproof.core.comparison import is_claimed
from tillproof.core.ids import FindingId, InvariantId
from tillproof.core.invariants import INVARIANTS, Invariant
from tillproof.core.results import Bound, Search
from tillproof.core.wording import counted, listed
from tillproof.errors import BadInput
from tillproof.storage import archive, files, format1
from tillproof.storage.archive import RESULT_FILE, SavedSearch
from tillproof.storage.files import Document
from tillproof.targets import limits

SIDES = ("original", "patched")

_TOGETHER = {"claim": ("status", "claimed", "fixed", "introduced", "reasons"), "known": ("new",)}


@dataclass(frozen=True)
class Results:
    folder: Path
    document: Document
    sides: dict[str, SavedSearch]
    """By the folder that each is saved in. A scan has one, named ""."""

    @property
    def word(self) -> str:
        return str(self.document.get("status") or self.document.get("verdict"))

    @property
    def is_proof(self) -> bool:
        return "claim" in self.document

    @property
    def latest(self) -> Search | None:
        """Of the code as it would ship."""
        saved = self.sides.get("patched" if self.is_proof else "")
        return saved.search if saved else None

    @property
    def invariants(self) -> dict[InvariantId, Invariant]:
        return self.latest.invariants if self.latest else INVARIANTS

    @property
    def bound(self) -> str:
        given = self.document.get("bound")
        searches = [saved.search for saved in self.sides.values()]
        unfinished = [search.bound for search in searches if not search.bound.finished]
        if not searches:
            return f"depth {given['depth']}; no search was made" if given else "no search was made"
        return described([*unfinished, searches[-1].bound][0])

    def is_excused(self, finding: FindingId) -> bool:
        """It is known from a baseline, or a proof leaves it unclaimed."""
        given = self.document
        is_old = finding in given.get("remaining", ()) and finding not in given.get("introduced", ())
        return finding in given.get("known", ()) or (is_old and not is_claimed(finding, given.get("claim", ())))


def read(folder: Path) -> Results:
    sides = {
        side: archive.read_search(folder / side)
        for side in ("", *SIDES)
        if (folder / side / archive.SEARCH_FILE).is_file()
    }
    if (folder / RESULT_FILE).is_file():
        document = read_result(folder / RESULT_FILE)
        counts = document.get("runs")
        for side in SIDES:
            if isinstance(counts, dict) and counts.get(side) and side not in sides:
                raise BadInput(f"{folder / side / archive.SEARCH_FILE} is missing. Restore it, or prove again.")
        if "target" in document and (sides or "claim" in document):
            return Results(folder, document, sides)
    elif "" in sides:
        return Results(folder, {"target": sides[""].origin.target, "verdict": sides[""].search.outcome}, sides)
    raise BadInput(f"{folder} holds no saved search. Give the --out folder of a scan or a proof.")


def read_result(file: Path) -> Document:
    document = files.read(file, "a result")
    files.validated(format1.Result, document, file, "a result")
    for key in (other for key, others in _TOGETHER.items() if key in document for other in others):
        if key not in document:
            raise BadInput(f"{file} is not a result: it has no `{key}`. {limits.SAVED.remedy}")
    return document


def described(bound: Bound) -> str:
    done = f"; it completed {listed(bound.sweeps)}" if bound.sweeps else ""
    ending = "finished" if bound.finished else f"not finished: {bound.stopped or 'no search was made'}{done}"
    if bound.merged:
        ending = f"{counted(bound.merged, 'schedule')} merged by state, {ending}"
    if bound.landmarks_only:
        ending = f"at landmarks only, {ending}"
    if not bound.orders_sql:
        ending = f"SQL not ordered, {ending}"
    if bound.database and not bound.database.startswith("Postgres"):  # the default goes without saying
        ending = f"on {bound.database}, {ending}"
    if bound.why_one_replica:
        ending = f"1 replica {bound.why_one_replica}, {ending}"
    elif bound.replicas > 1:
        ending = f"{bound.replicas} replicas, {ending}"
    return f"depth {bound.depth}, {counted(bound.seeds, 'seed')}, {counted(len(bound.scenarios), 'scenario')}, {ending}"
