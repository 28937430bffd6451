"""Collects saved findings as tests. One passes when its finding is gone from the shop as it is now.

pytest loads this for every run, so it imports nothing of the engine: it runs the command.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    about = (
        "The shop to run findings against. Default: the nearest tillproof.toml above each, or the one that it names."
    )
    parser.getgroup("tillproof").addoption("--tillproof-target", metavar="TARGET", help=about)


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    is_offered = file_path.parent.name == "findings" or parent.session.isinitpath(file_path)
    if file_path.suffix != ".json" or not is_offered:
        return None
    # A results folder holds the findings of one search, which nobody chose as tests, unless it is named.
    is_results = any((above / ".tillproof-results").exists() for above in file_path.parents[:3])
    if is_results and not any(map(parent.session.isinitpath, (file_path, file_path.parent))):
        return None
    text = file_path.read_bytes()
    return FindingFile.from_parent(parent, path=file_path) if b'"origin"' in text and b'"invariant"' in text else None


class FindingFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            finding = json.loads(self.path.read_bytes())
            yield Finding.from_parent(self, name=ascii(finding["id"])[1:-1], finding=finding)
        except (ValueError, LookupError, TypeError) as error:
            raise self.CollectError(f"{self.path} is not a whole finding: {error!r}") from None


class Finding(pytest.Item):
    def __init__(self, *, finding: dict[str, Any], **options: Any) -> None:
        super().__init__(**options)
        self._finding = finding

    def setup(self) -> None:
        """Missing evidence is an error, and only a finding that shows is a failure."""
        nearest = (str(file) for above in self.path.parents if (file := above / "tillproof.toml").is_file())
        target = self.config.getoption("tillproof_target") or next(nearest, self._finding["origin"]["given"])
        replayed = _tillproof("replay", f"--target={target}", "--as-it-is", "--", str(self.path))
        self._story = [*replayed["failures"].values(), *replayed["steps"]] if replayed["verdict"] == "FAIL" else []
        if replayed["verdict"] == "UNKNOWN":
            # The code has changed, so the old schedule shows nothing. Search its scenario again.
            scan = _tillproof(
                "scan", f"--scenario={self._finding['run']['case']['scenario']}", "--seeds=1", "--", target
            )
            # By the harm and not the id, since a change may only narrow the window to one that takes a crash.
            harms = tuple(replayed["harms"])
            again = [found for found in scan["findings"] if any(one.startswith(harms) for one in found["symptoms"])]
            self._story = [line for found in again for line in (found["summary"], *found["story"])]
            if not again and replayed["unjudged"]:
                pytest.fail(_plain(f"UNKNOWN: {replayed['unjudged']}."), pytrace=False)
            if not again and (scan["unknown"] or not scan["bound"]["finished"]):
                pytest.fail(_plain("UNKNOWN: " + " ".join(doubt["why"] for doubt in scan["unknown"])), pytrace=False)

    def runtest(self) -> None:
        if self._story:
            pytest.fail(_plain("\n".join(self._story)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _tillproof(command: str, *arguments: str) -> dict[str, Any]:
    ran = subprocess.run(
        [sys.executable, "-P", "-m", "tillproof", command, "--json", *arguments],
        capture_output=True,
        text=True,
        check=False,
    )
    if ran.returncode not in (0, 1, 3) or "error" in (document := json.loads(ran.stdout or '{"error": 1}')):
        pytest.fail(ran.stderr[-4000:], pytrace=False)
    return dict(document)


def _plain(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
