"""An evaluation's tables, for a terminal and as a page that links each trial to its Replay."""

from collections.abc import Iterator
from html import escape
from importlib.resources import files
from urllib.parse import quote

from rich.console import Console

from tillproof.core.wording import printable
from tillproof.report import terminal
from tillproof.report.documents import Document

_Table = tuple[str, list[list[str]]]
"""A title, and rows of which the first is the headings."""

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = "th, td { padding: 4px 16px 4px 0; text-align: left; vertical-align: top; overflow-wrap: normal; }"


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
    def cells(tag: str, row: list[str]) -> str:
        return "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row)

    def card(title: str, headings: list[str], rows: list[str]) -> str:
        body = "".join(f"<tr>{row}</tr>" for row in (cells("th", headings), *rows))
        return f'<section class="card"><h2>{_text(title)}</h2><div class="scroll"><table>{body}</table></div></section>'

    def trial(one: Document) -> str:
        struck = "".join(f"<s>{_text(old)}</s><br>" for old in one["withdrawn"])
        replay = f' <a href="{quote(one["replay"])}">Replay</a>' if one["replay"] else ""
        asked = cells("td", [one["part"], one["model"], f"{one['task']} {one['subject']}", one["arm"]])
        return f"{asked}<td>{struck}<b>{_text(one['word'])}</b> {_text(one['why'])}{replay}</td>"

    cards = [card(title, rows[0], [cells("td", row) for row in rows[1:]]) for title, rows in _tables(document)]
    cards += [f'<p class="hint">{_text(note)}</p>' for note in _notes(document)]
    cards.append(card("Every trial", ["part", "model", "task", "arm", "verdict"], list(map(trial, document["trials"]))))
    style = files("tillproof.report.page").joinpath("report.css").read_text() + _STYLE
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" '
        f'content="{_POLICY}"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>tillproof evaluation</title><style>{style}</style>'
        f'<main><p class="brand">tillproof evaluation</p>{"".join(cards)}</main></html>'
    ).encode()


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
    return (
        "/".join(map(str, value))
        if isinstance(value, list)
        else f"{value:.0%}"
        if isinstance(value, float)
        else str(value)
    )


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
    cost = (
        "unknown: give --price, without which --max-cost cannot hold"
        if document["cost"] is None
        else f"${document['cost']:.2f}"
    )
    yield f"Grader {document['grader']}. Cost: {cost}."


def _text(text: str) -> str:
    return escape(printable(text))
