"""The command that asks a model for a patch."""

import json
from functools import partial
from typing import Annotated, NoReturn

import typer

from tillproof.cli import flags
from tillproof.cli.session import Session, explaining, is_bundled, loaded, origin_of, stdout, tell
from tillproof.commands import export
from tillproof.commands import fix as fixing
from tillproof.core.proof import Status
from tillproof.core.results import Bound
from tillproof.core.verdicts import Outcome
from tillproof.errors import BadInput
from tillproof.models.client import DEFAULT_MODEL, LONGEST_REPLY, Client, Json
from tillproof.models.spending import Allowance
from tillproof.redaction import records
from tillproof.repair import edits
from tillproof.report import terminal
from tillproof.report.rounds import Rounds
from tillproof.storage import convert, format1, origins
from tillproof.storage.files import FORMAT, Document
from tillproof.storage.folder import Folder
from tillproof.targets.patches import Patch


def fix(
    target: flags.Target,
    fixes: flags.Fixes = None,
    model: Annotated[str, typer.Option(metavar="NAME", help="The model to ask.")] = DEFAULT_MODEL,
    base_url: flags.BaseUrl = None,
    price: flags.Price = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = LONGEST_REPLY,
    max_time: flags.MaxTime = None,
    rounds: Annotated[int, typer.Option(metavar="N", min=1, help="The most patches to try.")] = 3,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the first request, and send nothing.")] = False,
    apply: Annotated[bool, typer.Option("--apply", help="Change your files, if a patch is PROVEN.")] = False,
    as_json: flags.Json = False,
    out: flags.Out = None,
    depth: flags.Depth = "standard",
    scenarios: flags.Scenarios = None,
    seeds: flags.Seeds = 3,
    budget: flags.Budget = None,
    sandbox: flags.Sandbox = "auto",
    jobs: flags.Jobs = None,
    tests: flags.Tests = True,
    verbose: flags.Verbose = False,
) -> None:
    """Ask a model for a diagnosis and a patch, then prove it."""
    with explaining(as_json) as redactor:
        options, claim = flags.options(depth, scenarios, seeds, budget, sandbox, jobs), tuple(fixes or ["*"])
        chosen = flags.limited(flags.model(model, base_url, price, max_cost), max_tokens, max_time)
        allowance = Allowance(flags.cap(max_cost))
        shop = loaded(target, redactor)
        if apply and (shop.spec.source.git or is_bundled(shop)):
            raise BadInput("--apply changes a folder of your own, and this target's source is not one. Leave it out.")
        asker = None if dry_run else Client(chosen, allowance)
        session = Session(Folder(out, shop.slug), redactor, as_json, verbose, shop)
        origin, bound = origin_of(shop), Bound(options.depth, options.seeds, (), finished=False)
        round_log = Rounds(session.folder, origin, bound, redactor)
        with session.working(), fixing.begun(shop, claim, options) as repair:
            hopeless = repair.why_hopeless()
            played = list(repair.rounds(asker, rounds, round_log)) if asker and not hopeless else []
        if dry_run and repair.causes:
            _print_request(repair.request(chosen), as_json)

        # A round that the API cut short says nothing against the patch before it.
        last = next((ended for ended in reversed(played) if not ended.stopped), played[-1] if played else None)
        stopped = played[-1].stopped if played else ""
        extra: Document = {
            "rounds": len(played),
            "attempts": round_log.summaries,
            "stopped": stopped or None,
            "applied": False,
            "model": model,
            "usage": convert.dump(format1.Usage, allowance.usage),
            "cost": allowance.cost and round(allowance.cost, 4),
        }
        if last is None:
            tell(redactor.text(f"No model was asked. {hopeless}"))
            is_clean = repair.original.outcome is Outcome.PASS and not fixes
            status = Outcome.PASS if is_clean else Status.UNKNOWN
            session.end_scan(origin, repair.original, extra | {"status": status, "reasons": [hopeless]}, status)
        extra |= {key: round_log.summaries[last.number - 1][key] for key in ("diagnosis", "patch")}
        if apply and last.proof.status is Status.PROVEN:
            try:
                edits.write(last.rewrites, repair.folder)
                extra["applied"] = True
            except BadInput as error:
                tell(f"The patch was not applied. {error.message}")
        if not as_json:
            terminal.show_rounds(stdout, records.redacted(extra, redactor))
        patch = Patch(str(extra["patch"]), last.diff)
        patched = origins.patched(origin, [patch], redactor)
        # Once it is applied, there is no original left to fail on.
        runs_tests = tests and not options.budget and not extra["applied"]
        testing = partial(export.of_proof, shop, (), patch, options.sandbox) if runs_tests else None
        session.end_proof((origin, patched), last.evidence, bound, extra, last.proof, testing)


def _print_request(request: Json, as_json: bool) -> NoReturn:
    """Its texts are printed as they are, and not as JSON strings, so that a person can read them."""
    if as_json:
        print(json.dumps({"format": FORMAT, "request": request}, indent=2))
    else:
        settings = {key: value for key, value in request.items() if key not in ("system", "messages")}
        print(json.dumps(settings), "--- system", request["system"], "--- user", sep="\n\n", end="\n\n")
        print(request["messages"][0]["content"][0]["text"])
    raise typer.Exit
