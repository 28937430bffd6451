"""Tags the commands of redis-py, and so of Celery. The gate removes our command again."""

import os
from collections.abc import Callable
from typing import Any

from tillproof_preload import context, hooks

Original = Callable[..., Any]

_GATE_PORT = os.environ["TILLPROOF_REDIS_PORT"]


def install() -> None:
    for module in ("redis.connection", "redis.asyncio.connection"):
        hooks.around(f"{module}:Connection.send_packed_command", _tagged)
    hooks.around("kombu.common:maybe_declare", _declaring)
    hooks.around("kombu.transport.redis:QoS.restore_visible", _every_time)


def _tagged(original: Original, connection: Any, command: Any, *args: Any, **kwargs: Any) -> Any:
    if str(connection.port) == _GATE_PORT:
        tag = context.tag().encode()
        first, *rest = [command] if isinstance(command, str | bytes) else command
        ahead = b"*2\r\n$13\r\nTILLPROOF.TAG\r\n$%d\r\n%s\r\n" % (len(tag), tag)
        command = [ahead + (first.encode() if isinstance(first, str) else bytes(first)), *rest]
    return original(connection, command, *args, **kwargs)


def _declaring(original: Original, *args: Any, **kwargs: Any) -> Any:
    """Celery declares a queue once on each connection, which a warm pool would not repeat."""
    token = context.is_connecting.set(True)
    try:
        return original(*args, **kwargs)
    finally:
        context.is_connecting.reset(token)


def _every_time(original: Original, qos: Any, *args: Any, **kwargs: Any) -> Any:
    """Celery looks for lost tasks on every tenth tick. When hours pass in one jump, nine ticks are never seen."""
    qos._vrestore_count = 0
    return original(qos, *args, **kwargs)
