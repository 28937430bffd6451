"""The page's data. Every run is listed, and as many can be played as keeps the page quick."""

import base64
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tillproof.core import facts, ids, story, timeline
from tillproof.core.behaviour import CHANGED_ENDING, STOPS
from tillproof.core.ids import FindingId
from tillproof.core.results import Finding, Search
from tillproof.core.runs import Run
from tillproof.core.verdicts import Outcome
from tillproof.core.wording import printable
from tillproof.report import exports
from tillproof.report.page import lead
from tillproof.report.page.playback import Playbacks
from tillproof.report.page.zips import Zips
from tillproof.report.results import SIDES, Results
from tillproof.storage import archive
from tillproof.storage.files import Document
from tillproof.targets.source import REGRESSION

_MOST_STEPS = 40_000
"""Of the runs that show no finding of their own."""
_MOST_EXCERPTS = 8


def of_results(results: Results) -> Document:
    given, playbacks, zips = results.document, Playbacks(), Zips()
    searches = {side: saved.search for side, saved in results.sides.items()}
    shown = list(searches.values())[-1:]
    patched = results.sides.get("patched")
    raw_diff = patched.origin.diffs[-1].encode("latin-1") if patched and patched.origin.diffs else b""
    cautions = given.get("cautions", ())
    page = {
        "target": given["target"],
        "word": results.word,
        "bound": results.bound,
        "invariants": [[rule.id, rule.name, rule.holds_when] for rule in results.invariants.values()],
        "grids": [{"side": side, "cells": _grid(search)} for side, search in searches.items()],
        "lead": lead.of(results),
        "isProof": results.is_proof,
        "causes": [
            _finding(results, side, search, cause, playbacks, zips)
            | {"others": [_finding(results, side, search, one, playbacks, zips) for one in search.showing(cause)[1:]]}
            for side, search in reversed(searches.items())
            for cause in search.causes
        ],
        "withdrawn": given.get("withdrawals", []),
        "reasons": given.get("reasons", []),
        "notes": [
            *(["Caution", text] for text in cautions),
            *(["Undecided", text] for text in given.get("undecided", ())),
            *([f"UNKNOWN, {doubt.scenario}", doubt.why] for search in searches.values() for doubt in search.unknown),
            *([f"Advice, {name}", text] for search in shown for name, text in search.advice.items()),
            *([f"Not applicable: {entry.scenario}", entry.why] for search in shown for entry in search.not_applicable),
            *([f"Not exercised: {one.invariant}", one.why] for search in shown for one in search.not_exercised),
            *(["Note", text] for search in shown for text in search.notes if text not in cautions),
        ],
        "checklist": list(_checklist(given, searches)) if results.is_proof else [],
        "patch": base64.b64encode(raw_diff).decode(),
        "diff": raw_diff.decode(errors="replace").replace("\r\n", "\n"),
        "reach": given.get("reach"),
        "model": {key: given[key] for key in ("model", "rounds", "cost", "diagnosis")}
        if "diagnosis" in given
        else None,
        "runs": _runs(searches, playbacks),
    }
    return dict(_printable(page | {"playbacks": playbacks.all})) | {"texts": playbacks.texts, "zips": zips.parts}


def _grid(search: Search) -> dict[str, dict[str, list[int]]]:
    """For each scenario and invariant: the runs that fail, those that are UNKNOWN, all, and those in which it held."""
    standing = {(id(failure.run), failure.verdict.invariant) for failure in search.failures}
    cells: dict[str, dict[str, list[int]]] = {
        name: defaultdict(lambda: [0, 0, 0, 0]) for name in search.bound.scenarios
    }
    for run in search.runs:
        for verdict in run.verdicts:
            cell, fails = cells[run.case.scenario][verdict.invariant], (id(run), verdict.invariant) in standing
            is_unknown = verdict.outcome is not Outcome.PASS and not fails
            cell[:] = cell[0] + fails, cell[1] + is_unknown, cell[2] + 1, cell[3] + verdict.held
    return cells


def _finding(results: Results, side: str, search: Search, cause: Finding, playbacks: Playbacks, zips: Zips) -> Document:
    history, given = cause.run.history, results.document
    name, ids = archive.name_of(search, cause), (cause.id, *cause.same_cause)
    excerpts = {(excerpt.file, excerpt.line): excerpt for excerpt in search.excerpts}
    lines = story.locations(cause)
    labels = {
        "new": side == "patched" and not set(ids).isdisjoint(given.get("introduced", ())),
        "remains": side == "patched",
        "fixed": set(ids) <= set(given.get("fixed", ())),
        "before the patch": side == "original",
        "known": "known" in given and all(map(results.is_excused, ids)),
    }
    said = given.get("diagnosis", ()) if side == "original" else ()
    key = playbacks.add(f"{side}/{name}".lstrip("/"), cause.run, side)
    if twin := _on_the_other_side(results, side, cause.run):
        playbacks.pair(key, playbacks.add(f"{twin[0]}/as-{key}", twin[1], twin[0]))
    return {
        "key": key,
        "side": side,
        "severity": "" if history.ledger else cause.harm.severity,
        "headline": cause.harm.headline,
        "remedy": cause.harm.remedy,
        "id": cause.id,
        "label": next((label for label, is_so in labels.items() if is_so), ""),
        "summary": cause.verdict.summary,
        "case": cause.run.case.name,
        "runs": cause.runs,
        "also": cause.same_cause,
        "why": story.why(cause),
        "story": [[at, story.sentence(history, at)] for at in cause.steps],
        "provider": [facts.titles(history)[0], *facts.at_the_provider(history)],
        "shop": [facts.titles(history)[1], *facts.in_the_shop(history)],
        "timeline": [[one.day, one.at_the_provider, one.in_the_shop] for one in timeline.of(history)],
        "source": [
            {
                "place": str(line),
                "line": line.line,
                "first": found.first if found else 0,
                "lines": found.lines if found else (),
            }
            for line in story.deciding(cause)[:_MOST_EXCERPTS]
            for found in [excerpts.get((line.file, line.line))]
        ],
        "diagnosis": [one for one in said if any(one["file"] == line.file for line in lines)],
        "file": str(Path(side, "findings", f"{name}.json")),
        "exports": history.ledger is None,
        "test": _test(
            [results.folder / side / REGRESSION / archive.name_of(search, one) for one in search.showing(cause)], zips
        ),
    }


def _on_the_other_side(results: Results, side: str, run: Run) -> tuple[str, Run] | None:
    """The run of the same case that is most like it. One that fails is never passed over for one that passes."""
    other = next((name for name in SIDES if side and name != side and name in results.sides), None)
    runs = results.sides[other].search.runs_of(run.key) if other else []

    def unlikeness(one: Run) -> tuple[bool, ...]:
        fails_alike = not one.failures.keys().isdisjoint(run.failures)
        return not fails_alike, one.schedule != run.schedule, one.added != run.added, one.seed != run.seed

    return (other, min(runs, key=unlikeness)) if other and runs else None


def _test(folders: list[Path], zips: Zips) -> Document | None:
    """The one that is ready, or else one that is written."""
    found = [(folder, *export) for folder in folders if (export := exports.read(folder))]
    if not found:
        return None
    folder, document, files = min(found, key=lambda one: (one[1].get("status") != "ready", not one[1].get("command")))
    return {
        **{key: document.get(key) for key in ("status", "why", "security")},
        "name": f"{folder.name}.zip",
        "zip": zips.add(files) if document.get("command") else None,
    }


def _runs(searches: dict[str, Search], playbacks: Playbacks) -> list[list[object]]:
    """The matrix is made playable first, then runs that are UNKNOWN, then the other fixed ones."""
    rows: list[list[object]] = []
    ranks = []
    for side, search in searches.items():
        for number, run in enumerate(search.runs, 1):
            case, outcome = run.case, run.outcome
            names = " ".join(FindingId.of(case.scenario, name, run.added) for name in run.failures)
            rows.append([side, number, case.scenario, case.name + run.added, run.seed, outcome, names])
            ranks.append((not (case.in_matrix and run.is_fixed), outcome is not Outcome.UNKNOWN, number, side))
    most = playbacks.steps + _MOST_STEPS
    for *_, number, side in sorted(ranks):
        run = searches[side].runs[number - 1]
        if playbacks.steps + len(run.history.steps) > most:
            break
        playbacks.add(f"{side}/{number}".lstrip("/"), run, side)
    return rows


def _checklist(proof: Document, searches: dict[str, Search]) -> Iterator[tuple[str, bool | None]]:
    """None is for what was not checked."""
    original, patched = searches.get("original"), searches.get("patched")
    is_checked = patched is not None or proof["status"] == "REJECTED"
    is_sound = patched is not None if is_checked else None
    yield "The patch changes only the shop's source, and the shop builds, starts and sells", is_sound
    if not (original and patched):
        return
    is_whole = all(search.bound.finished and not search.unknown for search in (original, patched))
    yield "The findings claimed show on the original, from a cold start", bool(proof["claimed"])
    yield (
        "Fault-free purchases end as they did before",
        not any(why.startswith(CHANGED_ENDING) for why in proof["reasons"]),
    )
    yield "What worked on the original still works", not any(why.startswith(STOPS) for why in proof["reasons"])
    yield "Every finding claimed is gone", bool(proof["claimed"]) and set(proof["claimed"]) <= set(proof["fixed"])
    yield "The patch brings no new finding", not proof["introduced"]
    if "forged-webhook" in patched.bound.scenarios:
        yield (
            "Forged webhooks change nothing",
            all(finding.verdict.invariant != ids.FORGED_IGNORED for finding in patched.findings),
        )
    yield "Both searches finished, with no run UNKNOWN", is_whole


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_printable(item) for item in value]
    return printable(value) if isinstance(value, str) else value
