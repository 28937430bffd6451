"""Threads, pooled tasks and child processes are the work of whoever started them."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from tillproof_preload import context, hooks

Original = Callable[..., Any]

_SITE = os.path.dirname(os.path.dirname(__file__))
_ENV_POSITION = 6
_OURS = {name: value for name, value in os.environ.items() if name.startswith("TILLPROOF_")}


def install() -> None:
    hooks.around("threading:Thread.start", _start)
    hooks.around("concurrent.futures.thread:ThreadPoolExecutor.submit", _submit)
    hooks.around("subprocess:Popen._execute_child", _execute)
    for name in ("subprocess_exec", "subprocess_shell"):
        hooks.around(f"uvloop:Loop.{name}", _spawn)


def _as_present_actor(work: Original) -> Original:
    actor = context.actor.get()

    def run(*args: Any, **kwargs: Any) -> Any:
        token = context.actor.set(actor)
        try:
            return work(*args, **kwargs)
        finally:
            context.actor.reset(token)

    return run


def _start(original: Original, thread: Any) -> None:
    thread.run = _as_present_actor(thread.run)
    original(thread)


def _submit(original: Original, executor: object, work: Original, /, *args: Any, **kwargs: Any) -> Any:
    return original(executor, _as_present_actor(work), *args, **kwargs)


def _execute(original: Original, process: object, *args: Any) -> Any:
    return original(process, *args[:_ENV_POSITION], _controlled(args[_ENV_POSITION]), *args[_ENV_POSITION + 1 :])


def _spawn(original: Original, *args: Any, env: Mapping[str, str] | None = None, **kwargs: Any) -> Any:
    return original(*args, env=_controlled(env), **kwargs)


def _controlled(env: Mapping[str, str] | None) -> dict[str, str]:
    """A child stays under control even when the shop gives it an environment."""
    given = os.environ if env is None else env
    name = context.actor.get().offspring("child")
    path = dict.fromkeys(filter(None, [_SITE, *given.get("PYTHONPATH", "").split(os.pathsep)]))
    actor = "" if name.startswith("worker:") else name
    return {**given, **_OURS, "PYTHONPATH": os.pathsep.join(path), "TILLPROOF_ACTOR": actor}
