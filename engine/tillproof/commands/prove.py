"""Gathers the evidence for a proof: the original and the patched shop, each searched afresh and alike."""

from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from tillproof.commands.scan import THINNED, Options, search
from tillproof.core.proof import Evidence
from tillproof.core.scenarios import SCENARIOS
from tillproof.errors import BadInput, ShopBroken
from tillproof.runner import build, workshop
from tillproof.runner.workshop import Workshop
from tillproof.targets import git, patches
from tillproof.targets.load import Target
from tillproof.targets.patches import Patch, Trespass

log = structlog.get_logger()

REPLICAS = 2
"""So that a lock or a list in one process's memory proves nothing."""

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


def gather(target: Target, change: Path | Revision, claim: tuple[str, ...], options: Options) -> Gathered:
    scenarios = tuple(name for name in SCENARIOS if name in (*_ALWAYS, *options.scenarios))
    options = replace(options, scenarios=scenarios, replicas=REPLICAS)
    given = patches.read(change) if isinstance(change, Path) else change
    with workshop.opened(target, options.sandbox) as shop:
        base, fix = ((), given) if isinstance(given, Patch) else _from_git(shop, given)
        return Gathered(_search_both(shop, base, fix, claim, options), base, fix)


def _search_both(
    shop: Workshop, base: tuple[Patch, ...], fix: Patch, claim: tuple[str, ...], options: Options
) -> Evidence:
    try:
        patched_code = build.copy(shop, *base, fix)
    except Trespass as trespass:
        return Evidence(claim, None, None, trespass.reasons)

    log.info("phase", name="the original")
    original_code = build.copy(shop, *base)
    build.build(shop, original_code)
    original = search(shop, original_code, replace(options, shrinks=False))

    log.info("phase", name="the patched shop")
    try:
        build.build(shop, patched_code)
        # A patch must not earn a thinner search by making a request longer.
        patched = search(shop, patched_code, replace(options, thins=THINNED in original.notes), is_patched=True)
    except ShopBroken as broken:
        return Evidence(claim, original, None, ("\n".join(filter(None, [broken.message, broken.log])),))
    thinned = [THINNED] if THINNED in patched.notes else []
    return Evidence(claim, original, patched, cautions=(*patches.cautions(fix), *thinned))


def _from_git(shop: Workshop, revision: Revision) -> tuple[tuple[Patch, ...], Patch]:
    base, fix = git.read_revision(shop.installed.folder, revision.name)
    if not fix:
        raise BadInput(f"{revision.name} changes nothing under {shop.installed.folder}. Name the fix, or BASE..FIX.")
    return (Patch(f"the base of {revision.name}", base),) if base else (), Patch(revision.name, fix)
