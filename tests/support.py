"""What tests share: the command line as a user meets it, and the lab shop."""

import difflib
import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tillproof.core.cases import Event
from tillproof.core.scenarios import PURCHASE, SCENARIOS, Abilities
from tillproof.report import archive
from tillproof.runner import build, workshop
from tillproof.runner.enclosure import enclosed
from tillproof.runner.journal import Journal
from tillproof.runner.world import World
from tillproof.targets import load, patches

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
DEMO = FIXTURES / "demo-node"
SHOPS = ROOT / "tests" / "shops"
SMALL = SHOPS / "small"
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
    return archive.read_search(out).search.runs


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
        return next(run for run in saved_runs(self.out) if case in (None, run.case.name)).history.steps


@contextmanager
def bench(folder, backend="auto"):
    """Gives a workshop, and a function that runs a command in the shop's sandbox and returns what it printed."""
    with workshop.opened(load.load(str(folder)), backend) as shop:
        shop.postgres.empty()
        journal = Journal(shop.clock)
        with enclosed(shop, [build.copy(shop).tree], journal) as enclosure:

            def run(command):
                before = enclosure.log
                assert build.run_freely(enclosure, journal, command) == 0, enclosure.log
                return enclosure.log.removeprefix(before).strip().splitlines()

            yield shop, run


def demo_with(folder, *diffs):
    """The corrected demo shop, with these changes on top."""
    shutil.copytree(DEMO / "shop", folder / "shop")
    shutil.copy(DEMO / "tillproof.toml", folder)
    for diff in (DEMO / "patches" / "fix.diff", *diffs):
        subprocess.run(["git", "apply", diff], cwd=folder / "shop", check=True, env={**os.environ, "GIT_DIR": "none"})
    return folder


def header(diff, name):
    """A `Name: value` line from the text above a diff."""
    return "".join(re.findall(rf"(?m)^{name}: (.*)$", diff.read_text()))


@contextmanager
def prepared(folder):
    """A shop that is installed and set up once. Gives a function that starts it, with other `[shop]` keys if given."""
    with workshop.opened(load.load(str(folder))) as shop:
        code = build.copy(shop)
        build.set_up(shop, code)

        def started(replicas=1, env=None, **keys):
            spec = shop.target.spec
            keys["env"] = spec.shop.env | (env or {})
            spec = spec.model_copy(update={"shop": spec.shop.model_copy(update=keys)})
            return closing(World(replace(shop, target=replace(shop.target, spec=spec)), code.tree, replicas))

        yield started


def case_named(scenario, name):
    abilities = Abilities(has_webhook=True, events=frozenset(Event))
    return next(case for case in SCENARIOS[scenario].cases(abilities) if case.name == name)


def passing_steps(world, case=PURCHASE, schedule=None):
    played = world.play(case, 1, schedule)
    assert played.run.outcome == "PASS", "\n".join([*{verdict.summary for verdict in played.run.verdicts}, played.log])
    assert not played.trace.unreached
    return played.run.history.steps


def labelled(steps, word):
    found = [step for step in steps if word in step.label]
    assert found, [step.label for step in steps]
    return found


@contextmanager
def both_cores_busy():
    with ExitStack() as stack:
        for _ in range(2):
            hog = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(hog.kill)
        yield
