"""Judges a name and its value: is that a secret?"""

import re

HINT = r"secret|pass|pw|token|credential|salt|pepper|hmac|key|auth|cookie|dsn|pin"
"""Every secret's name holds one of these, in some case."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SURE = re.compile(
    r"secret|passw(or)?d|passphrase|passcode|token(?!i[sz])|credential|hmac"
    r"|\b(db|pg|smtp|mail|admin|user|key)?(pass|pwd?)\b|\b(salt|pepper|auth|authorization|cookie|dsn|pin)$"
    r"|(api|access|private|priv|sign|signing|license|licence|encryption|cipher|aes|jwt|auth|app|master|webhook) ?key"
)
# These say something about a secret, and are not the secret.
_ABOUT = re.compile(
    r"\b(name|type|header|field|column|label|url|uri|endpoint|path|file|dir|sock|ttl|length|expiry|algorithm)$"
    r"|\b(idempotency|primary|foreign|sort|cache|public|publishable) key|^(old)?pwd$"
)
_ORDINARY_NAME = re.compile(
    r"\b(name|host|hostname|port|env|mode|level|currency|locale|lang|tz|timezone|driver|database|db|table|schema"
    r"|prefix|region|version|module|type|status|options)$"
)
_COMMON = {
    *("postgres", "password", "secret", "example", "localhost", "production", "development", "required", "bearer"),
    *("true", "false", "null", "none", "undefined", "string", "include", "same-origin", "sha256", "sha512", "utf-8"),
    *("token", "auth", "shop"),
}
_NO_VALUE = re.compile(r"[\^~<>= ]*v?\d+(\.[\dx*]+){1,3}([-+][\w.]+)?|\$\{?[A-Z_]+\}?|\{.*\}|<[a-z -]+>|[\W_]*")
_PLACE = re.compile(r"([a-z][a-z0-9+]*://[\w.:-]*|\.{0,2})(/[\w.-]*)*|[a-z0-9-]+(\.[a-z0-9-]+)*\.[a-z]{2,7}(:\d+)?")
_SIMULATED = re.compile(r"WH-|(cs_test|pi|ch|re|evt|pm|cus|txn|price|prod|in|sub)_3")


def _words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


def names_a_secret(name: str) -> bool:
    words = _words(name.rpartition(".")[2]) if name.lower() not in ("pwd", "oldpwd") else "password"
    is_constant_key = name.isupper() and re.search(r"keys?\b", words) is not None
    return (is_constant_key or _SURE.search(words) is not None) and not _ABOUT.search(words)


def may_name_a_secret(name: str) -> bool:
    """Code has many keys that open nothing."""
    words = _words(name.rpartition(".")[2])
    return re.search(r"keys?\b", words) is not None and not _ABOUT.search(words)


def is_no_value(value: str) -> bool:
    """A usual word, a version, or what stands for a value."""
    return value.lower() in _COMMON or _NO_VALUE.fullmatch(value) is not None


def is_place(value: str) -> bool:
    """A host, a path or a URL, with nothing in it that could let someone in."""
    return _PLACE.fullmatch(value) is not None and not any(looks_random(part, 16) for part in re.split(r"[/.]", value))


def is_word(value: str) -> bool:
    return len(value) < 12 and value.isalpha()


def is_opaque(value: str) -> bool:
    """Letters and digits in one piece, as no word or code has them."""
    pieces = re.findall(r"[A-Za-z0-9]{6,}", value)
    is_mixed = any(len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", piece)) >= 2 for piece in pieces)
    return is_mixed and len(value) >= 8 and not is_place(value) and not _SIMULATED.match(value)


def looks_random(value: str, shortest: int) -> bool:
    if len(value) < shortest or _SIMULATED.match(value) or not re.fullmatch(r"[\w+=-]+", value):
        return False
    if re.fullmatch(r"[0-9a-fA-F]+", value):
        return not value.isdigit() and not value.isalpha()
    is_unbroken = re.search(r"[A-Za-z0-9]{12}", value) is not None
    digits = sum(map(str.isdigit, value))
    is_mixed = value.lower() != value != value.upper()
    return is_unbroken and digits >= 3 and (is_mixed or len(value) >= 60 or value.isalnum())


def is_secret(name: str, value: str) -> bool:
    """For a setting among ordinary ones: a variable of the environment, a header, a field."""
    if is_no_value(value) or name in ("PWD", "OLDPWD"):
        return False
    if names_a_secret(name):
        return not ("/" in value and is_place(value))
    return looks_random(value, 20) or (may_name_a_secret(name) and is_opaque(value))


def is_private(name: str, value: str) -> bool:
    """For a setting in a place where secrets are kept. It is one unless it plainly is not."""
    if is_secret(name, value):
        return True
    is_plain = len(value) < 8 or is_word(value) or is_no_value(value) or is_place(value)
    is_login = re.search(r"\b(user ?name|login)$", _words(name)) is not None
    return not is_plain and (is_login or is_opaque(value) or not _ORDINARY_NAME.search(_words(name)))
