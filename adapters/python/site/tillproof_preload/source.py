"""Finds the shop's own lines on the stack."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from itertools import islice
from types import FrameType

_FRAMES_KEPT = 8
_ROOTS = os.environ["TILLPROOF_ROOTS"].split(":")
_PACKAGES = tuple(f"{folder}/" for folder in os.environ["TILLPROOF_PACKAGES"].split(":") if folder)
_OURS = os.path.dirname(os.path.dirname(__file__))
_STANDARD = os.path.dirname(os.__file__)
_DEPENDENCIES = {".venv", "site-packages", "dist-packages"}
# Below these are the frames of whoever runs the event loop, who did not make this call.
_LOOP = ("asyncio/events.py", "asyncio/runners.py")

Location = dict[str, object]


def frames() -> Iterator[FrameType]:
    """Innermost first, without our own."""
    frame: FrameType | None = sys._getframe(1)
    while frame and not frame.f_code.co_filename.endswith(_LOOP):
        if not frame.f_code.co_filename.startswith(_OURS):
            yield frame
        frame = frame.f_back


def own_stack() -> list[Location]:
    named = ((own_name(frame.f_code.co_filename), frame) for frame in frames())
    return list(islice(({"file": name, "line": frame.f_lineno or 0} for name, frame in named if name), _FRAMES_KEPT))


def caller() -> FrameType | None:
    """The nearest frame outside the standard library."""
    return next((frame for frame in frames() if not _is_standard(frame.f_code.co_filename)), None)


def is_from(frame: FrameType | None, modules: tuple[str, ...]) -> bool:
    name = f"{frame.f_globals.get('__name__')}." if frame else ""
    return any(name.startswith(f"{module}.") for module in modules)


@cache
def own_name(file: str) -> str | None:
    """The file's name as a patch would give it, if it is the shop's own."""
    path = "" if file.startswith("<") else os.path.abspath(file)
    root = next((root for root in _ROOTS if path.startswith(f"{root}/")), None)
    is_own = f"{path}/".startswith(_PACKAGES) or _DEPENDENCIES.isdisjoint(path.split("/"))
    return path[len(root) + 1 :] if root and is_own else None


@cache
def _is_standard(file: str) -> bool:
    return file.startswith("<") or (file.startswith(_STANDARD) and _DEPENDENCIES.isdisjoint(file.split("/")))
