"""What a statement's text says about it, read by Postgres's own scanner and parser.

A label is that text with `?` for each literal, and no comments. Findings store labels, so their form must not change.
"""

import re
import string
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from pglast import parser

_Options = ParamSpec("_Options")
_Answer = TypeVar("_Answer")
_OfText = Callable[Concatenate[str, _Options], _Answer]

_LONGEST_CACHED = 1 << 15
_LONGEST_COMMAND = 32
_LONGEST_NAME_BYTES = 63
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
# A label keeps a number's point, base and exponent, as in `.?` and `?e10`.
_DIGITS = re.compile(r"\b\d+(?:\.\d+)?", re.ASCII)
# Frameworks number their savepoints and cursors by thread or by count.
_NUMBERED = re.compile(r'(?i)\b(savepoint |rollback to |release |declare |close |fetch \w+ \? from )"?[a-z_]*\d\w*"?')

_OPENS = ("begin", "start transaction", "savepoint", "release")
_WRITES = {"insert", "update", "delete", "merge", "share", "into", "nextval", "setval", "pg_notify"}
_ASKS_ABOUT_SESSION = tuple(
    f"select {schema}{function}("
    for schema in ("", "pg_catalog.")
    for function in ("set_config", "current_setting", "current_schema", "version")
)


class Token(NamedTuple):
    shown: str
    """How it reads in a label. Spaces and comments read as one space."""
    name: str = ""
    """Of a table, a column or a keyword, as the catalog would have it."""
    literal: str = ""
    """A number, or what stands between a string's quotes."""
    is_reserved: bool = False
    """A keyword, such as ORDER, that names a table only after a schema's name."""


def _cached(function: _OfText[_Options, _Answer]) -> _OfText[_Options, _Answer]:
    """Shops repeat their statements. A long one is not kept."""
    cached = cast("_OfText[_Options, _Answer]", lru_cache(maxsize=4096)(function))

    def answer(text: str, /, *args: _Options.args, **kwargs: _Options.kwargs) -> _Answer:
        return (cached if len(text) <= _LONGEST_CACHED else function)(text, *args, **kwargs)

    return answer


@_cached
def normalised(sql: str, *, backslashes: bool = False) -> str:
    """The label, which reads the same in every run."""
    label = "".join(token.shown for token in tokens(sql, backslashes=backslashes))
    return _NUMBERED.sub(r"\1?", label.strip(" "))


@_cached
def literals(sql: str) -> frozenset[str]:
    return frozenset(token.literal for token in tokens(sql) if token.literal)


@_cached
def names(sql: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(token.name for token in tokens(sql) if token.name))


def tables(sql: str, known: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name in _identifiers(sql) if name in known)


@_cached
def _identifiers(sql: str) -> tuple[str, ...]:
    pairs = pairwise([Token(""), *(token for token in tokens(sql) if token.shown != " ")])
    found = (token.name for before, token in pairs if token.name and (before.shown == "." or not token.is_reserved))
    return tuple(dict.fromkeys(found))


@_cached
def only_reads(label: str) -> bool:
    """By its text. A function or a view that it names may still write."""
    if _starts_with(label.lstrip("("), "select", "with"):
        is_harmless = not any(name in _WRITES or "advisory" in name for name in map(str.lower, names(label)))
    else:
        is_harmless = _starts_with(label, *_OPENS)
    return is_harmless and _is_single(label) and _parses(label)


def only_locks(label: str) -> bool:
    """By its text it changes no row, as SELECT FOR UPDATE changes none."""
    return _starts_with(label, "select") and "into" not in names(label) and _is_single(label)


def changes_rows(label: str) -> bool:
    return _starts_with(label, "with", "insert", "update", "delete", "merge") and _is_single(label)


def only_ends(label: str) -> bool:
    return _starts_with(label, "commit", "end", "rollback", "abort") and _is_single(label)


def only_brackets(label: str) -> bool:
    return _starts_with(label, "begin", "rollback", "savepoint", "release") and _is_single(label)


@_cached
def is_housekeeping(label: str) -> bool:
    """A pool sends these to open or check a connection. As steps, they would differ between warm and cold pools."""
    if not _is_single(label):
        return False
    if _starts_with(label, "set", "show", "reset", "discard", "deallocate"):
        return not _starts_with(label, "set constraints")
    if not _starts_with(label, "select", "with"):
        return label == ";"
    words = [word for word in _words(label) if word not in ("pg_catalog", ".")]
    if "from" in words:
        return ("from", "pg_type") in pairwise(words)
    return label.lower() in ("select ?", "select ?;") or label.lower().startswith(_ASKS_ABOUT_SESSION)


def can_fail(label: str) -> bool:
    return bool(label) and not _starts_with(label, *_OPENS, "rollback", "abort", "listen")


def commits(label: str) -> bool:
    return _starts_with(label, "commit", "end")


@_cached
def _words(label: str) -> tuple[str, ...]:
    return tuple(token.shown.lower() for token in tokens(label) if token.shown != " ")


def _starts_with(label: str, *commands: str) -> bool:
    """A command is one keyword or two."""
    first_two = _words(label[:_LONGEST_COMMAND])[:2]
    return bool(first_two) and (first_two[0] in commands or " ".join(first_two) in commands)


def _is_single(label: str) -> bool:
    return ";" not in label[:-1]


def _parses(label: str) -> bool:
    """Each `?` stood for a value, or for a savepoint's name. A type's length, as in varchar(?), must be a number."""
    if "\0" in label or re.search(r"[-+/*]{100}", label):  # the parser stops at one, and is quadratic in the other
        return False
    for filler in ("$1", "name"):
        with suppress(parser.ParseError):
            parser.split(_as_ascii(label.replace("(?)", "(1)").replace("?", filler)))
            return True
    return False


def tokens(sql: str, *, backslashes: bool = False, in_body: bool = False) -> Iterator[Token]:
    """`backslashes` escape in every string, as they do where standard_conforming_strings is off."""
    found = [token for token in _scanned(sql, backslashes) if token.name not in ("SQL_COMMENT", "C_COMMENT")]
    end = 0
    for place, (start, last, kind, keyword) in enumerate(found):
        if start > end:
            yield Token(" ")
        end = last + 1
        text = sql[start:end]
        if kind in ("SCONST", "USCONST", "BCONST", "XCONST"):
            before = [token.name for token in found[max(place - 3, 0) : place]]
            yield from _string(text, before, backslashes, in_body)
        elif kind == "FCONST" or text[0] in string.digits:
            yield Token(_DIGITS.sub("?", text), literal=text)
        elif kind == "UIDENT":
            clause = found[place + 1 : place + 3]
            has_escape = [token.name for token in clause] == ["UESCAPE", "SCONST"]
            yield Token(text, _unescaped(sql[start : clause[1].end + 1] if has_escape else text))
        elif kind == "IDENT" or keyword != "NO_KEYWORD":
            yield Token(text, _folded(text), is_reserved=keyword == "RESERVED_KEYWORD")
        else:
            yield Token(text)
    if end < len(sql):
        yield Token(" ")


def _string(text: str, before: list[str], backslashes: bool, in_body: bool) -> Iterator[Token]:
    """`before` holds the kinds of the last three tokens."""
    if before[-2:] == ["UIDENT", "UESCAPE"]:
        yield Token(text)  # it is part of the name
    elif not text.startswith("$"):
        prefix, _, rest = text.partition("'")
        yield Token(f"{prefix}?", literal=rest[:-1])
    else:
        quote = text[: text.index("$", 1) + 1]
        inside = text[len(quote) : -len(quote)]
        # The body of a DO or of a function names tables, though it is written as a string.
        if not in_body and (before[-1:] in (["DO"], ["AS"]) or before[:2] == ["DO", "LANGUAGE"]):
            yield from (Token(quote), *tokens(inside, backslashes=backslashes, in_body=True), Token(quote))
        else:
            yield Token("?", literal=inside)


def _folded(written: str) -> str:
    name = written[1:-1].replace('""', '"') if written.startswith('"') else written.translate(_ASCII_LOWER)
    return name.encode(errors="replace")[:_LONGEST_NAME_BYTES].decode(errors="ignore")


def _unescaped(written: str) -> str:
    """A name such as U&"d\\0061ta", which only the parser decodes."""
    with suppress(parser.ParseError, UnicodeError):
        if len(written) < 1000:
            query: Any = parser.parse_sql(f"table {written}")[0].stmt
            return str(query.fromClause[0].relname)
    return ""


def _scanned(sql: str, backslashes: bool) -> list[parser.Token]:
    """Scans a copy with the same tokens in the same places, less what the scanner would refuse or be slow on."""
    text = _as_ascii(sql).replace("\\\\", ",,")
    if backslashes:
        text = text.replace("\\'", ",,")
    text = re.sub(r"\\(?!')|[\0+<>=~!@#%^|`?]", ",", text)  # escapes, NULs and operators
    text = re.sub(r"(?<![\w$.])\d(?=\d*[A-Za-z_])", "_", text)  # a number that runs into a word
    # The scanner is quadratic in comments that open with no space between them.
    if any(run.count("/*") > 100 for run in re.findall(r"[-/*&]{200,}", text)):
        return _only_words(text, 0)
    try:
        return parser.scan(text)
    except parser.ParseError as error:
        with suppress(parser.ParseError):
            return _only_words(text, error.args[1] or 0)
        return _only_words(text, 0)


def _only_words(text: str, start: int) -> list[parser.Token]:
    """Postgres refuses this statement, but it is still a step. From `start` on, nothing opens a string or comment."""
    plain = dict.fromkeys(string.punctuation.replace("_", "").replace(";", ""), ",") | dict.fromkeys(string.digits, "_")
    return parser.scan(text[:start] + text[start:].translate(str.maketrans(plain)))


def _as_ascii(sql: str) -> str:
    """To Postgres every other character is a letter. pglast takes quadratic time to find their places."""
    return re.sub(r"[^\0-\x7f]", "_", sql)
