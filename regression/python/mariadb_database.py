"""A throwaway database in the MariaDB that MYSQL_HOST, MYSQL_TCP_PORT, MYSQL_USER and MYSQL_PWD name.

The host may be a socket's path. It needs PyMySQL.
"""

import os
import socket
from typing import Any

import pymysql
from pymysql.cursors import DictCursor

HOST, PORT = os.environ.get("MYSQL_HOST", "127.0.0.1"), int(os.environ.get("MYSQL_TCP_PORT", "3306"))
OFFERS_TLS = 0x08


class Database:
    scheme = "mysql"
    user, password = os.environ.get("MYSQL_USER", "root"), os.environ.get("MYSQL_PWD", "")

    def __init__(self, name: str) -> None:
        place: dict[str, Any] = {"unix_socket": HOST} if HOST.startswith("/") else {"host": HOST, "port": PORT}
        self.name = name
        self.connection = pymysql.connect(user=self.user, password=self.password, autocommit=True, **place)
        self.rows(f"CREATE DATABASE {name}")
        self.rows(f"USE {name}")

    def drop(self) -> None:
        with self.connection:
            self.rows(f"DROP DATABASE {self.name}")

    def rows(self, sql: str) -> list[dict[str, Any]]:
        with self.connection.cursor(DictCursor) as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def has_waiter(self) -> bool:
        return int(self.rows("SHOW GLOBAL STATUS LIKE 'Innodb_row_lock_current_waits'")[0]["Value"]) > 0

    def dial(self, shop: socket.socket) -> socket.socket:
        """A connection for the shop's. It is kept from using TLS, which would hide its statements."""
        server = socket.socket(socket.AF_UNIX if HOST.startswith("/") else socket.AF_INET)
        server.connect(HOST if HOST.startswith("/") else (HOST, PORT))
        greeting = bytearray(server.recv(65536))
        greeting[greeting.index(0, 4) + 15] &= ~OFFERS_TLS
        shop.sendall(greeting)
        return server
