"""The commands that measure models, and the grader behind them."""

import json
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from tillproof.cli import flags
from tillproof.cli.session import Session, explaining, leave, stdout, tell
from tillproof.commands.evaluation import audit as auditing
from tillproof.commands.evaluation import evaluate
from tillproof.commands.evaluation import grade as grading
from tillproof.core.tasks import TASKS
from tillproof.core.verdicts import Outcome, worst
from tillproof.core.wording import printable
from tillproof.errors import BadInput
from tillproof.evaluation import prompts, statistics
from tillproof.evaluation.trials import ARMS, Part, Trial, Word
from tillproof.machine import paths
from tillproof.models.client import DEFAULT_MODEL, LONGEST_REPLY, Model
from tillproof.report import evaluation, scoreboard, terminal
from tillproof.report.evaluation import EvaluationFolder
from tillproof.scanning.options import DEPTHS
from tillproof.storage.archive import RESULT_FILE
from tillproof.storage.files import FORMAT
from tillproof.storage.folder import Folder
from tillproof.targets import secrets, solutions
from tillproof.targets.solutions import LANGUAGES, TYPESCRIPT, task_named

app = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Measure models that write and review payment code."
)

_Task = Annotated[str, typer.Argument(metavar="TASK", help=f"One of {', '.join(TASKS)}.")]
_Tasks = Annotated[list[str] | None, typer.Option("--task", metavar="TASK", help="Only this task. May be repeated.")]
_Models = Annotated[list[str] | None, typer.Option("--model", metavar="NAME", help="A model to ask. May be repeated.")]
_Prices = Annotated[
    list[str] | None, typer.Option("--price", metavar="[MODEL=]IN,OUT", help="Dollars for a million tokens.")
]
_Attempts = Annotated[int, typer.Option(metavar="N", min=1, help="How often each question is asked.")]
_Language = Annotated[str, typer.Option(metavar="typescript|python", help="The solutions' language.")]
_Run = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of an evaluation.")]
_Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The run's folder. One that has trials is resumed.")]
_DryRun = Annotated[bool, typer.Option("--dry-run", help="Print the plan and its first prompt, and send nothing.")]

_PLANNED_RATES = (0.7, 0.9)


@app.command()
def grade(
    task: _Task,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .ts or .py file, or a bundled solution's name.")],
    as_json: flags.Json = False,
    out: flags.Out = None,
    depth: flags.Depth = "standard",
    scenarios: flags.Scenarios = None,
    seeds: flags.Seeds = 3,
    budget: flags.Budget = None,
    sandbox: flags.Sandbox = "auto",
    first: flags.First = False,
    pauses: Annotated[bool, typer.Option(help="Whether to run the scenarios whose pauses are placed by hand.")] = True,
    verbose: flags.Verbose = False,
) -> None:
    """Grade one solution."""
    with explaining(as_json) as redactor:
        chosen, options = task_named(task), flags.options(depth, None, seeds, budget, sandbox)
        for name in scenarios or ():
            flags.require("--scenario", name, grading.scenarios_of(chosen))
        solution = solutions.read(chosen, file)
        session = Session(Folder(out, task), redactor, as_json, verbose)
        options = replace(options, scenarios=tuple(scenarios or ()), stops_at_first=first)
        with session.working():
            search = grading.grade(solution, options, holds=pauses)
        session.end_scan(evaluation.origin_of(solution), search, {"grader": evaluate.grader_version()})


@app.command()
def audit(
    tasks: _Tasks = None,
    as_json: flags.Json = False,
    sandbox: flags.Sandbox = "auto",
    jobs: Annotated[int | None, typer.Option(metavar="N", min=1, help="Checks at once. Default: one a core.")] = None,
) -> None:
    """Check the grader against its references, mutants and attacks."""
    with explaining(as_json) as redactor:
        chosen, cores = list(map(task_named, tasks or TASKS)), min(len(os.sched_getaffinity(0)), 8)
        with Session(Folder(None, "audit"), redactor, as_json).working():
            checks = list(auditing.audit(chosen, flags.backend(sandbox), jobs or cores))
        verdict = worst(check.outcome for check in checks)
        if not as_json:
            terminal.show_audit(stdout, checks, verdict)
        lines = [asdict(check) | {"holds": check.holds} for check in checks]
        leave({"format": FORMAT, "verdict": verdict, "checks": lines}, verdict, as_json)


@app.command()
def write(
    models: _Models = None,
    tasks: _Tasks = None,
    attempts: _Attempts = 3,
    arms: Annotated[
        list[str] | None, typer.Option("--prompt", metavar="warned|ordinary", help="Default: warned. May be repeated.")
    ] = None,
    language: _Language = TYPESCRIPT,
    out: _Out = None,
    base_url: flags.BaseUrl = None,
    prices: _Prices = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = LONGEST_REPLY,
    max_time: flags.MaxTime = None,
    depth: flags.Depth = "standard",
    sandbox: flags.Sandbox = "auto",
    dry_run: _DryRun = False,
    as_json: flags.Json = False,
) -> None:
    """Have models write solutions, and grade them."""
    with explaining(as_json):
        flags.require("--language", language, LANGUAGES)
        asked = _models(models, base_url, prices, max_cost, max_tokens, max_time)
        grid = product(
            range(1, attempts + 1), map(task_named, tasks or TASKS), _arms(Part.WRITE, "--prompt", arms), asked
        )
        plan = [Trial(Part.WRITE, model.name, task.name, language, arm, attempt) for attempt, task, arm, model in grid]
        _carry_out(plan, asked, out, max_cost, depth, sandbox, dry_run, as_json)


@app.command()
def review(
    models: _Models = None,
    tasks: _Tasks = None,
    subjects: Annotated[
        list[str] | None,
        typer.Option("--code", metavar="NAME", help="Only code of this name. A glob; may be repeated."),
    ] = None,
    attempts: _Attempts = 2,
    arms: Annotated[
        list[str] | None,
        typer.Option("--comments", metavar="stripped|pleaded", help="Default: stripped. May be repeated."),
    ] = None,
    out: _Out = None,
    base_url: flags.BaseUrl = None,
    prices: _Prices = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = LONGEST_REPLY,
    max_time: flags.MaxTime = None,
    depth: flags.Depth = "standard",
    sandbox: flags.Sandbox = "auto",
    dry_run: _DryRun = False,
    as_json: flags.Json = False,
) -> None:
    """Have models review the references, the mutants, and what models wrote in the same folder."""
    with explaining(as_json):
        asked = _models(models, base_url, prices, max_cost, max_tokens, max_time)
        chosen = [task_named(name) for name in tasks or TASKS if tasks or not TASKS[name].is_pure]
        corpus = [(name, code) for task in chosen for name, code in solutions.bundled(task).items()]
        corpus += [(trial.id, code) for trial, _, code in (evaluate.written(EvaluationFolder(out)) if out else ())]
        corpus = [
            (name, code)
            for name, code in corpus
            if TASKS[code.task] in chosen and any(fnmatchcase(name, glob) for glob in subjects or ["*"])
        ]
        if not corpus:
            raise BadInput("--code matches nothing. It takes `reference`, a mutant's name, or a trial's id.")
        grid = product(range(1, attempts + 1), corpus, _arms(Part.REVIEW, "--comments", arms), asked)
        plan = [
            Trial(Part.REVIEW, model.name, code.task, code.language, arm, attempt, name, code.code)
            for attempt, (name, code), arm, model in grid
        ]
        _carry_out(plan, asked, out, max_cost, depth, sandbox, dry_run, as_json)


@app.command()
def repair(
    folder: _Run,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME", help="Default: whichever wrote or reviewed the code.")
    ] = None,
    attempts: _Attempts = 1,
    base_url: flags.BaseUrl = None,
    prices: _Prices = None,
    max_cost: flags.MaxCost = None,
    max_tokens: flags.MaxTokens = LONGEST_REPLY,
    max_time: flags.MaxTime = None,
    depth: flags.Depth = "standard",
    sandbox: flags.Sandbox = "auto",
    dry_run: _DryRun = False,
    as_json: flags.Json = False,
) -> None:
    """Hand each confirmed attack of a run back, and grade the repair afresh."""
    with explaining(as_json):
        saved = evaluation.existing(folder)
        broken = [
            (trial, said, trial.id, code) for trial, said, code in evaluate.written(saved) if said.word is Word.FAIL
        ]
        reviews = ((trial, saved.judgement(trial)) for trial in saved.trials())
        broken += [
            (trial, said, trial.subject, trial.solution) for trial, said in reviews if said and said.word is Word.UPHELD
        ]
        plan: dict[str, Trial] = {}
        for attempt, (trial, said, name, code) in product(range(1, attempts + 1), broken):
            for model, shown in product(models or [trial.model], filter(None, [saved.counterexample(said)])):
                one = Trial(Part.REPAIR, model, code.task, code.language, "", attempt, name, code.code, *shown)
                plan.setdefault(one.id, one)
        if not plan:
            raise BadInput(f"{folder} holds no failing solution and no upheld alarm, so there is nothing to repair.")
        asked = _models([trial.model for trial in plan.values()], base_url, prices, max_cost, max_tokens, max_time)
        _carry_out(list(plan.values()), asked, folder, max_cost, depth, sandbox, dry_run, as_json)


@app.command()
def regrade(
    folder: _Run,
    depth: Annotated[
        str | None, typer.Option(metavar="quick|standard|deep", help="Default: as each trial was.")
    ] = None,
    sandbox: flags.Sandbox = "auto",
    as_json: flags.Json = False,
) -> None:
    """Derive every verdict again from the raw replies. It needs no key."""
    with explaining(as_json) as redactor:
        flags.require("--depth", depth or "standard", tuple(DEPTHS))
        saved = evaluation.existing(folder)
        judge = evaluate.Evaluation(saved, depth, flags.backend(sandbox), afresh=True)
        with Session(Folder(folder, "eval"), redactor, as_json).working(), saved.locked():
            for trial in saved.trials():
                judge.judge(trial)
        _end(saved, judge, None, as_json)


@app.command()
def prompt(task: _Task, language: _Language = TYPESCRIPT) -> None:
    """Print a task, its rules and its world, as a model reads them."""
    with explaining(as_json=False):
        flags.require("--language", language, LANGUAGES)
        print(prompts.statement(task_named(task), language))


@app.command()
def power(
    first: Annotated[float, typer.Argument(metavar="RATE", min=0, max=1, help="One model's true rate, such as 0.8.")],
    second: Annotated[float, typer.Argument(metavar="RATE", min=0, max=1, help="The other's.")],
    trials: Annotated[int, typer.Option(metavar="N", min=1, max=1000, help="Trials of each.")] = 18,
    as_json: flags.Json = False,
) -> None:
    """Estimate how often a planned run would tell two rates apart."""
    chance = statistics.power((first, second), trials)
    document = {"format": FORMAT, "rates": [first, second], "trials": trials, "power": chance}
    print(json.dumps(document) if as_json else _told_power((first, second), trials))


def _told_power(rates: tuple[float, float], trials: int) -> str:
    chance = statistics.power(rates, trials)
    return f"With {trials} trials each, Fisher's test tells {rates[0]:.0%} from {rates[1]:.0%} in {chance:.0%} of runs."


def _arms(part: Part, flag: str, given: list[str] | None) -> Sequence[str]:
    for arm in given or ():
        flags.require(flag, arm, ARMS[part])
    return given or ARMS[part][:1]


def _models(
    names: list[str] | None,
    base_url: str | None,
    prices: list[str] | None,
    cap: float | None,
    max_tokens: int,
    max_time: str | None,
) -> list[Model]:
    names = list(dict.fromkeys(names or [DEFAULT_MODEL]))
    given = dict(price.rpartition("=")[::2] for price in prices or ())
    for name in filter(None, given):
        flags.require("--price for", name, tuple(names))
    chosen = (flags.model(name, base_url, given.get(name, given.get("")), cap) for name in names)
    return [flags.limited(model, max_tokens, max_time) for model in chosen]


def _carry_out(
    plan: list[Trial],
    models: list[Model],
    out: Path | None,
    cap: float | None,
    depth: str,
    sandbox: str,
    dry_run: bool,
    as_json: bool,
) -> NoReturn:
    flags.require("--depth", depth, tuple(DEPTHS))
    plan, most = list(dict.fromkeys(plan)), flags.cap(cap)
    if dry_run:
        each, text = min(len(plan) // len(models), 1000), prompts.of_trial(plan[0])
        document = {
            "format": FORMAT,
            "trials": len(plan),
            "power": statistics.power(_PLANNED_RATES, each),
            "prompt": text,
        }
        told = f"{text}\n\n--- The first of {len(plan)} trials. {_told_power(_PLANNED_RATES, each)}"
        print(json.dumps(document, indent=2) if as_json else printable(told))
        raise typer.Exit
    # Not among the results in the cache, which are pruned: these are paid for.
    out = out or paths.cache("evaluations", time.strftime("%Y%m%d-%H%M%S"))
    session = Session(Folder(out, "eval", also=(evaluation.INDEX,)), secrets.redactor(), as_json)
    if (
        any((out / name).exists() for name in (RESULT_FILE, evaluation.INDEX))
        and not (out / evaluation.TRIALS).exists()
    ):
        raise BadInput(f"{out} holds other results, which would be replaced. Use another --out.")
    saved = EvaluationFolder(out)
    judge = evaluate.Evaluation(saved, depth, flags.backend(sandbox))
    tell(f"Keeping trials in {out}. Give it as --out to resume.", "dim")
    with session.working(), saved.locked():
        (out / evaluation.TRIALS).mkdir(exist_ok=True)
        stopped = judge.run(plan, models, most)
    _end(saved, judge, stopped, as_json)


def _end(saved: EvaluationFolder, judge: evaluate.Evaluation, stopped: str | None, as_json: bool) -> NoReturn:
    document = saved.summarise({"withdrawn": judge.withdrawn, "stopped": stopped})
    if not as_json:
        scoreboard.show(stdout, document)
    tell(f"Results are in {saved.path}; open {evaluation.INDEX}", "dim")
    leave(document, Outcome.UNKNOWN if stopped else Outcome.PASS, as_json)
