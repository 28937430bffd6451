"""The commands that come before a first scan."""

import json
import re
import shlex
import shutil
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from tillproof.cli import flags
from tillproof.cli.session import Session, explaining, is_bundled, leave, loaded, stdout, tell
from tillproof.commands import doctor as doctoring
from tillproof.commands import finish
from tillproof.commands.recording import record as recording
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import listed
from tillproof.drafting import draft, har, learnt, reach, recipes, survey
from tillproof.drafting.woocommerce import site as woocommerce
from tillproof.errors import BadInput
from tillproof.models.client import LONGEST_REPLY, Client, Json, Reply
from tillproof.models.spending import Allowance
from tillproof.redaction import records
from tillproof.redaction.redactor import Redactor
from tillproof.report import terminal
from tillproof.storage import convert, files, format1
from tillproof.storage.archive import RESULT_FILE
from tillproof.storage.files import FORMAT
from tillproof.storage.folder import Folder
from tillproof.targets import git, load, schema
from tillproof.targets.source import ROUNDS


def init(
    repo: Annotated[str, typer.Argument(metavar="REPO", help="A folder, or a git URL to clone into this one.")] = ".",
    recording: Annotated[
        Path | None, typer.Option("--har", metavar="FILE", help="Take the flows from a checkout recorded in a browser.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Have this model finish the draft.")] = None,
    base_url: flags.BaseUrl = None,
    price: flags.Price = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = LONGEST_REPLY,
    max_time: flags.MaxTime = None,
    sandbox: flags.Sandbox = "auto",
    as_json: flags.Json = False,
) -> None:
    """Draft a tillproof.toml, with what a shop's code says of how to start it."""
    with explaining(as_json) as redactor:
        flows, backend = har.flows(recording) if recording else None, flags.backend(sandbox)
        allowance = Allowance(flags.cap(max_cost))
        chosen = flags.model(model, base_url, price, max_cost) if model else None
        asker = Client(flags.limited(chosen, max_tokens, max_time), allowance) if chosen else None
        file = _folder_of(repo) / load.FILE_NAME
        if file.exists() or file.is_symlink():
            if not flows:
                raise BadInput(
                    f"{file} exists, and is left as it is. Check it with `tillproof doctor`, or move it away."
                )
            tell(f"{file} is left as it is. Put these flows in it:")
            text = "\n".join(learnt.of_flows(flows))
            print(json.dumps({"format": FORMAT, "file": None, "flows": text}) if as_json else text)
            return
        read = survey.of(file.parent)
        site = None if flows else woocommerce.find(file.parent)
        match = None if flows or site else recipes.find(read)
        if site:
            _write_for_woocommerce(file, site)
        elif match:
            _write(file, recipes.text(match), match.store)
        else:
            read = read.of_the_server()
            _write(file, draft.text(read, flows))
        failing = _finished(file, read, asker, backend, redactor) if asker else []
        target = load.unfinished(str(file))
        left = records.redacted([*doctoring.left_to_do(target), *failing], redactor)
        lacking = [] if match or site else reach.beyond(read)
        if not as_json:
            told = f"Wrote {file}: a {target.spec.adapter} shop that takes {target.spec.provider}."
            command = f"tillproof {'record' if target.lacks else 'doctor'} {shlex.quote(str(file.parent))}"
            lines = [*lacking, told, *(f"  {line}" for line in left), f"Next: {command}"]
            stdout.print(terminal.plain("\n".join(lines)), soft_wrap=True)
        document = {"format": FORMAT, "file": str(file), "recipe": match and match.recipe.spec.name, "left": left}
        leave(document | {"out_of_reach": lacking}, Outcome.FAIL if failing else Outcome.PASS, as_json)


def record(
    target: Annotated[str, typer.Argument(metavar="FOLDER", help="Where `init` wrote the target file.")] = ".",
    port: Annotated[int, typer.Option(min=0, max=65535, help="Open the shop here. Default: any free port.")] = 0,
    more: Annotated[
        bool, typer.Option("--more", help="Also learn a cancel, a change of cart or plan, and a refund.")
    ] = False,
    as_json: flags.Json = False,
    sandbox: flags.Sandbox = "auto",
    verbose: flags.Verbose = False,
) -> None:
    """Watch one purchase, and write the tables that the target file lacks."""
    with explaining(as_json) as redactor:
        shop = loaded(target, redactor, load.unfinished)
        if is_bundled(shop):
            raise BadInput(f"{target} is bundled with tillproof. Copy its folder, and record the copy.")
        asked = recording.Asked(port, more, flags.backend(sandbox))
        with Session(Folder(None, "record"), redactor, as_json, verbose).working():
            written = recording.record(shop, asked)
        left = records.redacted(doctoring.left_to_do(shop), redactor)
        if not as_json:
            tables = listed([f"[{name}]" for name in written])
            told = f"Added {tables} to {shop.file}. Read them." if written else f"Nothing was added to {shop.file}."
            lines = [told, *(f"  {line}" for line in left), f"Next: tillproof doctor {shlex.quote(target)}"]
            stdout.print(terminal.plain("\n".join(lines)), soft_wrap=True)
        leave({"format": FORMAT, "file": str(shop.file), "written": written, "left": left}, Outcome.PASS, as_json)


def doctor(
    target: Annotated[str | None, typer.Argument(metavar="[TARGET]", help="With none, the machine is checked.")] = None,
    as_json: flags.Json = False,
    sandbox: flags.Sandbox = "auto",
    verbose: flags.Verbose = False,
) -> None:
    """Check a target file by buying twice, or check the machine."""
    with explaining(as_json) as redactor:
        shop, backend = None if target is None else loaded(target, redactor, load.unfinished), flags.backend(sandbox)
        folder = Folder(None, "doctor")
        with Session(folder, redactor, as_json, verbose).working():
            lines = doctoring.of_target(shop, backend) if shop else list(doctoring.of_machine(backend))
        lines, left = records.redacted((lines, doctoring.left_to_do(shop) if shop else []), redactor)
        verdict = Outcome.FAIL if any(line.holds is False for line in lines) else Outcome.PASS
        if not as_json:
            terminal.show_checklist(stdout, lines, left, verdict)
        document = {"format": FORMAT, "verdict": verdict, "checks": list(map(asdict, lines)), "left": left}
        files.write(folder.path / RESULT_FILE, document)
        leave(document, verdict, as_json)


def targets(
    as_json: flags.Json = False,
    as_schema: Annotated[bool, typer.Option("--schema", help="Print the target file's JSON Schema.")] = False,
) -> None:
    """List the bundled targets."""
    rows = []
    for name in load.bundled_names():
        spec = load.bundled(name).spec
        packages = [*spec.source.npm, *spec.source.pypi]
        rows.append({"name": name, "adapter": spec.adapter, "provider": spec.provider, "packages": packages})
    if as_schema or as_json:
        print(schema.published() if as_schema else json.dumps({"format": FORMAT, "targets": rows}, indent=2))
        return
    for row in rows:
        print(f"{row['name']:18}{row['adapter']:8}{row['provider']:8}{' '.join(row['packages']) or 'a demo'}")


def _folder_of(repo: str) -> Path:
    folder = Path(repo).expanduser()
    if folder.is_dir() and not (folder.suffix == ".git" and (folder / "HEAD").is_file()):
        return folder.resolve()
    if not re.match(r"\w+://|[\w.-]+@[\w.-]+:", repo) and not folder.is_dir():
        raise BadInput(f"{repo} is neither a folder nor a git URL.")
    into = Path(re.split(r"[/:]", repo.rstrip("/"))[-1].removesuffix(".git") or "shop").resolve()
    if into.exists():
        raise BadInput(f"The clone would go to {into}, which exists. Give that folder, or run this somewhere else.")
    git.clone(repo, into)
    return into


def _write_for_woocommerce(file: Path, site: woocommerce.Site) -> None:
    """A target has one provider, so a second gateway gets a file of its own."""
    first, *others = site.providers
    _write(file, woocommerce.text(site, first), woocommerce.SETUP)
    for provider in others:
        _write(other := file.with_stem(f"{file.stem}-{provider}"), woocommerce.text(site, provider))
        tell(f"The site has a second gateway. To scan with that one, give {other} as the target.")


def _write(file: Path, text: str, store: Path | None = None) -> None:
    load.parse_unfinished(file, text)
    try:
        if store:
            shutil.copytree(store, file.with_name(recipes.STORE))
        with file.open("x", encoding="utf-8") as opened:
            opened.write(text)
    except OSError as error:
        raise BadInput(f"Cannot write {error.filename}: {error.strerror}.") from None


def _finished(file: Path, read: survey.Survey, asker: Client, backend: str, redactor: Redactor) -> list[str]:
    loaded(str(file), redactor, load.unfinished)
    folder, numbers = Folder(None, "init"), count(1)

    def keep(sent: Json, reply: Reply) -> None:
        exchange = {"format": FORMAT, "request": sent, "reply": convert.dump(format1.Reply, reply)}
        files.write(folder.path / ROUNDS / f"{next(numbers)}.json", exchange, 2)

    with Session(folder, redactor, as_json=False).working():
        failing = finish.finish(file, read, asker, backend, keep)
    cost = "an unknown sum" if asker.allowance.cost is None else f"${asker.allowance.cost:.2f}"
    tell(f"A model changed the draft, for {cost}: read it. Its replies are in {folder.path}.")
    return failing
