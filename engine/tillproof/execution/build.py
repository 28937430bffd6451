"""From installed source to a shop that can start: patch, `build`, `migrate`, then `setup`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import structlog

from tillproof.errors import ShopBroken, Undecided
from tillproof.execution import phases
from tillproof.execution.environment import Environment
from tillproof.execution.phases import Phase
from tillproof.hosting.adapter import languages
from tillproof.hosting.clock import opening_time
from tillproof.hosting.replicas import Replicas
from tillproof.sandbox import installs
from tillproof.sandbox.interface import Spec, Tree
from tillproof.sandbox.output import COMMAND_SECONDS, printed_by, run
from tillproof.steps.queue import StepQueue
from tillproof.targets import patches, source
from tillproof.targets.patches import Patch
from tillproof.targets.schema import SQL_FILES

log = structlog.get_logger()

_POLL_SECONDS, _BUSY_SECONDS = 0.01, 1


@dataclass(frozen=True)
class Copy:
    tree: Tree
    changes: tuple[Patch, ...]
    history: list[object]
    """Where its files came from, and then each result of a phase that has been written into them."""


def copy(environment: Environment, *changes: Patch) -> Copy:
    installed = environment.installed
    origin = _origin(installed, changes)
    tree = source.working_copy(environment.sandbox, installed, environment.new_folder())
    for patch in changes:
        patches.apply(
            environment.sandbox, environment.target, installed.packages, tree, patch, environment.new_folder()
        )
    return Copy(tree, changes, [origin, installed.edition])


def build(environment: Environment, code: Copy) -> None:
    if commands := environment.target.spec.shop.build:
        inputs = _inputs(environment, code, commands)
        phase = Phase("Building", inputs, lambda: _build(environment, code.tree), code.tree)
        code.history.append(phases.once(environment, phase).edition)


def set_up(environment: Environment, code: Copy) -> None:
    """Leaves the database holding this shop's starting state, in place of any other."""
    environment.clock.restart_at_real_time()
    with environment.database.required():
        environment.database.empty()
        if environment.redis:
            environment.redis.empty()
        if environment.target.spec.shop.setup:
            _set_up(environment, code)
        else:
            _migrate(environment, code)
        environment.database.keep_as_starting_state()
        if environment.redis:
            environment.redis.keep_as_starting_state()


def ready(environment: Environment, code: Copy) -> Copy:
    """Built and set up."""
    build(environment, code)
    set_up(environment, code)
    return code


def origin_of(environment: Environment, code: Copy) -> tuple[object, ...]:
    """Differs whenever the shop's files do."""
    return _origin(environment.installed, code.changes)


def _origin(installed: source.Installed, changes: Sequence[Patch]) -> tuple[object, ...]:
    secret_files = installs.digest_of(installed.folder, installed.withheld)
    return installed.tree, secret_files, [patch.diff for patch in changes]


def _inputs(environment: Environment, code: Copy, commands: Sequence[str]) -> tuple[object, ...]:
    return *code.history, [environment.program.fill(command) for command in commands]


def _build(environment: Environment, tree: Tree) -> bool:
    program, adapter = environment.program, environment.adapter
    for command in environment.target.spec.shop.build:
        log.info("progress", doing=f"Building: {command}")
        argv = ("sh", "-c", languages.for_building(adapter.runtime, program.fill(command)))
        spec = Spec(argv, program.env, adapter.runtime, tree, adapter.mounts, limits=program.limits)
        if (finished := run(environment.sandbox, spec)).code:
            environment.database.require()
            raise ShopBroken(f"The shop does not build: `{command}` {finished.how}.", finished.log)
    return True


def _set_up(environment: Environment, code: Copy) -> None:
    shop = environment.target.spec.shop

    def perform() -> bool:
        is_whole = _migrate(environment, code)
        return _run_all(environment, code.tree, shop.setup) and is_whole

    # It may store times. While runs begin at the same moment, its result is as good as it was to the first scan.
    inputs = (*_inputs(environment, code, shop.setup), _migration(environment, code), opening_time())
    phase = Phase("Setting up", inputs, perform, code.tree, has_database=True)
    code.history.append(phases.once(environment, phase).edition)


def _migration(environment: Environment, code: Copy) -> tuple[object, ...]:
    commands = environment.target.spec.shop.migrate
    redis = environment.redis.fingerprint if environment.redis else None
    return *_inputs(environment, code, commands), environment.database.fingerprint, redis


def _migrate(environment: Environment, code: Copy) -> bool:
    """Only the database is kept. False if even that could not be."""
    commands = environment.target.spec.shop.migrate

    def perform() -> bool:
        return _run_all(environment, environment.sandbox.branch(code.tree, environment.new_folder()), commands)

    phase = Phase("Migrating", _migration(environment, code), perform, has_database=True)
    return not commands or phases.once(environment, phase).is_kept


def _run_all(environment: Environment, tree: Tree, commands: Sequence[str]) -> bool:
    """False if they called the provider, which may remember it, or another outside host."""
    is_whole = True
    for are_files, group in groupby(commands, lambda command: bool(SQL_FILES.fullmatch(command))):
        if not are_files:
            is_whole &= _run_in_one_sandbox(environment, tree, list(group))
            continue
        for pattern in group:
            _load(environment, tree, pattern)
    return is_whole


def _run_in_one_sandbox(environment: Environment, tree: Tree, commands: Sequence[str]) -> bool:
    services = environment.new_services()
    with environment.replicas([tree], services) as replicas:
        for command in commands:
            log.info("progress", doing=f"Setting up: {command}")
            code = run_freely(replicas, services.queue, command)
            if services.queue.log.gaps:
                raise Undecided(services.queue.log.gaps[0])
            if code:
                raise ShopBroken(f"The shop's setup failed: `{command}` exited with code {code}.", replicas.log)
    return not services.outside.was_called


def _load(environment: Environment, tree: Tree, pattern: str) -> None:
    """They are read inside the sandbox, where no link can lead out."""
    log.info("progress", doing=f"Setting up: {pattern}")
    script = rf'for file in {pattern}; do cat "./$file" && printf "\n;\n" || exit; done'
    spec = Spec(("sh", "-c", script), runtime=environment.adapter.runtime, tree=tree)
    finished, text = printed_by(environment.sandbox, spec, environment.new_folder())
    if finished.code:
        raise ShopBroken(f"The shop's setup failed: {pattern} cannot be read.", finished.log)
    environment.database.run_script(pattern, text.decode("utf-8-sig", errors="replace"))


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
