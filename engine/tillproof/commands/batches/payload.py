"""What a cluster's worker is sent of a target: its file and its source, with no secret in either."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import SystemRandom

from tillproof.errors import BadInput
from tillproof.redaction import key_files, scanner, settings
from tillproof.redaction.redactor import Redactor
from tillproof.redaction.stand_ins import StandIns
from tillproof.targets import dependencies, secrets, source
from tillproof.targets.load import Target

_WORD = re.compile(r"[A-Za-z_]+|\d{1,5}")


@dataclass(frozen=True)
class Payload:
    files: dict[Path, bytes | None]
    """By whole path, so that the target file finds its source where it says. None is a folder or a link."""
    altered: tuple[str, ...]
    """The files that are left out, or have stand-ins for their secrets."""


def of(target: Target) -> Payload | None:
    """None if its secrets cannot be taken out."""
    if Path(target.spec.source.path).is_absolute():
        raise BadInput("For a cluster, source.path must be relative to the target file.")
    folder = Path(os.path.normpath(target.file.parent / target.spec.source.path))
    names = [] if target.spec.source.git else source.files_of(target, source.locate(target, folder))
    withheld = source.withheld(folder, names)
    texts = {target.file: _read(target.file)}
    files: dict[Path, bytes | None] = {}
    for name in names:
        path = folder / name
        if name in withheld and key_files.is_env_file(name) and path.is_file():
            texts[path] = _without_comments(_read(path))  # its plain settings decide what the shop does
        elif name not in withheld and (path.is_symlink() or path.is_dir()):
            files[path] = None
        elif name not in withheld:
            texts[path] = _read(path)
    if any(_is_unreadable(path, text) for path, text in texts.items()):
        return None

    redactor = secrets.redactor()
    redactor.learn(secrets.of_target_file(target.spec) if target.spec.source.git else secrets.of_target(target, folder))
    found = {
        secret
        for path, text in texts.items()
        for secret in _secrets(target, Path(os.path.relpath(path, folder)), text, redactor)
    }
    for word in filter(_WORD.fullmatch, found):
        # A password that is also a table's or a function's name cannot be changed without changing the code.
        outside_a_value = re.compile(rf"(?m)(?<![A-Za-z0-9\"'`=]){word}(?![A-Za-z0-9]|$)|(?<![A-Za-z0-9]){word}[_.(]")
        if any(outside_a_value.search(text) for text in texts.values()):
            return None
    stand_ins = StandIns(found, SystemRandom())

    altered = {folder / name for name in withheld}
    for path, text in texts.items():
        sent = stand_ins.put_in(text)
        files[path] = sent.encode(errors="surrogateescape")
        if sent != text:
            altered.add(path)
    return Payload(files, tuple(sorted(os.path.relpath(path, target.file.parent) for path in altered)))


def _is_unreadable(file: Path, text: str) -> bool:
    """It is text in a wider encoding than UTF-8, in which no secret would be found."""
    has_wide_mark = text.startswith(("\udcff\udcfe", "\udcfe\udcff"))
    return has_wide_mark or ("\0" in text and (file.suffix in secrets.SCANNED or key_files.is_env_file(file)))


def _secrets(target: Target, name: Path, text: str, redactor: Redactor) -> Iterator[str]:
    is_own = not dependencies.owns(target.spec.adapter, str(name)) and "\0" not in text
    is_settings = name.name == target.file.name or key_files.is_env_file(name)
    if is_own and (is_settings or name.suffix in key_files.CODE):
        spans = redactor.in_code(text)
    else:
        # A lock file is full of digests, and data of random bytes. The shop needs both as they are.
        spans = redactor.in_name(text)
        guesses = [*scanner.framed(text), *scanner.loose(text)] if is_own else []
        spans += [(a, b) for a, b in guesses if name.suffix in secrets.SCANNED or not _WORD.fullmatch(text[a:b])]
    yield from (line.strip() for start, end in spans for line in text[start:end].splitlines() if line.strip())
    if name.name == target.file.name:
        yield from (
            part for _, key, value in secrets.settings_of(target.spec) for part in secrets.secret_parts(key, value)
        )
    elif is_settings and not key_files.is_sample(name):
        yield from (value for key, value in key_files.env_settings(text) if settings.is_secret(key, value))


def _read(file: Path) -> str:
    try:
        return file.read_bytes().decode(errors="surrogateescape")
    except OSError as error:
        raise BadInput(f"Cannot read {file}: {error.strerror}.") from None


def _without_comments(text: str) -> str:
    """An old key is often kept in one."""
    return re.sub(r"""(?m)^[ \t]*#.*|[ \t]+#[^"'\n]*$""", "", text)
