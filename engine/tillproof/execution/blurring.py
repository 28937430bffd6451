"""Takes out of a stored value what differs between two runs that did the same: ids, tokens and times.

To leave too much in only keeps two runs apart. To take too much out could merge them, so words and counts stay.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime

from tillproof.steps.clock import DAY, MINUTE, SECOND

WEEKS = 27 * DAY
"""Less than any month."""

_NAMES_A_KEY = re.compile(r"(^|[\W_])(?i:id|no|nr)s?$|[a-z]I[dD]s?$|(?i:number)$")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d(:?\d\d)?)?")
_WORD = re.compile(r"[\w+/=%-]+")
_SHORTEST_TOKEN = 12
_A_MONTH = 365 * DAY / 12


class Blur:
    def __init__(self, began: int, names: Mapping[str, str], *, is_old: bool = False) -> None:
        """`began` is the run's first moment. `names` says which is which of the ids that the engine gave out."""
        self.is_old = is_old
        """The run has lasted for weeks, so a time that is far from its start may be near at hand."""
        self._began, self._names = began, names
        self._known = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)")

    def cell(self, column: str, text: str) -> str:
        if text.startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                return self._json(column, json.loads(text))
        if _NUMBER.fullmatch(text):
            return "#" if _NAMES_A_KEY.search(column) else self._number(text)
        known = [self._names[name] for name in self._known.findall(text)]
        times = [self._written_time(found[0]) for found in _TIME.finditer(text)]
        words = _WORD.sub(_blurred_word, _TIME.sub("#", self._known.sub("#", text)))
        return " ".join([words, *known, *times])

    def _json(self, key: str, value: object) -> str:
        if isinstance(value, dict):
            return repr(sorted((self.cell("id", name), self._json(name, inner)) for name, inner in value.items()))
        if isinstance(value, list):
            return repr([self._json(key, inner) for inner in value])
        return self.cell(key, str(value))

    def _number(self, text: str) -> str:
        for unit in (SECOND, 1):
            if abs(float(text) * unit - self._began) < 400 * DAY:
                return self._time(int(float(text) * unit))
        return text

    def _written_time(self, text: str) -> str:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return text
        return self._time(int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * SECOND))

    def _time(self, moment: int) -> str:
        """A lease of five minutes is not one of an hour. Months and years differ in length."""
        later = moment - self._began
        if later < 0:
            return "before the run"
        return f"minute {later // MINUTE}" if later < WEEKS or self.is_old else f"month {round(later / _A_MONTH)}"


def _blurred_word(found: re.Match[str]) -> str:
    word = found[0]
    if len(word) < _SHORTEST_TOKEN:
        return "#" if re.search(r"\d", word) else word
    # Of words, only a random one changes its case again and again.
    return "#" if re.search(r"\d", word) or len(re.findall(r"[a-z][A-Z]", word)) > 3 else word
