"""Results for people. All text goes through `plain`, since much of it comes from the shop."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from tillproof.commands.conform import Compared
from tillproof.commands.doctor import Line
from tillproof.commands.evaluation.audit import Check
from tillproof.commands.replay import Replayed, Ruling
from tillproof.core import facts, rulebook, story, timeline
from tillproof.core.comparison import is_claimed
from tillproof.core.history import History
from tillproof.core.proof import Evidence, Proof
from tillproof.core.reach import NewLine
from tillproof.core.results import Bound, Finding, Search
from tillproof.core.runs import Run
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import counted, listed, printable
from tillproof.errors import Explained
from tillproof.report.results import described
from tillproof.storage.files import Document

_STYLES = {
    **dict.fromkeys(("PASS", "PROVEN"), "bold green"),
    **dict.fromkeys(("FAIL", "REJECTED"), "bold red"),
    **dict.fromkeys(("UNKNOWN", "PARTIAL"), "bold yellow"),
}


def plain(text: str, style: str = "") -> Text:
    """No markup is read, and a terminal is sent no control character."""
    return Text(printable(text), style=style)


def show_error(console: Console, error: Explained) -> None:
    console.print(Text("error: ", style="bold red") + plain(error.message), soft_wrap=True)
    if error.log.strip():
        console.print("What was seen:" if error.log.startswith("The request: ") else "The last lines printed:")
        for line in error.log.strip().splitlines():
            console.print(plain(f"  | {line}", "dim"), soft_wrap=True)


def show_findings(console: Console, search: Search) -> None:
    for cause in search.causes:
        _show_finding(console, cause)


def show_attack(console: Console, ruling: Ruling, search: Search) -> None:
    show_findings(console, search)
    for doubt in search.unknown:
        _line(console, _word("UNKNOWN"), f": {doubt.why}")
    for note in search.notes:
        _labelled(console, "Note", note)
    _line(console, Text(ruling, style="bold"), f" after {counted(len(search.runs), 'run')}")


def show_replay(console: Console, finding: str, replayed: Replayed, is_changed: bool) -> None:
    history = replayed.run.history
    blamed = {at for verdict in replayed.run.failures.values() for at in verdict.steps}
    for at, step in enumerate(history.steps):
        style = "bold" if at in blamed or step.fault else ""
        console.print(plain(f"{at + 1:4}  {story.sentence(history, at)}", style), soft_wrap=True)
    console.print(_facts(history))
    if is_changed:
        _labelled(console, "Note", "The source or the target file has changed since the finding.")
    if replayed.divergence:
        _labelled(console, "Diverged", replayed.divergence)
    if replayed.unjudged:
        _labelled(console, "No cure", f"{replayed.unjudged}.")
    for name, verdict in replayed.run.failures.items():
        _labelled(console, name, verdict.summary)
    endings = {
        Outcome.FAIL: "shows again",
        Outcome.PASS: "does not show in this one run. Use `prove` to judge a fix",
        Outcome.UNKNOWN: "does not show, but this is not the run that was recorded. Use `prove` to judge a fix",
    }
    _line(console, _word(replayed.outcome), f" {finding} {endings[replayed.outcome]}")


def show_scan(console: Console, target: str, search: Search) -> None:
    show_findings(console, search)
    for doubt in search.unknown:
        where = f" {doubt.scenario}, {counted(doubt.runs, 'run')}" if doubt.runs else ""
        _line(console, _word("UNKNOWN"), f"{where}: {doubt.why}")
    _show_limits(console, search)
    for name, summary in search.advice.items():
        _labelled(console, "Advice", f"{name}: {summary}")
    failing = len({id(failure.run) for failure in search.failures})
    counts = f"{counted(len(search.findings), 'finding')} of {counted(len(search.causes), 'cause')}"
    found = f"{counts} in {failing} of" if failing else "no finding in"
    runs = f"{counted(len(search.runs), 'run')} ({described(search.bound)})"
    _line(console, _word(search.outcome), f" {target}: {found} {runs}{_untried(search)}")


def show_proof(
    console: Console, target: str, proof: Proof, bound: Bound, evidence: Evidence, tests: Sequence[Document] = ()
) -> None:
    if evidence.patched:
        show_findings(console, evidence.patched)
    if evidence.original and evidence.patched:
        console.print(_comparison(evidence.original, evidence.patched))
        if glanced := evidence.original.bound.glanced:
            where = "" if glanced == evidence.original.bound.scenarios else f" of {listed(glanced)}"
            _labelled(console, "Note", f"The original played each case{where} once. A scan of it may find more.")
        console.print()
        _show_limits(console, evidence.patched, told_later=evidence.cautions)
    old = (name for name in proof.remaining if name not in proof.introduced)
    unclaimed = [name for name in old if not is_claimed(name, evidence.claim)]
    for title, names in (("Fixed", proof.fixed), ("Introduced", proof.introduced)):
        if names:
            _labelled(console, title, ", ".join(names))
    for told in proof.undecided:
        _labelled(console, "Undecided", told)
    if evidence.reach and evidence.reach.unreached:
        _labelled(console, "Not reached", _by_file(evidence.reach.unreached))
    if evidence.reach and evidence.reach.unwatched:
        _labelled(console, "Not watched", ", ".join(evidence.reach.unwatched))
    for test in tests:
        why = "" if test["status"] == "ready" else f" {test['why']}"
        _labelled(console, f"Test {test['status']}", f"{test['folder']}{why}")
    for caution in evidence.cautions:
        _labelled(console, "Caution", caution)
    for reason in proof.reasons:
        _line(console, Text("- "), reason.replace("\n", "\n  | "))
    still = f"; not claimed, and still there: {', '.join(unclaimed)}" if unclaimed else ""
    _line(console, _word(proof.status), f" {target} ({described(bound)}){_untried(evidence.patched)}{still}")


def _by_file(lines: Sequence[NewLine]) -> str:
    files = dict.fromkeys(one.file for one in lines)
    return "; ".join(f"{file}:{', '.join(str(one.line) for one in lines if one.file == file)}" for file in files)


def show_matrix(console: Console, original: Search, patched: Search) -> None:
    grid = table("The matrix", "", "before", "after")
    sides = [[run for run in search.runs if run.case.in_matrix and run.is_fixed] for search in (original, patched)]
    for scenario, case in dict.fromkeys(run.key for run in sides[0]):
        cells = [[run for run in side if run.key == (scenario, case)] for side in sides]
        grid.add_row(scenario, case, *(Text(" ").join(_word(run.outcome) for run in cell) for cell in cells))
    console.print(grid)
    before, after = map(_failing, sides)
    console.print(
        f"\nThe {len(sides[0])}-run matrix: {before} failing before the patch, {after} after.\n", soft_wrap=True
    )


def show_rounds(console: Console, fix: Document) -> None:
    for attempt in fix["attempts"]:
        _line(console, Text(f"Round {attempt['round']}: ", style="bold") + _word(attempt["status"]), "")
    for finding in fix["diagnosis"]:
        _labelled(console, "The model says", f"{finding['file']}:{finding['line']}: {finding['cause']}")
    if fix["stopped"]:
        _labelled(console, "Stopped", fix["stopped"])
    usage = fix["usage"]
    cost = "its price is unknown: give --price" if fix["cost"] is None else f"${fix['cost']:.2f}"
    tokens = f"{sum(usage.values()) - usage['output']:,} tokens in, {usage['output']:,} out"
    _labelled(console, "Spent", f"{counted(fix['rounds'], 'round')} of {fix['model']}, {tokens}; {cost}")
    if fix["patch"]:
        _labelled(console, "Patch", f"{fix['patch']} (applied)" if fix["applied"] else fix["patch"])
    console.print()


def show_export(console: Console, export: Document) -> None:
    for line in export["log"].splitlines():
        console.print(plain(f"  | {line}", "dim"), soft_wrap=True)
    for name in export["files"]:
        _line(console, Text("Wrote "), f"{export['folder']}/{name}")
    if export["security"]:
        _labelled(console, "Caution", "a buyer could use this bug to get more than they paid for. Report it privately.")
    if export["status"] == "ready":
        _labelled(
            console, "Note", "the test plays this one failure. Only `prove` shows that the patch breaks nothing else."
        )
    instead = "" if export["command"] else f" Send the replay file instead: {export['replay']}"
    _line(console, Text(export["status"], style="bold"), f": {export['why']}{instead}")


def show_baseline(console: Console, comparison: Document) -> None:
    new = ", ".join(comparison["new"]) or "none"
    _labelled(console, "New since the baseline", f"{new}; {len(comparison['known'])} known")


def show_conformance(console: Console, provider: str, rows: list[Compared], verdict: Outcome) -> None:
    for row in rows:
        _line(console, _word(row.outcome), f" {row.rule}{'' if row.verified else ' (unverified)'}: {row.expected}")
        for side, seen in (("the simulator", row.simulator), ("the provider", row.provider)):
            if seen not in (None, row.expected):
                console.print(plain(f"  {side}: {seen}"), soft_wrap=True)
    agreeing = sum(row.outcome is Outcome.PASS for row in rows)
    where = "in the simulator alone" if rows[0].provider is None else "in both the simulator and the provider"
    _line(console, _word(verdict), f" {provider}: {agreeing} of {counted(len(rows), 'rule')} hold {where}")


def show_checklist(console: Console, lines: list[Line], left: list[str], verdict: Outcome) -> None:
    marks = {True: Text("ok  ", style="green"), False: _word("FAIL"), None: Text("--  ", style="yellow")}
    for line in lines:
        _line(console, marks[line.holds], f" {line.name}: {line.detail}" if line.detail else f" {line.name}")
        for printed in line.log.strip().splitlines():
            console.print(plain(f"     | {printed}", "dim"), soft_wrap=True)
    for todo in left:
        _line(console, Text("TODO", style="bold"), f" {todo}")
    advice = "ready to scan" if verdict is Outcome.PASS else "mend the first failure, and try again"
    _line(console, _word(verdict), f": {advice}")


def show_audit(console: Console, checks: list[Check], verdict: Outcome) -> None:
    for check in checks:
        wanted = "" if check.holds else f", and should be {check.expected}"
        told = f" {check.task}, {check.kind} {check.name}: {check.got}{wanted}. {check.detail.splitlines()[0]}"
        _line(console, Text("ok") if check.holds else _word(check.outcome), told)
    kinds = Counter(check.kind for check in checks if check.holds)
    held = listed([counted(count, kind) for kind, count in kinds.items()])
    _line(console, _word(verdict), f": {kinds.total()} of {counted(len(checks), 'check')} hold ({held})")


def _show_finding(console: Console, finding: Finding) -> None:
    run, invariant = finding.run, rulebook.of(finding.run.history)[finding.verdict.invariant]
    harm, why = finding.harm, story.why(finding)
    shown = f"its cause is in {counted(finding.runs, 'run')}; shown: {run.case.name}, seed {run.seed}"
    kind = invariant.name if run.history.ledger else f"{invariant.name}, {harm.severity}"
    console.print(Text(finding.id, style="bold red") + plain(f" {kind}; {shown}", "dim"), soft_wrap=True)
    console.print(plain(f"  {harm.headline}", "bold"), soft_wrap=True)
    details = [finding.verdict.summary] if finding.verdict.summary != harm.headline else []
    endings = (why and f"Cause: {why}", harm.remedy and f"Usual remedy: {harm.remedy}")
    for sentence in (*details, *story.tell(finding), *filter(None, endings)):
        console.print(plain(f"  {sentence}"), soft_wrap=True)
    if finding.same_cause:
        console.print(plain(f"  Also shows as {', '.join(finding.same_cause)}", "dim"), soft_wrap=True)
    console.print(Padding(_facts(run.history), (0, 0, 0, 4), expand=False))
    console.print()


def _facts(history: History) -> Table:
    if entries := timeline.of(history):
        grid = table("Day", *facts.titles(history))
        for entry in entries:
            grid.add_row(str(entry.day), plain(entry.at_the_provider), plain(entry.in_the_shop))
        return grid
    grid = table(*facts.titles(history))
    for left, right in zip_longest(facts.at_the_provider(history), facts.in_the_shop(history), fillvalue=""):
        grid.add_row(plain(left), plain(right))
    return grid


def _comparison(original: Search, patched: Search) -> Table:
    grid = table("Failing runs", "original", "patched")
    sides = [Counter((run.case.scenario, bool(run.failures)) for run in search.runs) for search in (original, patched)]
    for name in original.bound.scenarios:
        grid.add_row(name, *(f"{side[name, True]} of {side[name, True] + side[name, False]}" for side in sides))
    return grid


def _show_limits(console: Console, search: Search, told_later: Sequence[str] = ()) -> None:
    for why in dict.fromkeys(entry.why for entry in search.not_applicable):
        names = listed([entry.scenario for entry in search.not_applicable if entry.why == why])
        _labelled(console, "Not applicable", f"{names} ({why})")
    for why in dict.fromkeys(check.why for check in search.not_exercised if search.runs):
        names = listed([check.invariant for check in search.not_exercised if check.why == why])
        _labelled(console, "Not exercised", f"{names} ({why})")
    for note in search.notes:
        if note not in told_later:
            _labelled(console, "Note", note)


def _untried(search: Search | None) -> str:
    names = [check.invariant for check in search.not_exercised] if search and search.runs else []
    return f"; not exercised: {', '.join(names)}" if names else ""


def table(*headings: str) -> Table:
    grid = Table(box=None, pad_edge=False, padding=(0, 2), header_style="underline")
    for heading in headings:
        grid.add_column(heading, overflow="fold")
    return grid


def _failing(runs: list[Run]) -> int:
    return sum(run.outcome is Outcome.FAIL for run in runs)


def _word(word: str) -> Text:
    return Text(word, style=_STYLES[word])


def _labelled(console: Console, label: str, text: str) -> None:
    _line(console, Text(f"{label}: ", style="bold"), text)


def _line(console: Console, opening: Text, rest: str) -> None:
    console.print(Text.assemble(opening, plain(rest)), soft_wrap=True)
