"""The stand-in loads this into the shop's processes."""

import os
import select
import ssl
import time
from pathlib import Path

_load = ssl.SSLContext.load_verify_locations
_skipped = Path(os.environ["STAND_IN_SKIPPED"])


def _load_ours(context: ssl.SSLContext, *_: object, **__: object) -> None:
    """Some SDKs trust only a list of authorities that they bring with them."""
    _load(context, os.environ["SSL_CERT_FILE"])


def _now() -> float:
    return time.monotonic() + int(_skipped.read_text())


def _sleep(seconds: float) -> None:
    """It ends early when the test skips time. Python's own also fails under libfaketime 0.9.10."""
    end = _now() + seconds
    while (left := end - _now()) > 0:
        select.select([], [], [], min(left, 0.02))


ssl.SSLContext.load_verify_locations = _load_ours  # type: ignore[method-assign, assignment]
time.sleep = _sleep  # type: ignore[assignment]
