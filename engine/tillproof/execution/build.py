"""From installed source to a shop that can start: patch, `build`, `migrate`, then `setup`."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import structlog

from tillproof.errors import ShopBroken, Undecided
from tillproof.execution.environment import Environment
from tillproof.hosting.replicas import Replicas
from tillproof.machine import paths
from tillproof.sandbox import installs
from tillproof.sandbox.interface import Runtime, Spec, Tree
from tillproof.sandbox.output import COMMAND_SECONDS, run
from tillproof.services.postgres import dumps
from tillproof.steps.queue import StepQueue
from tillproof.targets import patches, source
from tillproof.targets.patches import Patch

log = structlog.get_logger()

_POLL_SECONDS, _BUSY_SECONDS = 0.01, 1


@dataclass(frozen=True)
class Copy:
    tree: Tree
    changes: tuple[Patch, ...]


def copy(environment: Environment, *changes: Patch) -> Copy:
    installed = environment.installed
    tree = source.working_copy(environment.sandbox, installed, environment.new_folder())
    for patch in changes:
        patches.apply(
            environment.sandbox, environment.target, installed.packages, tree, patch, environment.new_folder()
        )
    return Copy(tree, changes)


def build(environment: Environment, code: Copy) -> None:
    program = environment.program
    for command in environment.target.spec.shop.build:
        log.info("progress", doing=f"Building: {command}")
        argv = ("sh", "-c", program.fill(command))
        spec = Spec(argv, program.env, environment.adapter.runtime, code.tree, limits=program.limits)
        if (finished := run(environment.sandbox, spec)).code:
            environment.health.require()
            raise ShopBroken(f"The shop does not build: `{command}` {finished.how}.", finished.log)


def set_up(environment: Environment, code: Copy) -> None:
    """Leaves Postgres holding this shop's starting state, in place of any other."""
    environment.clock.restart_at_real_time()
    with environment.health.required():
        environment.postgres.empty()
        if environment.target.spec.shop.migrate:
            _migrate(environment, code)
        _run_all(environment, code.tree, environment.target.spec.shop.setup)
        environment.postgres.keep_as_starting_state()


def ready(environment: Environment, code: Copy) -> Copy:
    """Built and set up."""
    build(environment, code)
    set_up(environment, code)
    return code


def origin_of(environment: Environment, code: Copy) -> tuple[object, ...]:
    """Differs whenever the shop's files do."""
    installed = environment.installed
    return installed.tree, installs.digest_of(installed.folder, installed.withheld), [p.diff for p in code.changes]


def _migrate(environment: Environment, code: Copy) -> None:
    """Only the database is kept, and always by way of the dump, so that the first scan is like the later ones."""
    sandbox, shop = environment.sandbox, environment.target.spec.shop
    key = repr(
        (origin_of(environment, code), shop.build, shop.migrate, shop.env, sandbox.fingerprint(Runtime.POSTGRES))
    )
    name = f"{environment.target.slug}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"

    def dump(into: Path) -> None:
        _run_all(environment, sandbox.branch(code.tree, environment.new_folder()), shop.migrate)
        dumps.save(sandbox, environment.postgres, into)
        environment.health.require()  # what was made while Postgres was failing must not be kept
        environment.postgres.empty()

    dumps.load(sandbox, environment.postgres, paths.made_once(paths.cache("databases", name), dump))


def _run_all(environment: Environment, tree: Tree, commands: Sequence[str]) -> None:
    if not commands:
        return
    services = environment.new_services()
    with environment.replicas([tree], services) as replicas:
        for command in commands:
            log.info("progress", doing=f"Setting up: {command}")
            code = run_freely(replicas, services.queue, command)
            if services.queue.log.gaps:
                raise Undecided(services.queue.log.gaps[0])
            if code:
                raise ShopBroken(f"The shop's setup failed: `{command}` exited with code {code}.", replicas.log)


def run_freely(replicas: Replicas, queue: StepQueue, command: str) -> int:
    """With no adapter in it, and each step let go as it comes. Gives its exit code."""
    with queue.unrecorded():
        return _run_to_its_end(replicas, queue, command)


def _run_to_its_end(replicas: Replicas, queue: StepQueue, command: str) -> int:
    replica = replicas.all[0]
    replica.start("setup", command, controlled=False)
    deadline = time.monotonic() + COMMAND_SECONDS
    asked = time.monotonic()
    while time.monotonic() < deadline:
        for held in list(queue.held):
            queue.release(held)
        # Something that it left running may never stop printing.
        if not replicas.loop.turn(_POLL_SECONDS) or time.monotonic() > asked + _BUSY_SECONDS:
            asked = time.monotonic()
            if (code := replica.inspect().exits.get("setup")) is not None:
                replicas.loop.turn()  # its last words
                return code
    raise ShopBroken(f"The shop's setup did not end: `{command}` is still running.", replicas.log)
