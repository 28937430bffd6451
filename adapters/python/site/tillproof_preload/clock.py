"""Virtual time. The engine keeps it in a file, so that reading it takes no round trip."""

import os
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from tillproof_preload import hooks

# Code that spins until the clock moves would otherwise never end.
_READS_PER_MILLISECOND = 1000
_MONOTONIC_ORIGIN = 1_600_000_000_000
_REAL = dict(vars(time))
_PATH = os.environ["TILLPROOF_CLOCK"]
_open, _read, _close = os.open, os.read, os.close

on_read: list[Callable[[], None]] = []
_last = _reads = 0


def now() -> int:
    """Milliseconds since 1970. The file is not kept open, since daemons close what they inherit."""
    global _last, _reads
    for listener in on_read:
        listener()
    file = _open(_PATH, os.O_RDONLY)
    try:
        shared = int(_read(file, 16))
    finally:
        _close(file)
    _reads = 0 if shared > _last else _reads + 1
    _last = max(shared, _last + (_reads > 0 and _reads % _READS_PER_MILLISECOND == 0))
    return _last


def monotonic() -> float:
    return (now() - _MONOTONIC_ORIGIN) / 1000


def install() -> None:
    readings: dict[str, Callable[..., object]] = {
        "time": lambda: now() / 1000,
        "time_ns": lambda: now() * 1_000_000,
        "monotonic": monotonic,
        "monotonic_ns": lambda: (now() - _MONOTONIC_ORIGIN) * 1_000_000,
        "strftime": _strftime,
    }
    readings |= {"perf_counter": readings["monotonic"], "perf_counter_ns": readings["monotonic_ns"]}
    for name, reading in readings.items():
        setattr(time, name, hooks.Plain(reading, _REAL[name]))
    for name in ("gmtime", "localtime", "ctime"):
        hooks.around(f"time:{name}", lambda original, when=None: original(now() / 1000 if when is None else when))
    hooks.when_loaded("datetime", _hook_datetime)
    hooks.when_loaded("threading", lambda threading: setattr(threading, "_time", time.monotonic))
    hooks.when_loaded("gunicorn.", _stop_time_for)


def _strftime(form: str, when: object = None) -> object:
    return _REAL["strftime"](form, when or time.localtime())


def _hook_datetime(module: Any) -> None:
    def local(cls: Any, tz: object = None) -> object:
        return cls.fromtimestamp(now() / 1000, tz)

    def utc(cls: Any) -> object:
        return cls.fromtimestamp(now() / 1000, module.timezone.utc).replace(tzinfo=None)

    # By these names, since Django's migrations and pickle write a function down by its name.
    for name, reading in (("now", local), ("utcnow", utc)):
        reading.__name__, reading.__qualname__, reading.__module__ = name, f"datetime.{name}", "datetime"
        hooks.put(module.datetime, name, classmethod(reading))


def _stop_time_for(module: Any) -> None:
    """gunicorn kills a worker that has been silent for 30 seconds, and our clock jumps by hours."""
    if getattr(module, "time", None) is time:
        started = _REAL["time"]()
        module.time = SimpleNamespace(**_REAL | {"time": lambda: started, "monotonic": lambda: 1.0})
