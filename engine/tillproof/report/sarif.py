"""SARIF 2.1.0: a result for each finding, with a thread flow for each actor."""

from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from tillproof.core import story
from tillproof.core.history import History
from tillproof.core.invariants import Invariant
from tillproof.core.results import Finding, Search, worst_first
from tillproof.core.steps import Kind, Location
from tillproof.core.wording import printable
from tillproof.report.results import Results
from tillproof.storage.files import Document
from tillproof.targets.load import FILE_NAME

_MOST_STEPS = 200


def document(results: Results) -> Document:
    search = results.latest
    rules = [_rule(rule) for rule in results.invariants.values()]
    doubts = [*(doubt.why for doubt in search.unknown)] if search else []
    notes = [{"level": "error", "message": _message(why)} for why in (*results.document.get("reasons", ()), *doubts)]
    run = {
        "tool": {"driver": {"name": "tillproof", "version": version("tillproof"), "rules": rules}},
        "invocations": [{"executionSuccessful": bool(search and not doubts), "toolExecutionNotifications": notes}],
        "results": [_result(results, search, finding) for finding in worst_first(search.findings)] if search else [],
        "properties": {"verdict": results.word, "bound": results.bound},
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(rule: Invariant) -> Document:
    """GitHub asks for all three texts."""
    holds = {"text": f"Holds when {rule.holds_when}."}
    advice = {
        "text": f"{holds['text']} It was checked against a simulated provider. report.html plays each failing run."
    }
    return {"id": rule.id, "name": rule.name, "shortDescription": holds, "fullDescription": holds, "help": advice}


def _target_file(results: Results) -> str:
    """From the top of its repository, where it is still to be found."""
    file = Path(next(iter(results.sides.values())).origin.given)
    top = next((above for above in file.parents if file.is_absolute() and (above / ".git").exists()), None)
    return str(file.relative_to(top)) if top else file.name if file.suffix else FILE_NAME


def _result(results: Results, search: Search, finding: Finding) -> Document:
    paths = {excerpt.file: excerpt.path for excerpt in search.excerpts}

    def place(location: Location | None) -> Document:
        """GitHub refuses a whole file in which one result, or one step, has no place."""
        # A file that no finding blames is in the same place as its neighbours.
        prefix = next((path.removesuffix(file) for file, path in paths.items()), "")
        path = paths.get(location.file, prefix + location.file) if location else _target_file(results)
        region = {"startLine": max(location.line, 1) if location else 1}
        uri = quote(path.lstrip("/"), errors="replace")
        return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}

    history = finding.run.history
    lines = story.locations(finding) or [step.stack[0] for step in history.steps if step.stack][-1:]
    first = next(iter(lines), None)
    flows: dict[str, list[Document]] = {}
    is_told = (at for at, step in enumerate(history.steps) if step.kind is not Kind.TIMER and not step.actor.is_lead_up)
    for at in sorted({*list(is_told)[:_MOST_STEPS], *finding.steps}):
        location = {"message": _message(story.sentence(history, at)), **place(_nearest(history, at) or first)}
        importance = "essential" if at in finding.steps else "unimportant"
        flows.setdefault(history.steps[at].actor.root, []).append(
            {"location": location, "executionOrder": at, "importance": importance}
        )
    threads = [{"id": actor, "locations": steps} for actor, steps in flows.items()]
    harm = finding.harm
    told = dict.fromkeys(filter(None, [harm.headline, finding.verdict.summary, story.why(finding), harm.remedy]))
    baseline = {}
    if "known" in results.document:
        baseline["baselineState"] = "unchanged" if results.is_excused(finding.id) else "new"
    return {
        "ruleId": finding.verdict.invariant,
        "level": "warning" if results.is_excused(finding.id) else "error",
        "message": _message(f"{finding.id}: {' '.join(told)}"),
        "locations": [place(first)],
        "relatedLocations": [place(line) | {"id": number} for number, line in enumerate(lines[1:], 1)],
        "codeFlows": [{"threadFlows": threads}] if threads else [],
        "properties": {"severity": harm.severity},
        "partialFingerprints": {"tillproofFinding/v1": finding.id},
        **baseline,
    }


def _nearest(history: History, at: int) -> Location | None:
    """A request or an answer has no line, so it is shown at the nearest that its actor ran."""
    steps = history.steps
    own = (n for n, step in enumerate(steps) if step.stack and step.actor.root == steps[at].actor.root)
    nearest = min(own, key=lambda n: abs(n - at), default=None)
    return None if nearest is None else story.line_of(steps[nearest], history)


def _message(text: str) -> Document:
    """In a message, brackets would make a link."""
    return {"text": printable(text).replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")}
