"""A throwaway database in the Postgres that PGHOST, PGPORT, PGUSER and PGPASSWORD name. It needs psycopg."""

import os
import socket
from typing import Any

import psycopg
from psycopg.rows import dict_row

HOST, PORT = os.environ.get("PGHOST", "127.0.0.1"), int(os.environ.get("PGPORT", "5432"))
ENCRYPTION_REQUESTS = (bytes.fromhex("0000000804d2162f"), bytes.fromhex("0000000804d21630"))


class Database:
    scheme = "postgresql"
    user, password = os.environ.get("PGUSER", "postgres"), os.environ.get("PGPASSWORD", "")

    def __init__(self, name: str) -> None:
        login: dict[str, Any] = {"host": HOST, "port": PORT, "user": self.user, "password": self.password}
        self.name = name
        self.admin = psycopg.connect(dbname="postgres", autocommit=True, **login)
        self.admin.execute(f"CREATE DATABASE {name}")
        self.connection = psycopg.connect(dbname=name, row_factory=dict_row, autocommit=True, **login)

    def drop(self) -> None:
        with self.admin:
            self.connection.close()
            self.admin.execute(f"DROP DATABASE {self.name} WITH (FORCE)")

    def rows(self, sql: str) -> list[dict[str, Any]]:
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def has_waiter(self) -> bool:
        return bool(self.rows("SELECT 1 FROM pg_locks WHERE NOT granted"))

    def dial(self, shop: socket.socket) -> socket.socket:
        """A connection for the shop's. It is kept from using TLS, which would hide its statements."""
        while shop.recv(8, socket.MSG_PEEK) in ENCRYPTION_REQUESTS:
            shop.recv(8)
            shop.sendall(b"N")
        server = socket.socket(socket.AF_UNIX if HOST.startswith("/") else socket.AF_INET)
        server.connect(f"{HOST}/.s.PGSQL.{PORT}" if HOST.startswith("/") else (HOST, PORT))
        return server
