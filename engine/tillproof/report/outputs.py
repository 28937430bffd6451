"""Writes what is derived from saved results: the page, and the files for CI."""

import json

from tillproof.report import junit, page, sarif, summary
from tillproof.report.results import Results
from tillproof.storage import ownership

PAGE = "report.html"


def write(results: Results) -> None:
    ownership.write(results.folder / PAGE, page.document(results))
    ownership.write(results.folder / "results.sarif", json.dumps(sarif.document(results), indent=1).encode())
    ownership.write(results.folder / "junit.xml", junit.document(results))
    ownership.write(results.folder / "summary.md", summary.document(results))
