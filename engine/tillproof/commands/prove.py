"""Gathers the evidence for a proof: the original and the patched shop, each searched afresh."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import structlog

from tillproof.commands.scan import search
from tillproof.core import reading
from tillproof.core.proof import Evidence
from tillproof.core.results import Search
from tillproof.errors import BadInput, ShopBroken
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.scanning.options import Options
from tillproof.scanning.reaching import Reaching
from tillproof.scanning.sweeping import THINNED
from tillproof.scenarios.catalogue import SCENARIOS
from tillproof.storage.checkpoints import Checkpoints
from tillproof.targets import git, patches
from tillproof.targets.load import Target
from tillproof.targets.patches import ForbiddenChange, Patch

log = structlog.get_logger()

# However the search is narrowed, a fix must still sell, and still ignore forgeries.
_ALWAYS = ("happy-path", "forged-webhook")


@dataclass(frozen=True)
class Revision:
    name: str


@dataclass(frozen=True)
class Gathered:
    evidence: Evidence
    base: tuple[Patch, ...]
    """What turns the source as it is into the original."""
    fix: Patch


def gather(
    target: Target,
    change: Path | Patch | Revision,
    claim: tuple[str, ...],
    options: Options,
    *,
    shows_original: bool = False,
    checkpoints: Checkpoints | None = None,
) -> Gathered:
    """With `shows_original`, its findings are all found and shrunk, which the proof itself does not need."""
    options = for_proof(options)
    given = patches.read(change) if isinstance(change, Path) else change
    with environment.opened(target, options.sandbox) as shop:
        base, fix = ((), given) if isinstance(given, Patch) else _from_git(shop, given)
        try:
            code = build.copy(shop, *base, fix)
        except ForbiddenChange as forbidden:
            return Gathered(Evidence(claim, None, None, forbidden.reasons), base, fix)
        of_original = partial(search_original, shop, base, checkpoints=checkpoints)
        of_patched = partial(search_patched, shop, code, claim, options=options, checkpoints=checkpoints)
        if shows_original:
            return Gathered(of_patched(of_original(options)), base, fix)
        return Gathered(as_far_as_needed(replace(options, shrinks=False), of_original, of_patched), base, fix)


def as_far_as_needed(
    options: Options, of_original: Callable[[Options], Search], of_patched: Callable[[Search], Evidence]
) -> Evidence:
    """The original is searched in full only where the decision turns out to read that."""
    glanced = tuple(SCENARIOS) if options.depth != "quick" and options.reduces else ()
    evidence = of_patched(of_original(replace(options, glanced=glanced)))
    while evidence.original and evidence.patched and evidence.original.bound.finished:
        needed = reading.scenarios_to_search(evidence.claim, evidence.original, evidence.patched)
        if not needed:
            break
        glanced = tuple(name for name in glanced if name not in needed)
        evidence = replace(evidence, original=of_original(replace(options, glanced=glanced)))
    return evidence


def for_proof(options: Options) -> Options:
    scenarios = tuple(name for name in SCENARIOS if name in (*_ALWAYS, *options.scenarios))
    return replace(options, scenarios=scenarios, plays_all_trials=True, finds_every_id=True)


def search_original(
    shop: Environment, base: tuple[Patch, ...], options: Options, checkpoints: Checkpoints | None = None
) -> Search:
    log.info("phase", name="the original")
    code = build.copy(shop, *base)
    build.build(shop, code)
    return search(shop, code, options, checkpoints=checkpoints)


def search_patched(
    shop: Environment,
    code: build.Copy,
    claim: tuple[str, ...],
    original: Search,
    options: Options,
    checkpoints: Checkpoints | None = None,
) -> Evidence:
    log.info("phase", name="the patched shop")
    reaching = Reaching(shop, code)
    try:
        build.build(shop, code)
        # A patch must not earn a thinner search by making a request longer.
        options = replace(options, thins=THINNED in original.notes)
        patched = search(shop, code, options, original=original, checkpoints=checkpoints, watch=reaching.watch)
    except ShopBroken as broken:
        return Evidence(claim, original, None, ("\n".join(filter(None, [broken.message, broken.log])),))
    thinned = [THINNED] if THINNED in patched.notes else []
    # Saved runs are not played again, and do not say which lines they reached.
    reach = None if (checkpoints and checkpoints.resumes) or not patched.bound.finished else reaching.so_far()
    return Evidence(claim, original, patched, cautions=(*patches.cautions(code.changes[-1]), *thinned), reach=reach)


def _from_git(shop: Environment, revision: Revision) -> tuple[tuple[Patch, ...], Patch]:
    base, fix = git.read_revision(shop.installed.folder, revision.name)
    if not fix:
        raise BadInput(f"{revision.name} changes nothing under {shop.installed.folder}. Name the fix, or BASE..FIX.")
    return (Patch(f"the base of {revision.name}", base),) if base else (), Patch(revision.name, fix)
