"""A batch's results: as JSON, as a table for a terminal, and as a page that links each target's report."""

from collections import Counter

from rich.console import Console

from tillproof.core.harms import Severity
from tillproof.core.verdicts import Outcome, worst
from tillproof.core.wording import counted, shortened
from tillproof.report import html, terminal
from tillproof.storage.files import FORMAT, Document

ERROR = "ERROR"

_HEADINGS = ["target", "verdict", "runs", "findings"]
_OF_A_CAUSE = ("id", "severity", "headline")
_VERDICTS = (Outcome.FAIL, ERROR, Outcome.UNKNOWN, Outcome.PASS)


def row(given: str, folder: str, scan: Document) -> Document:
    return {
        "given": given,
        "target": scan.get("target", given),
        "verdict": scan.get("verdict", ERROR),
        "runs": scan.get("runs", 0),
        "findings": [finding["id"] for finding in scan.get("findings", ())],
        "causes": [{key: cause[key] for key in _OF_A_CAUSE} for cause in scan.get("causes", ())],
        "unknown": [doubt["why"] for doubt in scan.get("unknown", ())],
        "error": scan.get("error"),
        "altered": list(scan.get("altered", ())),
        "folder": folder if "verdict" in scan else None,
    }


def document(rows: list[Document]) -> Document:
    verdict = worst(Outcome.UNKNOWN if one["verdict"] == ERROR else Outcome(one["verdict"]) for one in rows)
    return {"format": FORMAT, "verdict": verdict, "targets": rows}


def show(console: Console, batch: Document) -> None:
    table = terminal.table(*_HEADINGS)
    for one in batch["targets"]:
        *start, told = _cells(one)
        table.add_row(*map(terminal.plain, [*start, shortened(told, 300)]))
    console.print(table)


def page(batch: Document) -> bytes:
    counts = Counter(one["verdict"] for one in batch["targets"])
    each = ", ".join(f"{counts[verdict]} {verdict}" for verdict in _VERDICTS if counts[verdict])
    tally = f"{counted(counts.total(), 'shop')}: {each}"
    targets = sorted(batch["targets"], key=_worst_first)
    return html.render("batch.html", title="tillproof batch", verdict=batch["verdict"], tally=tally, targets=targets)


def _worst_first(one: Document) -> tuple[int, int]:
    ranks = (Severity(cause["severity"]).rank for cause in one["causes"])
    return _VERDICTS.index(one["verdict"]), min(ranks, default=len(Severity))


def _cells(one: Document) -> list[str]:
    told = one["error"] or ", ".join(one["findings"] or one["unknown"])
    return [one["target"], one["verdict"], str(one["runs"]), told]
