"""The page's first answer: can this shop lose money?"""

from tillproof.core.harms import Severity
from tillproof.core.results import Search
from tillproof.core.verdicts import Outcome
from tillproof.report.results import Results

_WHEN = {"": "", "original": "Without the patch", "patched": "With the patch"}
_ANSWERS = {
    Severity.CRITICAL: "Yes.",
    Severity.MAJOR: "It can fail a buyer.",
    Severity.MINOR: "No run did, but its records go wrong.",
}


def of(results: Results) -> list[dict[str, str]]:
    """One for each search. A task is no shop, and gets none."""
    sides = {side: saved.search for side, saved in results.sides.items() if not saved.origin.solution}
    return [{"when": _WHEN[side], **_answer(search)} for side, search in sides.items()]


def _answer(search: Search) -> dict[str, str]:
    if search.causes:
        harm = search.causes[0].harm
        is_open = harm.severity is Severity.MINOR and (search.unknown or not search.bound.finished)
        answer = "That is not known, and its records go wrong." if is_open else _ANSWERS[harm.severity]
        return {"tone": "bad", "answer": answer, "why": harm.headline}
    if search.outcome is Outcome.PASS:
        return {"tone": "good", "answer": "No run did.", "why": "That holds only for what was tried."}
    why = next((doubt.why for doubt in search.unknown), "The search did not finish.")
    return {"tone": "unsure", "answer": "That is not known.", "why": why}
