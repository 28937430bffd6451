"""Tags the statements of PyMySQL, mysqlclient and aiomysql."""

import os

from tillproof_preload import hooks, statements


def install() -> None:
    tagged = statements.tagging(int(os.environ["TILLPROOF_MYSQL_PORT"]), lambda connection: connection.thread_id())
    for driver in ("pymysql.connections", "aiomysql.connection"):
        hooks.around(f"{driver}:Connection._execute_command", tagged)
    for name in ("query", "commit", "rollback", "autocommit"):
        hooks.around(f"MySQLdb.connections:Connection.{name}", tagged)
