"""SARIF 2.1.0: a result for each finding, with a thread flow for each actor."""

from importlib.metadata import version
from urllib.parse import quote

from tillproof.core import story
from tillproof.core.results import Finding, Search
from tillproof.core.steps import Kind, Location
from tillproof.core.wording import printable
from tillproof.report.results import Results, worst_first
from tillproof.storage.files import Document

_MOST_STEPS = 200


def document(results: Results) -> Document:
    search = results.latest
    rules = [
        {"id": rule.id, "name": rule.name, "shortDescription": {"text": f"Holds when {rule.holds_when}."}}
        for rule in results.invariants.values()
    ]
    doubts = [*(doubt.why for doubt in search.unknown)] if search else []
    notes = [{"level": "error", "message": _message(why)} for why in (*results.document.get("reasons", ()), *doubts)]
    run = {
        "tool": {"driver": {"name": "tillproof", "version": version("tillproof"), "rules": rules}},
        "invocations": [{"executionSuccessful": bool(search and not doubts), "toolExecutionNotifications": notes}],
        "results": [_result(results, search, finding) for finding in worst_first(search.findings)] if search else [],
        "properties": {"verdict": results.word, "bound": results.bound},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(results: Results, search: Search, finding: Finding) -> Document:
    paths = {excerpt.file: excerpt.path for excerpt in search.excerpts}

    def place(location: Location) -> Document:
        # A file that no finding blames is in the same place as its neighbours.
        prefix = next((path.removesuffix(file) for file, path in paths.items()), "")
        uri = quote(paths.get(location.file, prefix + location.file), errors="replace")
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": max(location.line, 1)}}}

    history = finding.run.history
    flows: dict[str, list[Document]] = {}
    is_told = (at for at, step in enumerate(history.steps) if step.kind is not Kind.TIMER and not step.actor.is_lead_up)
    for at in sorted({*list(is_told)[:_MOST_STEPS], *finding.steps}):
        step = history.steps[at]
        location = {"message": _message(story.sentence(history, at)), **(place(step.stack[0]) if step.stack else {})}
        importance = "essential" if at in finding.steps else "unimportant"
        flows.setdefault(step.actor.root, []).append(
            {"location": location, "executionOrder": at, "importance": importance}
        )
    # Code scanning drops a result with no place, so any line of the run's is better than none.
    lines = story.locations(finding) or [step.stack[0] for step in history.steps if step.stack][-1:]
    baseline = {}
    if "known" in results.document:
        baseline["baselineState"] = "unchanged" if results.is_excused(finding.id) else "new"
    return {
        "ruleId": finding.verdict.invariant,
        "level": "warning" if results.is_excused(finding.id) else "error",
        "message": _message(" ".join(filter(None, [f"{finding.id}: {finding.verdict.summary}", story.why(finding)]))),
        "locations": [place(line) for line in lines[:1]],
        "relatedLocations": [place(line) | {"id": number} for number, line in enumerate(lines[1:], 1)],
        "codeFlows": [{"threadFlows": [{"id": actor, "locations": steps} for actor, steps in flows.items()]}],
        "partialFingerprints": {"tillproofFinding/v1": finding.id},
        **baseline,
    }


def _message(text: str) -> Document:
    """In a message, brackets would make a link."""
    return {"text": printable(text).replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")}
