"""Which of a patch's lines the runs reach, in each language."""

import shutil

import pytest
from playwright.sync_api import expect

from browsers import chromium, opened
from support import QUICK, SHOPS, Lab, only, tillproof
from tillproof.core import reach
from tillproof.core.reach import NewLine

DIFF = """Words above it.
--- a/site/cart.py
+++ b/site/cart.py
@@ -1,2 +1,3 @@
 def total():
-    return 0
+    price = 2
+    return price
--- a/notes.md
+++ b/notes.md
@@ -0,0 +1 @@
+Hello
"""
# Each has two statements that run, and a third that does not.
PATCHES = {
    "node": ("server.js", "const routes", "const noted = [];\nif (noted.length)\n  noted.pop();\nconst routes"),
    "python": ("threaded.py", "app = ", "noted = []\nif noted:\n    noted.pop()\napp = "),
    "php": ("server.php", "require 'lib", "$noted = [];\nif ($noted)\n    array_pop($noted);\nrequire 'lib"),
}


def test_new_lines_are_found_where_the_patch_fitted():
    files = {"cart.py": "import os\r\n\r\ndef total():\r\n    price = 2\r\n    return price\r\n", "notes.md": "Hello\n"}
    lines = {line.in_diff: line for line in reach.new_lines(DIFF, lambda name: files.get(name, ""))}
    assert list(lines.values()) == [NewLine("cart.py", 4, 6), NewLine("cart.py", 5, 7)]
    assert reach.of(lines, "loaded 6\ncan 6\ncan 7\nran 6\n") == reach.Reach((lines[7],), ())
    assert reach.of(lines, "") == reach.Reach((), ("cart.py",))


@pytest.mark.parametrize("language", PATCHES)
def test_a_proof_names_the_new_line_that_no_run_reached(language, tmp_path):
    lab, (file, old, new) = Lab(shutil.copytree(SHOPS / f"lab-{language}", tmp_path / "shop")), PATCHES[language]
    patch = lab.diff(file, old, new)
    ran = tillproof("prove", lab.folder, "--patch", patch, *QUICK, *only("happy-path"), "--json", "--out", lab.out)
    first = (lab.folder / file).read_text().partition(old)[0].count("\n") + 1
    assert [(one["file"], one["line"]) for one in ran.json["reach"]["unreached"]] == [(file, first + 2)]
    assert ran.json["reach"]["unwatched"] == []
    assert f"{file}:{first + 2}" in (lab.out / "summary.md").read_text()
    with chromium() as browser, opened(browser, lab.out) as page:
        expect(page.locator(".reach")).to_contain_text("No run reached 1 new line")
        expect(page.locator(".diff .unreached")).to_contain_text("pop(")
