"""A model's reply, and the diff that its edits make. No line that was redacted is in that diff, even as context."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from tillproof.core.wording import REDACTED
from tillproof.errors import BadInput
from tillproof.models import markdown
from tillproof.repair.visible_source import File, VisibleSource

_CONTEXT = 3
_NEW_NAME = re.compile(r"(?!.*\.\.)\w[\w.\[\]@+-]*(/[\w\[@][\w.\[\]@+-]*)*")

_Change = tuple[int, int, Sequence[str]]
"""The old lines from one index up to another give way to these."""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Diagnosis(_Strict):
    file: str
    line: int
    cause: str


class Edit(_Strict):
    file: str
    old: str
    new: str


class Proposal(_Strict):
    findings: list[Diagnosis]
    edits: list[Edit]


class Unfit(Exception):
    """Says why a reply makes no patch."""


@dataclass(frozen=True)
class Rewrite:
    file: File
    changes: tuple[_Change, ...]
    is_new: bool

    @property
    def content(self) -> bytes:
        lines = list(self.file.real)
        for start, end, added in reversed(self.changes):
            lines[start:end] = added
        return _encoded(lines)


def parse(text: str) -> Proposal:
    """A model that has no structured output may wrap its JSON in prose or a fence."""
    problem = ""
    fenced = [code for code in markdown.code_blocks(text, "json", "") if code.startswith("{")]
    for candidate in (text, *fenced[-1:], text[text.find("{") : text.rfind("}") + 1]):
        try:
            return Proposal.model_validate_json(candidate)
        except ValidationError as error:
            first = error.errors()[0]
            problem = f"{'.'.join(map(str, first['loc'])) or 'the reply'}: {first['msg']}"
    raise Unfit(f"The model's reply is not the JSON that was asked for ({problem[:200]}).")


def rewrites(edits: Sequence[Edit], visible: VisibleSource) -> list[Rewrite]:
    texts: dict[str, str] = {}
    files: dict[str, File] = {}
    for edit in edits:
        name, old, new = edit.file.removeprefix("./"), *(text.replace("\r\n", "\n") for text in (edit.old, edit.new))
        if name not in files:
            files[name] = _opened(name, visible, is_new=not old)
            texts[name] = "".join(f"{line}\n" for line in files[name].shown)
        if (count := texts[name].count(old)) != 1:
            where = f"occurs {count} times" if count else "does not occur"
            raise Unfit(
                f"An edit does not match: {old[:200]!r} {where} in {name}." if old else f"{name} exists already."
            )
        texts[name] = texts[name].replace(old, new)
    made = [
        Rewrite(file, tuple(_changes(file, texts[name])), visible.read(name) is None) for name, file in files.items()
    ]
    if not (made := [rewrite for rewrite in made if rewrite.changes]):
        raise Unfit("The model's edits change nothing.")
    if len({rewrite.file.is_own for rewrite in made if not rewrite.is_new}) > 1:
        raise Unfit("The edits are to both a package and the project around it. One patch can change only one of them.")
    return made


def diff(made: Sequence[Rewrite]) -> bytes:
    lines = []
    for rewrite in made:
        name = rewrite.file.name
        end = "\t\n" if " " in name else "\n"
        old = "new file mode 100644\n--- /dev/null\n" if rewrite.is_new else f"--- a/{name}{end}"
        lines += [f"diff --git a/{name} b/{name}\n", old, f"+++ b/{name}{end}", *_hunks(rewrite)]
    return _encoded(lines)


def write(made: Sequence[Rewrite], folder: Path) -> None:
    """Into the user's own files: all of them, or none."""
    paths = [folder / rewrite.file.name for rewrite in made]
    try:
        before = [path.read_bytes() if path.exists() else None for path in paths]
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from None
    for rewrite, path, content in zip(made, paths, before, strict=True):
        if not rewrite.file.is_own or path.resolve() != path:
            raise BadInput(f"{rewrite.file.name} is a package's file or a link, and none of your own.")
        if content != (None if rewrite.is_new else _encoded(rewrite.file.real)):
            raise BadInput(f"{path} is no longer the file that was proven.")
    try:
        for rewrite, path in zip(made, paths, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(rewrite.content)
    except OSError as error:
        for path, content in zip(paths, before, strict=True):
            if path.is_file() and path.read_bytes() != content:
                path.unlink() if content is None else path.write_bytes(content)
        raise BadInput(f"Cannot write {error.filename}: {error.strerror}.") from None


def _opened(name: str, visible: VisibleSource, *, is_new: bool) -> File:
    if file := visible.read(name):
        return file
    if not is_new or visible.hides(name) or not _NEW_NAME.fullmatch(name):
        raise Unfit(f"An edit is to {name[:200]!r}, which is outside the shop's source.")
    return File(name, (), (), is_own=True)


def _changes(file: File, text: str) -> Iterator[_Change]:
    lines = text.removesuffix("\n").split("\n") if text else []
    ending = "\r\n" if file.real and file.real[0].endswith("\r\n") else "\n"
    for tag, start, end, first, last in SequenceMatcher(None, file.shown, lines, autojunk=False).get_opcodes():
        if tag == "equal":
            continue
        if start == len(file.real) > 0 and not file.real[-1].endswith("\n"):
            start, first = start - 1, first - 1  # that line gains an ending
        if any(map(file.is_masked, range(start, end))) or any(REDACTED in line for line in lines[first:last]):
            raise Unfit(
                f"An edit changes or moves a redacted line, near {file.name}:{start + 1}. Leave those as they are."
            )
        yield start, end, [line + ending for line in lines[first:last]]


def _hunks(rewrite: Rewrite) -> Iterator[str]:
    file, shift = rewrite.file, 0
    groups: list[list[_Change]] = []
    for change in rewrite.changes:
        gap = range(groups[-1][-1][1], change[0]) if groups else None
        if gap is not None and len(gap) <= 2 * _CONTEXT and not any(map(file.is_masked, gap)):
            groups[-1].append(change)
        else:
            groups.append([change])
    for group in groups:
        first = at = group[0][0] - _clear(file, range(group[0][0] - 1, -1, -1))
        last = group[-1][1] + _clear(file, range(group[-1][1], len(file.real)))
        body = []
        for start, end, added in (*group, (last, last, ())):
            body += [f" {line}" for line in file.real[at:start]] + [f"-{line}" for line in file.real[start:end]]
            body += [f"+{line}" for line in added]
            at = end
        old, new = (sum(line[0] != sign for line in body) for sign in "+-")
        yield f"@@ -{first + bool(old)},{old} +{first + shift + bool(new)},{new} @@\n"
        yield from (line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in body)
        shift += new - old


def _clear(file: File, outwards: range) -> int:
    """How many of these lines can be context."""
    near = outwards[:_CONTEXT]
    return next((count for count, index in enumerate(near) if file.is_masked(index)), len(near))


def _encoded(lines: Sequence[str]) -> bytes:
    return "".join(lines).encode(errors="surrogateescape")
