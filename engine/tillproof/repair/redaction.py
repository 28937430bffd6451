"""Takes secrets and people's details out of text. Lines keep their numbers."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

MARK = "[REDACTED]"

_KEYS = r"(?:api|access|private|signing|license|encryption|auth|app)[_-]?key"
_WORDS = rf"secret|passw(?:or)?d|passphrase|pwd|token|credential|salt|{_KEYS}"
_QUOTED = r"""(["'`])(?P<value>(?![/$#{<]|https?:)(?:(?!\1)[^\n{]){6,500})\1"""
_NAME = rf"(?i:{_WORDS})\w{{0,20}}"
_SECRET_NAME = re.compile(r"(?i)key|secret|token|pass|credential|salt|authorization|cookie|dsn|_pwd")
_COMMON = {"postgres", "password", "secret", "example", "localhost", "production", "development", "required", "bearer"}
_SHORTEST = 6

# In each, the group `value` is what goes; with none, the whole match does.
_PATTERNS = tuple(
    map(
        re.compile,
        (
            r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?P<value>[\s\S]{20,20000}?)(?=-----END|\Z)",
            r"(?i)\b(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|shp(?:at|ss))_\w{8,}",
            r"\b(?:npm|hf)_[A-Za-z0-9]{30,}",
            r"(?i)\b(?:sk|glpat|xox[a-z]|pypi|key)-(?=[\w-]*\d|ant-|or-)[\w-]{16,}",
            r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bAIza[\w-]{30,}|\bSG\.[\w-]{16,}\.[\w-]{16,}|\bA21AA[\w-]{20,}",
            r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
            r"\b(?:Bearer|Basic) (?P<value>(?=[\w.~+/=-]*[\d=-])[\w.~+/=-]{8,}|[\w.~+/=-]{20,})",
            r"://[^\s:/@'\"]{0,100}:(?P<value>(?![$%{<])[^\s/'\"]{1,200})@",
            r"(?:hooks\.slack\.com/services|discord\.com/api/webhooks)/(?P<value>[\w/-]+)",
            rf"""{_NAME}["'\])]{{0,2}}(?:: ?\w+)? ?(?:=>|[:=]|\|\||\?\?|or) ?b?{_QUOTED}""",
            rf"""["'][A-Z_]*(?:{_WORDS.upper()})[A-Z_]*["'], ?{_QUOTED}""",
            rf"{_NAME}=(?P<value>(?=[A-Za-z+/_-]*\d)[\w+/=!@#-]{{8,}})(?![\w.(])",
            r"(?<![\w.+-])[\w.+-]{1,64}@[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)*\.[A-Za-z]{2,}\b",
            r"(?<![\w+])\+\d{1,3}[ -]?\(?\d{2,4}\)?(?:[ -]?\d{2,4}){2,4}\b",
            r"\b\d{3}-\d{2,3}-\d{4}\b|\(\d{3}\) \d{3}-\d{4}",
            r"\b[A-Z]{2}\d{2}(?: ?[A-Z0-9]{4}){4,7}(?: ?[A-Z0-9]{1,3})?\b",
        ),
    )
)
# Outside code, a name and a colon are enough.
_LOOSE = re.compile(rf"""{_NAME}["']? ?[:=] ?(?P<value>(?![$%{{<"'\[])[^\s,;&]{{6,}})""")
_CARD = re.compile(r"(?<![\w.-])[2-6]\d{3}(?:[ -]?\d){10,15}(?![\w-])")
_RUN = re.compile(r"[A-Za-z0-9+_=-]{32,}")
_SIMULATED = ("cs_test_3", "pi_3", "WH-")


def is_secret(name: str, value: str) -> bool:
    """For a setting, such as an environment variable."""
    return bool(_SECRET_NAME.search(name)) or _looks_random(value, 20)


def secrets_in(text: str) -> Iterator[str]:
    """Those that a file shows to be secrets, and that a log might then print bare."""
    for pattern in _PATTERNS:
        for found in pattern.finditer(text) if "value" in pattern.groupindex else ():
            yield from (
                line.strip() for line in found["value"].splitlines() if len(line) >= 12 or re.search(r"\d", line)
            )


class Redactor:
    def __init__(self, known: Iterable[str] = ()) -> None:
        lines = {line.strip() for value in known for line in value.splitlines()}
        values = sorted((line for line in lines if len(line) >= _SHORTEST and line.lower() not in _COMMON), key=len)
        # A secret that is a plain word must not be cut out of longer ones.
        spelt = (
            rf"\b{value}\b" if value.isalpha() and len(value) < 12 else re.escape(value) for value in reversed(values)
        )
        self._known = re.compile("|".join(spelt) or r"(?!)", re.IGNORECASE)
        self.text = lru_cache(maxsize=20_000)(self._text)

    def code(self, text: str) -> str:
        text = self._known.sub(MARK, text)
        for pattern in _PATTERNS:
            text = pattern.sub(_masked, text)
        text = _CARD.sub(lambda found: MARK if _passes_luhn(found[0]) else found[0], text)
        return _RUN.sub(lambda found: MARK if _looks_random(found[0], 32) else found[0], text)

    def _text(self, text: str) -> str:
        """Logs, rows and settings."""
        return _LOOSE.sub(_masked, self.code(text))


def _masked(found: re.Match[str]) -> str:
    if "value" not in found.re.groupindex:
        return MARK
    if found["value"].lower() in _COMMON:
        return found[0]
    before, after = found.string[found.start() : found.start("value")], found.string[found.end("value") : found.end()]
    return before + "\n".join(MARK if line.strip() else line for line in found["value"].split("\n")) + after


def _looks_random(value: str, shortest: int) -> bool:
    if len(value) < shortest or value.startswith(_SIMULATED) or not re.fullmatch(r"[\w+=-]+", value):
        return False
    digits = sum(map(str.isdigit, value))
    is_mixed = digits >= 3 and value.lower() != value != value.upper()
    return is_mixed or (digits > 0 and (len(value) >= 60 or bool(re.fullmatch(r"[0-9a-fA-F]{40,}", value))))


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
