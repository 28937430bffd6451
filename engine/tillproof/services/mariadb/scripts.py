"""Runs a shop's file of plain SQL, as its own user. Many are written for the `mysql` command and root."""

import re
from collections.abc import Iterator
from contextlib import closing

import pymysql
from pymysql.constants import ER

from tillproof.core.wording import shortened
from tillproof.errors import ShopBroken
from tillproof.services.mariadb import statements
from tillproof.services.mariadb.server import ITS_NAME, SHOP, MariaDB

_DELIMITER = re.compile(r"(?im)^[ \t]*delimiter[ \t]+(\S+)[ \t]*\r?$")
_DEFINER = re.compile(r"(?i)\bdefiner\s*=\s*(`[^`]*`|'[^']*')@(`[^`]*`|'[^']*')")
_ABOUT_THE_SERVER = re.compile(
    r"(?i)((create|drop|alter) (database|schema|user)|use|grant|revoke|flush"
    r"|set (global|@@global|@@session\.sql_log_bin))\b"
)
"""The database and its one user are already there."""


def run(server: MariaDB, name: str, text: str) -> None:
    with closing(server.connect(SHOP)) as shop:
        for statement in _statements(text):
            label = statements.normalised(statement).strip("; ")
            try:
                if label and not _ABOUT_THE_SERVER.match(label):
                    shop.rows(statement if statements.changes_rows(label) else _DEFINER.sub("", statement))
            except pymysql.Error as error:
                why = f"The shop's setup failed in {name}: {error.args[-1]}."
                why += f" {ITS_NAME}" if error.args[0] == ER.TABLEACCESS_DENIED_ERROR else ""
                raise ShopBroken(why, shortened(statement.strip(), 600)) from None


def _statements(text: str) -> Iterator[str]:
    parts = [";", *_DELIMITER.split(text)]
    for delimiter, part in zip(parts[::2], parts[1::2], strict=True):
        yield from statements.split(part) if delimiter == ";" else part.split(delimiter)
