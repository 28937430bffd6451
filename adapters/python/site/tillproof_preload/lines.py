"""Tells which of a patch's lines run. In memory, a call is put before each of their statements."""

import ast
import builtins
import json
import os
import sys
from functools import cache
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType
from typing import Any

_TELL = "_tillproof_tell"


def install() -> None:
    if "TILLPROOF_LINES" not in os.environ:
        return
    with open(os.environ["TILLPROOF_LINES"], "rb") as asked:
        files = {file: {int(line): n for line, n in lines.items()} for file, lines in json.load(asked).items()}
    get_code = SourceFileLoader.get_code

    def get_marked_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        lines = files.get(os.path.realpath(loader.path))
        return (
            compile(_marked(loader.path, lines), loader.path, "exec", dont_inherit=True)
            if lines
            else get_code(loader, name)
        )

    SourceFileLoader.get_code = get_marked_code  # type: ignore[method-assign, assignment]
    setattr(builtins, _TELL, _tell)
    if lines := files.get(os.path.realpath(_script())):
        _trace(_script(), lines)


def _script() -> str:
    return next((word for word in sys.orig_argv[1:] if not word.startswith("-")), "")


@cache
def _tell(event: str, number: int) -> None:
    with open(os.environ["TILLPROOF_LINES_TOLD"], "a") as told:
        told.write(f"{event} {number}\n")


def _marked(file: str, lines: dict[int, int]) -> ast.Module:
    with open(file, "rb") as source:
        tree = ast.parse(source.read(), file)
    _tell("loaded", next(iter(lines.values())))
    for node in list(ast.walk(tree)):
        for block in (getattr(node, name, None) for name in ("body", "orelse", "finalbody")):
            if isinstance(block, list):
                block[:] = [one for statement in block for one in (*_mark(statement, lines), statement)]
    return tree


def _mark(statement: ast.stmt, lines: dict[int, int]) -> list[ast.stmt]:
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    is_no_step = isinstance(statement, ast.Global | ast.Nonlocal) or getattr(statement, "module", "") == "__future__"
    if statement.lineno not in lines or is_docstring or is_no_step:
        return []
    _tell("can", lines[statement.lineno])
    call = ast.parse(f"{_TELL}('ran', {lines[statement.lineno]})").body[0]
    return [ast.increment_lineno(call, statement.lineno - 1)]


def _trace(script: str, lines: dict[int, int]) -> None:
    """Python loads the main script past any hook. Tracing is slower, so only that file gets it."""
    import threading

    _marked(script, lines)
    names = script, os.path.abspath(script)

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if frame.f_code.co_filename not in names:
            return None
        if event == "line" and frame.f_lineno in lines:
            _tell("ran", lines[frame.f_lineno])
        return trace

    sys.settrace(trace)
    threading.settrace(trace)
