"""Puts the timers of asyncio and uvloop on virtual time."""

from collections.abc import Callable
from contextvars import Context
from typing import Any

from tillproof_preload import clock, hooks, timers


def install() -> None:
    hooks.when_loaded("asyncio", lambda asyncio: _hook(asyncio.BaseEventLoop))
    hooks.when_loaded("uvloop", lambda uvloop: _hook(uvloop.Loop))


def _hook(kind: Any) -> None:
    import asyncio

    class Handle(asyncio.TimerHandle):
        timer: timers.Timer | None = None
        _loop: asyncio.AbstractEventLoop

        def cancel(self) -> None:
            asyncio.Handle.cancel(self)
            self._disarm()

        def fire(self) -> None:
            self._disarm()
            if not self.cancelled():
                self._run()

        def _disarm(self) -> None:
            timer, self.timer = self.timer, None
            if timer:
                self._loop.remove_reader(timer.fileno())
                timer.close()

    def call_later(
        loop: Any, delay: float, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> Handle:
        handle = Handle(clock.monotonic() + delay, callback, args, loop, context)
        if delay <= 0:
            loop.call_soon(handle.fire)
        else:
            handle.timer = timers.for_caller(delay)
            loop.add_reader(handle.timer.fileno(), handle.fire)
        return handle

    def call_at(
        loop: Any, when: float, callback: Callable[..., object], *args: object, context: Context | None = None
    ) -> Handle:
        return call_later(loop, when - clock.monotonic(), callback, *args, context=context)

    kind.call_later, kind.call_at, kind.time = call_later, call_at, lambda _: clock.monotonic()
