"""From installed source to a shop that can start: patch, `build`, `migrate`, then `setup`."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog

from tillproof.errors import ShopBroken, Undecided
from tillproof.execution.environment import Environment
from tillproof.execution.journal import Journal
from tillproof.hosting.replicas import Enclosure, enclosed
from tillproof.machine import paths
from tillproof.sandbox import installs
from tillproof.sandbox.interface import Runtime, Spec, Tree
from tillproof.sandbox.output import COMMAND_SECONDS, run
from tillproof.services.postgres import dumps
from tillproof.targets import patches, source
from tillproof.targets.patches import Patch

log = structlog.get_logger()

_POLL_SECONDS, _BUSY_SECONDS = 0.01, 1


@dataclass(frozen=True)
class Copy:
    tree: Tree
    changes: tuple[Patch, ...]


def copy(workshop: Environment, *changes: Patch) -> Copy:
    installed = workshop.installed
    tree = source.working_copy(workshop.sandbox, installed, workshop.new_folder())
    for patch in changes:
        patches.apply(workshop.sandbox, workshop.target, installed.packages, tree, patch, workshop.new_folder())
    return Copy(tree, changes)


def build(workshop: Environment, code: Copy) -> None:
    shop = workshop.target.spec.shop
    for command in shop.build:
        log.info("progress", doing=f"Building: {command}")
        shell, env = workshop.command(command)
        spec = Spec(
            ("sh", "-c", shell), env, workshop.adapter.runtime, code.tree, limits=source.limits_of(workshop.target)
        )
        if (finished := run(workshop.sandbox, spec)).code:
            workshop.health.require()
            raise ShopBroken(f"The shop does not build: `{command}` {finished.how}.", finished.log)


def set_up(workshop: Environment, code: Copy) -> None:
    """Leaves Postgres holding this shop's starting state, in place of any other."""
    workshop.clock.restart_at_real_time()
    with workshop.health.required():
        workshop.postgres.empty()
        if workshop.target.spec.shop.migrate:
            _migrate(workshop, code)
        _run_all(workshop, code.tree, workshop.target.spec.shop.setup)
        workshop.postgres.keep_as_starting_state()


def ready(workshop: Environment, code: Copy) -> Copy:
    """Built and set up."""
    build(workshop, code)
    set_up(workshop, code)
    return code


def _migrate(workshop: Environment, code: Copy) -> None:
    """Only the database is kept, and always by way of the dump, so that the first scan is like the later ones."""
    sandbox, shop, installed = workshop.sandbox, workshop.target.spec.shop, workshop.installed
    origin = (installed.tree, installs.digest_of(installed.folder, installed.withheld), [p.diff for p in code.changes])
    key = repr((origin, shop.build, shop.migrate, shop.env, sandbox.fingerprint(Runtime.POSTGRES)))
    name = f"{workshop.target.slug}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def dump(into: Path) -> None:
        _run_all(workshop, sandbox.branch(code.tree, workshop.new_folder()), shop.migrate)
        dumps.save(sandbox, workshop.postgres, into)
        workshop.health.require()  # what was made while Postgres was failing must not be kept
        workshop.postgres.empty()

    dumps.load(sandbox, workshop.postgres, paths.made_once(paths.cache("databases", name), dump))


def _run_all(workshop: Environment, tree: Tree, commands: Sequence[str]) -> None:
    if not commands:
        return
    journal = Journal(workshop.clock)
    with enclosed(workshop, [tree], journal) as enclosure:
        for command in commands:
            log.info("progress", doing=f"Setting up: {command}")
            code = run_freely(enclosure, journal, command)
            if journal.board.gaps:
                raise Undecided(journal.board.gaps[0])
            if code:
                raise ShopBroken(f"The shop's setup failed: `{command}` exited with code {code}.", enclosure.log)


def run_freely(enclosure: Enclosure, journal: Journal, command: str) -> int:
    replica = enclosure.replicas[0]
    replica.start("setup", command, controlled=False)
    deadline = time.monotonic() + COMMAND_SECONDS
    asked = time.monotonic()
    while time.monotonic() < deadline:
        for held in list(journal.board.held):
            journal.board.release(held)
        # Something that it left running may never stop printing.
        if not enclosure.loop.turn(_POLL_SECONDS) or time.monotonic() > asked + _BUSY_SECONDS:
            asked = time.monotonic()
            if (code := replica.inspect().exits.get("setup")) is not None:
                enclosure.loop.turn()  # its last words
                return code
    raise ShopBroken(f"The shop's setup did not end: `{command}` is still running.", enclosure.log)
