"""Builds a shop, and searches it."""

from dataclasses import replace
from functools import partial

import structlog

from tillproof.core.results import Search
from tillproof.core.wording import counted
from tillproof.errors import Undecided
from tillproof.execution import build, environment
from tillproof.execution.environment import Environment
from tillproof.execution.shop_run import RunSettings
from tillproof.hosting.watching import Watch
from tillproof.scanning import excerpts, parallel, searching
from tillproof.scanning.options import Options
from tillproof.scanning.searching import Interrupted
from tillproof.storage.checkpoints import Checkpoints, SavedRuns
from tillproof.targets.load import Target

log = structlog.get_logger()


def scan(target: Target, options: Options, checkpoints: Checkpoints | None = None) -> Search:
    with environment.opened(target, options.sandbox) as shop:
        code = build.copy(shop)
        build.build(shop, code)
        return search(shop, code, replace(options, confirms_early=True), checkpoints=checkpoints)


def search(
    shop: Environment,
    code: build.Copy,
    options: Options,
    *,
    original: Search | None = None,
    checkpoints: Checkpoints | None = None,
    watch: Watch | None = None,
) -> Search:
    """Of code that has been built. Given the `original`, this is its patched shop."""
    settings = searching.settings_for(shop.target.spec, options, original)
    try:
        build.set_up(shop, code)
    except Undecided as undecided:
        return searching.not_begun(options, settings.replicas, undecided)
    saved_runs = partial(_saved_runs, checkpoints, shop, code, options)
    workers = partial(parallel.started, shop.target, code, options, watch)
    try:
        with shop.runner(code.tree, settings, watch) as runner:
            found = searching.search(runner, options, original, workers, saved_runs)
    except Interrupted as interrupted:
        raise Interrupted(_with_excerpts(shop, code, interrupted.search)) from None
    if found.bound.finished:
        shop.database.require()  # with --jobs, no run of the sweeps has used this database
    return _with_excerpts(shop, code, found)


def _saved_runs(
    checkpoints: Checkpoints | None, shop: Environment, code: build.Copy, options: Options, settings: RunSettings
) -> SavedRuns | None:
    if checkpoints is None:
        return None
    asked = options.depth, options.seeds, options.scenarios
    saved = checkpoints.of(build.origin_of(shop, code), shop.target.spec.model_dump_json(), settings, asked)
    if saved.damaged:
        log.info("notice", text=f"Saved runs that have been changed or damaged, and are played again: {saved.damaged}")
    if saved.count:
        log.info("notice", text=f"Resuming, with {counted(saved.count, 'saved run')}")
    elif checkpoints.resumes:
        what = "this source, target file, tillproof, --depth, --seeds, --scenario and --exhaustive"
        log.info("notice", text=f"No run is saved there for {what}, so the search begins afresh")
    return saved


def _with_excerpts(shop: Environment, code: build.Copy, found: Search) -> Search:
    return replace(found, excerpts=tuple(excerpts.of_findings(shop.target, shop.installed, code.tree, found)))
