"""Picks the sandbox that `--sandbox` names."""

import resource
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tillproof.errors import MachineUnfit
from tillproof.machine.cache import Cache
from tillproof.sandbox.bubblewrap.backend import Bubblewrap
from tillproof.sandbox.interface import Sandbox

NAMES = ("auto", "bwrap", "docker")
_DESCRIPTORS = 8192


@contextmanager
def opened(name: str, scratch: Path) -> Iterator[Sandbox]:
    # The usual 1024 is too few for all the connections that a shop may have.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(_DESCRIPTORS, hard)), hard))
    with closing(Cache()) as cache, closing(_chosen(name, scratch, cache)) as sandbox:
        yield sandbox


def _chosen(name: str, scratch: Path, cache: Cache) -> Sandbox:
    if name != "auto":
        return Bubblewrap(scratch, cache) if name == "bwrap" else _docker(scratch, cache)
    try:
        return Bubblewrap(scratch, cache)
    except MachineUnfit as first:
        try:
            return _docker(scratch, cache)
        except MachineUnfit as second:
            message = f"No sandbox works here, and either would do.\n  {first.message}\n  {second.message}"
            raise MachineUnfit(message, f"{first.log}\n{second.log}".strip()) from None


def _docker(scratch: Path, cache: Cache) -> Sandbox:
    from tillproof.sandbox.docker.backend import Docker  # its libraries are slow to load

    return Docker(scratch, cache)
