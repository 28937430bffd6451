"""The command that scans many targets."""

import hashlib
import os
import re
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

from tillproof.cli import flags
from tillproof.cli.session import explaining, leave, origin_of, stdout, tell
from tillproof.commands.batches import cluster
from tillproof.commands.batches import local as batching
from tillproof.commands.batches.local import ScanJob
from tillproof.core.wording import listed
from tillproof.errors import BadInput, Explained
from tillproof.report import batch as table
from tillproof.storage import files, format1, ownership
from tillproof.storage.archive import RESULT_FILE
from tillproof.storage.files import FORMAT, Document
from tillproof.storage.folder import Folder
from tillproof.targets.load import load
from tillproof.targets.source import RESULTS_MARK

_INDEX, _TARGETS, _DONE = "index.html", "targets", "done.json"


def batch(
    targets: Annotated[list[str], typer.Argument(metavar="TARGET...", help="Targets, or files that list them.")],
    as_json: flags.Json = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where results go. A batch there is resumed.")] = None,
    depth: flags.Depth = "standard",
    scenarios: flags.Scenarios = None,
    seeds: flags.Seeds = 3,
    budget: flags.Budget = None,
    sandbox: flags.Sandbox = "auto",
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Scans at once. Default: one a core, up to 4.")
    ] = None,
    timeout: Annotated[str | None, typer.Option(metavar="TIME", help="Give a target up after this long.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Scan on this dask.distributed cluster.")
    ] = None,
) -> None:
    """Scan many targets."""
    with explaining(as_json) as redactor:
        flags.options(depth, scenarios, seeds, budget, sandbox)
        passed = [f"--depth={depth}", f"--seeds={seeds}", f"--sandbox={sandbox}"]
        if budget:
            passed.append(f"--budget={budget}")
        passed += [f"--scenario={name}" for name in sorted(scenarios or ())]
        limit, names = flags.seconds("--timeout", timeout) if timeout else None, batching.expanded(targets)
        if out and not _holds_a_batch(out) and (taken := [n for n in (_INDEX, RESULT_FILE) if (out / n).exists()]):
            raise BadInput(f"{out / taken[0]} is not a batch's, and would be replaced. Use another --out.")
        folder = Folder(out, "batch", also=(_INDEX,)).path.absolute()
        (folder / _TARGETS).mkdir(exist_ok=True)
        tell(f"Results go to {folder}. Give it as --out to resume.", "dim")
        rows: dict[str, Document] = {}
        waiting: dict[ScanJob, str] = {}
        for name in names:
            try:
                target = load(name)
                origin = origin_of(target)
            except Explained as error:
                rows[name] = table.row(name, "", {"error": redactor.text(error.message)})
                continue
            own = folder / _TARGETS / f"{target.slug}-{hashlib.sha256(os.fsencode(origin.given)).hexdigest()[:6]}"
            stamp = repr((origin.digest, passed, version("tillproof")))
            # A branch or a tag may have moved, and an old PASS says nothing of new code.
            may_move = target.spec.source.ref is not None and not re.fullmatch("[0-9a-f]{40}", target.spec.source.ref)
            rows[origin.given] = (None if may_move else _earlier(own, stamp)) or {}
            waiting |= {} if rows[origin.given] else {ScanJob(origin.given, own, tuple(passed), limit): stamp}
        jobs = jobs or min(len(os.sched_getaffinity(0)), 4)
        ended = cluster.on_cluster([*waiting], scheduler, _keep) if scheduler else batching.locally([*waiting], jobs)
        with closing(ended):
            for job, scan in ended:
                if "error" in scan:
                    scan["error"] = redactor.text(scan["error"])
                row = rows[job.given] = table.row(job.given, str(job.out.relative_to(folder)), scan)
                tell(f"{row['target']}: {row['verdict']}", "dim")
                if scan.get("kept_here"):
                    tell("  It was scanned here, since it cannot run on the cluster without its secrets.", "dim")
                if row["altered"]:
                    tell(f"  The cluster was not sent the secrets in {listed(row['altered'])}.", "dim")
                if row["verdict"] != table.ERROR:
                    files.write(job.out / _DONE, {"format": FORMAT, "stamp": waiting[job], "row": row})
        document = table.document(list(rows.values())) | {"folder": str(folder)}
        files.write(folder / RESULT_FILE, document, 2)
        ownership.write(folder / _INDEX, table.page(document))
        if not as_json:
            table.show(stdout, document)
        tell(f"Results are in {folder}; open {_INDEX}", "dim")
        leave(document, document["verdict"], as_json)


def _holds_a_batch(folder: Path) -> bool:
    file = folder / RESULT_FILE
    return (folder / RESULTS_MARK).exists() and file.is_file() and "targets" in files.read(file, "a result")


def _keep(results: Path, folder: Path) -> None:
    Folder(folder, "batch").replace_with(results)


def _earlier(folder: Path, stamp: str) -> Document | None:
    """A scan that ended, of the same source and with the same flags."""
    done = files.read(folder / _DONE, "a batch's note") if (folder / _DONE).exists() else {}
    if done.get("stamp") == stamp and (folder / RESULT_FILE).exists():
        return files.validated(format1.BatchRow, done.get("row"), folder / _DONE, "a batch's note").model_dump()
    ownership.discard(folder / _DONE)
    return None
