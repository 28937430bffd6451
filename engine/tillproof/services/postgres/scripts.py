"""Runs a shop's file of plain SQL, as its own role. Many are written for psql and a superuser."""

import re
from contextlib import closing

import psycopg
from pglast import parser

from tillproof.core.wording import shortened
from tillproof.errors import ShopBroken
from tillproof.services.postgres.server import SHOP, Postgres

_FOR_PSQL = re.compile(r"(?m)^\\(c|connect|(un)?restrict|echo|set|encoding)\b.*$")
_COMMENTS = r"(?:\s+|--[^\n]*\n|/\*.*?\*/)*+"
_ABOUT_THE_SERVER = re.compile(
    rf"(?is){_COMMENTS}((create|drop|alter)\s+(database|role|user)\b|grant\b|revoke\b|alter\b[^;]*\sowner\s+to\b)"
)
"""The database and its one role are already there."""


def run(postgres: Postgres, name: str, text: str) -> None:
    try:
        statements = parser.split(_FOR_PSQL.sub("", text))
    except parser.ParseError as error:
        raise ShopBroken(f"{name} is not plain SQL for Postgres: {error.args[0]}. Load it with a command.") from None
    with closing(postgres.connect(SHOP)) as connection:
        for statement in map(str, statements):
            try:
                if not _ABOUT_THE_SERVER.match(statement):
                    connection.execute(statement.encode())
            except psycopg.Error as error:
                why = error.diag.message_primary or error
                raise ShopBroken(f"The shop's setup failed in {name}: {why}.", shortened(statement, 600)) from None
