"""The commands and their flags."""

import io
import signal
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from types import FrameType
from typing import Annotated

import typer

from tillproof.cli import batch, bench, conform, evaluation, fix, flags, saved, starting
from tillproof.cli.session import INTERRUPTED, Session, explaining, loaded, origin_of, stderr, stdout
from tillproof.commands import export
from tillproof.commands import prove as proving
from tillproof.commands import scan as scanning
from tillproof.core.results import Bound
from tillproof.errors import BadInput, Explained, MachineUnfit
from tillproof.machine import capacity, programs
from tillproof.redaction import records
from tillproof.report import baseline, documents, terminal
from tillproof.scanning.options import Options
from tillproof.scanning.searching import Interrupted
from tillproof.storage import origins
from tillproof.storage.folder import Folder
from tillproof.targets import patches, secrets
from tillproof.targets.load import DEMO, Target, bundled_file

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"tillproof {version('tillproof')}")
        raise typer.Exit


@app.callback()
def _tillproof(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Finds the races, lost replies and duplicate webhooks that break a shop's payments, and proves fixes."""


@app.command()
def scan(
    target: flags.Target,
    as_json: flags.Json = False,
    out: flags.Out = None,
    depth: flags.Depth = "standard",
    scenarios: flags.Scenarios = None,
    seeds: flags.Seeds = 3,
    budget: flags.Budget = None,
    sandbox: flags.Sandbox = "auto",
    jobs: flags.Jobs = None,
    first: flags.First = False,
    known: Annotated[
        Path | None, typer.Option("--baseline", metavar="FILE", help="An earlier result.json. Only new findings fail.")
    ] = None,
    resume: flags.Resume = False,
    exhaustive: flags.Exhaustive = False,
    verbose: flags.Verbose = False,
) -> None:
    """Find what breaks."""
    with explaining(as_json) as redactor:
        options = flags.options(depth, scenarios, seeds, budget, sandbox, jobs)
        if known and first:
            raise BadInput("--first could stop at a known finding. Leave it out with --baseline.")
        shop, before = loaded(target, redactor), baseline.read(known) if known else None
        options = replace(options, stops_at_first=first, reduces=not exhaustive)
        session = Session(Folder(flags.out_for(out, resume), shop.slug), redactor, as_json, verbose, shop)
        try:
            with session.working(), session.resumable(resume) as checkpoints:
                search = scanning.scan(shop, options, checkpoints)
        except Interrupted as interrupted:
            # With nothing found, earlier results in the folder are worth more than these.
            if not interrupted.search.findings:
                raise
            session.end_scan(
                origin_of(shop), interrupted.search, documents.of_error(Explained(INTERRUPTED)), INTERRUPTED
            )
        comparison, word = ({}, search.outcome) if before is None else baseline.compare(search, before)
        session.end_scan(origin_of(shop), search, comparison, word)


@app.command()
def prove(
    target: flags.Target,
    patch: Annotated[Path | None, typer.Option(metavar="FILE", help="The fix, as a unified diff.")] = None,
    ref: Annotated[str | None, typer.Option(metavar="REV", help="The fix, as a git revision or BASE..REV.")] = None,
    fixes: flags.Fixes = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
    depth: flags.Depth = "standard",
    scenarios: flags.Scenarios = None,
    seeds: flags.Seeds = 3,
    budget: flags.Budget = None,
    sandbox: flags.Sandbox = "auto",
    jobs: flags.Jobs = None,
    resume: flags.Resume = False,
    exhaustive: flags.Exhaustive = False,
    tests: flags.Tests = True,
    verbose: flags.Verbose = False,
) -> None:
    """Judge a fix."""
    with explaining(as_json) as redactor:
        options = flags.options(depth, scenarios, seeds, budget, sandbox, jobs)
        if (patch is None) == (ref is None):
            raise BadInput("Give the fix with either --patch FILE or --ref REV.")
        shop = loaded(target, redactor)
        options, claim = replace(options, reduces=not exhaustive), tuple(fixes or ["*"])
        session = Session(Folder(flags.out_for(out, resume), shop.slug), redactor, as_json, verbose, shop)
        fix = patches.read(patch) if patch else None
        redactor.learn(secrets.of_patch(fix) if fix else ())
        with session.working(), session.resumable(resume) as checkpoints:
            gathered = proving.gather(shop, fix or proving.Revision(str(ref)), claim, options, checkpoints=checkpoints)
        _end_proof(session, shop, gathered, options, tests)


@app.command()
def demo(
    as_json: flags.Json = False,
    out: flags.Out = None,
    depth: flags.Depth = "quick",
    scenarios: flags.Scenarios = None,
    seeds: flags.DemoSeeds = None,
    budget: flags.Budget = None,
    sandbox: flags.Sandbox = "auto",
    jobs: flags.Jobs = None,
    tests: flags.Tests = True,
    verbose: flags.Verbose = False,
) -> None:
    """Scan the demo shop and prove its fix."""
    with explaining(as_json) as redactor:
        options = flags.options(depth, scenarios, seeds or 3, budget, sandbox, jobs or min(2, capacity.shops_at_once()))
        options = replace(options, reseeds_only_the_matrix=seeds is None and depth == "quick")
        shop = loaded(str(bundled_file(DEMO)), redactor)
        session = Session(Folder(out, shop.slug), redactor, as_json, verbose, shop)
        with session.working():
            fix = shop.file.with_name("patches") / "fix.diff"
            gathered = proving.gather(shop, fix, ("*",), options, shows_original=True)
        original, patched = records.redacted((gathered.evidence.original, gathered.evidence.patched), redactor)
        if original and patched and not as_json:
            terminal.show_findings(stdout, original)
            terminal.show_matrix(stdout, original, patched)
        _end_proof(session, shop, gathered, options, tests)


def _end_proof(session: Session, shop: Target, gathered: proving.Gathered, options: Options, runs_tests: bool) -> None:
    origin = origin_of(shop)
    patched = origins.patched(origin, (*gathered.base, gathered.fix), session.redactor)
    sides = origins.patched(origin, gathered.base, session.redactor), patched
    asked = Bound(options.depth, options.seeds, (), finished=False)
    tests = partial(export.of_proof, shop, gathered.base, gathered.fix, options.sandbox)
    session.end_proof(sides, gathered.evidence, asked, tests=tests if runs_tests and not options.budget else None)


for _command in (fix.fix, saved.replay, saved.attack, saved.export, saved.report, saved.rejudge, conform.conform):
    app.command()(_command)
for _other in (starting.init, starting.record, starting.doctor, starting.targets, batch.batch, bench.bench):
    app.command()(_other)
app.add_typer(evaluation.app, name="eval")


@app.command()
def mcp() -> None:
    """Serve coding agents, over stdio."""
    from tillproof.cli.mcp import server  # its SDK is slow to import

    with suppress(KeyboardInterrupt):
        server.run()


@app.command()
def setup() -> None:
    """Install the programs that are missing."""
    with explaining(as_json=False):
        programs.install(programs.ESSENTIAL)
        is_whole = True
        for shops, needed in programs.OPTIONAL.items():
            try:
                programs.install(needed)
            except MachineUnfit as error:
                is_whole = False
                stderr.print(terminal.plain(f"All is ready but for {shops}. {error.message}"))
        if is_whole:
            stderr.print("Every program that tillproof needs is installed.")


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    # A second Ctrl-C must not cut the cleaning up short.
    for number in _STOPS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a shop's text, on a terminal that cannot show it
    for number in _STOPS:
        if number is not signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # nohup
            signal.signal(number, _interrupt)
    app(prog_name="tillproof")
