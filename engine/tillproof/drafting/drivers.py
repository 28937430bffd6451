"""The Postgres driver of a Python shop. SQLAlchemy takes it from the URL, and its default differs between versions."""

import re

from tillproof.drafting.survey import Survey

_BY_PREFERENCE = ("psycopg2", "psycopg", "pg8000", "asyncpg")
_NEEDS_A_PLAIN_URL = re.compile(r"""replace\([^)]*["']postgresql\+|(psycopg2?|asyncpg)\.(connect|create_pool)\(""")


def missing(survey: Survey) -> list[str]:
    """What to install for a shop that was written on SQLite, and can be pointed at Postgres."""
    is_portable = _uses_sqlalchemy(survey) or "django" in survey.dependencies
    return ["asyncpg" if _is_async(survey) else "psycopg2-binary"] if is_portable and not _listed(survey) else []


def url(survey: Survey) -> str:
    if not _uses_sqlalchemy(survey) or any(map(_NEEDS_A_PLAIN_URL.search, survey.code.values())):
        return "{db.url}"
    drivers = _listed(survey)
    if _is_async(survey):
        drivers = [one for one in ("asyncpg", "psycopg") if one in drivers] or ["asyncpg"]
    driver = drivers[0] if drivers else "psycopg2"
    return f"postgresql+{driver}://{{db.user}}:{{db.password}}@{{db.host}}:{{db.port}}/{{db.name}}"


def _listed(survey: Survey) -> list[str]:
    names = {re.sub(r"[-_]binary$", "", name) for name in survey.dependencies}
    return [driver for driver in _BY_PREFERENCE if driver in names]


def _uses_sqlalchemy(survey: Survey) -> bool:
    return survey.language == "python" and any(re.search("sqlalchemy|sqlmodel", name) for name in survey.dependencies)


def _is_async(survey: Survey) -> bool:
    return any("create_async_engine" in text for text in survey.code.values())
