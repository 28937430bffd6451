"""From installed source to a shop that can start: patch, `build`, then `setup`."""

import time

import structlog

from tillproof.errors import ShopBroken, Undecided
from tillproof.runner.enclosure import Enclosure, enclosed
from tillproof.runner.journal import Journal
from tillproof.runner.workshop import Workshop
from tillproof.sandbox import installs
from tillproof.sandbox.interface import Spec, Tree
from tillproof.sandbox.output import COMMAND_SECONDS, run
from tillproof.targets import patches, source, templates
from tillproof.targets.patches import Patch

log = structlog.get_logger()

_POLL_SECONDS = 0.01


def copy(workshop: Workshop, *changes: Patch) -> Tree:
    tree = source.working_copy(workshop.sandbox, workshop.installed, workshop.new_folder())
    for patch in changes:
        patches.apply(workshop.sandbox, workshop.target, tree, patch, workshop.new_folder())
    return tree


def build(workshop: Workshop, tree: Tree) -> None:
    shop = workshop.target.spec.shop
    env = {name: templates.fill(value, workshop.settings) for name, value in shop.env.items()}
    for command in shop.build:
        log.info("progress", doing=f"Building: {command}")
        argv = ("sh", "-c", templates.fill(command, workshop.settings))
        spec = Spec(argv, env, installs.tools(), tree, limits=source.limits_of(workshop.target))
        if (finished := run(workshop.sandbox, spec)).code:
            raise ShopBroken(f"The shop does not build: `{command}` {finished.how}.", finished.log)


def set_up(workshop: Workshop, tree: Tree) -> None:
    """Leaves Postgres holding this shop's starting state, in place of any other."""
    workshop.postgres.empty()
    workshop.clock.restart_at_real_time()
    if commands := workshop.target.spec.shop.setup:
        journal = Journal(workshop.clock)
        with enclosed(workshop, [tree], journal) as enclosure:
            for command in commands:
                log.info("progress", doing=f"Setting up: {command}")
                code = run_freely(enclosure, journal, command)
                if journal.board.gaps:
                    raise Undecided(journal.board.gaps[0])
                if code:
                    raise ShopBroken(f"The shop's setup failed: `{command}` exited with code {code}.", enclosure.log)
    workshop.postgres.keep_as_starting_state()


def run_freely(enclosure: Enclosure, journal: Journal, command: str) -> int:
    replica = enclosure.replicas[0]
    replica.start("setup", command, controlled=False)
    deadline = time.monotonic() + COMMAND_SECONDS
    while time.monotonic() < deadline:
        for held in list(journal.board.held):
            journal.board.release(held)
        if not enclosure.loop.turn(_POLL_SECONDS) and (code := replica.inspect().exits.get("setup")) is not None:
            enclosure.loop.turn()  # its last words
            return code
    raise ShopBroken(f"The shop's setup did not end: `{command}` is still running.", enclosure.log)
