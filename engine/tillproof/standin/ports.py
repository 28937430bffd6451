"""The ports that a shop's replicas listen on."""

import socket
from collections.abc import Iterator
from contextlib import suppress
from random import Random

from tillproof.errors import MachineUnfit
from tillproof.net.loop import LOCALHOST

# A shop binds its port long after it is chosen, and again after a crash. The system gives out only higher ones by
# itself, so none of the test's own sockets can take it meanwhile.
_NEVER_GIVEN_OUT = range(20000, 32768)


def free() -> Iterator[int]:
    """Each once, and in an order of its own, since tests may run side by side."""
    for port in Random().sample(_NEVER_GIVEN_OUT, len(_NEVER_GIVEN_OUT)):
        with suppress(OSError):
            socket.create_server((LOCALHOST, port)).close()
            yield port
    raise MachineUnfit(f"It needs a free port from {_NEVER_GIVEN_OUT[0]} to {_NEVER_GIVEN_OUT[-1]}.")


def is_listened_on(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port)):
        return True
    return False
