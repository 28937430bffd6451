"""Finds where a text holds secrets that nobody has told us of. Each function yields spans.

detect-secrets knows the issuers' formats, the usual keywords and what is random. Only its patterns and its arithmetic
are used: its `verify`, which would send a key to the issuer, is never reached. It reads one line at a time, and looks
for what to warn of, so the rules here add values that are laid out over lines, and find each secret's whole extent.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from string import ascii_lowercase, ascii_uppercase

from tillproof.redaction import settings

Span = tuple[int, int]

_WINDOW, _OVERLAP = 4000, 500
"""Some of the library's patterns take quadratic time on a long line."""
_LONGEST_LINE = 500
_SHORTEST_KEY = 12
_LOWER = str.maketrans(ascii_uppercase, ascii_lowercase)
"""One of the library's keyword rules knows only lower case."""

# In each, the group `value` is what goes; with none, the whole match does.
_FORMATS = tuple(
    map(
        re.compile,
        (
            r"""-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<value>(?:(?!-----END)[\w+/=\s\\'"`.,:*#|-]){20,20000})""",
            r"(?i)\b(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|shp(?:at|ss))_\w{8,}",
            r"\b(?:npm|hf)_[A-Za-z0-9]{30,}",
            r"(?i)\b(?:sk|glpat|xox[a-z]|pypi|key)-(?=[\w-]{0,200}\d|ant-|or-)[\w-]{16,}",
            r"(?i)\bAIza[\w-]{30,}|\bSG\.[\w-]{16,}\.[\w-]{16,}|\bA21AA[\w-]{20,}",
            r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
            r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<value>[\w/-]+)",
        ),
    )
)
_STRING = r"""[bru]?(?P<quote>\"\"\"|'''|["'`])(?P<value>(?:\\.|(?!(?P=quote))[^\n\\]){0,2000}?)(?P=quote)"""
_FRAMES = tuple(
    map(
        re.compile,
        (
            r"\b(?:Bearer|Basic) (?P<value>(?=[\w.~+/=-]*[\d=-])[\w.~+/=-]{8,}|[\w.~+/=-]{20,})",
            r"://[^\s:/@'\"]{0,100}:(?P<value>(?![$%{<])[^\s/'\"]{1,200})@",
            r"://(?P<value>[\w-]{16,200})@",
            # Calls whose last argument is a secret.
            r"(?:createHmac|hash_hmac|jwt\.(?:sign|verify|encode|decode)|\.login|new \\?PDO|BasicAuth|\bauth ?= ?)"
            rf"\((?:[^()]|\([^()]{{0,200}}\)){{1,300}}?,\s*{_STRING}\s*(?=\)|,\s*(?:[{{\[]|true|algorithm))",
        ),
    )
)

_HINT = re.compile(settings.HINT, re.IGNORECASE)
_NAME_BEFORE, _NAME_AFTER = re.compile(r"[\w-]{0,60}\Z"), re.compile(r"[\w-]{0,60}")
_GAP = r"(?:\s|\\\n|/\*[^*]{0,200}\*/|(?://|#)[^\n]{0,200}\n){0,200}+"
_WRAPPER = r"(?:(?:Buffer\.from|new TextEncoder\(\)\.encode|[\w.]{0,30}(?:64_?decode|fromhex|SecretStr|atob))\(|[(\[])"
_ASSIGNED = re.compile(
    r"""(?P<close>\\?["'`]?[\])]{0,2})(?: ?: ?[\w\[\]|. ]{1,40}?(?==))?[ \t]{0,80}\n?[ \t]{0,80}"""
    rf"(?P<sign>=>|[!=]==?|:=|\|\|=?|\?\?=?|\?:|or\b|[:=,(]){_GAP}(?P<wrapper>{_WRAPPER}{_GAP})?(?=[bru]?[\"'`]|<<<)"
)
_ONE_STRING = re.compile(_STRING)
_BLOCK = re.compile(
    r"""[bru]?(?P<quote>\"\"\"|'''|`)(?P<value>[\s\S]{1,5000}?)(?P=quote)"""
    r"""|<<<["']?(?P<end>\w+)["']?\n(?P<heredoc>[\s\S]{1,5000}?)\n\s*(?P=end)"""
)
_JOINED, _LISTED = re.compile(r"\s*[+.]\s*"), re.compile(r"\s*[+.,]?\s*")
_UNQUOTED = re.compile(r"""=(?P<value>(?=[A-Za-z+/_-]{0,200}\d)[\w+/=!@#-]{8,2000}+)(?![.(])""")
_LOOSE = re.compile(r"""\\?["']?[ \t]*(?P<sign>=>|[:=]|>)[ \t]*\\?["']?(?P<value>(?![$%{<\[])[^\s,;&"'<\\]{6,2000})""")
_BELOW = re.compile(r""":[ \t]*(?:[|>]-?)?\n[ \t]+(?P<value>[^\s"'#-][^\s:]{5,})[ \t]*(?=\n|\Z)""")
_FLAG = re.compile(r""" ["']?(?P<value>[^\s"'$-][^\s"']{5,})""")
_FALLBACK = re.compile(
    r"""(?:\benv(?:iron)?|_ENV|_SERVER|getenv|\bconfig)(?:\.get|\.setdefault)?(?:\??\.|[\[(]\s*["'])(?P<name>\w+)"""
    rf"""(?:["'][\])]?)?\s*(?:\|\|=?|\?\?=?|\?:|or\b|(?<=["']),(?:\s*default ?= ?)?)\s*{_STRING}"""
)

_RUN = re.compile(r"[A-Za-z0-9+_-]{24,}={0,2}")
_BASE64 = re.compile(r"(?<![\w./-])[A-Za-z0-9+/]{40,}={0,2}")

_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)*\.[A-Za-z]{2,}\b")
_OUR_BUYER = re.compile(r"(?:buyer(?:-\w+)?|forger|merchant)@example\.com")
_PHONE = re.compile(
    r"(?<![\w+])\+\d{1,3}[ -]?\(?\d{2,4}\)?(?:[ -]?\d{2,4}){2,4}\b|\b\d{3}-\d{2,3}-\d{4}\b|\(\d{3}\) \d{3}-\d{4}"
)
_ACCOUNT = re.compile(r"(?<![\w-])[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){4,7}(?: ?[A-Z0-9]{1,3})?\b")
_CARD = re.compile(r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d){10,15}(?![\w-])")


@dataclass(frozen=True)
class _Library:
    formats: tuple[re.Pattern[str], ...]
    by_keyword: Callable[[str], Iterator[str]]
    is_high_entropy: Callable[[str], bool]


@cache
def _library() -> _Library:
    # Imported late, since `--help` should not pay for it.
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
    from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString
    from detect_secrets.plugins.keyword import KeywordDetector

    plugins: list[type] = list(get_mapping_from_secret_type_to_class().values())
    # An address is no secret, and of a private key it finds only the heading.
    wanted = (plugin for plugin in plugins if plugin.__name__ not in ("IPPublicDetector", "PrivateKeyDetector"))
    entropy = Base64HighEntropyString()
    return _Library(
        tuple(pattern for plugin in wanted for pattern in getattr(plugin, "denylist", ())),
        KeywordDetector().analyze_string,
        lambda value: entropy.calculate_shannon_entropy(value) > entropy.entropy_limit,
    )


def formats(text: str) -> Iterator[Span]:
    """Keys that can be told by their shape, wherever they stand."""
    if len(text) < _SHORTEST_KEY:
        return
    for pattern in _FORMATS:
        yield from map(_value, pattern.finditer(text))
    for start in range(0, len(text), _WINDOW - _OVERLAP):
        for pattern in _library().formats:
            for found in pattern.finditer(text, start, start + _WINDOW):
                # A pattern's last group is either the secret, or only its prefix.
                last = found.lastindex or 0
                is_value = found.end() - found.end(last) <= 2 or found.start(last) > found.start()
                key = found[last if is_value else 0].strip("\"'=: \t\r\n")
                if re.search(r"\d", key) or key.startswith("AKIA"):
                    at = text.index(key, found.start(last if is_value else 0))
                    yield at, at + len(key)


def framed(text: str) -> Iterator[Span]:
    """Values in code that what stands around them shows to be secrets."""
    for pattern in _FRAMES:
        yield from (_value(found) for found in pattern.finditer(text) if _is_literal(found["value"], 1))
    for found in _FALLBACK.finditer(text):
        if _is_literal(found["value"]) and settings.is_private(found["name"], found["value"]):
            yield found.span("value")
    lines = set()
    for name, end in _names(text):
        yield from _assigned(text, name, end)
        if settings.names_a_secret(name):
            lines.add(text.rfind("\n", max(end - _LONGEST_LINE, 0), end) + 1)
            if found_bare := _UNQUOTED.match(text, end):
                yield found_bare.span("value")
    for start in lines:
        line = text[start : start + _LONGEST_LINE].partition("\n")[0].translate(_LOWER)
        for value in _library().by_keyword(line):
            at = start + line.rindex(value)
            if _is_literal(text[at : at + len(value)]) and not settings.is_word(value) and " " not in value:
                yield at, at + len(value)


def loose(text: str) -> Iterator[Span]:
    """Outside code, a name and a colon are enough."""
    for name, end in _names(text):
        # PASS is one of our verdicts.
        if not settings.names_a_secret(name) or (name == "PASS" and text[end : end + 1] == ":"):
            continue
        found = _LOOSE.match(text, end) or _BELOW.match(text, end)
        if found is None and name.startswith("--"):
            found = _FLAG.match(text, end)
        if found and not settings.is_no_value(found["value"]):
            yield found.span("value")


def random(text: str) -> Iterator[Span]:
    for found in _RUN.finditer(text):
        is_dense = settings.looks_random(found[0], 24) and _library().is_high_entropy(found[0])
        if is_dense or settings.looks_random(found[0], 32):
            yield found.span()
    for found in _BASE64.finditer(text):
        if re.search(r"\d", found[0]) and _library().is_high_entropy(found[0]):
            yield found.span()


def personal(text: str) -> Iterator[Span]:
    yield from (found.span() for found in _EMAIL.finditer(text) if not _OUR_BUYER.fullmatch(found[0]))
    yield from (found.span() for pattern in (_PHONE, _ACCOUNT) for found in pattern.finditer(text))
    yield from (found.span() for found in _CARD.finditer(text) if _passes_luhn(found[0]))


def _value(found: re.Match[str]) -> Span:
    return found.span("value" if "value" in found.re.groupindex else 0)


def _names(text: str) -> Iterator[tuple[str, int]]:
    """Those that might be a secret's, each with where it ends."""
    end = 0
    for hint in _HINT.finditer(text):
        if hint.start() >= end:
            before = _NAME_BEFORE.search(text, max(hint.start() - 60, 0), hint.start())
            after = _NAME_AFTER.match(text, hint.end())
            assert before and after
            end = after.end()
            yield text[before.start() : end], end


def _assigned(text: str, name: str, end: int) -> Iterator[Span]:
    found = _ASSIGNED.match(text, end)
    if found is None or (found["sign"] == "," and not re.fullmatch(r"[\"']", found["close"])):
        return
    if found["sign"] == ":" and text.startswith(('"""', "'''"), found.end()):
        return  # a docstring, under a signature
    # A call or a list may only be naming a field, but `define` names a constant.
    is_sure = settings.names_a_secret(name) and found["sign"] != "(" and (found["sign"] != "," or name.isupper())
    if not is_sure and not settings.names_a_secret(name) and not settings.may_name_a_secret(name):
        return
    for start, stop in _strings(text, found.end(), _LISTED if found["wrapper"] else _JOINED):
        value = text[start:stop]
        is_setter = re.match(r"(?i)set|with", name) is not None and not settings.is_word(value)
        if _is_literal(value) and (is_sure or is_setter or settings.is_opaque(value)):
            yield start, stop


def _strings(text: str, at: int, joint: re.Pattern[str]) -> Iterator[Span]:
    """The string that starts here, and those that are joined to it."""
    if block := _BLOCK.match(text, at):
        yield block.span("value" if block["quote"] else "heredoc")
        return
    while found := _ONE_STRING.match(text, at):
        yield found.span("value")
        if not (gap := joint.match(text, found.end())):
            return
        at = gap.end()


def _is_literal(value: str, shortest: int = 4) -> bool:
    """And not a place, or a template for a value."""
    is_template = re.search(r"\$\{|\{\$?[\w.\[\]'\"()>-]*\}|%\(?\w*\)?s\b|^\$[a-z_]\w*$|^(Bearer|Basic) $", value)
    is_place = "/" in value and settings.is_place(value)
    return len(value) >= shortest and not (is_template or is_place or settings.is_no_value(value))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
