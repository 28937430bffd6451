"""The commands that start from a saved file: a finding, an attack, or a folder of runs."""

import json
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tillproof.cli import flags
from tillproof.cli.session import Session, explaining, leave, loaded, origin_of, stdout, tell
from tillproof.commands import export as exporting
from tillproof.commands import rejudge as rejudging
from tillproof.commands import replay as replaying
from tillproof.commands.evaluation import grade as grading
from tillproof.core.proof import Evidence
from tillproof.core.runs import Failure
from tillproof.core.tasks import TASKS
from tillproof.core.wording import printable
from tillproof.errors import BadInput
from tillproof.execution.functions import runner as functions
from tillproof.execution.runner import Runner
from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.report import documents, evaluation, exports, outputs, results, terminal
from tillproof.storage import archive, attacks, convert, files, format1, origins, ownership, task_attacks
from tillproof.storage.files import FORMAT
from tillproof.storage.folder import Folder
from tillproof.targets import patches, secrets, solutions
from tillproof.targets.limits import read_text
from tillproof.targets.source import REGRESSION, RESULTS_MARK


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A finding's file, from findings/ in the results.")],
    target: Annotated[str | None, typer.Option(metavar="TARGET", help="The shop, if it has moved.")] = None,
    patch: Annotated[Path | None, typer.Option(metavar="FILE", help="Replay with this change applied.")] = None,
    as_it_is: Annotated[
        bool, typer.Option("--as-it-is", help="Leave out the patch that the finding came with.")
    ] = False,
    as_json: flags.Json = False,
    sandbox: flags.Sandbox = "auto",
    verbose: flags.Verbose = False,
) -> None:
    """Run one finding again, step by step."""
    with explaining(as_json) as redactor:
        finding = archive.read_finding(file)
        opening: AbstractContextManager[Runner]
        if solution := finding.origin.solution:
            if target or patch:
                raise BadInput("This finding is of a task's solution. To try other code, use `attack --solution`.")
            name = slug = solutions.task_named(solution.task).name
            opening, is_changed = functions.opened(solution, flags.backend(sandbox)), False
        else:
            shop = loaded(target or finding.origin.given, redactor)
            given = patches.read(patch) if patch else None
            own = () if as_it_is else origins.patches_of(finding.origin, given)
            added = [given] if given and given not in own else []
            changes = (*own, *added)
            redactor.learn(value for change in changes for value in secrets.of_patch(change))
            name, slug = shop.spec.name, shop.slug
            opening = replaying.opened(shop, changes, finding.run.replicas, flags.backend(sandbox))
            is_changed = bool(added) or origin_of(shop).digest != finding.origin.digest
        session = Session(Folder(None, slug), redactor, as_json, verbose)
        with session.working(), opening as world:
            replayed = replaying.replay(world, finding.run, finding.invariant)
        replayed = replayed if solution else records.redacted(replayed, redactor)
        if not as_json:
            terminal.show_replay(stdout, finding.id, replayed, is_changed)
        document = documents.of_replay(name, finding.id, replayed, is_changed)
        files.write(session.folder.path / archive.RESULT_FILE, document, indent=2)
        leave(document, replayed.outcome, as_json)


def attack(
    target: flags.Target,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The attack, as JSON.")],
    code: Annotated[
        str | None, typer.Option("--solution", metavar="CODE", help="A solution to attack. TARGET is then its task.")
    ] = None,
    as_json: flags.Json = False,
    out: flags.Out = None,
    sandbox: flags.Sandbox = "auto",
    verbose: flags.Verbose = False,
) -> None:
    """Run a hand- or model-written attack."""
    with explaining(as_json) as redactor:
        if code is not None:
            task = solutions.task_named(target)
            solution, given = solutions.read(task, code), task_attacks.parse(task, read_text(file), str(file))
            slug, origin, play = target, evaluation.origin_of(solution), partial(grading.attack, solution)
        elif target in TASKS and not Path(target).exists():
            raise BadInput(f"{target} is a task. Give the code to attack with --solution FILE.")
        else:
            shop = loaded(target, redactor)
            given = attacks.read(file, shop.spec)
            slug, origin, play = shop.slug, origin_of(shop), partial(replaying.attack, shop)
        if out and file.resolve().is_relative_to((out / "attacks").resolve()):
            raise BadInput(f"New results in {out} would replace {file}. Use another --out.")
        session = Session(Folder(out, slug), redactor, as_json, verbose)
        with session.working():
            ruling, search = play(given, flags.backend(sandbox))
        session.end_attack(origin, ruling, search)


def rejudge(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results of a scan or a proof.")],
    as_json: flags.Json = False,
    out: flags.Out = None,
) -> None:
    """Judge saved runs again, without running the shop."""
    with explaining(as_json) as redactor:
        bases = [folder] if (folder / archive.SEARCH_FILE).is_file() else [folder / side for side in results.SIDES]
        if not all((base / archive.SEARCH_FILE).is_file() for base in bases):
            raise BadInput(f"{folder} holds no saved search. Give the --out folder of a scan, or of a whole proof.")
        saved = [archive.read_search(base) for base in bases]
        saved = [replace(side, origin=origins.redacted(side.origin, redactor)) for side in saved]
        searches, lost = zip(*(rejudging.rejudge(side.search) for side in saved), strict=True)
        file = folder / archive.RESULT_FILE
        result = results.read_result(file) if file.exists() or len(saved) > 1 else {}
        withdrawn = {one.id: convert.dump(format1.Withdrawal, one) for side in lost for one in side}
        for name, one in withdrawn.items():
            tell(redactor.text(f"Withdrawn: {name}. {one['reason']}"))
        standing = {finding.id for search in searches for finding in search.findings}
        earlier = [one for one in result.get("withdrawals", ()) if one["id"] not in standing]
        extra = {"withdrawn": list(withdrawn), "withdrawals": [*earlier, *withdrawn.values()]}
        extra |= {key: result[key] for key in ("model", "rounds", "cost", "diagnosis") if key in result}
        # The saved runs are the evidence, so they are never written over.
        if out and out.resolve() in (folder.resolve(), *(base.resolve() for base in bases), *_proof_of(folder)):
            raise BadInput("--out holds the runs being judged. Use another.")
        session = Session(Folder(out, "rejudged"), redactor, as_json)
        if len(saved) == 1:
            session.end_scan(saved[0].origin, searches[0], extra)
        evidence = Evidence(tuple(result.get("claim", ())), *searches)
        evidence = replace(evidence, cautions=tuple(result.get("cautions", ())))
        session.end_proof((saved[0].origin, saved[1].origin), evidence, searches[0].bound, extra)


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The results of a scan or a proof.")],
    as_json: flags.Json = False,
) -> None:
    """Rebuild report.html and the files for CI from saved runs."""
    with explaining(as_json) as redactor:
        _rebuild(folder, redactor)
        page = str(folder / outputs.PAGE)
        print(json.dumps({"format": FORMAT, "report": page}) if as_json else printable(page))


def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A finding's file, from findings/ in the results.")],
    patch: Annotated[Path | None, typer.Option(metavar="FILE", help="The fix, with which the test must pass.")] = None,
    target: Annotated[str | None, typer.Option(metavar="TARGET", help="The shop, if it has moved.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: regression/ in the finding's results.")
    ] = None,
    as_json: flags.Json = False,
    sandbox: flags.Sandbox = "auto",
    verbose: flags.Verbose = False,
) -> None:
    """Write a finding's stand-alone regression test and upstream report."""
    with explaining(as_json) as redactor:
        finding, fix = archive.read_finding(file), patches.read(patch) if patch else None
        if finding.origin.solution:
            raise BadInput("This finding is of a task's solution. Its saved attack is its regression test.")
        shop = loaded(target or finding.origin.given, redactor)
        if finding.invariant not in finding.run.failures:
            raise BadInput(f"The run in {file} does not break {finding.invariant}.")
        failure = Failure(finding.id, finding.run, finding.run.failures[finding.invariant])
        own = origins.patches_of(finding.origin)
        redactor.learn(value for change in (*own, fix) if change for value in secrets.of_patch(change))
        base = file.absolute().parent.parent
        home = next((above for above in (base, base.parent) if (above / RESULTS_MARK).exists()), None)
        session = Session(Folder(None, shop.slug), redactor, as_json, verbose)
        folder = out or (base if home else session.folder.path) / REGRESSION / file.stem
        taken = [name for name in exports.NAMES if (folder / name).exists()]
        if out and taken and not (folder / exports.FILE).exists():
            raise BadInput(f"{folder / taken[0]} is not tillproof's, and would be replaced. Use another --out.")
        with session.working():
            exported = exporting.export(shop, failure, own, fix, flags.backend(sandbox))
        ownership.begin(home if home and not out else ownership.index_of(folder).folder)
        document = exports.save(folder, exported, file)
        if home and not out:
            _rebuild(home, redactor)
        if not as_json:
            terminal.show_export(stdout, document)
        leave(document, exported.status, as_json)


def _proof_of(folder: Path) -> list[Path]:
    """The folder of the proof whose side this is, if it is one."""
    return [folder.resolve().parent] if folder.resolve().name in results.SIDES else []


def _rebuild(folder: Path, redactor: Redactor) -> None:
    """What was saved may hold secrets, and the page is what gets passed around."""
    saved = results.read(folder)
    if not any(side.origin.solution for side in saved.sides.values()):
        clean = {name: origins.redacted(side.origin, redactor) for name, side in saved.sides.items()}
        sides = {
            name: replace(side, origin=clean[name], search=records.redacted(side.search, redactor))
            for name, side in saved.sides.items()
        }
        saved = replace(saved, document=records.redacted(saved.document, redactor), sides=sides)
    outputs.write(saved)
