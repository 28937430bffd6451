"""An evaluation's tables, for a terminal and as a page that links each trial to its Replay."""

from collections.abc import Iterator

from rich.console import Console

from tillproof.report import html, terminal
from tillproof.storage.files import Document

_Table = tuple[str, list[list[str]]]
"""A title, and rows of which the first is the headings."""


def show(console: Console, document: Document) -> None:
    for title, (headings, *rows) in _tables(document):
        console.print(terminal.plain(title, "bold"))
        table = terminal.table(*headings)
        for row in rows:
            table.add_row(*map(terminal.plain, row))
        console.print(table, "")
    for note in _notes(document):
        console.print(terminal.plain(note), soft_wrap=True)


def page(document: Document) -> bytes:
    tables, notes, trials = _tables(document), _notes(document), document["trials"]
    return html.render("evaluation.html", title="tillproof evaluation", tables=tables, notes=notes, trials=trials)


def _tables(document: Document) -> Iterator[_Table]:
    for part, table in document["tables"].items():
        # A row has too many measures for one line, so each model and arm is a column.
        rows = table["rows"]
        measures = [[name, *(_cell(row[name]) for row in rows)] for name in rows[0] if name not in ("model", "arm")]
        yield f"{part}, with 95% Wilson intervals", [["", *(f"{row['model']} {row['arm']}" for row in rows)], *measures]
        if compared := [_compared(one) for one in table["comparisons"]]:
            yield f"{part}, compared", [["between", "counts", "difference", "Fisher's p", "stratified p"], *compared]


def _compared(one: Document) -> list[str]:
    gap = "none shared" if one["difference"] is None else f"{one['difference']:+.0%}"
    counts = " and ".join(map(_cell, one["counts"]))
    return [f"{one['first']} and {one['second']}", counts, gap, f"{one['fisher_p']:.3f}", f"{one['stratified_p']:.3f}"]


def _cell(value: object) -> str:
    if isinstance(value, dict) and "interval" in value:
        return "{}/{} ({:.0%} to {:.0%})".format(value["count"], value["of"], *value["interval"])
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_cell(item)}" for name, item in value.items()) or "none"
    if isinstance(value, list):
        return "/".join(map(str, value))
    return f"{value:.0%}" if isinstance(value, float) else str(value)


def _notes(document: Document) -> Iterator[str]:
    for part, table in document["tables"].items():
        yield from (f"Warning, {part}: {warning}" for warning in table["warnings"])
    yield from (f"Withdrawn: the earlier verdict of {name}." for name in document.get("withdrawn", ()))
    if outdated := sum(one["outdated_prompt"] for one in document["trials"]):
        yield f"Trials asked with another prompt than today's: {outdated}."
    if older := sum(one["grader"] != document["grader"] for one in document["trials"]):
        yield f"Trials judged by another grader: {older}. `tillproof eval regrade` judges them again."
    if document.get("stopped"):
        yield f"Stopped: {document['stopped']}"
    cost = "unknown: give --price" if document["cost"] is None else f"${document['cost']:.2f}"
    yield f"Grader {document['grader']}. Cost: {cost}."
