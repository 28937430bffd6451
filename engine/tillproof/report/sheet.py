"""A page of tables, with no script, for what lists many reports."""

from html import escape
from importlib.resources import files

from tillproof.core.wording import printable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = "th, td { padding: 4px 16px 4px 0; text-align: left; vertical-align: top; overflow-wrap: normal; }"


def text(plain: str) -> str:
    return escape(printable(plain))


def cells(row: list[str], tag: str = "td") -> str:
    return "".join(f"<{tag}>{text(cell)}</{tag}>" for cell in row)


def card(title: str, headings: list[str], rows: list[str]) -> str:
    """`rows` are HTML."""
    body = "".join(f"<tr>{row}</tr>" for row in (cells(headings, "th"), *rows))
    return f'<section class="card"><h2>{text(title)}</h2><div class="scroll"><table>{body}</table></div></section>'


def note(plain: str) -> str:
    return f'<p class="hint">{text(plain)}</p>'


def page(title: str, parts: list[str]) -> bytes:
    style = files("tillproof.report.page").joinpath("report.css").read_text("utf-8") + _STYLE
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" '
        f'content="{_POLICY}"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<link rel="icon" href="data:,"><title>{text(title)}</title><style>{style}</style>'
        f'<main><p class="brand">{text(title)}</p>{"".join(parts)}</main></html>'
    ).encode()
