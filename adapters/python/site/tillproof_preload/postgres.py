"""Tags the statements of Postgres's drivers."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

from tillproof_preload import context, hooks, statements

_tagging = partial(statements.tagging, int(os.environ["TILLPROOF_DB_PORT"]))
_PSYCOPG2 = ("execute", "executemany", "callproc", "copy_from", "copy_to", "copy_expert")
_ASYNCPG = (
    *("execute", "executemany", "fetch", "fetchval", "fetchrow", "fetchmany", "prepare"),
    *("copy_from_query", "copy_from_table", "copy_to_table", "copy_records_to_table"),
)


def install() -> None:
    # Every operation of psycopg 3 is a generator that it hands to `wait`.
    for kind in ("psycopg.connection:Connection", "psycopg.connection_async:AsyncConnection"):
        hooks.around(f"{kind}.wait", _tagging(lambda connection: connection.pgconn.backend_pid))
    hooks.when_loaded("psycopg.waiting", _wait_in_python)
    for name in _PSYCOPG2:
        hooks.around(f"psycopg2:extensions.cursor.{name}", _tagging(lambda cursor: cursor.connection.info.backend_pid))
    for name in ("commit", "rollback"):
        hooks.around(f"psycopg2:extensions.connection.{name}", _tagging(lambda connection: connection.info.backend_pid))
    for name in _ASYNCPG:
        hooks.around(f"asyncpg.connection:Connection.{name}", _tagging(lambda connection: connection.get_server_pid()))
        hooks.around(f"asyncpg.prepared_stmt:PreparedStatement.{name}", _tagging(_of_asyncpg))
    for name in ("_bind_exec", "_bind", "_exec"):
        hooks.around(f"asyncpg.cursor:BaseCursor.{name}", _tagging(_of_asyncpg))
    hooks.around("sqlalchemy.pool.base:_ConnectionRecord._ConnectionRecord__connect", _connecting)


def _connecting(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """SQLAlchemy looks a new connection over in a transaction, which a warm pool would not repeat."""
    token = context.is_connecting.set(True)
    try:
        return original(*args, **kwargs)
    finally:
        context.is_connecting.reset(token)


def _of_asyncpg(resource: Any) -> int:
    return int(resource._connection.get_server_pid())


def _wait_in_python(waiting: Any) -> None:
    """Its wait in C would time out on real time."""
    waiting.wait = waiting.wait_selector
