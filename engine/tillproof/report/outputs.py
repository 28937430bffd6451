"""Writes what is derived from saved results: the page, and the files for CI."""

import json

from tillproof.report import archive, junit, page, sarif, summary
from tillproof.report.results import Results

PAGE = "report.html"


def write(results: Results) -> None:
    archive.write_bytes(results.folder / PAGE, page.document(results))
    archive.write_bytes(results.folder / "results.sarif", json.dumps(sarif.document(results), indent=1).encode())
    archive.write_bytes(results.folder / "junit.xml", junit.document(results))
    archive.write_bytes(results.folder / "summary.md", summary.document(results))
