"""Made-up values in place of secrets, for a copy of a shop that must still run."""

import re
from collections.abc import Iterable
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

# Hexadecimal stays hexadecimal.
_KINDS = (digits, "abcdef", "ABCDEF", ascii_lowercase[6:], ascii_uppercase[6:])
# Code may check a key's prefix, and an escape must stay one.
_KEPT = re.compile(r"^(?:[sr]k_(?:live|test)_|whsec_|Bearer |Basic |[a-z+]+://)|\\.|%[0-9A-Fa-f]{2}|(?P<other>.)")


class StandIns:
    """A secret gets the same one wherever it stands, of the same length and shape."""

    def __init__(self, secrets: Iterable[str], random: Random) -> None:
        self._random = random
        self._made: dict[str, str] = {}
        # The shortest first, so that a password and a URL that holds it still agree.
        for secret in sorted(set(secrets), key=len):
            parts = re.split(f"({self._pattern()})", secret)
            self._made[secret] = "".join(self._made.get(part) or _KEPT.sub(self._another, part) for part in parts)
        self._secrets = re.compile(self._pattern())

    def put_in(self, text: str) -> str:
        return self._secrets.sub(lambda found: self._made[found[0]], text)

    def _pattern(self) -> str:
        spelt = (
            rf"(?<![A-Za-z0-9]){re.escape(secret)}(?![A-Za-z0-9])" if len(secret) < 12 else re.escape(secret)
            for secret in reversed(self._made)
        )
        return "|".join(spelt) or "(?!)"

    def _another(self, found: re.Match[str]) -> str:
        kind = next((kind for kind in _KINDS if found["other"] and found[0] in kind), None)
        return self._random.choice(kind) if kind else found[0]
