"""What the text of a statement says about it. A label is that text without its literals and comments."""

import re
from collections.abc import Iterator
from functools import lru_cache

from tillproof.services.postgres import lexer

_LONGEST_REMEMBERED = 1 << 15
# Frameworks number their savepoints and cursors by thread or by count.
_NUMBERED = re.compile(r'(?i)\b(savepoint |rollback to |release |declare |close |fetch \w+ \? from )"?[a-z_]*\d\w*"?')
_OPENS = re.compile(r"(?i)(begin|start transaction|savepoint|release)\b[^;]*;?$")
_OPENS_OR_UNDOES = re.compile(r"(?i)(begin|start transaction|savepoint|release|rollback|abort|listen)\b")
_WRITES = re.compile(r"(?i)\b(insert|update|delete|merge|share|into|nextval|setval|pg_notify)\b|advisory|;.")
_HOUSEKEEPING = re.compile(r"(?i)((set|show|reset|discard|deallocate)\b(?! constraints)[^;]*|select \?|);?")
_ASKS_ABOUT_POSTGRES = re.compile(
    r"(?i)select (pg_catalog\.)?(set_config|current_setting|current_schema|version)\((?!.* from )[^;]*;?"
    r"|(select|with)\b(?>[^;]* from (pg_catalog\.)?pg_type\b)[^;]*;?"
)


def normalised(sql: str, *, backslashes: bool = False) -> str:
    """Without literals and comments, so that it reads the same in every run."""
    parts = [" "]
    for token in lexer.tokens(sql, backslashes=backslashes):
        if token.shown != " " or parts[-1] != " ":
            parts.append(token.shown)
    return _NUMBERED.sub(r"\1?", "".join(parts).strip(" "))


def _values(sql: str, kind: lexer.Kind) -> Iterator[str]:
    return (token.value for token in lexer.tokens(sql) if token.kind is kind)


def literals(sql: str) -> set[str]:
    return set(_values(sql, lexer.Kind.LITERAL)) - {""}


def names(sql: str) -> tuple[str, ...]:
    return _remembered_names(sql) if len(sql) <= _LONGEST_REMEMBERED else _names(sql)


def _names(sql: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_values(sql, lexer.Kind.NAME)))


_remembered_names = lru_cache(maxsize=4096)(_names)


def tables(sql: str, known: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name in names(sql) if name in known)


def only_reads(label: str) -> bool:
    """By its text. A function or a view that it names may still write."""
    return bool(_OPENS.match(label)) or bool(re.match(r"(?i)\(*(select|with)\b", label) and not _WRITES.search(label))


def only_brackets(label: str) -> bool:
    return re.fullmatch(r"(?i)(begin|rollback|savepoint|release)\b[^;]*;?", label) is not None


def is_housekeeping(label: str) -> bool:
    """A pool sends these to open or check a connection. As steps, they would differ between warm and cold pools."""
    return bool(label) and any(form.fullmatch(label) for form in (_HOUSEKEEPING, _ASKS_ABOUT_POSTGRES))


def can_fail(label: str) -> bool:
    return bool(label) and not _OPENS_OR_UNDOES.match(label)


def commits(label: str) -> bool:
    return re.match(r"(?i)(commit|end)\b", label) is not None
