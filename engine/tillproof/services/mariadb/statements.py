"""What the text of one of MySQL's statements says about it. A label is that text with `?` for each literal."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from tillproof.services.mariadb.replies import Result

_LONGEST_CACHED = 1 << 13


def _scanner(string: str) -> re.Pattern[str]:
    # The server runs what a comment holds if it opens with /*! or /*M!, so only its brackets are left out.
    return re.compile(
        rf"""(?P<space>(?:\s+|/\*M?!\d*|\*/(?!\*)|/\*.*?(?:\*/|\Z)|(?:\#|--(?=\s|\Z))[^\n]*)++)
        |(?P<string>[xXbBnN]?{string.replace("Q", "'")}|{string.replace("Q", '"')})
        |(?P<quoted>`(?:[^`]+|``)*+`?)
        |(?P<number>(?:0x[\da-fA-F]++|\d++(?:\.\d*+)?(?:[eE][-+]?\d++)?)(?![\w$]))
        |(?P<word>[\w$\x80-\U0010ffff]+)
        |(?P<sign>.)""",
        re.VERBOSE | re.DOTALL | re.ASCII,
    )


_SCANNERS = {True: _scanner(r"Q(?:[^Q\\]+|\\.|QQ)*+Q?"), False: _scanner(r"Q(?:[^Q]+|QQ)*+Q?")}
# Frameworks number their savepoints by thread or by count.
_NUMBERED = re.compile(r"(?i)\b(savepoint |rollback to )`?[a-z_]*\d\w*`?")
_NAMED_LOCKS = frozenset({"get_lock", "release_lock", "release_all_locks", "is_free_lock", "is_used_lock"})
_LOCKING = frozenset({"update", "share"})
_OTHER_EFFECTS = frozenset({"into", "nextval", "setval", "next"})
_ABOUT_THE_SESSION = frozenset({"version", "database", "connection_id", "convert_tz"})
_VERBS = {"replace": "INSERT", "start": "BEGIN"}


class Token(NamedTuple):
    shown: str
    """How it reads in a label. Spaces and comments read as one space."""
    name: str = ""
    """Of a table, a column or a keyword, in lower case."""
    literal: str | None = None
    is_number: bool = False


def tokens(sql: str, *, backslashes: bool = True) -> Sequence[Token]:
    """`backslashes` escape in strings, unless the session has NO_BACKSLASH_ESCAPES."""
    return (_tokens if len(sql) <= _LONGEST_CACHED else _tokens.__wrapped__)(sql, backslashes)


@lru_cache(maxsize=4096)
def _tokens(sql: str, backslashes: bool) -> tuple[Token, ...]:
    return tuple(_token(match.lastgroup, match[0]) for match in _SCANNERS[backslashes].finditer(sql))


def _token(kind: str | None, text: str) -> Token:
    if kind == "string" and text[0] == '"' and re.fullmatch(r'"\w+"', text):
        return Token("?", text[1:-1].lower(), text[1:-1])  # with ANSI_QUOTES it is a name
    if kind == "string":
        return Token("?", literal=text[1:-1] if text[0] in "'\"" else text)
    if kind == "number":
        return Token("?", literal=text, is_number=True)
    if kind == "quoted":
        return Token(text, text[1:-1].replace("``", "`").lower())
    return Token(" ") if kind == "space" else Token(text, text.lower() if kind == "word" else "")


def normalised(sql: str, *, backslashes: bool = True) -> str:
    """The label, which reads the same in every run."""
    return _NUMBERED.sub(r"\1?", "".join(token.shown for token in tokens(sql, backslashes=backslashes)).strip())


def split(sql: str) -> Iterator[str]:
    """At each semicolon that stands between statements."""
    start = 0
    for match in _SCANNERS[True].finditer(sql):
        if match[0] == ";":
            yield sql[start : match.start()]
            start = match.end()
    yield sql[start:]


def literals(sql: str) -> frozenset[str]:
    return frozenset(token.literal for token in tokens(sql) if token.literal)


def names(sql: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(token.name for token in tokens(sql) if token.name))


def tables(sql: str, known: frozenset[str]) -> tuple[str, ...]:
    return tuple(name for name in names(sql) if name in known)


def verb(label: str) -> str:
    """Its first word. Empty if it holds several statements."""
    return "" if ";" in label.rstrip("; ") else _first_word(label)


def _first_word(label: str) -> str:
    found = re.match(r"[ (]*([A-Za-z]+)", label)
    return found[1].lower() if found else ""


def is_query(label: str) -> bool:
    """By its text it changes no row, though it may take locks."""
    return verb(label) in ("select", "with") and _OTHER_EFFECTS.isdisjoint(names(label))


def uses_named_locks(label: str) -> bool:
    return not _NAMED_LOCKS.isdisjoint(names(label))


def only_reads(label: str) -> bool:
    """By its text. A function or a view that it names may still write."""
    return is_query(label) and _LOCKING.isdisjoint(names(label)) and not uses_named_locks(label)


def changes_rows(label: str) -> bool:
    return verb(label) in ("insert", "replace", "update", "delete")


def begins(label: str) -> bool:
    return verb(label) in ("begin", "start")


def only_brackets(label: str) -> bool:
    return begins(label) or verb(label) in ("commit", "rollback", "savepoint", "release")


def is_housekeeping(label: str, *, is_idle: bool) -> bool:
    """A pool sends these to open or check a connection. As steps, they would differ between warm and cold pools."""
    words = set(names(label))
    match verb(label):
        case "show" | "use" | "describe" | "desc":
            return True
        case "set":
            commits = "autocommit" in words and not is_idle
            return not commits and words.isdisjoint({"select", "statement", *_NAMED_LOCKS})
        case "select" if "from" not in words and only_reads(label):
            return "@@" in label or not words.isdisjoint(_ABOUT_THE_SESSION) or label.lower().rstrip(";") == "select ?"
    return False


def can_fail(label: str) -> bool:
    return verb(label) == "commit" or not (only_brackets(label) or verb(label) in ("set", "unlock"))


def outcomes(label: str, results: Sequence[Result]) -> tuple[str, ...]:
    """In the words that the engine has for every database, such as `UPDATE 1`."""
    verbs = [_first_word(part) for part in label.split(";")][: len(results)]
    return tuple(_outcome(word or "", result) for word, result in zip_longest(verbs, results) if result)


def _outcome(word: str, result: Result) -> str:
    said = _VERBS.get(word, word.upper())
    if result.error:
        return f"ERROR {result.error}"
    if said == "INSERT":
        return f"INSERT 0 {result.rows}"
    if said in ("UPDATE", "DELETE"):
        return f"{said} {result.rows}"
    return f"SELECT {result.rows}" if result.has_rows else said or "OK"
