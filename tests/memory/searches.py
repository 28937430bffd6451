"""Whole searches and proofs of the shops in memory."""

from functools import cache, partial

from memory.hosting import SPEC, runner_of
from tillproof.commands.prove import as_far_as_needed, for_proof
from tillproof.core.proof import Evidence, decide
from tillproof.scanning import searching
from tillproof.scanning.options import Options


def search(shop_class, options, original=None, **more):
    runner = runner_of(shop_class, searching.settings_for(SPEC, options, original))
    return searching.search(runner, options, original, **more)


@cache
def scan(shop_class, *scenarios, depth="standard", **options):
    """With no scenario named, in all of them."""
    return search(shop_class, Options(depth, 1, scenarios or Options().scenarios, **options))


def gather(original_class, patched_class, scenario, claim="*", depth="standard"):
    options = for_proof(Options(depth, 1, (scenario,), shrinks=False))

    def of_patched(original):
        return Evidence((claim,), original, search(patched_class, options, original))

    return as_far_as_needed(options, partial(_original, original_class), of_patched)


def prove(*arguments, **options):
    return decide(gather(*arguments, **options))


def ids(search):
    return {finding.id for finding in search.findings}


_original = cache(search)
