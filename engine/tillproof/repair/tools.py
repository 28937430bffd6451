"""The tools that a model has. They read the source that it may see, and nothing else."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tillproof.models.client import Json
from tillproof.repair.visible_source import VisibleSource

_MOST_NAMES, _MOST_HITS, _MOST_CHARACTERS = 300, 60, 30_000


class _Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ListFiles(_Tool):
    """Lists the shop's source files."""

    glob: str = Field("*", description="Such as src/*pay*. A * also matches slashes.", max_length=200)


class SearchFiles(_Tool):
    """Finds the lines of source that contain some text, in any case."""

    text: str = Field(min_length=1, max_length=200)
    glob: str = Field("*", max_length=200)


class ReadFile(_Tool):
    """Reads a source file, with line numbers."""

    file: str
    first_line: int = Field(1, ge=1)


_TOOLS: dict[str, type[_Tool]] = {"list_files": ListFiles, "search_files": SearchFiles, "read_file": ReadFile}
DEFINITIONS = [
    {"name": name, "description": tool.__doc__, "input_schema": tool.model_json_schema()}
    for name, tool in _TOOLS.items()
]


def result(visible: VisibleSource, use: Json) -> Json:
    try:
        text, is_error = _run(visible, _TOOLS[use["name"]].model_validate(use.get("input"))), False
    except (LookupError, ValidationError):
        text, is_error = "There is no such tool, input or source file.", True
    if len(text) > _MOST_CHARACTERS:
        text = text[:_MOST_CHARACTERS].rpartition("\n")[0] + "\n(There is more. Ask for a later or smaller part.)"
    return {"type": "tool_result", "tool_use_id": use.get("id"), "content": text or "Nothing.", "is_error": is_error}


def _run(visible: VisibleSource, tool: _Tool) -> str:
    if isinstance(tool, ReadFile):
        if (file := visible.read(tool.file)) is None:
            raise LookupError
        return file.numbered(tool.first_line)
    assert isinstance(tool, ListFiles | SearchFiles)
    # Brackets are common in file names, and rare in globs.
    names = (name for name in visible.names if fnmatchcase(name, tool.glob.replace("[", "[[]")))
    if isinstance(tool, ListFiles):
        return _at_most(names, _MOST_NAMES)
    hits = (
        f"{file.name}:{number}: {line.strip()[:200]}"
        for file in filter(None, map(visible.read, names))
        for number, line in enumerate(file.shown, 1)
        if tool.text.lower() in line.lower()
    )
    return _at_most(hits, _MOST_HITS)


def _at_most(lines: Iterator[str], count: int) -> str:
    shown = "\n".join(islice(lines, count))
    return f"{shown}\n(There are more. Narrow the glob.)" if any(lines) else shown
