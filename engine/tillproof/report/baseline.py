"""Findings that were known before, and so do not fail a build."""

from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import ValidationError

from tillproof.core import symptoms
from tillproof.core.ids import Added
from tillproof.core.results import Search
from tillproof.core.symptoms import Symptom
from tillproof.core.verdicts import Outcome
from tillproof.errors import BadInput
from tillproof.storage import files, format1
from tillproof.storage.files import Document


@dataclass(frozen=True)
class Baseline:
    symptoms: frozenset[str]
    bare_ids: frozenset[str]
    """Of findings that are stored with no symptoms. Any cause under such an id is known."""
    ids: tuple[str, ...] = ()
    depth: str = ""

    def has(self, symptom: Symptom) -> bool:
        """A scan may leave out a crash whose harm a fault at the same stage has shown."""
        by_a_fault = replace(symptom, fault=symptom.fault.replace(Added.CRASH, Added.FAULT, 1))
        return str(symptom) in self.symptoms or str(by_a_fault) in self.symptoms


def read(file: Path) -> Baseline:
    try:
        saved = format1.Baseline.model_validate(files.read(file, "a baseline"))
    except ValidationError:
        raise BadInput(f"{file} is not a baseline. Give the result.json of an earlier scan.") from None
    shown = frozenset(symptom for finding in saved.findings for symptom in finding.symptoms)
    bare = frozenset(finding.id for finding in saved.findings if not finding.symptoms)
    return Baseline(
        shown, bare, tuple(finding.id for finding in saved.findings), saved.bound.depth if saved.bound else ""
    )


def compare(search: Search, known: Baseline) -> tuple[Document, Outcome]:
    """Also gives what the exit code should say. A known finding does not make up for missing evidence."""
    fresh = {failure.id for failure, one in symptoms.needed(search.failures) if not known.has(one)}
    names = [finding.id for finding in search.findings]
    new = [name for name in names if name in fresh - known.bare_ids]
    has_gaps = any(v.outcome is Outcome.UNKNOWN for failure in search.failures for v in failure.run.verdicts)
    is_whole = search.bound.finished and search.runs and not search.unknown and not has_gaps
    outcome = Outcome.PASS if is_whole else Outcome.UNKNOWN
    gone = [name for name in known.ids if is_whole and _is_gone(name, search, known)]
    lists = {"new": new, "known": [name for name in names if name not in new], "gone": gone}
    return lists, Outcome.FAIL if new else outcome


def _is_gone(name: str, search: Search, known: Baseline) -> bool:
    """It was looked for as hard as before, and nothing like it was found."""
    scenario, _, invariant = name.partition("+")[0].partition("/")
    judged = {(run.case.scenario, one.invariant) for run in search.runs for one in run.verdicts if one.held}
    failing = {(failure.run.case.scenario, failure.verdict.invariant) for failure in search.failures}
    return search.bound.depth == known.depth and (scenario, invariant) in judged - failing
