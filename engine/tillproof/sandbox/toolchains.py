"""Gives a sandbox the version of a runtime that a shop asks for."""

from collections.abc import Sequence

import structlog

from tillproof.errors import MachineUnfit
from tillproof.machine import programs, runtimes, versions
from tillproof.machine.versions import Wish
from tillproof.sandbox.interface import Mount, Runtime, Sandbox, Spec, Toolchain
from tillproof.sandbox.output import run

log = structlog.get_logger()

_PRINT_VERSION = {
    Runtime.NODE: "node --version",
    Runtime.PYTHON: '"$TILLPROOF_PYTHON" --version',
    Runtime.PHP: "php -n --version",
}


def choose(sandbox: Sandbox, runtime: Runtime, wishes: Sequence[Wish]) -> None:
    """Call it before anything is installed. The sandbox keeps its own version if that will do."""
    if not wishes:
        return
    own = versions.found_in(_printed_version(sandbox, runtime))
    if versions.satisfies(own, wishes):
        return
    try:
        program = runtimes.provide(runtime, wishes, own)
    except MachineUnfit:
        if not runtimes.may_stand_in(runtime, own, wishes):
            raise
        asked = f"{wishes[0].where} asks for {runtime} {wishes[0].text}"
        log.info("notice", text=f"{asked}, which cannot be had. The shop runs on {versions.dotted(own)}.")
        return
    home = programs.prefix(program)
    log.info("progress", doing=f"Using {runtime} {home.name}, as {wishes[0].where} asks")
    sandbox.toolchains[runtime] = Toolchain(
        # At its own path, which conda has written into its files.
        mounts=(Mount(home, str(home)),),
        path=(str(program.parent),),
        env={"TILLPROOF_PYTHON": str(program)} if runtime is Runtime.PYTHON else {},
    )
    # If the sandbox may not run it, the shell takes the next one on the PATH without a word.
    if versions.dotted(versions.found_in(printed := _printed_version(sandbox, runtime))) != home.name:
        remedy = "Delete that folder, or set TILLPROOF_CACHE to one from which anybody may run programs."
        raise MachineUnfit(f"The sandbox cannot run the {runtime} in {home}. {remedy}", printed)


def _printed_version(sandbox: Sandbox, runtime: Runtime) -> str:
    return run(sandbox, Spec(("sh", "-c", _PRINT_VERSION[runtime]), runtime=runtime)).log
