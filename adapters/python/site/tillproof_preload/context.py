"""Whose work is running now, and the tag that tells the engine so."""

import json
import os
import sys
from collections import Counter
from contextvars import ContextVar
from itertools import count

from tillproof_preload import source

HEADER = "x-tillproof-tag"

_serials = count(1)


class Actor:
    def __init__(self, name: str) -> None:
        self.name = name
        self._counts: Counter[str] = Counter()

    def offspring(self, kind: str) -> str:
        """Names something that it causes, such as `pay#1/http#1`."""
        self._counts[kind] += 1
        return f"{self.name}/{kind}#{self._counts[kind]}"


def process_name() -> str:
    """Work that no request caused is named for its script."""
    script = next((word for word in sys.orig_argv[1:] if not word.startswith("-")), "python")
    stem = "python" if "-c" in sys.orig_argv[1:3] else os.path.splitext(os.path.basename(script))[0]
    return os.environ.get("TILLPROOF_ACTOR") or f"worker:{stem}{os.environ['TILLPROOF_REPLICA']}"


background = Actor(process_name())
actor = ContextVar("tillproof", default=background)
is_connecting = ContextVar("tillproof_connecting", default=False)


def tag(name: str | None = None) -> str:
    """ASCII only, so that it fits in a header."""
    said = {"actor": name or actor.get().name, "stack": source.own_stack(), "serial": next(_serials)}
    return json.dumps(said | {"connecting": True} if is_connecting.get() else said)
