"""Cuts SQL into tokens as Postgres does, so that no literal or comment hides a name, or passes for one."""

import re
import string
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple


class Kind(Enum):
    NAME = auto()
    LITERAL = auto()
    SPACE = auto()
    """Comments too."""
    MARK = auto()


class Token(NamedTuple):
    kind: Kind
    shown: str
    """How it reads in a label."""
    value: str = ""
    """A name as the catalog has it, or what stands between a literal's quotes."""


_SPACE = Token(Kind.SPACE, " ")
_LONGEST_NAME = 63
"""Bytes. Postgres cuts off the rest."""
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

# Possessive, so that a long literal takes no memory for backtracking. In Python 3.11.2, a possessive repeat keeps
# half of a turn that failed, unless the turn is atomic.
_LETTER = r"A-Za-z_\x80-\U0010ffff"
_GAP = r"(?:(?>\s++|--[^\n\r]*+))"
_QUOTED = r'(?:(?>"[^"]*+"))++'
_PLAIN = r"(?:(?>'[^']*+'))++"
_PIECE = r"'(?:(?>[^'\\]++|\\.))*+'"
# A string goes on in the next line that starts with a quote, and keeps its escapes there.
_ESCAPED = rf"{_PIECE}(?:(?>(?:[ \t\f\v]*+(?:--[^\n\r]*+)?[\n\r]{_GAP}*+)?{_PIECE}))*+"
_TOKENS = rf"""(?P<space>{_GAP}++)
             | (?P<text>[Ee]{_ESCAPED} | (?:[BbXx]|[Uu]&){_PLAIN} | [Nn]?ORDINARY)
             | (?P<unicode>[Uu]&(?P<coded>{_QUOTED}) (?:{_GAP}*+(?i:uescape){_GAP}*+'(?P<escape>[^'])')?)
             | (?P<word>[{_LETTER}][{_LETTER}0-9$]*+ | \$\d++)
             | (?P<quoted>{_QUOTED})
             | (?P<number>\d++(?:\.\d++)?)
             | (?P<comment>/\*)
             | (?P<dollars>\$(?:[{_LETTER}][{_LETTER}0-9]*+)?\$)
             | ."""
_STANDARD, _WITH_BACKSLASHES = (
    re.compile(_TOKENS.replace("ORDINARY", form), re.VERBOSE | re.DOTALL | re.ASCII) for form in (_PLAIN, _ESCAPED)
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")


def tokens(sql: str, *, backslashes: bool = False, in_body: bool = False) -> Iterator[Token]:
    """`backslashes` escape in every string, as they do where standard_conforming_strings is off."""
    pattern = _WITH_BACKSLASHES if backslashes else _STANDARD
    # Postgres refuses a statement that leaves something open. To look for each later end would take quadratic time.
    at, all_closed = 0, True
    before = earlier = latest = ""
    while match := pattern.match(sql, at):
        form, text, at = match.lastgroup, match[0], match.end()
        if form == "space":
            yield _SPACE
            continue
        if form in ("comment", "dollars") and all_closed:
            end = _end_of_comment(sql, at) if form == "comment" else sql.find(text, at)
            all_closed = end >= 0
        if form == "comment" and all_closed:
            token, at = _SPACE, end
        elif form == "dollars" and all_closed:
            inside, at = sql[at:end], end + len(text)
            token = Token(Kind.LITERAL, "?", inside)
            if not in_body and _code_follows(before, earlier, latest):
                yield (token := Token(Kind.MARK, text))
                yield from tokens(inside, backslashes=backslashes, in_body=True)
        elif form == "unicode":
            token = _name(text, _decoded(_unquoted(match["coded"]), match["escape"] or "\\"))
        else:
            token = (_remembered_token if form != "text" and len(text) <= _LONGEST_NAME else _token)(form, text)
        if token is not _SPACE:
            before, earlier, latest = earlier, latest, token.shown
        yield token


def _token(form: str | None, text: str) -> Token:
    match form:
        case "word":
            return _name(text, text.translate(_ASCII_LOWER))
        case "quoted":
            return _name(text, _unquoted(text))
        case "number":
            return Token(Kind.LITERAL, "?", text)
        case "text":
            quote = text.index("'")
            return Token(Kind.LITERAL, f"{text[:quote]}?", text[quote + 1 : -1])
    return Token(Kind.MARK, text)


_remembered_token = lru_cache(maxsize=4096)(_token)


def _name(shown: str, name: str) -> Token:
    kept = name[:_LONGEST_NAME].encode(errors="replace")[:_LONGEST_NAME]
    return Token(Kind.NAME, shown, kept.decode(errors="ignore"))


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"')


def _decoded(name: str, escape: str) -> str:
    def character(code: re.Match[str]) -> str:
        return escape if code[1] == escape else chr(int(code[1], 16))

    codes = r"(?ia){0}({0}|[0-9a-f]{{4}}|\+(?:0[0-9a-f]|10)[0-9a-f]{{4}})".format(re.escape(escape))
    # By way of UTF-16, which joins surrogate pairs.
    return re.sub(codes, character, name).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _end_of_comment(sql: str, start: int) -> int:
    """Comments nest. Gives -1 if this one never closes."""
    depth = 1
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return -1


def _code_follows(before: str, earlier: str, latest: str) -> bool:
    """Given the last three tokens. The body of a DO or of a function names tables, though it is written as a string."""
    return latest.lower() in ("do", "as") or (before.lower(), earlier.lower()) == ("do", "language")
