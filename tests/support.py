"""What tests share: the command line as a user meets it, and the lab shop."""

import difflib
import json
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tillproof.report import documents
from tillproof.runner import build, workshop
from tillproof.runner.enclosure import enclosed
from tillproof.runner.journal import Journal
from tillproof.targets import load

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
SHOPS = ROOT / "tests" / "shops"
COMMAND = [sys.executable, "-m", "tillproof"]
QUICK = ("--depth", "quick", "--seeds", "1")


@dataclass
class Ran:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def ids(self):
        return {finding["id"] for finding in self.json["findings"]}


def tillproof(*arguments, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return Ran(done.returncode, done.stdout, done.stderr)


def only(*scenarios):
    return [word for name in scenarios for word in ("--scenario", name)]


def saved_runs(out):
    return [documents.run_from(json.loads(file.read_text())) for file in sorted((out / "runs").iterdir())]


@dataclass
class Lab:
    folder: Path

    @property
    def out(self):
        return self.folder.parent / "out"

    def edit(self, old, new, file="tillproof.toml"):
        text = (self.folder / file).read_text()
        assert old in text
        (self.folder / file).write_text(text.replace(old, new))

    def env(self, **values):
        self.edit("[shop.env]\n", "[shop.env]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in values.items()))

    def diff(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text
        sides = (text.splitlines(keepends=True), text.replace(old, new).splitlines(keepends=True))
        patch = self.folder.parent / "change.diff"
        patch.write_text("".join(difflib.unified_diff(*sides, f"a/{file}", f"b/{file}")))
        return patch

    def scan(self, *scenarios):
        return tillproof("scan", self.folder, *QUICK, "--json", "--out", self.out, *only(*scenarios or ["happy-path"]))

    def steps(self, experiment, scenario="happy-path", case=None):
        """Of a run that passes."""
        self.env(EXPERIMENT=experiment)
        ran = self.scan(scenario)
        assert ran.code == 0, ran.stdout + ran.stderr
        return next(run for run in saved_runs(self.out) if case in (None, run.case)).history.steps


@contextmanager
def bench(folder):
    """Gives a workshop, and a function that runs a command in the shop's sandbox and returns what it printed."""
    with workshop.opened(load.load(str(folder))) as shop:
        shop.postgres.empty()
        journal = Journal(shop.clock)
        with enclosed(shop, build.copy(shop), journal) as enclosure:

            def run(command):
                before = str(enclosure.log)
                assert build.run_freely(enclosure, journal, command) == 0, str(enclosure.log)
                return str(enclosure.log).removeprefix(before).strip().splitlines()

            yield shop, run
