"""Takes secrets and people's details out of text. Lines keep their numbers."""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from urllib.parse import quote, quote_plus, unquote

from tillproof.core.wording import REDACTED
from tillproof.redaction import key_files, scanner, settings
from tillproof.redaction.scanner import Span

_SHORTEST, _SHORTEST_MIXED = 6, 4
_REMEMBERED = 20_000
# What code calls a key or a password is often a column's name, or a message about that field.
_ORDINARY = re.compile(r"[a-z]+(_[a-z]+)+|[A-Z]+(_[A-Z]+)+|[A-Z][a-z]+( [a-z]+){2,}[.!]?")


class Redactor:
    """There are three strengths, since a guess that is harmless in a log would damage an id or a statement."""

    def __init__(self, known: Iterable[str] = (), spared: Iterable[str] = ()) -> None:
        """`spared` are values that look secret and are not."""
        self._known: set[str] = set()
        self._spared = set(spared)
        self.name = lru_cache(_REMEMBERED)(self._name)
        self.text = lru_cache(_REMEMBERED)(self._text)
        self.learn(known)

    def learn(self, values: Iterable[str]) -> None:
        """From now on these go wherever they stand."""
        lines = {line.strip() for value in values for line in re.split(r"\n|\\n(?=\S{16})", value)} - self._spared
        self._known |= {spelling for line in lines if _is_telling(line) for spelling in _spellings(line)}
        self._words = _any_of(value for value in self._known if settings.is_word(value))
        self._values = _any_of(value for value in self._known if not settings.is_word(value))
        self.name.cache_clear()
        self.text.cache_clear()

    def spare(self, value: str) -> None:
        """An id may look random. It stays, unless it is known for a secret."""
        if len(value) > 10 and self.name(value) == value != self.text(value):
            self._spared.add(value)

    def in_name(self, text: str) -> list[Span]:
        """Only what is sure: known values that are more than a word, and the formats of keys."""
        known = (found.span() for found in self._values.finditer(text))
        return self._merged(text, chain(known, self._cut_short(text), scanner.formats(text)))

    def in_setting(self, text: str, named: Iterable[Span]) -> list[Span]:
        """Those, and the parts that the setting's name shows to be secret."""
        return self._merged(text, chain(named, self.in_name(text), scanner.framed(text)))

    def in_code(self, text: str) -> list[Span]:
        words = (found.span() for found in self._words.finditer(text))
        return self._merged(text, chain(self.in_name(text), words, scanner.framed(text), scanner.random(text)))

    def in_file(self, name: str, text: str) -> list[Span]:
        if name.endswith(key_files.CODE):
            return self.in_code(text)
        return self._merged(text, chain(self.in_code(text), scanner.loose(text)))

    def code(self, text: str) -> str:
        return self._masked(text, self.in_code(text))

    def file(self, name: str, text: str) -> str:
        return self._masked(text, self.in_file(name, text))

    def _name(self, text: str) -> str:
        """Ids, statuses and steps' labels, by which runs are judged and replayed."""
        return _without(text, self.in_name(text))

    def _text(self, text: str) -> str:
        """Logs, messages and settings."""
        return self.file("", text)

    def _masked(self, text: str, secrets: list[Span]) -> str:
        return _without(text, self._merged(text, chain(secrets, scanner.personal(text))))

    def _cut_short(self, text: str) -> Iterator[Span]:
        """A long line is shortened before we see it, perhaps in the middle of a secret."""
        for cut in re.finditer(r"(?m)(?<=\S)\.\.\.$", text):
            for value in self._known:
                start = text.rfind(value[:_SHORTEST], max(cut.start() - len(value), 0), cut.start())
                if start >= 0 and value.startswith(text[start : cut.start()]):
                    yield start, cut.start()

    def _merged(self, text: str, spans: Iterable[Span]) -> list[Span]:
        merged: list[Span] = []
        for start, end in sorted(spans):
            if text[start:end] in self._spared or not text[start:end].replace(REDACTED, "").strip():
                continue
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged


def secrets_in(name: str, text: str) -> Iterator[str]:
    """Those that a file shows to be secrets, and that a log might then print bare."""
    spans = list(scanner.framed(text))
    if not name.endswith(key_files.CODE):
        spans += scanner.loose(text)
    if "PRIVATE KEY" in text:
        spans += scanner.formats(text)
    for line in (line.strip() for start, end in spans for line in text[start:end].splitlines()):
        if not settings.is_word(line) and not _ORDINARY.fullmatch(line) and len(line) >= _SHORTEST:
            yield line
    if key_files.is_key_file(name):
        yield from key_files.secrets_in(name, text)


def _is_telling(value: str) -> bool:
    """A shorter one would turn up by chance."""
    is_mixed = re.search(r"\d", value) is not None and re.search(r"[A-Za-z]", value) is not None
    is_long = len(value) >= (_SHORTEST_MIXED if is_mixed else _SHORTEST)
    return is_long and not settings.is_no_value(value) and not value.startswith("-----") and REDACTED not in value


def _spellings(value: str) -> set[str]:
    """As a log may have it: in a URL, in JSON, or in a header."""
    raw = value.encode(errors="replace")
    encoded = base64.b64encode(raw).decode().rstrip("=")
    spellings = {quote(raw, safe=""), quote_plus(raw), unquote(value), json.dumps(value)[1:-1], encoded}
    return {value, *(spelling for spelling in spellings if len(spelling) >= 8)}


def _any_of(values: Iterable[str]) -> re.Pattern[str]:
    # A short secret must not be cut out of a longer word or an id.
    spelt = (
        rf"(?<![A-Za-z0-9]){re.escape(value)}(?![A-Za-z0-9])"
        if len(value) < 8 or settings.is_word(value)
        else re.escape(value)
        for value in sorted(values, key=len, reverse=True)
    )
    return re.compile("|".join(spelt) or r"(?!)", re.IGNORECASE)


def _without(text: str, spans: list[Span]) -> str:
    parts, at = [], 0
    for start, end in spans:
        lines = text[start:end].split("\n")
        parts += [text[at:start], "\n".join(REDACTED if line.strip() else line for line in lines)]
        at = end
    return "".join([*parts, text[at:]])
