"""Makes each way in which a thread can wait, with a timeout, end on virtual time."""

import select
import selectors
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from typing import Any

from tillproof_preload import clock, hooks, source, timers
from tillproof_preload.timers import Timer

Original = Callable[..., Any]

_POLLERS = (*timers.SERVERS, "socketserver")
_poll = select.poll


def install() -> None:
    hooks.around("time:sleep", _sleep)
    hooks.around("select:select", _select)
    for selector in ("EpollSelector", "PollSelector", "SelectSelector"):
        hooks.around(f"selectors:{selector}.select", _selector)
    hooks.around("threading:Condition.wait", _condition)
    hooks.around("threading:Thread.join", _join)
    hooks.around("_thread:LockType.acquire", _acquire)
    hooks.around("_thread:RLock.acquire", _acquire)
    poller = type(_poll())
    hooks.put(poller, "poll", _polling(poller.poll))
    hooks.around("kombu.utils.eventio:_epoll.poll", _kombu)
    hooks.when_loaded("queue", _hook_simple_queue)
    for method in ("recv", "recv_into", "recvfrom", "accept"):
        hooks.around(f"socket:socket.{method}", _receive)
    hooks.around("ssl:SSLSocket.read", _decrypt)


def _sleep(original: Original, seconds: float) -> None:
    if seconds <= 0:
        original(seconds)
        return
    with closing(Timer(seconds)) as timer:
        timer.wait()


def _stays_real(timeout: float | None) -> bool:
    """A server's own polls only wake it for a moment."""
    if timeout is None or timeout <= 0:
        return True
    return source.is_from(next(source.frames(), None), _POLLERS) and not timers.is_listening()


def _select(
    original: Original, reading: Sequence[Any], writing: object, failing: object, timeout: float | None = None
) -> Any:
    if _stays_real(timeout):
        return original(reading, writing, failing, timeout)
    with closing(Timer(timeout)) as timer:
        readable, writable, failed = original([*reading, timer], writing, failing)
    return [file for file in readable if file is not timer], writable, failed


def _selector(original: Original, selector: selectors.BaseSelector, timeout: float | None = None) -> Any:
    if _stays_real(timeout):
        return original(selector, timeout)
    with closing(Timer(timeout)) as timer:
        selector.register(timer, selectors.EVENT_READ)
        try:
            return [(key, events) for key, events in original(selector, None) if key.fileobj is not timer]
        finally:
            selector.unregister(timer)


class _Waiter:
    """Stands in a Condition's queue, where it expects a lock."""

    def __init__(self, timer: Timer) -> None:
        self.timer, self.was_notified = timer, False

    def release(self) -> None:
        self.was_notified = True
        self.timer.cancel()


def _condition(original: Original, condition: Any, timeout: float | None = None) -> bool:
    if timeout is None or timeout <= 0 or not condition._is_owned():
        return bool(original(condition, timeout))
    with closing(timers.for_caller(timeout)) as timer:
        waiter = _Waiter(timer)
        condition._waiters.append(waiter)
        held = condition._release_save()
        try:
            timer.wait()
        finally:
            condition._acquire_restore(held)
            with suppress(ValueError):
                condition._waiters.remove(waiter)
    return waiter.was_notified


def _join(original: Original, thread: threading.Thread, timeout: float | None = None) -> None:
    if timeout is None or timeout <= 0 or not thread.is_alive() or thread is threading.current_thread():
        original(thread, timeout)
        return
    with closing(timers.for_caller(timeout)) as timer:

        def watch() -> None:
            original(thread)
            timer.cancel()

        threading.Thread(target=watch, daemon=True).start()
        timer.wait()


def _acquire(original: Original, lock: Any, blocking: bool = True, timeout: float = -1) -> bool:
    if not blocking or timeout <= 0:
        return bool(original(lock, blocking, timeout))
    deadline = clock.monotonic() + timeout

    def watch(timer: Timer) -> None:
        with lock:
            pass
        timer.cancel()

    while not original(lock, False):
        if (left := deadline - clock.monotonic()) <= 1e-4:
            return False
        with closing(timers.for_caller(left)) as timer:
            threading.Thread(target=watch, args=[timer], daemon=True).start()
            timer.wait()
    return True


def _polling(original: Original) -> Original:
    def poll(poller: Any, timeout: float | None = None) -> Any:
        if timeout is None or _stays_real(timeout):
            return original(poller, timeout)
        with closing(timers.for_caller(timeout / 1000)) as timer:
            poller.register(timer, select.POLLIN)
            try:
                return [ready for ready in original(poller) if ready[0] != timer.fileno()]
            finally:
                poller.unregister(timer)

    return poll


def _kombu(original: Original, poller: Any, timeout: float | None) -> Any:
    """Celery's event loop uses epoll itself."""
    if timeout is None or timeout <= 0:
        return original(poller, timeout)
    with closing(Timer(timeout)) as timer:
        poller.register(timer.fileno(), select.EPOLLIN)
        try:
            return [ready for ready in original(poller, None) or () if ready[0] != timer.fileno()]
        finally:
            poller.unregister(timer.fileno())


def _hook_simple_queue(queue: Any) -> None:
    """Its waits are in C. `put` takes no lock here either, since signal handlers call it."""

    class SimpleQueue(queue.SimpleQueue):  # type: ignore[misc]
        def __init__(self) -> None:
            self._timers: list[Timer] = []

        def put(self, item: object, block: bool = True, timeout: float | None = None) -> None:
            super().put(item)
            for timer in list(self._timers):
                timer.cancel()

        put_nowait = put

        def get(self, block: bool = True, timeout: float | None = None) -> Any:
            if not block or timeout is None or timeout <= 0:
                return super().get(block, timeout)
            deadline = clock.monotonic() + timeout
            while self.empty() and (left := deadline - clock.monotonic()) > 1e-4:
                with closing(timers.for_caller(left)) as timer:
                    self._timers.append(timer)
                    if self.empty():
                        timer.wait()
                    self._timers.remove(timer)
            return super().get(False)

    queue.SimpleQueue = SimpleQueue


def _is_readable(file: int, timeout: float) -> bool:
    poller = _poll()
    poller.register(file, select.POLLIN)
    if poller.poll(0):
        return True
    with closing(timers.for_caller(timeout)) as timer:
        return timer.wait(file)


def _receive(original: Original, socket: Any, *args: Any, **kwargs: Any) -> Any:
    timeout = socket.gettimeout()
    if timeout and socket.fileno() >= 0 and not _is_readable(socket.fileno(), timeout):
        raise TimeoutError("timed out")
    return original(socket, *args, **kwargs)


def _decrypt(original: Original, socket: Any, *args: Any, **kwargs: Any) -> Any:
    """Bytes on the socket may be only TLS's own, so it is read without blocking."""
    import ssl

    timeout = socket.gettimeout()
    if not timeout:
        return original(socket, *args, **kwargs)
    while True:
        socket.settimeout(0)
        try:
            with suppress(ssl.SSLWantReadError, ssl.SSLWantWriteError):
                return original(socket, *args, **kwargs)
        finally:
            with suppress(OSError):
                socket.settimeout(timeout)
        if not _is_readable(socket.fileno(), timeout):
            raise TimeoutError("The read operation timed out")
