"""Debian's packages that a target names. They are unpacked into the cache, and none of their scripts is run."""

from collections.abc import Sequence
from pathlib import Path

import structlog

from tillproof.core.wording import listed
from tillproof.errors import MachineUnfit
from tillproof.machine import packages
from tillproof.machine.cache import key_of
from tillproof.sandbox.interface import Mount, Runtime, Sandbox, Toolchain

log = structlog.get_logger()

AT = "/opt/debian"


def provide(sandbox: Sandbox, runtime: Runtime, names: Sequence[str]) -> None:
    """Every later command of the shop's finds their files under `AT`."""

    def make(into: Path) -> None:
        log.info("progress", doing=f"Fetching from Debian: {listed(list(names))}")
        if not packages.unpack_all(names, into):
            raise MachineUnfit(
                f"source.debian names {listed(list(names))}, which this machine's apt could not fetch. "
                "Check the names, or scan on Debian or Ubuntu."
            )

    if names:
        entry = sandbox.cache.made_once(f"debian-{key_of(sorted(names))}", make)
        added = Toolchain((Mount(entry.folder, AT),), editions=(entry.edition,))
        sandbox.toolchains[runtime] = sandbox.toolchains[runtime].then(added)
