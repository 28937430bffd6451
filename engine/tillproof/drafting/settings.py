"""The environment variables that a shop reads, and what the sandbox has for each."""

import re
from dataclasses import dataclass

from tillproof.drafting import drivers, prices, reach
from tillproof.drafting.survey import Survey
from tillproof.providers.registry import PROVIDERS
from tillproof.targets import templates

_NAME = r"([A-Z][A-Z0-9_]+)"
_READS = (
    re.compile(rf"""(?:process\.env\.|(?:process\.env|environ|_ENV)\[['"]){_NAME}['"]?\]?(\s*(?:\?\?|\|\|))?"""),
    re.compile(rf"""(?:environ\.get|getenv|\benv(?:\.\w+)?|\bconfig)\(\s*['"]{_NAME}['"](\s*,|\)\s*(?:\?:|or\b))?"""),
)
"""Each gives the name, and what follows it if that is a default."""
_DESTRUCTURED = re.compile(r"{([^{}]*)}\s*=\s*process\.env\b")
_SETTINGS_CLASS = re.compile(r"(?m)^class \w+\(BaseSettings\):\n((?:[ \t].*\n?|\n)*)")
_FIELD = re.compile(r"(?m)^    (?!model_config)(\w+) *:[^=\n]*(=)?")
"""pydantic reads each from the variable of that name."""
_DB = r"(DATABASE|DB|PG|POSTGRES(QL)?|MYSQL|MARIADB)_?"
_OWN_SITE = r"(APP|BASE|ROOT|(WEB)?SITE|WEB|SHOP|STORE|PUBLIC|(FRONT|BACK)_?END|CLIENT|SERVER|\w*AUTH)"
_VALUES = (
    (rf"(\w+_)?{_DB}(URL|URI|DSN|CONNECTION_STRING)", "{db.url}"),
    (rf"{_DB}HOST(NAME)?", "{db.host}"),
    (rf"{_DB}PORT", "{db.port}"),
    (rf"{_DB}(NAME|DATABASE|DB)", "{db.name}"),
    (rf"{_DB}USER(NAME)?", "{db.user}"),
    (rf"{_DB}PASS(WORD)?", "{db.password}"),
    ("DB_CONNECTION", "pgsql"),
    (r"((APP|HTTP|SERVER)_)?PORT", "{port}"),
    (rf"(NEXT_PUBLIC_)?({_OWN_SITE}_)*(URL|DOMAIN)", "{shop.url}"),
    (r"DIRECT_URL|(PG|POSTGRES(QL)?)_?CONN(ECTION)?", "{db.url}"),
    ("LOG_CHANNEL", "stderr"),
    ("AUTH_TRUST_HOST", "true"),
    (r"(SMTP|E?MAIL(ER)?)_(URL|DSN)", "smtp://{smtp.host}:{smtp.port}"),
    (r"(SMTP|E?MAIL)_(HOST|SERVER)", "{smtp.host}"),
    (r"(SMTP|E?MAIL)_PORT", "{smtp.port}"),
)
_PLAIN = re.compile(
    r"PORT|DATABASE_URL|(PG|DB_|POSTGRES_)[A-Z]+|SMTP_[A-Z]+|LOG_CHANNEL"
    r"|(NEXT_PUBLIC_)?(STRIPE_(SECRET_KEY|PUBLISHABLE_KEY|WEBHOOK_SECRET)|PAYPAL_(CLIENT_ID|(CLIENT_)?SECRET|WEBHOOK_ID))"
)
"""Names that mean one thing in every shop."""
_SECRET = re.compile(r"SECRET|KEY|TOKEN|SALT|PASS")
_ABOUT_A_SECRET = re.compile(r"EXPIR|LIFETIME|TTL|AGE$|SECONDS|MINUTES|HOURS|DAYS|ROUNDS|ALGORITHM|LENGTH|URL$")
_IF_NO_EXAMPLE = {r"(JWT|\w*TOKEN)_(EXPIRES_IN|EXPIRES?|LIFETIME)": "30d", r"\w*(SUCCESS|CANCEL)_URL": "{shop.url}/"}
_REDIS = re.compile(r"REDIS_UR[LI]")
"""Many shops do without Redis when this is empty."""
_WITH_REDIS = (
    (r"(\w+_)?REDIS_(\w+_)?(UR[LI]|DSN|LOCATION)|(CELERY_)?(BROKER_URL|RESULT_BACKEND)", "{redis.url}"),
    (r"(\w+_)?REDIS_HOST(NAME)?", "{redis.host}"),
    (r"(\w+_)?REDIS_PORT", "{redis.port}"),
    (r"(\w+_)?REDIS_(PASS(WORD)?|USER(NAME)?)", ""),
)
_OWN_PAGE = re.compile(r"https?://(?:localhost|127\.0\.0\.1)(?::\d+)?(/[^\s@]*)?")
_MADE_UP = "made-up-by-tillproof-for-testing"
"""32 characters, as some ciphers ask."""
_EXAMPLE = re.compile(
    r"""(?m)^(?:export )?([A-Z][A-Z0-9_]+) *= *["']?([\w.@-]*|http[^\s"']*)["']? *(?:#.*)?$|^([A-Z][A-Z0-9_]+) *="""
)
_READ_BY_FRAMEWORKS = {
    "next-auth": ("AUTH_SECRET", "AUTH_TRUST_HOST", "NEXTAUTH_SECRET", "NEXTAUTH_URL"),
    "better-auth": ("BETTER_AUTH_SECRET", "BETTER_AUTH_URL"),
}


@dataclass(frozen=True)
class Settings:
    sure: dict[str, str]
    guessed: dict[str, str]
    unknown: list[str]
    """Those that have neither a value here nor a default."""
    prices: list[str]
    """The ids among the guesses."""


def of(survey: Survey, provider: str) -> Settings:
    examples = {
        name or other: value
        for file, text in survey.texts.items()
        if re.search(r"\.(example|sample|template|dist|env)$", file)
        for name, value, other in _EXAMPLE.findall(text)
    }
    reads = [found for text in survey.texts.values() for read in _READS for found in read.findall(text)]
    groups = (group for text in survey.code.values() for group in _DESTRUCTURED.findall(text))
    reads += [found for group in groups for found in re.findall(r"(?:^|,)\s*([A-Z][A-Z0-9_]+)[\w\s:]*(=)?", group)]
    reads += [
        (name, "") for package, names in _READ_BY_FRAMEWORKS.items() if package in survey.dependencies for name in names
    ]
    classes = (body for text in survey.code.values() for body in _SETTINGS_CLASS.findall(text))
    reads += [(name.upper(), default) for body in classes for name, default in _FIELD.findall(body)]
    needed = {name for name, default in reads if not default} | (examples.keys() - {name for name, _ in reads})
    patterns = dict((*(_WITH_REDIS if reach.uses_redis(survey) else ()), *_VALUES))
    patterns |= {"DB_CONNECTION": "mysql"} if drivers.is_on_mysql(survey) else {}
    for name, definition in PROVIDERS.items():
        variables = definition.signs.variables
        patterns |= variables if name == provider else dict.fromkeys(variables, "unused")
    known = {}
    ids = prices.in_variables((name for name in sorted(needed) if not examples.get(name, "").isdigit()), provider)
    for name in sorted({*examples, *(name for name, _ in reads)} - {"NODE_ENV"}):
        value = next((value for pattern, value in patterns.items() if re.fullmatch(pattern, name)), ids.get(name))
        if value is None and name in needed:
            value = _guess(name, examples.get(name, ""))
        if value or _REDIS.fullmatch(name):
            known[name] = drivers.url(survey) if value == "{db.url}" else value or ""
    sure = {name: value for name, value in known.items() if _PLAIN.fullmatch(name) and value != examples.get(name)}
    guessed = {name: value for name, value in known.items() if name not in sure}
    return Settings(
        sure, guessed, sorted(needed - {*known, "NODE_ENV"}), [one for one in ids.values() if one in known.values()]
    )


def _guess(name: str, example: str) -> str | None:
    """An example file may hold a real secret, in an address too, so none is copied from it."""
    if _SECRET.search(name) and not _ABOUT_A_SECRET.search(name):
        return _MADE_UP
    if page := _OWN_PAGE.fullmatch(example):
        return "{shop.url}" + templates.literal(page[1] or "")
    usual = (value for pattern, value in _IF_NO_EXAMPLE.items() if re.fullmatch(pattern, name))
    return example if example and "/" not in example else next(usual, None)
