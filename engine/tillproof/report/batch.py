"""A batch's one table: as JSON, for a terminal, and as a page that links each target's report."""

from rich.console import Console

from tillproof.core.verdicts import Outcome, worst
from tillproof.core.wording import shortened
from tillproof.report import html, terminal
from tillproof.storage.files import FORMAT, Document

ERROR = "ERROR"

_HEADINGS = ["target", "verdict", "runs", "findings"]


def row(given: str, folder: str, scan: Document) -> Document:
    return {
        "given": given,
        "target": scan.get("target", given),
        "verdict": scan.get("verdict", ERROR),
        "runs": scan.get("runs", 0),
        "findings": [finding["id"] for finding in scan.get("findings", ())],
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
    rows = [(_cells(one), one["folder"]) for one in batch["targets"]]
    return html.render("batch.html", title="tillproof batch", verdict=batch["verdict"], headings=_HEADINGS, rows=rows)


def _cells(one: Document) -> list[str]:
    told = one["error"] or ", ".join(one["findings"] or one["unknown"])
    return [one["target"], one["verdict"], str(one["runs"]), told]
