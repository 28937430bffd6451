"""Gathers the evidence for a proof: the original and the patched shop, each searched afresh and alike."""

from dataclasses import dataclass, replace
from pathlib import Path

import structlog

from tillproof.commands.scan import Options, search
from tillproof.core.proof import Evidence
from tillproof.core.scenarios import SCENARIOS
from tillproof.errors import BadInput, ShopBroken
from tillproof.runner import build, workshop
from tillproof.runner.workshop import Workshop
from tillproof.targets import git, patches
from tillproof.targets.load import Target
from tillproof.targets.patches import Patch, Trespass

log = structlog.get_logger()

# However the search is narrowed, a fix must still sell, and still ignore forgeries.
_ALWAYS = ("happy-path", "forged-webhook")


@dataclass(frozen=True)
class Revision:
    name: str


def gather(target: Target, change: Path | Revision, claim: tuple[str, ...], options: Options) -> Evidence:
    options = replace(options, scenarios=tuple(name for name in SCENARIOS if name in (*_ALWAYS, *options.scenarios)))
    given = patches.read(change) if isinstance(change, Path) else change
    with workshop.opened(target) as shop:
        base, fix = ((), given) if isinstance(given, Patch) else _from_git(shop, given)
        try:
            patched_tree = build.copy(shop, *base, fix)
        except Trespass as trespass:
            return Evidence(claim, None, None, trespass.reasons)

        log.info("phase", name="the original")
        original_tree = build.copy(shop, *base)
        build.build(shop, original_tree)
        original = search(shop, original_tree, options)

        log.info("phase", name="the patched shop")
        try:
            build.build(shop, patched_tree)
            patched = search(shop, patched_tree, options, is_patched=True)
        except ShopBroken as broken:
            return Evidence(claim, original, None, ("\n".join(filter(None, [broken.message, broken.log])),))
        return Evidence(claim, original, patched)


def _from_git(shop: Workshop, revision: Revision) -> tuple[tuple[Patch, ...], Patch]:
    base, fix = git.read_revision(shop.installed.folder, revision.name)
    if not fix:
        raise BadInput(f"{revision.name} changes nothing under {shop.installed.folder}. Name the fix, or BASE..FIX.")
    return (Patch(f"the base of {revision.name}", base),) if base else (), Patch(revision.name, fix)
