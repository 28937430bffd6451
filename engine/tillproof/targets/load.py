"""Finds a target and reads its file."""

import json
import re
import shlex
import tomllib
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from pydantic import ValidationError

from tillproof.core.wording import listed
from tillproof.errors import BadInput
from tillproof.machine import paths
from tillproof.targets import limits, mistakes
from tillproof.targets.schema import FORMAT, TargetFile

FILE_NAME = "tillproof.toml"
DEMO = "demo-node"
_STAND_INS = {
    "flow": {"begin": {"post": "/"}},
    "observe": {"orders": "select null as id, null as payment, null as status where false", "paid": "paid"},
}
# tomllib takes quadratic memory for a key of many parts.
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?m)^[ \t\[]*+(?:{_KEY_PART}\.[ \t]*+){{{limits.TARGET.depth + 1}}}")


@dataclass(frozen=True)
class Target:
    file: Path
    spec: TargetFile
    lacks: tuple[str, ...] = ()
    """The tables that the file must still be given. In `spec`, stand-ins fill their places."""

    @property
    def slug(self) -> str:
        """The name, fit for a folder."""
        return re.sub(r"[^A-Za-z0-9_-]+", "-", self.spec.name).strip("-")[:40] or "shop"


def bundled_names() -> list[str]:
    return sorted(file.parent.name for file in paths.bundled("fixtures").glob(f"*/{FILE_NAME}"))


def bundled_file(name: str) -> Path:
    return paths.bundled("fixtures", name, FILE_NAME)


def bundled(name: str) -> Target:
    """Whatever the current folder holds under that name."""
    return load(str(bundled_file(name)))


def load(given: str) -> Target:
    return _finished(unfinished(given))


def unfinished(given: str) -> Target:
    """It may be as `init` left it, with no more than it takes to start the shop."""
    file = _locate(given)
    return parse_unfinished(file, limits.read_text(file, limits.TARGET))


def parse(file: Path, text: str) -> Target:
    return _finished(parse_unfinished(file, text))


def what_is_lacking(target: Target) -> str:
    tables = listed([f"`{name}`" for name in target.lacks])
    folder = shlex.quote(str(target.file.parent if target.file.name == FILE_NAME else target.file))
    verb = "is" if len(target.lacks) == 1 else "are"
    return f"{tables} {verb} missing. Run `tillproof record {folder}`, which learns that from one purchase."


def _finished(target: Target) -> Target:
    if target.lacks:
        raise _wrong(target.file, [what_is_lacking(target)])
    return target


def parse_unfinished(file: Path, text: str) -> Target:
    limits.TARGET.check_size(file, len(text.encode(errors="replace")))
    if _LONG_KEY.search(text):
        limits.TARGET.check_depth(file, limits.TARGET.depth + 1)
    try:
        document = limits.parsed(file, text, tomllib.loads, limits.TARGET)
        json.dumps(document, default=str)  # refuses a number too long to print, as a message or a request would
    except ValueError as error:
        raise BadInput(f"{file} is not valid TOML: {error}.") from None
    if isinstance(found := document.get("format"), int) and found > FORMAT:
        raise BadInput(f"{file} has format {found}, and this tillproof reads format {FORMAT}. Upgrade tillproof.")
    lacks = tuple(name for name in _STAND_INS if name not in document)
    try:
        spec = TargetFile.model_validate(_STAND_INS | document)
    except ValidationError as error:
        raise _wrong(file, mistakes.of_schema(error, text)) from None
    except (RecursionError, OverflowError):
        raise BadInput(f"{file} has a regex or a JSONPath that nests or repeats too much. Make it simpler.") from None
    problems = chain(
        mistakes.of_adapter(spec, text), mistakes.of_placeholders(spec, text), mistakes.of_variants(spec, text)
    )
    if wrong := list(islice(problems, limits.MOST_PROBLEMS)):
        raise _wrong(file, wrong)
    return Target(file, spec, lacks)


def _wrong(file: Path, problems: list[str]) -> BadInput:
    return BadInput("\n  ".join([f"{file} needs a change:", *problems]))


def _locate(given: str) -> Path:
    path = Path(given).expanduser()
    for file in (path, path / FILE_NAME):
        if file.is_file():
            return file.absolute()
    if given in bundled_names():
        return bundled_file(given)
    if path.is_dir():
        raise BadInput(f"{path} has no {FILE_NAME}. `tillproof init` drafts one.")
    raise BadInput(f"{given!r} is not a file, a folder or a bundled target ({', '.join(bundled_names())}).")
