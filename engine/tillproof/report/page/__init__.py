"""report.html: one file that works offline. Its data is JSON, and its script only ever sets text."""

import base64
import hashlib
import json

from tillproof.report import html
from tillproof.report.page import overview
from tillproof.report.results import Results

_SCRIPTS = ("elements.js", "replay.js", "report.js")


def document(results: Results) -> bytes:
    style = html.asset("report.css")
    # They are modules for the type checker's sake. A page opened from a file cannot import, so they are joined.
    lines = (line for name in _SCRIPTS for line in html.asset(name).splitlines())
    script = "\n".join(line.removeprefix("export ") for line in lines if not line.startswith("import "))
    data = json.dumps(overview.of_results(results), separators=(",", ":")).replace("<", "\\u003c")
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; img-src data:"
    return html.render("report.html", policy=policy, data=data, script=script)


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
