"""The environment variables that a shop reads, and what the sandbox has for each."""

import re

from tillproof.drafting.survey import Survey
from tillproof.providers.registry import PROVIDERS

_READ = re.compile(
    r"""(?:process\.env\.|(?:process\.env|environ|_ENV)\[['"]|(?:environ\.get|getenv|\benv(?:\.\w+)?|\bconfig)\(\s*['"])"""
    r"""([A-Z][A-Z0-9_]+)['"]?(\]?\s*(?:\?\?|\|\||,))?"""
)
_DESTRUCTURED = re.compile(r"{([^{}]*)}\s*=\s*process\.env\b")
_DB = r"(DATABASE|DB|PG|POSTGRES(QL)?)_?"
_VALUES = (
    (rf"(\w+_)?{_DB}(URL|URI|DSN|CONNECTION_STRING)", "{db.url}"),
    (rf"{_DB}HOST(NAME)?", "{db.host}"),
    (rf"{_DB}PORT", "{db.port}"),
    (rf"{_DB}(NAME|DATABASE|DB)", "{db.name}"),
    (rf"{_DB}USER(NAME)?", "{db.user}"),
    (rf"{_DB}PASS(WORD)?", "{db.password}"),
    ("DB_CONNECTION", "pgsql"),
    (r"((APP|HTTP|SERVER)_)?PORT", "{port}"),
    (r"((APP|BASE|SITE|SHOP|PUBLIC|FRONTEND)_)+URL|DOMAIN", "{shop.url}"),
    (r"(SMTP|E?MAIL(ER)?)_(URL|DSN)", "smtp://{smtp.host}:{smtp.port}"),
    (r"(SMTP|E?MAIL)_(HOST|SERVER)", "{smtp.host}"),
    (r"(SMTP|E?MAIL)_PORT", "{smtp.port}"),
)
_SERVICES = {
    "Redis": r"redis",
    "MySQL": r"mysql|mariadb",
    "MongoDB": r"mongo",
    "SQLite": r"sqlite",
    "RabbitMQ": r"amqp|pika",
}
_MANIFESTS = ("package.json", "composer.json", "requirements.txt", "pyproject.toml")


def of(survey: Survey, provider: str) -> tuple[dict[str, str], list[str]]:
    """Those that have a value here, and those that have neither that nor a default."""
    reads = [found for text in survey.texts.values() for found in _READ.findall(text)]
    groups = (group for text in survey.code.values() for group in _DESTRUCTURED.findall(text))
    reads += [found for group in groups for found in re.findall(r"(?:^|,)\s*([A-Z][A-Z0-9_]+)[\w\s:]*(=)?", group)]
    values = dict(_VALUES)
    for name, definition in PROVIDERS.items():
        variables = definition.signs.variables
        values |= variables if name == provider else dict.fromkeys(variables, "unused")
    known = {}
    for name in sorted({name for name, _ in reads}):
        if value := next((value for pattern, value in values.items() if re.fullmatch(pattern, name)), None):
            known[name] = value
    return known, sorted({name for name, default in reads if not default} - {*known, "NODE_ENV"})


def other_services(survey: Survey) -> list[str]:
    needs = " ".join(survey.texts.get(name, "") for name in _MANIFESTS).lower()
    return [name for name, sign in _SERVICES.items() if re.search(sign, needs)]
