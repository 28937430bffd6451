"""What tests share: the command line as a user meets it, and the lab shop."""

import difflib
import json
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from tillproof.cli.main import main
from tillproof.core.cases import Event
from tillproof.execution import build, environment
from tillproof.execution.shop_run import RunSettings
from tillproof.machine import capacity
from tillproof.scenarios.abilities import Abilities
from tillproof.scenarios.catalogue import PURCHASE, SCENARIOS
from tillproof.storage import archive
from tillproof.targets import load

ROOT = Path(__file__).parent.parent
FIXTURES = ROOT / "fixtures"
DEMO = FIXTURES / "demo-node"
DEMOS = [FIXTURES / f"demo-{language}" for language in ("node", "python", "php")]
SHOPS = ROOT / "tests" / "shops"
SMALL = SHOPS / "small"
COMMAND = [sys.executable, "-m", "tillproof"]
QUICK = ("--depth", "quick", "--seeds", "1")
FOR_SUBSCRIBERS = ("renewal", "renewal-fails", "unsubscribe", "trial", "change-plan")

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tillproof.cli.main"])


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


def tillproof(*arguments):
    """In a process of its own, forked from one that has done the imports. A proof runs its tests only if asked to."""
    if arguments[:1] in (("prove",), ("fix",), ("demo",)) and "--tests" not in arguments:
        arguments = (arguments[0], "--no-tests", *arguments[1:])
    with tempfile.TemporaryDirectory() as folder:
        printed = Path(folder, "stdout"), Path(folder, "stderr")
        process = _FORKS.Process(target=_main, args=([*map(str, arguments)], dict(os.environ), printed))
        process.start()
        process.join()
        ran = Ran(process.exitcode, *(file.read_text() for file in printed))
    assert not re.search(r"(?m)^Traceback|tillproof itself failed", ran.stderr), ran.stderr
    return ran


def _main(arguments, env, printed):
    os.environ.clear()
    os.environ.update(env)
    for number, file in enumerate(printed, 1):
        os.dup2(os.open(file, os.O_WRONLY | os.O_CREAT), number)
    capacity.shops_at_once = lambda: 1  # other tests are using the other cores
    sys.argv = ["tillproof", *arguments]
    main()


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
    """Gives an environment, and a function that runs a command in the shop's sandbox and returns what it printed."""
    with environment.opened(load.load(str(folder)), backend) as shop:
        shop.database.empty()
        services = shop.new_services()
        with shop.replicas([build.copy(shop).tree], services) as replicas:

            def run(command):
                before = replicas.log
                assert build.run_freely(replicas, services.queue, command) == 0, replicas.log
                return replicas.log.removeprefix(before).strip().splitlines()

            yield shop, run


def demo_with(folder, *diffs, demo=DEMO):
    """A corrected demo shop, with these changes on top."""
    shutil.copytree(demo / "shop", folder / "shop")
    shutil.copy(demo / "tillproof.toml", folder)
    for diff in (demo / "patches" / "fix.diff", *diffs):
        subprocess.run(["git", "apply", diff], cwd=folder / "shop", check=True, env={**os.environ, "GIT_DIR": "none"})
    return folder


def header(diff, name):
    """A `Name: value` line from the text above a diff."""
    return "".join(re.findall(rf"(?m)^{name}: (.*)$", diff.read_text()))


@contextmanager
def prepared(folder):
    """A shop that is installed and set up once. Gives a function that starts it, with other `[shop]` keys if given."""
    with environment.opened(load.load(str(folder))) as shop:
        code = build.copy(shop)
        build.set_up(shop, code)

        def started(replicas=1, env=None, **keys):
            spec = shop.target.spec
            keys["env"] = spec.shop.env | (env or {})
            spec = spec.model_copy(update={"shop": spec.shop.model_copy(update=keys)})
            return replace(shop, target=replace(shop.target, spec=spec)).runner(code.tree, RunSettings(replicas))

        yield started


def case_named(scenario, name):
    abilities = Abilities(has_webhook=True, events=frozenset(Event))
    return next(case for case in SCENARIOS[scenario].cases(abilities) if case.name == name)


def passing_steps(runner, case=PURCHASE, schedule=None):
    played = runner.play(case, 1, schedule)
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
