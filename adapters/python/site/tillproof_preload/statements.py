"""Tags statements. A driver owns its connection, which may be encrypted, so the tag goes ahead in a datagram."""

import _socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from tillproof_preload import context, hooks


def tagging(port: int, backend_of: Callable[[Any], int]) -> hooks.Around:
    """`backend_of` gives the server's number for the connection, from the object whose method is called."""

    def tagged(original: Callable[..., Any], owner: object, *args: Any, **kwargs: Any) -> Any:
        # The driver itself says what is wrong with a closed connection.
        with suppress(Exception):
            letter = f"{backend_of(owner)} {context.tag()}".encode()
            sender = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
            sender.sendto(letter, ("127.0.0.1", port))
            sender.close()
        return original(owner, *args, **kwargs)

    return tagged
