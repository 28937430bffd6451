"""A shop's database, and a Python shop's driver. SQLAlchemy takes that from the URL, and its default differs."""

import re

from tillproof.drafting.survey import Survey

_BY_PREFERENCE = ("psycopg2", "psycopg", "pg8000", "asyncpg")
_NEEDS_A_PLAIN_URL = re.compile(r"""replace\([^)]*["']postgresql\+|(psycopg2?|asyncpg)\.(connect|create_pool)\(""")
_MYSQL_DRIVERS = {"pymysql": "pymysql", "mysqlclient": "mysqldb", "mysql-connector-python": "mysqlconnector"}
"""Each with SQLAlchemy's name for it."""
POSTGRES = r"pg|postgres|psycopg.*|asyncpg|pg8000|@prisma/adapter-pg|ext-(pdo_)?pgsql"
_MYSQL = r"(py|aio|flask-)?mysql[\w-]*|mariadb|@prisma/adapter-mariadb|ext-(pdo_mysql|mysqli)"
_OPENS_MYSQL = re.compile(
    r"""new \\?mysqli\b|\bmysqli_connect\(|["']mysql:(host|dbname)="""
    r"""|provider\s*=\s*"mysql"|^DB_CONNECTION=(mysql|mariadb)""",
    re.MULTILINE,
)


def is_on_mysql(survey: Survey) -> bool:
    """A shop that can also run on Postgres is left there."""
    if any(re.fullmatch(POSTGRES, name) for name in survey.dependencies):
        return False
    has_driver = any(re.fullmatch(_MYSQL, name) for name in survey.dependencies)
    return has_driver or any(map(_OPENS_MYSQL.search, survey.texts.values()))


def missing(survey: Survey) -> list[str]:
    """What to install for a shop that was written on SQLite, and can be pointed at Postgres."""
    is_portable = (_uses_sqlalchemy(survey) or "django" in survey.dependencies) and not is_on_mysql(survey)
    return ["asyncpg" if _is_async(survey) else "psycopg2-binary"] if is_portable and not _listed(survey) else []


def url(survey: Survey) -> str:
    if not _uses_sqlalchemy(survey) or any(map(_NEEDS_A_PLAIN_URL.search, survey.code.values())):
        return "{db.url}"
    login = "{db.user}:{db.password}@{db.host}:{db.port}/{db.name}"
    if is_on_mysql(survey):
        listed = (driver for name, driver in _MYSQL_DRIVERS.items() if name in survey.dependencies)
        return f"mysql+{'aiomysql' if _is_async(survey) else next(listed, 'pymysql')}://{login}"
    drivers = _listed(survey)
    if _is_async(survey):
        drivers = [one for one in ("asyncpg", "psycopg") if one in drivers] or ["asyncpg"]
    driver = drivers[0] if drivers else "psycopg2"
    return f"postgresql+{driver}://{login}"


def _listed(survey: Survey) -> list[str]:
    names = {re.sub(r"[-_]binary$", "", name) for name in survey.dependencies}
    return [driver for driver in _BY_PREFERENCE if driver in names]


def _uses_sqlalchemy(survey: Survey) -> bool:
    return survey.language == "python" and any(re.search("sqlalchemy|sqlmodel", name) for name in survey.dependencies)


def _is_async(survey: Survey) -> bool:
    return any("create_async_engine" in text for text in survey.code.values())
