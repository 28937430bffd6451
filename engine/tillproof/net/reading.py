"""Reads what a shop sends into values that are safe to keep, copy and write out again."""

import json
import math
from typing import Any
from urllib.parse import urlsplit

DEEPEST = 32


def json_of(body: bytes) -> Any:
    """Raises ValueError for what is not JSON, as NaN is not, and for what is nested too deeply."""
    try:
        return _plain(json.loads(body), DEEPEST)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def is_url(value: object) -> bool:
    try:
        urlsplit(str(value))
    except ValueError:
        return False
    return isinstance(value, str)


def _plain(value: Any, levels: int) -> Any:
    if levels < 0:
        raise ValueError("nested too deeply")
    if isinstance(value, dict):
        return {_plain(key, levels): _plain(item, levels - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item, levels - 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("not a number")
    # Cutting a name short can leave half of a surrogate pair, which UTF-8 cannot hold.
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
