"""Builds a shop, and searches it."""

from dataclasses import replace
from functools import partial

from tillproof.core.results import Search
from tillproof.errors import Undecided
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.scanning import excerpts, parallel, searching
from tillproof.scanning.options import Options
from tillproof.targets.load import Target


def scan(target: Target, options: Options) -> Search:
    with environment.opened(target, options.sandbox) as shop:
        code = build.copy(shop)
        build.build(shop, code)
        return search(shop, code, options)


def search(shop: Environment, code: build.Copy, options: Options, *, original: Search | None = None) -> Search:
    """Of code that has been built. Given the `original`, this is its patched shop."""
    settings = searching.settings_for(shop.target.spec, options, original)
    try:
        build.set_up(shop, code)
    except Undecided as undecided:
        return searching.not_begun(options, settings.replicas, undecided)
    with shop.runner(code.tree, settings) as runner:
        found = searching.search(runner, options, original, partial(parallel.player, shop.target, code, options))
    if found.bound.finished:
        shop.health.require()  # with --jobs, no run of the sweeps has used this Postgres
    return replace(found, excerpts=tuple(excerpts.of_findings(shop.target, shop.installed, code.tree, found)))
